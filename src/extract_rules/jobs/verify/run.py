"""Check a rule against a model, independently of the search that found it."""

from __future__ import annotations

import os
import typing
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from extract_rules.check.claims import Claim
from extract_rules.check.limits import limit_broken
from extract_rules.check.verdicts import (
    Check,
    check_fidelity,
    check_on_rows,
    check_on_space,
    unread,
)
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.files import name_of, parse_json, read_text
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.lists.record import ListRecord
from extract_rules.jobs.options import Timing
from extract_rules.jobs.output import saved_rules
from extract_rules.jobs.scheduler import within
from extract_rules.jobs.verify.drift import Drift
from extract_rules.jobs.verify.lists import check_list
from extract_rules.jobs.verify.options import VerifyArguments, Verifying
from extract_rules.jobs.verify.result import Verdict
from extract_rules.logic.formulas import And, Formula, Or, map_literals
from extract_rules.logic.functions import Functions, bind, bind_theory
from extract_rules.logic.kinds import Kind, Scope
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.measure import coverage
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord, as_rule_set
from extract_rules.logic.space import Assumptions
from extract_rules.logic.syntax.names import check_against
from extract_rules.logic.syntax.reading import parse_formula
from extract_rules.logic.theory import Statement, Theory
from extract_rules.options import as_flags, takes
from extract_rules.problem.input_space import narrowed
from extract_rules.problem.labels import find_label
from extract_rules.problem.preparation import prepare, recorded_options
from extract_rules.problem.setting import Setting
from extract_rules.problem.targets import Problem
from extract_rules.problem.theory_check import check_theory
from extract_rules.search.question import UNNAMED_WEIGHTS, Question, Weak
from extract_rules.search.space.proving import counterexample
from extract_rules.trees.target import Target, on_trees
from extract_rules.wording import printable, quoted, value_text
from extract_rules.writing.sentences import SYMBOLS, guessed
from rule_solvers.clock import Clock

_Task: typing.TypeAlias = Callable[[Clock], Check]
_ONE_WAY: dict[str, Weak] = {"right": "right", "left": "left"}
_LONG_TEXT = 100_000
_ON_OTHER_ROWS = as_flags(
    "A rule usually does a little worse on new rows: to set the share that it must reach, add "
    "`min_fidelity`."
)


@takes(VerifyArguments)
def verify(
    model: Any,
    rule: RuleRecord | RuleSetRecord | Formula | str | os.PathLike[str],
    data: Any = None,
    *,
    label: Value | None = None,
    **reading: Any,
) -> Verdict:
    """Whether a rule holds for the model, on rows or on every possible input.

    `rule` is a result, a saved file, a formula, or text in the theory syntax. A result knows its
    class, kind, scope and assumptions, and the options override them. Anything else needs `label`,
    and is a strong rule unless `weak` says otherwise. Whether a rule is shortest is not checked.
    A rule about two models needs the other as `versus`. With `predictions`, `model` is None.
    With `min_fidelity`, a rule holds if it agrees with the model on that share of `data`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["low", "low", "high", "high"])
    >>> verify(tree, "x0 >= 3", label="high", weak="right")
    <Verdict: holds>
    >>> verify(tree, "x0 >= 2", label="high", weak="right").counterexample.predicted
    'low'
    """
    time_limit, asked = Timing.among(reading).seconds, Verifying.among(reading)
    weak, scope, min_fidelity = asked.weak, asked.scope, asked.min_fidelity
    if min_fidelity is not None:
        Question(min_fidelity=min_fidelity, scope="space" if data is None else scope or "data")
        min_fidelity, scope = float(min_fidelity), "data"
    options = {name: value for name, value in reading.items() if value is not None}
    functions = options.get("functions") or {}
    given = _read(rule, functions)
    if isinstance(given, ListRecord):
        return Verdict((check_list(model, data, given, options, min_fidelity),))
    if isinstance(given, RuleSetRecord):
        recorded = recorded_options(given, model, options)
        # Of all that a rule claims, only a least precision depends on the weights.
        weights = (x.language.weights for x in given if x.language.min_precision is not None)
        usual = {"one_hot": "none", "weights": next(weights, None)}
        if usual["weights"] == UNNAMED_WEIGHTS and "weights" not in recorded:
            raise InputError("the rule's precision is weighted: add the same `weights`")
        targets = prepare(model, data, usual | recorded)
        tasks = _saved_tasks(targets, given, label, weak, scope, options, min_fidelity)
    else:
        targets = prepare(model, data, options)
        tasks = [_typed_task(targets, given, label, weak, scope, functions, min_fidelity)]
    scopes = {x.scope for x in given} if isinstance(given, RuleSetRecord) else set()
    on_space = scope == "space" or (scope is None and (data is None or "space" in scopes))
    compile_kernels(["reach"] if on_space else [])

    def check_all(clock: Clock) -> tuple[Check, ...]:
        return tuple(task(clock.share(1 / (len(tasks) - i))) for i, task in enumerate(tasks))

    return Verdict(within(time_limit, check_all))


@dataclass(frozen=True)
class _Text:
    text: str
    origin: str


def _read(rule: object, functions: Functions) -> RuleSetRecord | ListRecord | Formula | _Text:
    if isinstance(rule, RuleRecord):
        return as_rule_set(rule)
    if isinstance(rule, RuleSetRecord | ListRecord | Literal | And | Or):
        return rule
    if not isinstance(rule, str | os.PathLike):
        raise InputError(f"a {type(rule).__name__} is not a rule: pass a Rule, a file or its text")
    if isinstance(rule, str) and not _names_a_file(rule):
        return _Text(rule, "the rule")
    text, origin = read_text(rule), name_of(rule)
    if not text.strip():
        raise InputError(f"{origin} is empty: give a saved rule, or a formula")
    if text.lstrip().startswith(("{", "[")):
        return saved_rules(parse_json(text, origin), origin, functions)
    return _Text(text, origin)


def _names_a_file(rule: str) -> bool:
    try:
        is_named_like_one = rule.endswith((".json", ".txt")) and "=" not in rule
        return rule == "-" or is_named_like_one or (bool(rule) and Path(rule).exists())
    except (OSError, ValueError):
        return False


def _typed_task(
    targets: Problem,
    rule: Formula | _Text,
    label: Value | None,
    weak: Weak | None,
    scope: Scope | None,
    functions: Functions,
    min_fidelity: float | None,
) -> _Task:
    setting, candidates = targets.setting, targets.asked(label)
    if isinstance(rule, _Text):
        rule, printed, weak = _without_headline(rule, targets, label, weak)
        candidates = candidates if label is not None or printed is None else [printed]
    if len(candidates) > 1:
        raise InputError("a typed rule does not say which class it is for: add `label`")
    scope = scope or ("space" if setting.rows is None else "data")
    kind, target, groups = weak or "strong", candidates[0], setting.assumptions.theory.one_hot

    def task(clock: Clock) -> Check:
        formula = rule
        if isinstance(formula, _Text):
            # Only a very long text takes time to read, so the shortest limit still reads the rest.
            reading = clock if len(formula.text) > _LONG_TEXT else None
            try:
                formula = parse_formula(
                    formula.text, setting.features, functions, groups, formula.origin, reading
                )
            except TimeoutError:
                return unread(setting, kind, target, scope)
        return _task(setting, bind(formula, functions), kind, target, scope, min_fidelity)(clock)

    return task


def _without_headline(
    rule: _Text, targets: Problem, label: Value | None, weak: Weak | None
) -> tuple[_Text, Target | None, Weak | None]:
    """A printed rule opens with its target and kind, as in `male  ⇐  `. Options override them."""
    text = rule.text.lstrip()
    for target, kind in product([*targets.decisions(label), *targets.asked(label)], SYMBOLS):
        title = value_text(target.label) if target.name is None else printable(target.name.words)
        opening = f"{title}  {SYMBOLS[kind]}  "
        if text.startswith(opening):
            rest = replace(rule, text=rule.text.replace(opening, " " * len(opening), 1))
            return rest, target if len(targets.sources) == 1 else None, weak or _ONE_WAY.get(kind)
    return rule, None, weak


def _saved_tasks(
    targets: Problem,
    rules: RuleSetRecord,
    label: Value | None,
    weak: Weak | None,
    scope: Scope | None,
    options: Mapping[str, Any],
    min_fidelity: float | None,
) -> list[_Task]:
    @cache
    def under(saved: Assumptions, scope: Scope) -> Problem:
        return replace(targets, setting=_under(targets.setting, options, saved, scope))

    tasks: list[_Task] = []
    for rule in rules:
        if label is not None and not _is_about(rule, label, targets):
            continue
        if rule.formula is None:
            about = f"class {quoted(rule.label)}" if rule.target is None else "its target"
            _warn(f"the answer for {about} is {rule.status}: no rule to check")
            continue
        formula = _with_markers(bind(rule.formula, options.get("functions") or {}), rule, targets)
        fidelity = rule.coverage.fidelity if rule.coverage else None
        kind, where, own = (
            weak or rule.kind,
            scope or _checked_on(rule),
            under(rule.space, rule.scope),
        )
        _compare_hashes(own.setting, rule, same_rows=where == "data" and min_fidelity is None)
        task = _task(own.setting, formula, kind, own.of_rule(rule), where, min_fidelity, fidelity)
        if where == rule.scope == "space" and "one_hot" not in options:
            # Its own claim names any guess that it needs.
            task = partial(_on_space, own.setting, Claim(formula, kind, own.of_rule(rule)))
        if min_fidelity is None:
            task = partial(_within_limits, task, replace(rule, formula=formula), own)
        if rule.coverage and rule.scope != "typical" and own.setting.rows is not None:
            task = partial(_with_drift, task, replace(rule, formula=formula), own)
        tasks.append(task)
    if not tasks:
        which = "" if label is None else f" for class {quoted(label)}"
        raise InputError(f"there is no rule{which} to check: extract one first")
    return tasks


def _checked_on(rule: RuleRecord) -> Scope:
    return "data" if rule.scope == "typical" else rule.scope


def _with_markers(formula: Formula, rule: RuleRecord, targets: Problem) -> Formula:
    """A file before the third format took a marker such as -999 for a number."""
    saved = {x.name for x in rule._origin.features if x.marker is None}
    markers = {x.name: x.marker for x in targets.setting.features if x.marker and x.name in saved}

    def migrated(literal: Literal) -> Literal:
        if not literal.is_threshold or literal.feature not in markers:
            return literal
        return replace(
            literal, missing=(markers[literal.feature] <= literal.threshold) == (literal.op == "<=")
        )

    return map_literals(formula, migrated) if markers else formula


def _on_space(setting: Setting, claim: Claim, clock: Clock) -> Check:
    return check_on_space(setting, claim, clock, counterexample)


def _without_guesses(setting: Setting, claim: Claim, clock: Clock) -> Check:
    """A rule holds only if it needs no guess. An input that breaks a guess is offered last."""
    space = setting.assumptions
    check = _on_space(setting.under(space.opened), claim, clock.share(0.7 if space.guesses else 1))
    note = f"It holds on every input{guessed(space)}."
    if check.status == "holds":
        return replace(check, status="unknown", notes=(note,)) if space.unnamed else check
    if not space.guesses:
        return check
    usual = _on_space(setting, claim, clock)
    if usual.status == "refuted":
        return usual
    return replace(check, notes=(*check.notes, note)) if usual.status == "holds" else check


def _within_limits(task: _Task, rule: RuleRecord, targets: Problem, clock: Clock) -> Check:
    check, setting = task(clock), targets.setting
    on_other_rows = rule.provenance.rows_hash not in (None, setting.rows_hash)
    if on_other_rows and check.status == "refuted" and check.kind == "approximate":
        return replace(check, notes=(*check.notes, _ON_OTHER_ROWS))
    if rule.language == Language():
        return check
    if on_other_rows:
        # A count of rows is a claim about one table.
        rule = replace(rule, language=replace(rule.language, min_support=None))
    breach = limit_broken(rule, setting.rows, setting.mask(targets.of_rule(rule)))
    if breach is None or check.status == "refuted":
        return check
    return replace(
        check, status="refuted", rows=None, notes=(f"It breaks its limits: it {breach}.",)
    )


def _with_drift(task: _Task, rule: RuleRecord, targets: Problem, clock: Clock) -> Check:
    """Fidelity stays high when a class shrinks, even if the rule no longer finds it."""
    check, setting, then = task(clock), targets.setting, rule.holdout or rule.coverage
    assert rule.formula is not None and setting.rows is not None and then is not None
    if rule.provenance.rows_hash in (None, setting.rows_hash) or check.scope == "space":
        return check
    now = coverage(rule.formula, rule.form, setting.rows, setting.mask(targets.of_rule(rule)))
    check = replace(check, drift=Drift.of_rule(then, now, was_fitted=rule.holdout is None))
    is_two_way = check.kind in ("approximate", "strong")
    return replace(check, status="refuted") if is_two_way and check.drift.collapse else check


def _is_about(rule: RuleRecord, label: Value, targets: Problem) -> bool:
    classes, name = targets.sources[0].classes or (False, True), rule.target
    own = name.label if name is not None and name.is_comparison else rule.label
    return own is not None and find_label(classes, label) == find_label(classes, own)


def _under(
    setting: Setting, options: Mapping[str, Any], saved: Assumptions, scope: Scope
) -> Setting:
    """The setting under a rule's own assumptions. Options override those, or add statements."""
    theory = bind_theory(saved.theory, options.get("functions") or {})
    where = setting.assumptions.where
    if saved.where is not None and where is not None:
        # Both hold, so that a rule is never tried on inputs that it does not speak of.
        both = And((saved.where.formula, where.formula))
        where = Statement(f"({saved.where.text}) and ({where.text})", both)
    where = where or saved.where
    if "one_hot" in options:
        theory = Theory(theory.statements)
    groups = [Literal(name, "==", 1.0) for group in theory.one_hot for name in group.columns]
    wholes = [Literal(name, "<=", 0.0) for name in theory.integers]
    stated = And((*groups, *wholes, *(statement.formula for statement in theory.statements)))
    check_against(stated, setting.features, "the rule's theory")
    # A rule on rows has no space of its own.
    assumptions = replace(
        saved if scope == "space" else setting.assumptions,
        where=None,
        vote=options.get("vote", saved.vote),
        theory=setting.assumptions.theory | theory,
        allow_missing=bool(options.get("allow_missing", saved.allow_missing)),
    )
    changed = replace(setting, assumptions=assumptions)
    if where is not None:
        bound = replace(where, formula=bind(where.formula, options.get("functions") or {}))
        check_against(bound.formula, setting.features, "the rule's `where`")
        changed = narrowed(changed, bound)
    if changed.assumptions.theory != setting.assumptions.theory:
        check_theory(changed)
    return changed


def _compare_hashes(setting: Setting, rule: RuleRecord, *, same_rows: bool) -> None:
    source = rule.provenance
    if setting.model_hash and source.model_hash not in (None, setting.model_hash):
        _warn("this is not the model that the rule was extracted from: their hashes differ")
    on_rows = same_rows and setting.rows is not None
    if on_rows and source.rows_hash not in (None, setting.rows_hash):
        _warn("these are not the rows that the rule was extracted from: their hashes differ")


def _task(
    setting: Setting,
    formula: Formula,
    kind: Kind,
    target: Target,
    scope: Scope,
    min_fidelity: float | None,
    fidelity: float | None = None,
) -> _Task:
    check_against(formula, setting.features, "the rule")
    claim, rows = Claim(formula, kind, target), setting.rows
    if kind == "approximate" and (scope == "space" or rows is None):
        raise InputError("an approximate rule claims only its fidelity on rows: check it on `data`")
    if scope == "space":
        on_trees(target)
        return partial(_without_guesses, setting, claim)
    if rows is None:
        raise InputError(
            "the rule speaks of rows: add `data`, or `scope='space'` to try it on every input"
        )
    if min_fidelity is not None:
        if kind in ("right", "left"):
            raise InputError(
                "`min_fidelity` counts errors both ways, and a weak rule claims only one: leave it "
                "out to count the rows that break this rule"
            )
        return lambda _: check_fidelity(setting, rows, claim, min_fidelity)
    promised = fidelity if kind == "approximate" and fidelity is not None else 1.0
    return lambda _: check_on_rows(setting, rows, claim, promised)


def _warn(message: str) -> None:
    warnings.warn(message, ExtractRulesWarning, stacklevel=2)
