"""Models that can only be asked."""
