"""The connectives of the theory syntax, by recursive descent. Nothing is ever evaluated.

statement   = "integer" name {"," name} | formula
formula     = implication ["<->" implication]
implication = disjunction {"->" disjunction}
disjunction = conjunction {"or" conjunction}
conjunction = unary {"and" unary}
unary       = "not" unary | "(" formula ")" | "true" | "false" | test ["†"]
            | ("exactly" | "at most" | "at least") "one of" unary {"," unary}
"""

from __future__ import annotations

from collections.abc import Callable

from extract_rules.logic.formulas import TRUE, And, Formula, literals, negate
from extract_rules.logic.literals import Literal
from extract_rules.logic.syntax.atoms import EQUIVALENT, IMPLIES, AtomReader
from extract_rules.logic.syntax.names import Names
from extract_rules.logic.syntax.scanner import Scanner
from extract_rules.logic.syntax.truth import Truth, all_of, any_of, at_most_one, atom, equivalent
from extract_rules.logic.theory import Statement
from extract_rules.wording import OR_MISSING
from rule_solvers.clock import Clock, check_time

MAX_NESTING = 50
MAX_LITERALS = 200_000

_COUNTS: dict[str, Callable[[list[Truth]], Truth]] = {
    "exactly one of": lambda parts: all_of([any_of(parts), at_most_one(parts)]),
    "at most one of": at_most_one,
    "at least one of": any_of,
}


class LineParser:
    """Parses one line, as a statement of a theory or as a rule."""

    def __init__(self, scanner: Scanner, names: Names, clock: Clock | None = None) -> None:
        self._scanner, self._names, self._clock = scanner, names, clock
        self._atoms = AtomReader(scanner, names)
        self._depth = 0

    def statement(self, line: int) -> Statement:
        scanner = self._scanner
        if not scanner.known(self._names.features) and scanner.take("integer", "integers"):
            integers = tuple(self._atoms.listing(self._atoms.numeric_column))
            return Statement(self._finished("',' or the end of the line"), TRUE, line, integers)
        formula = negate(self._formula().false)
        # A column that is read as yes or no has no values in between.
        flags = [name for name in self._atoms.flags if name not in self._names.grouped]
        if flags:
            formula = And(
                (formula, *(Literal(name, "in", (0.0, 1.0), missing=True) for name in flags))
            )
        return Statement(self._finished(), formula, line)

    def rule(self) -> Formula:
        formula = self._formula().true
        self._finished()
        return formula

    def _finished(self, expected: str = "'and', 'or', '->' or the end of the line") -> str:
        """The line without its comment."""
        if not self._scanner.at_end:
            self._scanner.expected(expected)
        return self._scanner.text[: self._scanner.position].strip()

    def _formula(self) -> Truth:
        start = self._scanner.start()
        truth = self._implication()
        if self._scanner.take(*EQUIVALENT):
            truth = equivalent(truth, self._implication())
            if self._scanner.sees(*EQUIVALENT):
                self._scanner.fail("a chain of <-> is ambiguous: add brackets")
        if truth.size > MAX_LITERALS:
            self._scanner.fail(
                f"written out, this has more than the limit of {MAX_LITERALS:,} tests: split it up",
                start,
            )
        return truth

    def _implication(self) -> Truth:
        *premises, conclusion = self._series(self._disjunction, *IMPLIES)
        return any_of([*(~premise for premise in premises), conclusion])

    def _disjunction(self) -> Truth:
        return any_of(self._series(self._conjunction, "or", "||", "|", "∨"))

    def _conjunction(self) -> Truth:
        if self._clock is not None:
            check_time(self._clock)
        return all_of(self._series(self._unary, "and", "&&", "&", "∧"))

    def _series(self, part: Callable[[], Truth], *separators: str) -> list[Truth]:
        parts = [part()]
        while self._scanner.take(*separators):
            parts.append(part())
        return parts

    def _unary(self) -> Truth:
        if self._depth > MAX_NESTING:
            self._scanner.fail(f"this nests deeper than the limit of {MAX_NESTING}: flatten it")
        self._depth += 1
        truth = self._compound() or self._test()
        self._depth -= 1
        return truth

    def _test(self) -> Truth:
        truth = self._atoms.read()
        if not self._scanner.take(OR_MISSING):
            return truth
        subjects = dict.fromkeys(literal.feature for literal in literals(truth.true))
        return any_of([truth, *(atom(Literal(subject, "missing")) for subject in subjects)])

    def _compound(self) -> Truth | None:
        scanner = self._scanner
        if scanner.take("("):
            truth = self._formula()
            scanner.expect(")")
            return truth
        for phrase, count in _COUNTS.items():
            if scanner.take_words(phrase):
                return count(self._counted())
        if scanner.known(self._names.features):
            return None
        if scanner.take("not", "!", "~", "¬"):
            return ~self._unary()
        if scanner.take("true", "always"):
            return all_of([])
        return any_of([]) if scanner.take("false", "never") else None

    def _counted(self) -> list[Truth]:
        braced = self._scanner.take("{") is not None
        parts = self._atoms.listing(self._unary)
        if braced:
            self._scanner.expect("}")
        return parts
