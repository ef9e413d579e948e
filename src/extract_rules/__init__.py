"""Turn a model into the smallest logical rule that says what it does, and prove it."""
