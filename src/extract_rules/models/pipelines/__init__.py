"""Follow the raw columns through the steps before the trees."""
