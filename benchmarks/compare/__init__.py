"""Our rules beside those of other methods. Run it with `python -m benchmarks.compare`."""
