"""Certified trees that stand in for a black box."""
