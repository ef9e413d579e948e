"""Theories and typed rules, from a file or from text. docs/theories.md gives the syntax."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from extract_rules.errors import InputError
from extract_rules.files import PathLike, name_of, read_text
from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.functions import Functions
from extract_rules.logic.syntax.names import Names
from extract_rules.logic.syntax.parser import MAX_LITERALS, LineParser
from extract_rules.logic.syntax.scanner import Scanner
from extract_rules.logic.theory import OneHot, Theory
from rule_solvers.clock import Clock

TheorySource: TypeAlias = PathLike | Sequence[str] | Theory

MAX_CHARACTERS = 10_000_000

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_PRINTED_LIST = re.compile(r"(\s*)(any|all) of these:")
_PRINTED_COUNT = re.compile(r"^ *(rules out +)?[0-9,]+ rows?   ", re.MULTILINE)
_PRINTED_BREAK = re.compile(r"\r?\n {6,}(?=(?:and|or) )")
_NOT_IN_A_PATH = re.compile(r"[\n<>=≤≥≠→]|^integers?\s|\bone of\s|\sin\s*[\[{]|\sis\s")


def read_theory(
    source: TheorySource,
    features: Sequence[Feature],
    functions: Functions | None = None,
    one_hot: Iterable[OneHot] = (),
) -> Theory:
    """The statements in a file, a text or a list of lines. `one_hot` only lends its names."""
    if isinstance(source, Theory):
        return source
    names = Names(features, functions, one_hot)
    text, origin = _text_of(source)
    statements, literals = [], 0
    for line, scanner in _lines(text, origin):
        statements.append(LineParser(scanner, names).statement(line))
        literals += formulas.size(statements[-1].formula)
        if literals > 10 * MAX_LITERALS:
            scanner.fail(f"the theory passes the limit of {10 * MAX_LITERALS:,} tests: cut it", 0)
    return Theory(tuple(statements))


def parse_formula(
    text: str,
    features: Sequence[Feature],
    functions: Functions | None = None,
    one_hot: Iterable[OneHot] = (),
    origin: str = "the rule",
    clock: Clock | None = None,
) -> Formula:
    """A typed rule: it holds where any of its lines does. A missing value fails a comparison.

    It may be a printed list, which opens with "any of these:" or "all of these:".
    """
    names = Names(features, functions, one_hot)
    text = _PRINTED_BREAK.sub(" ", text)
    if opening := _PRINTED_LIST.match(text):
        text = opening[1] + _PRINTED_COUNT.sub("", text[opening.end() :])
    scanners = _lines(text, origin, is_rule=True)
    lines = tuple(LineParser(scanner, names, clock).rule() for _, scanner in scanners)
    if not lines:
        raise InputError(f"{origin} is empty: write a formula such as 'age > 30', or 'false'")
    connective = And if opening and opening[2] == "all" else Or
    return lines[0] if len(lines) == 1 else connective(lines)


def is_path(source: PathLike) -> bool:
    """Whether the source names a file, as against being a formula itself."""
    if not isinstance(source, str):
        return True
    try:
        return Path(source).is_file() or not (_NOT_IN_A_PATH.search(source) or not source.strip())
    except (OSError, ValueError):
        return False


def _text_of(source: PathLike | Sequence[str]) -> tuple[str, str]:
    if isinstance(source, str | os.PathLike):
        return (read_text(source), name_of(source)) if is_path(source) else (str(source), "theory")
    if not isinstance(source, Sequence) or not all(isinstance(line, str) for line in source):
        raise InputError(
            f"a theory cannot be a {type(source).__name__}: give a path, a text or a list of lines"
        )
    return "\n".join(source), "theory"


def _lines(text: str, origin: str, *, is_rule: bool = False) -> Iterator[tuple[int, Scanner]]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{origin} is longer than the limit of {MAX_CHARACTERS:,} characters: "
            "check that it is the right file"
        )
    for number, line in enumerate(_LINE_BREAK.split(text), start=1):
        scanner = Scanner(line, origin, number, is_rule=is_rule)
        if not scanner.at_end:
            yield number, scanner
