"""`list`: one decision list for a whole classifier or regressor."""
