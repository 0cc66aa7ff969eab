"""The few fields of API objects that scheduling needs, and the settings."""
