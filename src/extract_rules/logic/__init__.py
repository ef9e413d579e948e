"""Literals, formulas, theories and rules, as immutable values."""
