"""kopf as the intake of waiting pods: its thread, its pause under load, and its cross-check."""
