"""The rules that score nodes, one a file. `tiers` puts them in order."""
