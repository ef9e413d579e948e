"""The proof file. Its reader is check/checker.py, which must stand alone."""

from __future__ import annotations

import gzip
import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.check.checker import FORMAT, Json
from extract_rules.check.premises import plain
from extract_rules.documents import as_document, converted
from extract_rules.logic.formulas import Formula
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord
from extract_rules.logic.stored import StoredFormula
from extract_rules.logic.theory import Statement
from extract_rules.version import __version__
from extract_rules.writing.rule_json import StoredRule, rules_from_json

_ABOUT = ("class", "target", "language", "kind", "scope")
"""The fields of a stored rule that say what it speaks of."""


def claim(rule: RuleRecord, formula: Formula | None, bound: int | None = None) -> Json:
    stored = as_document(StoredRule.of(rule))
    stated = {name: stored[name] for name in _ABOUT if name in stored}
    stated["vote"] = rule.assumptions.vote
    stated["where"] = None if rule.where is None else plain(rule.where.formula)
    stated["formula"] = None if formula is None else plain(formula)
    if rule.scope == "data":
        stated |= {"form": rule.form, "objective": rule.objective.name, "bound": bound}
    return stated


def subject_of(stated: Json) -> RuleSetRecord:
    """A rule with no formula, which has a claim's target and language."""
    stored = {name: stated[name] for name in _ABOUT if name in stated}
    return rules_from_json({"rules": [stored | {"status": "unknown"}]})


def where_of(stated: Json) -> Statement | None:
    if stated["where"] is None:
        return None
    return Statement("as the proof states it", converted(stated["where"], StoredFormula).read({}))


def render(given: Json, proofs: Sequence[Json], path: str | os.PathLike[str]) -> bytes:
    document = {"format": FORMAT, "version": __version__, "given": given, "proofs": proofs}
    content = (dumps(document) + "\n").encode()
    return (
        gzip.compress(content, 6, mtime=0) if os.fspath(path).lower().endswith(".gz") else content
    )


def dumps(part: object) -> str:
    return json.dumps(part, separators=(",", ":"), allow_nan=False, default=_as_lists)


def _as_lists(value: np.generic | NDArray[Any]) -> Any:
    return value.tolist()
