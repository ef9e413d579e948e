"""The keyword options of the extraction functions: one for each of the command's flags."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from extract_rules.errors import InputError
from extract_rules.logic.functions import Functions


class ReadingOptions(TypedDict, total=False):
    """How the model is read, and which inputs count as possible."""

    theory: Any
    one_hot: str | Sequence[str] | None
    vote: Literal["model", "hard"]
    allow_missing: bool
    trust: bool
    functions: Functions | None


class CertificateOptions(TypedDict, total=False):
    """How a rule is tested on rows that it has not seen."""

    holdout: Any
    unseen: bool
    epsilon: float | None
    delta: float | None


class CommonOptions(ReadingOptions, CertificateOptions, total=False):
    """What every kind of rule takes."""

    scope: Literal["data", "space"] | None
    time_limit: float
    seed: int
    n_jobs: int | None


class _Exact(TypedDict, total=False):
    objective: Literal["literals", "terms"]
    form: Literal["dnf", "cnf", "any"]
    method: Literal["auto", "maxsat"]


class _AtMost(TypedDict, total=False):
    max_size: int | None


class _Budget(TypedDict, total=False):
    budget: int | None


class StrongOptions(CommonOptions, _Exact, _AtMost, total=False):
    """The options of `strong_rule`."""


class RightOptions(CommonOptions, _AtMost, _Budget, total=False):
    """The options of `right_weak_rule`."""

    row: int | None
    min_coverage: float | None


class ApproximateOptions(CommonOptions, _Budget, total=False):
    """The options of `approximate_rule`."""

    min_fidelity: float | None


class LeftOptions(ApproximateOptions, total=False):
    """The options of `left_weak_rule`."""

    min_size: int | None
    longest: bool
    max_terms: int


class FrontierOptions(CommonOptions, _Budget, total=False):
    """The options of `frontier`."""

    weak: Literal["right", "left"] | None


class Options(StrongOptions, RightOptions, LeftOptions, FrontierOptions, total=False):
    """The options of `extract`: all of them."""

    top: int | None
    frontier: bool


def check_names(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse an option that the function does not take, naming the likely one."""
    for name in given:
        if name in known:
            continue
        close = difflib.get_close_matches(name, [*known, "label"], n=1)
        remedy = f"did you mean {close[0]!r}?" if close else f"use {', '.join(sorted(known))}"
        if name in Options.__annotations__:
            remedy = "call extract(), which takes every option"
        raise InputError(f"{function}() has no option {name!r}: {remedy}")


def only(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Those of the named options that were given a value."""
    return {name: value for name, value in options.items() if name in names and value is not None}
