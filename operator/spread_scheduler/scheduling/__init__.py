"""The Scheduler, with its algorithm, queue and preemption. No I/O, and no clock of its own."""
