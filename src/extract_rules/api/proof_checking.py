"""Check a proof file, and tie what it takes as given to the real model and rows."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from extract_rules.api.options import READING_FOR_PROOFS
from extract_rules.check import checker
from extract_rules.check.checker import Json, require
from extract_rules.errors import InputError
from extract_rules.options import takes
from extract_rules.wording import quoted

if TYPE_CHECKING:
    from extract_rules.api.targets import Targets
    from extract_rules.logic.table import Table
    from extract_rules.trees.setting import Setting

_COMPLAINTS = {
    "columns": "the proof's rows are not those of the table",
    "target": "the model does not give the rows the classes that the proof states",
    "letters": "the proof's letters are not the model's",
    "inside": "the proof's inequalities are not those of the model's leaves",
    "outside": "the proof's inequalities are not those of the model's leaves",
    "features": "the proof's columns are not the model's",
}
_THE_USERS_OWN = ("theory", "one_hot", "integer", "missing", "other")
"""Assumptions about the inputs, which no model can confirm. They stay among what is given."""


@dataclass(frozen=True, repr=False)
class ProofCheck:
    """What `check_proof` found. It is true only if the proof is accepted. Print it to read it."""

    accepted: bool
    reason: str | None = None
    """Why it was rejected."""
    checked: tuple[str, ...] = ()
    compared: tuple[str, ...] = ()
    """What the proof starts from, and was found true of the model and the rows."""
    given: tuple[str, ...] = ()
    """What it starts from, and was not checked."""

    def __bool__(self) -> bool:
        return self.accepted

    def __str__(self) -> str:
        if not self.accepted:
            return f"Rejected: {self.reason}."
        return checker.report(self.checked, self.given, self.compared).rstrip("\n")

    def __repr__(self) -> str:
        return f"<ProofCheck: {'accepted' if self.accepted else 'rejected'}>"


@takes(*READING_FOR_PROOFS)
def check_proof(
    path: str | os.PathLike[str], model: Any = None, data: Any = None, **options: Any
) -> ProofCheck:
    """Replay a file that `proof` wrote. With `model` and `data`, also compare it with those.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from extract_rules import extract
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["low", "low", "high", "high"])
    >>> rules = extract(tree, rows, proof="proof.json")
    >>> check_proof("proof.json", tree, rows)
    <ProofCheck: accepted>
    """
    try:
        document = checker.read(os.fspath(path))
        checked, given = checker.check(document)
        tied = {name for name, x in (("model", model), ("data", data)) if x is not None}
        words = _tie(document, model, data, options) if tied else []
    except checker.RejectedError as error:
        return ProofCheck(accepted=False, reason=str(error))
    except checker.UnreadableError as error:
        raise InputError(
            f"cannot read {quoted(path)} as a proof, since {error}: name a file that was "
            "written as the proof of a rule"
        ) from None
    if tied:
        # Without a model, the table holds its answers.
        tied.add("model")
    return ProofCheck(
        accepted=True,
        checked=tuple(checked),
        compared=(*(line for line, source in given.items() if source in tied), *words),
        given=tuple(line for line, source in given.items() if source not in tied),
    )


def _tie(document: Json, model: Any, data: Any, options: Mapping[str, Any]) -> list[str]:
    """Work out again all that each proof starts from. Returns the targets that have new names."""
    from extract_rules.api.preparation import compile_kernels, rows_where
    from extract_rules.api.proving import own_givens, shared_givens, side_name
    from extract_rules.api.targets import prepare_targets, recorded_options
    from extract_rules.check.givens import holds_at
    from extract_rules.formats import proofs as proof_file
    from extract_rules.trees.target import on_trees

    loaded: dict[str, Targets] = {}
    renamed = []
    for entry in document["proofs"]:
        claim, given = entry["claim"], document["given"] | entry["given"]
        rules = proof_file.subject_of(claim)
        rule, recorded = rules[0], recorded_options(rules, model, options) | {"vote": claim["vote"]}
        if model is None and recorded["predictions"] is None:
            raise InputError("`data` is read as the model reads it: add `model` or `predictions`")
        key = repr([claim["vote"], rule.target and replace(rule.target, words="", label=None)])
        if key not in loaded:
            loaded[key] = prepare_targets(model, data, {"one_hot": "none"} | recorded)
            compile_kernels([])
        setting, rows = loaded[key].setting, None
        if rule.scope == "data":
            rows = _own_rows(given, setting) if setting.rows is None else setting.rows
            rows = rows_where(proof_file.where_of(claim), rows)
        setting = replace(setting, rows=rows)
        target = replace(loaded[key], setting=setting).of_rule(rule)
        if target.name is not None and target.name.versus is not None:
            # These words come from the names of the models' files.
            renamed.append(f"The target is where {target.name.words}.")
        else:
            require(rule.target == target.name, "the proof's words for its target are not true")
        real = shared_givens(setting, rule.scope, rule.language, target)
        _compare(given, json.loads(proof_file.dumps(real | own_givens(setting, rule, target))))
        for inside in (False, True) if rule.scope == "space" else ():
            ties = given["near_ties"].get(side_name(inside), ())
            is_right = all(holds_at(on_trees(target), leaves) != inside for leaves in ties)
            require(is_right, "the model settles a near tie the other way")
    return list(dict.fromkeys(renamed))


def _compare(stated: Json, real: Json) -> None:
    def of_model(part: Json) -> Json:
        return {name: value for name, value in part.items() if name not in _THE_USERS_OWN}

    for name in of_model(real):
        both = [
            list(map(of_model, x[name])) if name == "features" else x[name] for x in (stated, real)
        ]
        require(both[0] == both[1], _COMPLAINTS.get(name, "the proof's trees are not the model's"))


def _own_rows(given: Json, setting: Setting) -> Table:
    """The rows that the proof holds, for a model to be asked about."""
    from extract_rules.logic.table import Table

    kinds = {feature.name: feature.categories is None for feature in setting.features}
    require(kinds == {x["name"]: x["numeric"] for x in given["columns"]}, _COMPLAINTS["features"])
    return Table(checker.columns_of(given), len(given["target"]))
