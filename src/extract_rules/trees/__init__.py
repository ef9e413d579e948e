"""One library-neutral tree ensemble, its vote and its formulas."""
