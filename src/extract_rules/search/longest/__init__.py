"""The longest left rule with nothing redundant in it, in either scope."""
