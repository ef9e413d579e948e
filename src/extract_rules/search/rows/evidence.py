"""The evidence for a strong rule's bound on rows, as a proof file holds it."""

from __future__ import annotations

import numpy as np

from extract_rules.check.checker import Json
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.search.rows.row_question import RowQuestion
from rule_solvers.clock import Clock
from rule_solvers.evidence.bound import evidence_for


def bound_with_evidence(
    on_rows: RowQuestion, rule: RuleRecord, clock: Clock
) -> tuple[int | None, Json]:
    """The rule's bound, or as much of it as time and room allow. None: there is no rule at all."""
    problem = on_rows.problem.complement() if rule.form == "cnf" else on_rows.problem
    found = evidence_for(
        problem.boxes,
        None if rule.objective.bound is None else int(rule.objective.bound),
        clock,
        count_terms=rule.objective.name == "terms",
        seed=rule.provenance.seed,
    )
    numbers = {letter.negated(): ~index for index, letter in enumerate(on_rows.letters)}
    numbers |= {letter: index for index, letter in enumerate(on_rows.letters)}
    row_of = problem.first_given
    trees = [
        {
            "steps": np.where(tree.steps < 0, tree.steps, row_of[np.maximum(tree.steps, 0)]),
            "children": tree.children,
            "directions": tree.directions[1:],
        }
        for tree in found.trees
    ]
    return found.bound, {
        "chains": [[numbers[x] for x in direction.literals] for direction in problem.directions],
        "unit": found.unit,
        "rows": row_of[list(found.rows)].tolist(),
        "weights": found.weights,
        "trees": trees,
        "terms": found.boxes,
        "cover": [step if isinstance(step, int) else vars(step) for step in found.cover],
    }
