"""One page for a validation, from the other jobs' results."""
