"""What all results are written with."""
