"""A class as a CNF in DIMACS format, polynomial in the size of the model."""

from __future__ import annotations

import json
from collections.abc import Iterator

from extract_rules.documents import as_document
from extract_rules.errors import InputError
from extract_rules.logic.literals import Function, Linear
from extract_rules.logic.stored import StoredFormula
from extract_rules.problem.setting import Setting
from extract_rules.search.space.cell_space import Space
from extract_rules.search.space.input_cnf import InputCnf
from extract_rules.search.space.sides import Side
from extract_rules.search.space.vote_cnf import VoteCnf
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.target import ClassTarget
from rule_solvers.clock import Clock
from rule_solvers.sat.clauses import Circuit, TooLargeError


def class_dimacs(setting: Setting, target: ClassTarget, clock: Clock) -> str:
    """Clauses that can be satisfied for the inputs of the class, with a table of the letters."""
    space = Space(setting.ensemble, setting.assumptions)
    side = Side(space, Predictor(setting.ensemble, space.grid), target, inside=True)
    cnf = Circuit()
    letters = [cnf.new() for _ in setting.letters]
    try:
        vote = VoteCnf(side, InputCnf(space, cnf), clock)
        vote.sharpen(clock)
        for letter, meaning in zip(letters, vote.letters, strict=True):
            cnf.add(-letter, meaning)
            cnf.add(letter, -meaning)
    except TooLargeError:
        raise InputError(
            "the CNF of this model is too large to write: use fewer or shallower trees"
        ) from None
    lines = [f"c {line}" for line in _description(side)]
    for variable, literal in zip(letters, setting.letters, strict=True):
        lines.append(f"c letter {variable} {json.dumps(as_document(StoredFormula.of(literal)))}")
    lines.append(f"p cnf {cnf.top} {len(cnf)}")
    lines += (" ".join(map(str, [*clause, 0])) for clause in cnf.since(0, clock))
    return "\n".join(lines) + "\n"


def _description(side: Side) -> Iterator[str]:
    space = side.space
    label = json.dumps(side.target.label)
    yield f"extract-rules-cnf/1: class {label} under the {space.assumptions.vote} vote"
    yield "Variable 1 is true, the letters are listed below, and all others are auxiliary."
    yield "Threshold order and the theory are included."
    assumed = space.assumptions
    but = f" but in {json.dumps(assumed.gaps)}" * bool(assumed.gaps)
    yield f"Missing values are {'allowed' if assumed.allow_missing else 'excluded' + but}."
    if assumed.others:
        yield f"Any other category is allowed in {json.dumps(assumed.others)}."
    rounding = max(
        (x.doubt for group in side.target.inequalities(inside=True) for x in group), default=0.0
    )
    if rounding:
        margin = rounding / space.ensemble.vote.divisor
        yield "Rounded: the letters of every input of the class extend to a solution. So may those"
        yield f"of an input where the class loses by less than {2 * margin:.0e}, or by a tie."
    else:
        yield "Exact: an input's letters extend to a solution if and only if it is of the class."
    if space.derived_of(Linear) or space.derived_of(Function):
        yield "Linear tests and functions are not related to their columns here."
