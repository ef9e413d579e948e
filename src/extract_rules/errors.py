"""The errors and the warning that the package raises on purpose."""


class InputError(ValueError):
    """Bad input or conflicting options. The message is one line: the cause, then the remedy."""


class SelfCheckError(RuntimeError):
    """A result failed its independent check and was withheld. This is a bug in extract-rules."""


class ExtractRulesWarning(UserWarning):
    """Something about the input that may make the result mean less than it seems to."""
