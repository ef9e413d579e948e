"""The proof file. Its reader is check/checker.py, which must stand alone."""

from __future__ import annotations

import gzip
import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.check.checker import FORMATS, Json
from extract_rules.check.premises import plain
from extract_rules.documents import as_document, converted
from extract_rules.logic.formulas import Formula
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord, TargetName
from extract_rules.logic.space import Assumptions
from extract_rules.logic.stored import StoredFormula
from extract_rules.logic.theory import Statement
from extract_rules.version import __version__
from extract_rules.writing.rule_json import StoredRule, StoredTarget, rules_from_json

_ABOUT = ("class", "target", "language", "kind", "scope")
"""The fields of a stored rule that say what it speaks of."""


def claim(rule: RuleRecord, formula: Formula | None, bound: int | None = None) -> Json:
    stored = as_document(StoredRule.of(rule))
    stated = {name: stored[name] for name in _ABOUT if name in stored}
    stated |= _under(rule.assumptions.vote, rule.where)
    stated["formula"] = None if formula is None else plain(formula)
    if bound is not None:
        stated["bound"] = bound
    if rule.scope == "data":
        stated |= {"form": rule.form, "objective": rule.objective.name, "bound": bound}
    return stated


def about(scope: str, label: Value | None, name: TargetName | None, space: Assumptions) -> Json:
    """The start of a claim that is not a rule's."""
    target = {} if name is None else {"target": as_document(StoredTarget.of(name))}
    return {"scope": scope, "class": label} | target | _under(space.vote, space.where)


def _under(vote: str, where: Statement | None) -> Json:
    return {"vote": vote, "where": None if where is None else plain(where.formula)}


def subject_of(stated: Json) -> RuleSetRecord:
    """A rule with no formula, which has a claim's target and language."""
    stored = {name: stated[name] for name in _ABOUT if name in stated}
    stored |= {} if "kind" in stored else {"kind": "strong", "scope": "space"}
    return rules_from_json({"rules": [stored | {"status": "unknown"}]})


def where_of(stated: Json) -> Statement | None:
    if stated["where"] is None:
        return None
    return Statement("as the proof states it", formula_of(stated["where"]))


def formula_of(stated: Json) -> Formula:
    return converted(stated, StoredFormula).read({})


def render(given: Json, proofs: Sequence[Json], path: str | os.PathLike[str]) -> bytes:
    document = {"format": FORMATS[-1], "version": __version__, "given": given, "proofs": proofs}
    content = (dumps(document) + "\n").encode()
    return (
        gzip.compress(content, 6, mtime=0) if os.fspath(path).lower().endswith(".gz") else content
    )


def dumps(part: object) -> str:
    return json.dumps(part, separators=(",", ":"), allow_nan=False, default=_as_lists)


def _as_lists(value: np.generic | NDArray[Any]) -> Any:
    return value.tolist()
