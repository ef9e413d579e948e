"""Check proof files."""
