"""Check a rule against a model."""
