"""Combinatorial engines: integer matrices or clauses in, indices and bounds out."""
