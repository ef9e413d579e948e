"""A model and rows become a solver problem, and its answer a checked rule."""
