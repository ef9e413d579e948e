"""The public functions. Import them from `extract_rules`."""
