"""One run from start to finish: options in, checked rules out."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.errors import ExtractRulesWarning, InputError, Interrupted
from extract_rules.jobs.options import Running
from extract_rules.jobs.proofs.writing import check_proof_path, check_provable, with_proofs
from extract_rules.jobs.rules.certification import Certification, plan_certification
from extract_rules.jobs.rules.first_answer import FirstAnswer, is_open_ended, with_stand_ins
from extract_rules.jobs.rules.options import Proving
from extract_rules.jobs.rules.result import RuleSet
from extract_rules.jobs.rules.searches import Progress, search_targets
from extract_rules.logic.formulas import FALSE
from extract_rules.logic.language import Language
from extract_rules.logic.rule_record import Origin, RuleRecord, rule_set
from extract_rules.logic.space import closed_categories
from extract_rules.logic.table import Table, holds
from extract_rules.options import as_flags
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import Wording
from extract_rules.problem.preparation import prepare
from extract_rules.problem.setting import Setting
from extract_rules.problem.targets import Problem
from extract_rules.search.question import Question
from extract_rules.search.space.proving import counterexample
from extract_rules.search.space.widening import widest_space
from extract_rules.tables.one_hot import guessed_groups
from extract_rules.trees.target import Target, on_trees
from extract_rules.writing.sentences import guessed
from extract_rules.writing.tree_sketch import sketch
from rule_solvers.clock import Clock

_MOST_NODES_DRAWN = 1000
"""Putting a larger tree into words would slow every run, for a picture of its top alone."""
_SECONDS_FOR_ADVICE = 2.0
_ROW_NOTES = {
    "data": "It may be a coincidence of the table, and not why this row got its class. For a "
    "reason that is tested against the model, use `extract-rules explain`.",
    "space": "For a shorter reason that holds on most inputs, use `extract-rules explain`.",
}


def run(
    model: Any,
    data: Any,
    label: object,
    options: Mapping[str, Any],
    progress: Progress | None = None,
    *,
    for_reading: bool = False,
) -> RuleSet:
    """The rules that the options ask for, of one class or (with no label) of each.

    `for_reading` spends part of the time on stand-ins for a strong rule that nobody could read.
    """
    scope = options.get("scope") or ("space" if data is None else "data")
    question, running = Question.among({**options, "scope": scope}), Running.among(options)
    certifying = Certifying.among(options)
    if (proof := Proving.among(options).proof) is not None:
        check_proof_path(proof, [model, data, *(x for k, x in options.items() if k != "proof")])
    prepared = prepare(model, data, options)
    setting, asked = prepared.setting, question
    question = _with_row_found(question, setting)
    targets = _targets(prepared, question, label)
    if question.scope == "space":
        targets = [on_trees(target) for target in targets]
        if options.get("one_hot") is None:
            _hint_at_dummies(setting)
    plan = plan_certification(prepared, targets, question, certifying)
    if proof is not None:
        is_split = plan.setting.rows is not setting.rows
        check_provable(plan.setting, plan.question, targets[0], is_split=is_split)
    for_reading = for_reading and proof is None and is_open_ended(plan.question, targets)
    if for_reading:
        first = FirstAnswer(plan.setting, plan.question, running, progress)
        searched, interrupted = first.search(targets), first.interrupted
    else:
        searched, interrupted = search_targets(
            plan.setting, plan.question, targets, running, progress
        )
    doubted = [i for i, its in enumerate(searched) if _is_none_by_a_guess(its[0])]
    if doubted and not interrupted:
        opened = plan.setting.under(plan.setting.assumptions.opened)
        again, interrupted = search_targets(
            opened, plan.question, [targets[i] for i in doubted], running, progress
        )
        searched = [again.pop(0) if i in doubted else its for i, its in enumerate(searched)]
    clock = Clock(min(running.time_limit, _SECONDS_FOR_ADVICE))
    found: dict[Target, list[RuleRecord]] = {}
    for target, its in zip(targets, searched, strict=True):
        its = [_with_goal(_unless_guessed(rule), asked) for rule in its]
        if not interrupted and question.scope == "space":
            part = clock.share(1 / (len(targets) - len(found)))
            its = [_widened(rule, setting.under(rule.assumptions), target, part) for rule in its]
        found[target] = [_with_notes(rule, prepared) for rule in its]
    if proof is not None and not interrupted:
        found, interrupted = with_proofs(proof, setting, found, running.time_limit)
    origin = replace(
        _origin(prepared, targets[0], plan),
        model_name=Path(model).name if isinstance(model, str | os.PathLike) else None,
        title=Wording.among(options).title,
    )
    rules = rule_set(plan.finish(found), origin)
    if for_reading:
        rules = replace(rules, rules=tuple(with_stand_ins(rules.rules)))
    if interrupted:
        raise Interrupted(RuleSet._of(rules))
    return RuleSet._of(rules)


def _with_row_found(question: Question, setting: Setting) -> Question:
    """The user counts all of the table's rows, and the search only those that meet `where`."""
    if question.row is None or setting.rows is None or setting.rows.places is None:
        return question
    places = setting.rows.places.tolist()
    if question.row not in places:
        raise InputError(f"row {question.row} is not among those that meet `where`: pick another")
    return replace(question, row=places.index(question.row))


def _targets(prepared: Problem, question: Question, label: object) -> list[Target]:
    targets, setting, row = prepared.asked(label), prepared.setting, question.row
    if len(targets) > 1 and row is not None and row < len(setting.cells):
        # No other class can have a rule that covers the row.
        return [target for target in targets if setting.mask(target)[row]]
    return targets


def _origin(prepared: Problem, target: Target, plan: Certification) -> Origin:
    setting, trees = prepared.setting, prepared.setting.model.ensemble.trees
    features = tuple(replace(feature, as_seen=None) for feature in setting.features)
    # A drawing shows the likeliest class of each leaf.
    drawn = target.name is None and len(trees) == 1 and len(trees[0].letter) <= _MOST_NODES_DRAWN
    held_out = None if plan.holdout is None else plan.holdout.rows
    tables = [rows for rows in (setting.rows, held_out) if rows is not None]
    return Origin(
        prepared.classes,
        features,
        sketch(setting.model) if drawn else None,
        class_names=tuple(prepared.class_names.items()),
        closed=closed_categories(features, setting.assumptions.theory.one_hot, tables),
    )


def _with_notes(rule: RuleRecord, prepared: Problem) -> RuleRecord:
    return replace(rule, notes=(*rule.notes, *prepared.notes))


def _with_goal(rule: RuleRecord, question: Question) -> RuleRecord:
    """Record what a rule had to reach, without which "shortest" or "none" would claim too much."""
    if not question.neighbours:
        # Those that `epsilon` adds are no limit of the user's, and need no later file format.
        rule = replace(rule, language=replace(rule.language, neighbours=False))
    goals, by_weight = [], " by weight" * rule.language.is_weighted
    if question.min_fidelity is not None:
        goals.append(f"agrees on at least {100 * question.min_fidelity:g}% of the rows{by_weight}")
    if question.min_coverage is not None:
        goals.append(f"covers at least {100 * question.min_coverage:g}% of the class{by_weight}")
    if question.row is not None:
        goals.append(f"covers row {question.row}")
    by_default = not (question.trades_size or question.longest or question.min_size is not None)
    is_limited = rule.language != Language()
    if question.weak == "left" and by_default and len(rule.terms or ()) == 1 < (rule.size or 0):
        goals.append(
            "rules out as much as any conjunction of tests can" + " within the limits" * is_limited
        )
    if not goals:
        return rule
    note = f"The search was for the shortest rule that {' and '.join(goals)}."
    advice = () if question.row is None else (_ROW_NOTES[question.scope],)
    return replace(rule, notes=(note, *advice, *rule.notes))


def _is_none_by_a_guess(rule: RuleRecord) -> bool:
    """Whether it says that no rule exists, or that the model is constant, on guessed groups."""
    is_empty = rule.status == "none" or rule.size == 0
    return is_empty and rule.scope == "space" and bool(rule.assumptions.guesses)


def _unless_guessed(rule: RuleRecord) -> RuleRecord:
    space = rule.assumptions
    if rule.status != "none" or rule.scope == "data" or not (space.guesses or space.unnamed):
        return rule
    note = f"It is ruled out only on the inputs{guessed(space)}."
    return replace(rule, status="unknown", notes=(note,), _never_holds=False)


def _widened(rule: RuleRecord, setting: Setting, target: Target, clock: Clock) -> RuleRecord:
    if rule.formula is not None:
        space = widest_space(setting, rule, target, clock)
        rule = replace(rule, proved_for=None if space == rule.assumptions else space)
    return _with_gaps_in_mind(rule, setting, target, clock)


def _with_gaps_in_mind(
    rule: RuleRecord, setting: Setting, target: Target, clock: Clock
) -> RuleRecord:
    """Say so if "never predicts" or "always predicts" is true only while no value is missing."""
    constant = FALSE if rule._never_holds else rule.formula
    if constant is None or rule.size:
        return rule
    closed = [x for x in setting.features if x.accepts_missing and not rule.space.has_gaps(x.name)]
    always = bool(holds(constant, Table({}, 1))[0])
    if (always and rule.kind == "left") or not closed:
        return rule

    assumptions = replace(setting.assumptions, allow_missing=True)
    with_gaps = replace(setting, assumptions=assumptions, rows=None)
    try:
        if counterexample(with_gaps, Claim(constant, "strong", target), clock) is None:
            return rule
        verb = "change"
    except (TimeoutError, UnconfirmedError):
        verb = "may change"
    note = as_flags(f"Missing values {verb} this answer: add `allow_missing=True` to include them.")
    return replace(rule, notes=(*rule.notes, note))


def _hint_at_dummies(setting: Setting) -> None:
    if setting.rows is not None or setting.assumptions.theory.one_hot:
        return
    ensemble = setting.ensemble
    guessed = guessed_groups(ensemble.features, None, ensemble.letters)
    if guessed:
        columns = ", ".join(guessed[0].columns[:2])
        warnings.warn(
            f"columns such as {columns} look like dummies of one category, but were treated as "
            "unrelated: if they are dummies, add `one_hot='auto'` for shorter rules",
            ExtractRulesWarning,
            stacklevel=4,
        )
