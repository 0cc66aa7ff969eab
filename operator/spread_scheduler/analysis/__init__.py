"""Questions about a cluster that change nothing: what-if runs and spread reports."""
