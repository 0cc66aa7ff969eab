"""`report -o html`: one file that needs no network."""
