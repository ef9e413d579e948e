"""Where a model errs, and where two models differ."""
