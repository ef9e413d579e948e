"""The `extract-rules` command: a thin layer over the public functions."""
