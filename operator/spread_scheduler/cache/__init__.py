"""The cluster as columns and running counts, and the matching that several rules share."""
