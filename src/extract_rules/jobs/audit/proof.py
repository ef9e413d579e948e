"""The proof file's entry for a property that holds."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from extract_rules.check import checker, premises
from extract_rules.check.checker import Json
from extract_rules.check.replay import stored as stored_step
from extract_rules.files import PathLike
from extract_rules.jobs.audit.outcomes import ClassOutcome, Outcome
from extract_rules.jobs.audit.pair_search import Falls
from extract_rules.jobs.audit.paired_trees import Twins, paired
from extract_rules.jobs.audit.result import Audit
from extract_rules.jobs.audit.tasks import Task
from extract_rules.jobs.proving import stored
from extract_rules.jobs.proving.file import write_proofs
from extract_rules.logic import formulas
from extract_rules.logic.formulas import And
from extract_rules.problem.targets import Problem
from extract_rules.search.space.cell_space import Space
from extract_rules.search.space.proving import prover_for
from extract_rules.trees.ensemble import LEAF
from extract_rules.trees.rounding import Inequality
from rule_solvers.clock import Clock, UndecidedError


def claim_of(problem: Problem, task: Task, label: object) -> tuple[Json, Json]:
    """The claim, and what it takes as given beyond the trees."""
    outcome, cut = task.outcome, problem.targeting
    assert isinstance(outcome, Outcome)
    claim = stored.about("pairs", task.check.label, None, outcome.setting.assumptions)
    claim |= {"columns": list(task.columns), "order": task.trend}
    claim["asked"] = {"property": task.check.property, "label": label}
    claim["asked"] |= {name: getattr(cut, name) for name in ("threshold", "above", "below")}
    if isinstance(outcome, ClassOutcome) and premises.is_plain(outcome.ensemble):
        return claim, {}
    falls = [
        {
            "signs": fall.signs,
            "keeps_order": bool(fall.keeps_order),
            "window": min(fall.window, np.finfo(float).max / 4),
            "sides": [_group(fall.first), _group(fall.second)],
        }
        for fall in outcome.falls()
    ]
    claim["target"] = {"words": outcome.words}
    return claim, premises.given_totals(outcome.ensemble) | {"falls": falls}


def _group(inequalities: tuple[Inequality, ...]) -> Json:
    return {"gains": [x.gains for x in inequalities], "levels": [x.level for x in inequalities]}


def is_no_fall(outcome: Outcome, pair: Any) -> bool:
    """The model's own verdict on the leaves of two inputs."""
    model = outcome.ensemble
    first, second = (outcome.of(model.totals_at((x - model.roots).tolist()))[0] for x in pair)
    return not first > second


def proof_of(
    problem: Problem, task: Task, label: object, shared: Json, clock: Clock
) -> Json | None:
    assert isinstance(task.outcome, Outcome)
    setting = problem.setting.under(problem.setting.assumptions.opened)
    outcome, twins = task.outcome.under(setting), Twins(setting, task.columns)
    claim, given = claim_of(problem, task, label)
    given["near_ties"] = {"pairs": premises.NearTies(partial(is_no_fall, outcome))}
    try:
        both = paired(
            setting, Space(setting.ensemble, setting.assumptions), twins, task.trend, clock
        )
    except UndecidedError:
        return None
    trees, letters = (
        premises.given_space(both.setting, both.setting.ensemble),
        setting.ensemble.letters,
    )
    # The checker numbers every letter twice, whether or not it reads an audited column.
    twice = {x: k for k, x in enumerate([*letters, *map(twins.literal, letters)])}
    numbers = np.array([*(twice[x] for x in both.setting.ensemble.letters), LEAF])
    evidence = {"roots": trees["roots"], "children": trees["children"], "cases": []}
    evidence |= {"splits": numbers[trees["splits"]], "reached": both.reached.ravel()}
    cases = list(map(stored.formula_of, checker.doubled(shared, task.columns, task.trend)[1]))
    falls, tests = Falls(outcome, both), list(dict.fromkeys(formulas.literals(And(tuple(cases)))))
    prover = prover_for(both.setting, falls, tests, clock)
    for case in cases if falls.inequalities(inside=True) else ():
        if isinstance(proof := prover(case, clock, inside=True), tuple):
            return None
        evidence["cases"] += [list(map(stored_step, steps)) for steps in proof]
    checker.check_on_pairs(claim, shared | given, evidence)
    return {"claim": claim, "given": given, "evidence": evidence}


def with_proofs(
    path: PathLike, found: Audit, problem: Problem, tasks: list[Task], label: object, seconds: float
) -> tuple[Audit, bool]:
    """Write the file. Returns the audit, with a note on any shortfall, and whether Ctrl-C came."""
    held = [task for task, x in zip(tasks, found.checks, strict=False) if x.status == "holds"]
    setting = problem.setting.under(problem.setting.assumptions.opened)
    shared = premises.given_model(setting, setting.ensemble)
    proofs = [partial(proof_of, problem, task, label, shared) for task in held]
    entries, interrupted = write_proofs(path, shared, proofs, seconds)
    lacking = [task.check.claim for task, entry in zip(held, entries, strict=True) if not entry]
    notes = [f"The proof file does not show that {claim}." for claim in lacking]
    notes += ["No proof file was written, as nothing holds."] * (not held)
    return replace(found, notes=(*found.notes, *notes), _lacks_proof=bool(lacking)), interrupted
