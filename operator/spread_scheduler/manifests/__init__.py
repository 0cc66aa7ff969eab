"""Reads manifests and dumps into a snapshot of a cluster, as the API server would store them."""
