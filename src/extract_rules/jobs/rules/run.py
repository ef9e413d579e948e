"""One run from start to finish: options in, checked rules out."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.errors import ExtractRulesWarning, InputError, Interrupted
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.drawing import draw
from extract_rules.jobs.options import Proving, Running
from extract_rules.jobs.proving.file import proof_path
from extract_rules.jobs.proving.rules import check_provable, with_proofs
from extract_rules.jobs.rules.certification import Certification, plan_certification
from extract_rules.jobs.rules.first_answer import FirstAnswer, with_stand_ins
from extract_rules.jobs.rules.result import RuleSet
from extract_rules.jobs.rules.searches import Progress, search_targets
from extract_rules.jobs.rules.typical import LITTLE_SUPPORT, typical_rules, with_typical
from extract_rules.logic.formulas import FALSE
from extract_rules.logic.language import Language
from extract_rules.logic.precedence import NO_CLASS
from extract_rules.logic.rule_record import Origin, RuleRecord, RuleSetRecord, Together, rule_set
from extract_rules.logic.space import closed_categories
from extract_rules.logic.table import Table, holds
from extract_rules.options import as_flags
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import Wording
from extract_rules.problem.preparation import prepare
from extract_rules.problem.rule_rows import decide
from extract_rules.problem.setting import Setting
from extract_rules.problem.targets import Problem
from extract_rules.search.answer import kernels_for
from extract_rules.search.question import Question
from extract_rules.search.space.drawn_rows import why_no_rows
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
_SHARE_FOR_DRAWING, _SHARE_FOR_TYPICAL = 0.35, 0.05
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
) -> RuleSet:
    """The rules that the options ask for, of one class or (with no label) of each."""
    question = question_in(options, has_rows=data is not None)
    proof_path(options, model, data)
    return answer(prepare(model, data, options), question, label, options, progress)


def question_in(options: Mapping[str, Any], *, has_rows: bool) -> Question:
    """With no rows, a rule that may err is fitted to drawn ones."""
    sizes = (options.get(name) is not None for name in ("budget", "min_fidelity", "min_precision"))
    may_err = options.get("weak") is None and (any(sizes) or options.get("frontier"))
    usual = "data" if has_rows or may_err else "space"
    question = Question.among({**options, "scope": options.get("scope") or usual})
    if not has_rows and (options.get("scope") == "data" or question.weights is not None):
        name = "weights" if question.weights else "scope='data'"
        raise InputError(f"`{name}` needs rows: add `data`")
    if not has_rows and question.min_support is not None:
        raise InputError("`min_support` counts rows: add `data`")
    return question


def answer(
    prepared: Problem,
    asked: Question,
    label: object,
    options: Mapping[str, Any],
    progress: Progress | None = None,
    *,
    for_reading: bool = False,
) -> RuleSet:
    """`for_reading` gives stand-ins for a strong rule that nobody could read."""
    setting, running, proof = prepared.setting, Running.among(options), Proving.among(options).proof
    question = _with_row_found(asked, setting)
    targets = _targets(prepared, question, label)
    if question.scope == "space":
        targets = [on_trees(target) for target in targets]
        if options.get("one_hot") is None:
            _hint_at_dummies(setting)
    plan = plan_certification(prepared, targets, question, Certifying.among(options))
    if proof is not None:
        is_split = plan.setting.rows is not setting.rows
        check_provable(plan.setting, plan.question, targets[0], is_split=is_split)
    if for_reading:
        may_draw = options.get("scope") is None and why_no_rows(setting) is None
        first = FirstAnswer(plan.setting, plan.question, running, progress, may_draw)
        searched, interrupted = first.search(targets), first.interrupted
    else:
        searched, interrupted = _searched(plan.setting, plan.question, targets, running, progress)
    doubted = [i for i, its in enumerate(searched) if its and _is_none_by_a_guess(its[0])]
    if doubted and not interrupted:
        opened = plan.setting.under(plan.setting.assumptions.opened)
        again, interrupted = search_targets(
            opened, plan.question, [targets[i] for i in doubted], running, progress
        )
        searched = [again.pop(0) if i in doubted else its for i, its in enumerate(searched)]
    clock = Clock(min(running.seconds, _SECONDS_FOR_ADVICE))
    found: dict[Target, list[RuleRecord]] = {}
    for target, its in zip(targets, searched, strict=True):
        its = [_with_goal(_unless_guessed(rule), asked) for rule in its]
        if not interrupted and question.scope == "space":
            part = clock.share(1 / (len(targets) - len(found)))
            its = [_widened(rule, setting.under(rule.assumptions), target, part) for rule in its]
        found[target] = [_with_notes(rule, prepared) for rule in its]
    if proof is not None and not interrupted:
        found, interrupted = with_proofs(proof, setting, question, found, running.seconds)
    origin = replace(
        _origin(prepared, targets[0], plan),
        model_name=prepared.model_name,
        title=Wording.among(options).title,
        swaps=prepared.swaps(label) if setting.versus and setting.rows else None,
    )
    rules = rule_set(plan.finish(found), origin)
    if for_reading:
        rules = replace(rules, rules=tuple(with_stand_ins(rules.rules)))
    if together := _together(rules, targets, plan):
        rules = rule_set(rules, replace(origin, together=together))
    if interrupted:
        raise Interrupted(RuleSet._of(rules))
    return RuleSet._of(rules)


def _searched(
    setting: Setting,
    question: Question,
    targets: Sequence[Target],
    running: Running,
    progress: Progress | None,
) -> tuple[list[list[RuleRecord]], bool]:
    if setting.rows is None and question.scope == "data":
        return typical_rules(draw(setting, question.seed), question, targets, running, progress)
    is_one_term = question.weak == "right" and question.top is None and not question.trades_size
    if setting.rows is not None or not is_one_term or why_no_rows(setting):
        return search_targets(setting, question, targets, running, progress)
    compile_kernels([*kernels_for(question), "lists"])
    clock, drawn = Clock(running.seconds), None
    with suppress(InputError):
        drawn = draw(setting, question.seed, _SHARE_FOR_DRAWING * running.seconds)
    # A draw that was cut short may still guide the search, but gives no estimate.
    drawn = drawn if clock.remaining > (1 - _SHARE_FOR_DRAWING) * running.seconds else None
    seconds = clock.remaining * (1 if drawn is None else 1 - _SHARE_FOR_TYPICAL)
    found, interrupted = search_targets(setting, question, targets, running, progress, seconds)
    for target, its in zip(targets, found, strict=True):
        if drawn and not interrupted and its[0].size and (its[0].support or 0) < LITTLE_SUPPORT:
            seconds = _SHARE_FOR_TYPICAL * running.seconds / len(targets)
            its[0] = with_typical(its[0], drawn, question, target, running, seconds)
    return found, interrupted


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


def _together(
    rules: RuleSetRecord, targets: Sequence[Target], plan: Certification
) -> Together | None:
    """Only where it is news: exact rules agree on the rows that they were made for."""
    rows = plan.setting.rows if plan.holdout is None else plan.holdout.rows
    kinds = {rule.kind for rule in rules if rule.formula is not None}
    may_err = kinds == {"approximate"} or (kinds == {"strong"} and plan.holdout is not None)
    if rows is None or not may_err or not 1 < len(rules) == len(targets) == len(rules.classes):
        return None
    if plan.question.frontier or {x.label for x in targets} != set(rules.classes):
        return None
    winners, _ = decide(rules, rows)
    agreeing = sum(
        (x.mask(rows) & (winners == rules.classes.index(x.label))).sum() for x in targets
    )
    undecided = int((winners == NO_CLASS).sum())
    return Together(len(rows), int(agreeing), undecided, plan.holdout is not None)


def _with_notes(rule: RuleRecord, prepared: Problem) -> RuleRecord:
    return replace(rule, notes=(*rule.notes, *prepared.notes))


def _with_goal(rule: RuleRecord, question: Question) -> RuleRecord:
    """Record what a rule had to reach, without which "shortest" or "none" would claim too much."""
    if not question.neighbours:
        # Those that `epsilon` adds are no limit of the user's, and need no later file format.
        rule = replace(rule, language=replace(rule.language, neighbours=False))
    goals, by_weight = [], " by weight" * rule.language.is_weighted
    if question.min_fidelity is not None:
        rows = "drawn rows" if rule.scope == "typical" else "rows"
        goals.append(
            f"agrees on at least {100 * question.min_fidelity:g}% of the {rows}{by_weight}"
        )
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
    if rule.status != "none" or rule.scope != "space" or not (space.guesses or space.unnamed):
        return rule
    note = f"It is ruled out only on the inputs{guessed(space)}."
    return replace(rule, status="unknown", notes=(note,), _never_holds=False)


def _widened(rule: RuleRecord, setting: Setting, target: Target, clock: Clock) -> RuleRecord:
    if rule.scope != "space":
        return rule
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
