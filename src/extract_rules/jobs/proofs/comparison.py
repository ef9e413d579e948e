"""Tie what a proof takes as given to the real model and rows."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from extract_rules.check import checker, premises
from extract_rules.check.checker import Json, require
from extract_rules.check.premises import holds_at, side_name
from extract_rules.errors import InputError
from extract_rules.jobs.audit.outcomes import Outcome
from extract_rules.jobs.audit.proof import claim_of, is_no_fall
from extract_rules.jobs.audit.tasks import task_for
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.proving import stored
from extract_rules.jobs.proving.rules import own_givens, shared_givens
from extract_rules.logic.table import Table
from extract_rules.problem.input_space import rows_where
from extract_rules.problem.preparation import prepare, recorded_options
from extract_rules.problem.setting import Setting
from extract_rules.problem.targets import Problem
from extract_rules.trees.target import on_trees

_COMPLAINTS = {
    "columns": "the proof's rows are not those of the table",
    "target": "the model does not give the rows the classes that the proof states",
    "letters": "the proof's letters are not the model's",
    "inside": "the proof's inequalities are not those of the model's leaves",
    "outside": "the proof's inequalities are not those of the model's leaves",
    "falls": "the proof's inequalities are not those of the model's leaves",
    "totals": "the proof's scores, or its way to add them up, are not the model's",
    "features": "the proof's columns are not the model's",
}
_THE_USERS_OWN = ("theory", "one_hot", "integer", "missing", "other")
"""Assumptions about the inputs, which no model can confirm. They stay among what is given."""


def compare_with_inputs(
    document: Json, model: Any, data: Any, options: Mapping[str, Any]
) -> list[str]:
    """Work out again all that each proof starts from. Returns the targets that have new names."""
    loaded: dict[str, Problem] = {}
    renamed = []
    for entry in document["proofs"]:
        claim, given = entry["claim"], document["given"] | entry["given"]
        if claim["scope"] == "pairs":
            _compare_pairs(claim, given, model, data, options)
            continue
        rules = stored.subject_of(claim)
        rule, recorded = rules[0], recorded_options(rules, model, options) | {"vote": claim["vote"]}
        if model is None and recorded["predictions"] is None:
            raise InputError("`data` is read as the model reads it: add `model` or `predictions`")
        key = repr([claim["vote"], rule.target and replace(rule.target, words="", label=None)])
        if key not in loaded:
            loaded[key] = prepare(model, data, {"one_hot": "none"} | recorded)
            compile_kernels([])
        setting, rows = loaded[key].setting, None
        if rule.scope == "data":
            rows = _own_rows(given, setting) if setting.rows is None else setting.rows
            rows = rows_where(stored.where_of(claim), rows)
        setting = replace(setting, rows=rows)
        target = replace(loaded[key], setting=setting).of_rule(rule)
        if target.name is not None and target.name.versus is not None:
            # These words come from the names of the models' files.
            renamed.append(f"The target is where {target.name.words}.")
        else:
            require(rule.target == target.name, "the proof's words for its target are not true")
        real = shared_givens(setting, rule.scope, rule.language, target)
        if rule.scope == "data":
            real |= own_givens(setting, rule, target)
        else:
            stated = [x for x in (False, True) if side_name(x) in given]
            real |= premises.given_sides(on_trees(target), stated, always=True)
        _compare(given, real)
        for inside in (False, True) if rule.scope == "space" else ():
            ties = given["near_ties"].get(side_name(inside), ())
            is_right = all(holds_at(on_trees(target), leaves) != inside for leaves in ties)
            require(is_right, "the model settles a near tie the other way")
    return list(dict.fromkeys(renamed))


def _compare_pairs(
    claim: Json, given: Json, model: Any, data: Any, options: Mapping[str, Any]
) -> None:
    if model is None:
        raise InputError("an audit's proof is compared with its model: add `model`")
    asked = dict(claim["asked"])
    name, label = asked.pop("property"), asked.pop("label")
    asked |= {"one_hot": "none", "vote": claim["vote"], **options}
    problem = prepare(model, data, asked, needs_range=False)
    compile_kernels([])
    task, setting = task_for(problem, name, tuple(claim["columns"]), label), problem.setting
    if not isinstance(task.outcome, Outcome):
        raise checker.RejectedError("the proof's trees are not the model's")
    real, own = claim_of(problem, task, label)
    is_same = all(real.get(x) == claim.get(x) for x in ("class", "target", "order"))
    require(is_same and ("falls" in own) == ("falls" in given), "the proof's target is not true")
    _compare(given, premises.given_model(setting, setting.ensemble) | own)
    is_right = all(is_no_fall(task.outcome, pair) for pair in given["near_ties"]["pairs"])
    require(is_right, "the model settles a near tie the other way")


def _compare(stated: Json, real: Json) -> None:
    def of_model(part: Json) -> Json:
        return {name: value for name, value in part.items() if name not in _THE_USERS_OWN}

    # A proof that states its inequalities need not hold the leaves' scores.
    real = json.loads(stored.dumps(real))
    require("classes" in real or not checker.is_derived(stated), _COMPLAINTS["totals"])
    for name in (x for x in of_model(real) if x in stated or x not in ("totals", "classes")):
        both = [
            list(map(of_model, x[name])) if name == "features" else x[name] for x in (stated, real)
        ]
        require(both[0] == both[1], _COMPLAINTS.get(name, "the proof's trees are not the model's"))


def _own_rows(given: Json, setting: Setting) -> Table:
    """The rows that the proof holds, for a model to be asked about."""
    kinds = {feature.name: feature.categories is None for feature in setting.features}
    require(kinds == {x["name"]: x["numeric"] for x in given["columns"]}, _COMPLAINTS["features"])
    return Table(checker.columns_of(given), len(given["target"]))
