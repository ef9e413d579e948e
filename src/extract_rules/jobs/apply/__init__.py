"""Classify rows with rules alone."""
