"""What is known about the error of a tree or a rule on new inputs."""

import typing
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """With probability at least 1 - `delta`, `measure` is at most `epsilon` on `distribution`.

    That claim is made only if `certified` is true. Otherwise `reason` says why not.
    """

    method: typing.Literal["sample", "holdout", "exhaustive"]
    certified: bool
    epsilon: float
    delta: float
    measure: str
    distribution: str
    examples: int
    errors: int
    reason: str | None = None
