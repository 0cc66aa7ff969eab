"""What a rule is, and the state of one scheduling cycle that every rule is given."""
