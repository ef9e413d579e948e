"""What would alter it."""
