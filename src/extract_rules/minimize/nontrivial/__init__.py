"""The paper's maximal left weak rule: the largest non-trivial DNF that covers a class."""
