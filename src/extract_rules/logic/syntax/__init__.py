"""Theories and typed rules, as text."""
