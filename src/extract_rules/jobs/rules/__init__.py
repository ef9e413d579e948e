"""Extract rules."""
