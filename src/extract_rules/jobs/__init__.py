"""One folder for each job. Import their public names from `extract_rules`."""
