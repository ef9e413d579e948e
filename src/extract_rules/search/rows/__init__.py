"""Rules that hold on the given rows."""
