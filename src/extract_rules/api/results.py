"""The results that users hold: the plain values of `logic.rules`, able to show themselves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from extract_rules.export import text
from extract_rules.logic import rules as plain
from extract_rules.logic.literals import Value


@dataclass(frozen=True, kw_only=True, repr=False)
class Rule(plain.Rule):
    """The answer to one question about one class. Print it to read it.

    `status` is "optimal", "feasible", "none" or "unknown". With the last two there is no rule,
    and `formula`, `terms` and `size` are None.
    """

    classes: tuple[Value, ...] = field(default=(), compare=False)
    """All of the model's classes."""

    def __str__(self) -> str:
        return text.render(as_rule_set(self)).rstrip("\n")

    def __repr__(self) -> str:
        return f"<Rule for {self.label!r}: {self.kind}, size {self.size}, {self.status}>"


@dataclass(frozen=True, repr=False)
class RuleSet(plain.RuleSet):
    """The rules from one run, as a sequence. Print it to read them."""

    rules: tuple[Rule, ...]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]

    def __str__(self) -> str:
        return text.render(self).rstrip("\n")

    def __repr__(self) -> str:
        return f"RuleSet({', '.join(map(repr, self.rules))})"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a search. `rules` holds the best that had been found, checked as usual."""

    def __init__(self, rules: RuleSet) -> None:
        super().__init__("the best rules so far are in this exception's `rules`")
        self.rules = rules


def as_rule_set(result: plain.Rule | plain.RuleSet) -> RuleSet:
    """One rule or several, in the form that users hold."""
    if isinstance(result, RuleSet):
        return result
    if isinstance(result, plain.Rule):
        classes = result.classes if isinstance(result, Rule) else ()
        result = plain.RuleSet((result,), classes or (result.label,))
    rules = tuple(Rule(**_values(rule), classes=result.classes) for rule in result)
    return RuleSet(rules, result.classes)


def _values(rule: plain.Rule) -> dict[str, Any]:
    return {item.name: getattr(rule, item.name) for item in fields(plain.Rule)}
