"""The first answer: what a model is, what it leans on, and a short rule or list."""
