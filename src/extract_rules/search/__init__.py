"""A target and a question become a solver's problem."""
