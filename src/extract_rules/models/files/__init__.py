"""Model files, and what is shipped beside them."""
