"""Results to text and to files, and back."""

from __future__ import annotations

from extract_rules.api.results import RuleSet
from extract_rules.export import rule_json, text


def rendered(rules: RuleSet, format: str, *, complete: bool) -> str:
    return rule_json.render(rules) if format == "json" else text.render(rules, complete=complete)
