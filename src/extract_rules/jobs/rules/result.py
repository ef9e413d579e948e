"""The rules that users hold."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from extract_rules.errors import InputError
from extract_rules.files import name_of, read_json
from extract_rules.jobs.rules import page, text
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord, as_rule_set
from extract_rules.writing import latex, pandas_expression, rule_json, sql
from extract_rules.writing.formats import RULE_FORMATS
from extract_rules.writing.markup import Content
from extract_rules.writing.phrases import RulePhraser
from extract_rules.writing.result import Result

_CODE = {"sql": sql.render, "pandas": pandas_expression.render, "latex": latex.render}
_SHARES = ("fidelity", "precision", "recall")


class _Rules(Result):
    """One rule is written as a set of one."""

    _formats: ClassVar[tuple[str, ...]] = RULE_FORMATS

    @property
    def _set(self) -> RuleSetRecord:
        assert isinstance(self, RuleRecord | RuleSetRecord)
        return as_rule_set(self)

    def to_json(self) -> str:
        """The text of a rule file, which `load_rules` reads."""
        return rule_json.render(self._set)

    def _text(self, *, complete: bool) -> str:
        return text.render(self._set, complete=complete)

    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                "class": rule.label,
                "kind": rule.kind,
                "scope": rule.scope,
                "rule": rule.formula and RulePhraser(rule).formula(rule.formula),
                "size": rule.size,
                "lower_bound": rule.lower_bound,
                "status": rule.status,
                **{name: getattr(rule.coverage, name, None) for name in _SHARES},
            }
            for rule in self._set
        ]

    def _title(self) -> str:
        return page.title(self._set)

    def _sections(self, *, complete: bool) -> Content:
        return page.sections(self._set)

    def _page_body(self) -> Content:
        return page.body(self._set)

    def _as(self, format: str) -> str:
        return _CODE[format](self._set) if format in _CODE else super()._as(format)


@dataclass(frozen=True, kw_only=True, repr=False)
class Rule(RuleRecord, _Rules):
    """The answer to one question about one class. Print it to read it.

    `status` is "optimal", "feasible", "none" or "unknown". With the last two there is no rule,
    and `formula`, `terms` and `size` are None.
    """

    @classmethod
    def _of(cls, record: RuleRecord) -> Rule:
        values = {field.name: getattr(record, field.name) for field in fields(RuleRecord)}
        values["typical"] = record.typical and cls._of(record.typical)
        return cls(**values)


@dataclass(frozen=True, repr=False)
class RuleSet(RuleSetRecord, _Rules):
    """The rules from one run, as a sequence. Print it to read them."""

    rules: tuple[Rule, ...]

    @classmethod
    def _of(cls, record: RuleSetRecord) -> RuleSet:
        return cls(tuple(map(Rule._of, record)), record.classes, record.features)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]


def rules_from(source: object) -> RuleSet:
    """A rule, a set of rules, or the path of their JSON file, as a set of rules."""
    if isinstance(source, str | os.PathLike):
        return RuleSet._of(rule_json.read_rules(read_json(source), name_of(source)))
    if isinstance(source, RuleRecord | RuleSetRecord):
        return RuleSet._of(as_rule_set(source))
    raise InputError(
        f"{type(source).__name__} is not a kind of rule: pass a Rule, a RuleSet or their JSON file"
    )
