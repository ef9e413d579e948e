"""Declare an option once, as a field of a dataclass.

Its check, its Python keyword and the command's flag and help all follow from that. A message names
an option as Python does, in backticks, as in "`top` needs `weak='right'`". The command shows such
a message through `as_flags`.
"""

from __future__ import annotations

import difflib
import inspect
import numbers
import re
import sys
import typing
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import wraps
from typing import Any, ParamSpec, Self, TypeVar

from extract_rules.errors import InputError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_FLAGS = {"label": "--class", "n_jobs": "--jobs"}
# Users' text is in quotes, and is matched first so that it stays as it is.
_QUOTED_OR_KEYWORD = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).)*\1|`([a-z_]+)(?:=([^`]+))?`""")


@dataclass(frozen=True)
class Values:
    """What an option accepts. `kind` is how the command reads its text."""

    kind: type
    complaint: str = ""
    accepts: Callable[[Any], bool] = lambda _: True
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: object) -> None:
        if not self.accepts(value):
            raise InputError(f"`{name}` {self.complaint.format(repr(value))}")


def whole(least: int, most: int = sys.maxsize) -> Values:
    limits = f"from {least}" + f" to {most:,}" * (most < sys.maxsize)
    return Values(
        int,
        f"must be a whole number {limits}, not {{}}",
        lambda value: isinstance(value, numbers.Integral) and least <= int(value) <= most,
    )


def number(wanted: str, accepts: Callable[[float], bool]) -> Values:
    return Values(
        float,
        f"must be {wanted}, not {{}}",
        lambda value: isinstance(value, numbers.Real) and accepts(float(value)),
    )


def one_of(literal: Any) -> Values:
    choices = typing.get_args(literal)
    return Values(str, f"cannot be {{}}: use {', '.join(choices)}", choices.__contains__, choices)


SWITCH, TEXT = Values(bool), Values(str)
NAMES = Values(
    str,
    "must be names of columns, not {}",
    lambda names: isinstance(names, Collection) and all(isinstance(x, str) for x in names),
)
SHARE = number("a share from 0 to 1", lambda value: 0 <= value <= 1)
PROBABILITY = number("above 0 and below 1, such as 0.05", lambda value: 0 < value < 1)


@dataclass(frozen=True)
class Option:
    values: Values
    default: Any
    help: str | None
    """None for an option that only Python offers."""
    metavar: str | None = None
    section: str | None = None
    """Its heading in the main command's help."""
    shown_default: str | None = None
    """For a default that depends on other options."""
    short_flag: str | None = None
    repeats: bool = False
    name: str = ""


def option(values: Values, default: Any, help: str | None, *more: Any, **named: Any) -> Any:
    """A field of an `Options` class. The arguments are those of `Option`."""
    return field(
        default=default, metadata={"option": Option(values, default, help, *more, **named)}
    )


@dataclass(frozen=True)
class Options:
    """A group of options. An instance holds valid values."""

    def __post_init__(self) -> None:
        for declared in self.declared():
            value = getattr(self, declared.name)
            if value is not declared.default:
                declared.values.check(declared.name, value)

    @classmethod
    def declared(cls, *names: str, without: Collection[str] = ()) -> tuple[Option, ...]:
        """The group's options, those of its bases first; or those that are named."""
        bases = (base for base in cls.__bases__ if issubclass(base, Options))
        found = {x.name: x for base in bases for x in base.declared()}
        for x in fields(cls):
            if x.metadata:
                found[x.name] = replace(x.metadata["option"], name=x.name)
        return tuple(found[name] for name in names or found if name not in without)

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """The group's values out of many. None stands for the default."""
        return cls(
            **{x.name: given[x.name] for x in cls.declared() if given.get(x.name) is not None}
        )


def takes(
    arguments: Callable[_Arguments, Options],
    only: Collection[Option] | None = None,
    elsewhere: str = "",
) -> Callable[[Callable[..., _Result]], Callable[_Arguments, _Result]]:
    """Give a function's `**options` the options of a class, or `only` some of them.

    The class also lists the function's own parameters. Type checkers and editors then take its
    constructor's signature for the function's.
    """
    every = typing.cast(type[Options], arguments).declared()
    declared = every if only is None else only

    def decorate(function: Callable[..., _Result]) -> Callable[_Arguments, _Result]:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        *own, rest = signature.parameters.values()
        own += (
            inspect.Parameter(x.name, keyword, default=None if x.shown_default else x.default)
            for x in declared
        )
        known = [parameter.name for parameter in own]

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - known:
                close = difflib.get_close_matches(name, known, n=1)
                remedy = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
                if elsewhere and any(name == other.name for other in every):
                    remedy = f"call {elsewhere}(), which takes every option"
                raise InputError(f"{function.__name__}() has no option {name!r}: {remedy}")
            return function(*arguments, **keywords)

        vars(checked)["__signature__"] = signature.replace(parameters=[*own, rest])
        return checked

    return decorate


def flag(name: str) -> str:
    return _FLAGS.get(name, "--" + name.replace("_", "-"))


def as_flags(message: str, known: Collection[str] | None = None) -> str:
    """The message with the keywords in it, or the `known` ones, spelt as the command's flags.

    Advice that is stored in a result is always spelt so, to be the same wherever it was made.
    """

    def respelt(found: re.Match[str]) -> str:
        name, value = found[2], found[3]
        if name is None or (known is not None and name not in known):
            return found[0]
        return flag(name) if value in (None, "True") else flag(name) + " " + value.strip("'")

    return _QUOTED_OR_KEYWORD.sub(respelt, message)
