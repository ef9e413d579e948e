"""Rules that hold on every input that the theory allows."""
