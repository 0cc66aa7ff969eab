"""A decision from the rules, the queue, and preemption. No I/O and no clock."""
