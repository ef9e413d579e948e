"""Rules that hold on every input."""
