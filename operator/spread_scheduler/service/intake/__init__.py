"""The kopf operator for waiting pods: its thread, its pause under load, and the check it gives."""
