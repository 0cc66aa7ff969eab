"""The running operator: the loop, health, metrics and logs."""
