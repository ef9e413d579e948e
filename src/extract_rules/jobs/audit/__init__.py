"""Properties of pairs of inputs that differ only in some columns."""
