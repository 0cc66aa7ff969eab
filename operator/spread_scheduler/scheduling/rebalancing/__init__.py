"""Moves running pods until their workloads are even. It is off unless the settings turn it on."""
