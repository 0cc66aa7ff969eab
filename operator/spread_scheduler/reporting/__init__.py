"""Says what the loss of a zone would cost, why a workload is uneven, and what would help."""
