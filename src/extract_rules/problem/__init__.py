"""The one way from a model, rows and assumptions to a space, a target and a language."""
