"""Says why a workload is uneven, and what would mend it."""
