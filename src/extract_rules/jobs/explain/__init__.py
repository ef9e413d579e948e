"""A reason for each row, and the smallest change that alters its decision."""
