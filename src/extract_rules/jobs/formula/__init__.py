"""A model's own formulas, before any minimisation."""
