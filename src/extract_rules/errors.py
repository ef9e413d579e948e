"""The errors and the warning that the package raises on purpose."""

from typing import Any


class InputError(ValueError):
    """Bad input or conflicting options. The message is one line: the cause, then the remedy."""


class NotClassesError(InputError):
    """Answers that were taken for classes look like numbers."""


class SelfCheckError(RuntimeError):
    """A result failed its independent check and was withheld. This is a bug in extract-rules."""


class ExtractRulesWarning(UserWarning):
    """Something about the input that may make the result mean less than it seems to."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a job. `result` holds what it had finished, checked as usual.

    The same is also in `rules`, `tree`, `explanations` or `audit`, as the job has it.
    """

    def __init__(self, rules: Any = (), **other: Any) -> None:
        super().__init__("what was finished is in this exception's `result`")
        self.rules, self.result = rules, next(iter(other.values()), rules)
        vars(self).update(other)
