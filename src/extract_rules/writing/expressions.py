"""What SQL and pandas output share: a formula as a Boolean expression in some language."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Literal
from extract_rules.logic.rule_record import RuleSetRecord
from extract_rules.writing import sentences
from extract_rules.writing.phrases import unwrapped

# Parsers nest a chain one level for each operand, and SQLite stops at 1,000 levels.
_LONGEST_CHAIN = 100


@dataclass(frozen=True)
class Dialect:
    """`literal` must give an expression that binds more tightly than `conjunction`."""

    literal: Callable[[Literal], str]
    conjunction: str
    disjunction: str
    true: str
    false: str
    comment: str

    def expression(self, formula: Formula, *, gap: str = " ", nested: bool = False) -> str:
        """`gap` goes before each outermost operator: a line break puts each term on a line."""
        formula = unwrapped(formula)
        if isinstance(formula, Literal):
            return self.literal(formula)
        if not formula.parts:
            return self.true if isinstance(formula, And) else self.false
        operator = self.conjunction if isinstance(formula, And) else self.disjunction
        parts = [self.expression(part, nested=True) for part in formula.parts]
        chain = _chain(parts, f"{gap}{operator} ")
        return f"({chain})" if nested else chain

    def remarks(self, rules: RuleSetRecord) -> str:
        """A comment for each class that has no rule, and one on how the rules do together."""
        whole = sentences.together(rules)
        return f"{self.comment} {whole}\n" * (whole is not None) + "".join(
            f"{self.comment} {sentences.title(rule)}: {sentences.no_rule(rule)}\n"
            for rule in rules
            if rule.formula is None
        )


def _chain(parts: Sequence[str], joint: str) -> str:
    while len(parts) > _LONGEST_CHAIN:
        starts = range(0, len(parts), _LONGEST_CHAIN)
        parts = [f"({joint.join(parts[start : start + _LONGEST_CHAIN])})" for start in starts]
    return joint.join(parts)
