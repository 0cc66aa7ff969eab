"""A Kubernetes scheduler that keeps every revision evenly spread. These modules are internal."""
