"""kopf as the intake of waiting pods: its thread, its rest under load, and its cross-check."""
