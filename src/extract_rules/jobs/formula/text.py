"""What the `formula` command writes, in each of its formats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from extract_rules.jobs.formula.run import Selection
from extract_rules.logic.formulas import And, Term
from extract_rules.logic.syntax.writing import formula_source
from extract_rules.problem.setting import Setting
from extract_rules.trees.vote import Vote
from extract_rules.wording import counted, value_text
from extract_rules.writing import sentences
from extract_rules.writing.phrases import Phraser
from rule_solvers.clock import Clock


def listing(
    selection: Selection, first: int | None, limit: int, clock: Clock, *, exact: bool
) -> str:
    """A term on each line: for people, or with `exact` in the syntax that `verify` reads."""
    if first is None:
        terms, complete = selection.all_terms(limit, clock), True
    else:
        terms = list(islice(selection.terms(clock), first + 1))
        terms, complete = terms[:first], len(terms) <= first
    heading = list(_heading(selection, terms, complete=complete))
    if exact:
        body = [formula_source(And(term)) for term in terms] or ["false"]
        return "\n".join([*(f"# {line}" for line in heading), *body]) + "\n"
    phraser = Phraser(selection.setting.assumptions.theory.one_hot)
    body = [phraser.formula(And(term)) for term in terms] or ["never"]
    return "\n".join([*heading, *(f"    {line}" for line in body)]) + "\n"


def dimacs(selection: Selection, clock: Clock) -> str:
    from extract_rules.jobs.formula.dimacs import class_dimacs

    if selection.agreeing is None:
        return class_dimacs(selection.setting, selection.target, clock)
    setting = _agreement_as_a_vote(selection.setting, selection.label, *selection.agreeing)
    clauses = class_dimacs(setting, setting.class_target(selection.label), clock)
    return f"c {_meaning(selection)}\n{clauses}"


def smtlib(selection: Selection) -> str:
    from extract_rules.jobs.formula.smtlib import class_smtlib

    script = class_smtlib(selection.setting, selection.label, selection.agreeing)
    return f"; {_meaning(selection)}\n{script}"


def _heading(selection: Selection, terms: Sequence[Term], *, complete: bool) -> Iterator[str]:
    yield _meaning(selection)
    space = selection.setting.assumptions
    yield from sentences.of_space(space, selection.setting.features)
    yield f"Terms that hold on no possible input{sentences.guessed(space)} are left out."
    amount = f"{counted(len(terms), 'term')}, {counted(sum(map(len, terms)), 'literal')}"
    yield (
        f"Any of these ({amount}):"
        if complete
        else f"Any of these ({amount}), or of others not listed:"
    )


def _meaning(selection: Selection) -> str:
    label = value_text(selection.target.label)
    if selection.agreeing is None:
        vote = "a hard" if selection.setting.assumptions.vote == "hard" else "the model's own"
        return f"The class formula of {label}, exact for {vote} vote."
    trees, needed = selection.agreeing
    if selection.paper:
        return (
            f"The paper's class forest formula of {label}: at least {needed} of the {len(trees)} "
            "trees name it. This may differ from the model's own vote."
        )
    if needed == 1:
        return f"The class formula of {label} in tree {trees[0]}."
    return f"The partial path forest formulas of {label} in trees {', '.join(map(str, trees))}."


def _agreement_as_a_vote(
    setting: Setting, label: int, trees: Sequence[int], needed: int
) -> Setting:
    """A model that predicts the class just where enough of the trees name it."""
    ensemble = setting.ensemble
    own = np.eye(len(ensemble.classes))[label]
    voters = (ensemble.trees[index] for index in trees)
    ballots = (replace(t, scores=np.outer(t.scores.argmax(axis=1) == label, own)) for t in voters)
    vote = Vote(tuple(((needed - 0.5) * (1 - own)).tolist()))
    model = replace(setting.model, ensemble=replace(ensemble, trees=tuple(ballots), vote=vote))
    return Setting(model, replace(setting.assumptions, vote="model"))
