"""Drives the Scheduler against a model of the API server and the workload controllers."""
