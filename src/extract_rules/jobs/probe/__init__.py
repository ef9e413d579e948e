"""Study a language model."""
