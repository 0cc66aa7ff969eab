"""Evenness: which pods belong together, over which domains, and in which order they go."""
