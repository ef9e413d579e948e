"""Write proof files, and check them."""
