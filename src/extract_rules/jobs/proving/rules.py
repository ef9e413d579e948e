"""Write the proofs of a run's rules, after the search."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from extract_rules.check import checker, premises
from extract_rules.check.checker import Json
from extract_rules.check.premises import side_name
from extract_rules.check.proofs import cases
from extract_rules.check.replay import stored
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.files import PathLike
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.proving import stored as proof_file
from extract_rules.jobs.proving.file import check_replayable, write_proofs
from extract_rules.logic import formulas
from extract_rules.logic.claims import AGREES_WHERE
from extract_rules.logic.formulas import FALSE, TRUE, Formula
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Function
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.problem.letters import letters_in
from extract_rules.problem.setting import Setting
from extract_rules.search.language import language_of
from extract_rules.search.question import Question
from extract_rules.trees.target import Target, on_trees
from extract_rules.wording import counted, quoted
from rule_solvers.clock import Clock

_MOST_CELLS = 10**7
_MOST_TESTS = 2 * 10**9
"""The checker tries every letter on every row."""
_NO_PROOF = "The proof file does not cover this answer."


def check_provable(setting: Setting, question: Question, target: Target, *, is_split: bool) -> None:
    """Refuse a question whose answer a proof file cannot hold."""
    if question.scope == "space":
        check_replayable(setting, on_trees(target).ensemble)
        return
    if question.kind != "strong":
        raise InputError(
            "on rows, `proof` is for exact strong rules, and this rule is "
            f"{question.kind}: leave out `proof`, and use verify to check it on the rows"
        )
    for is_used, name in (
        (question.form == "any", "form='any'"),
        (question.min_support, "min_support"),
    ):
        if is_used:
            raise InputError(f"`proof` cannot show a bound under `{name}`: leave out one of them")
    if is_split:
        raise InputError(
            "`proof` speaks of all of `data`, and part of it is set aside here: give those rows "
            "as `holdout` instead"
        )
    letters = letters_in(language_of(setting, question), setting) if setting.rows else ()
    where = setting.assumptions.where
    tests = (*letters, *formulas.literals(TRUE if where is None else where.formula))
    if any(isinstance(test.feature, Function) for test in tests):
        raise InputError("`proof` cannot hold the named functions that are tested: leave it out")
    rows, columns = len(setting.rows or ()), len(setting.features)
    if rows * columns > _MOST_CELLS or rows * len(letters) > _MOST_TESTS:
        raise InputError(
            f"a proof for {rows:,} rows, {columns:,} columns and {len(letters):,} tests would be "
            f"too large to check: give at most "
            f"{min(_MOST_CELLS // columns, _MOST_TESTS // max(1, len(letters))):,} rows, or leave "
            "out `proof`"
        )


def shared_givens(setting: Setting, scope: str, language: Language, target: Target) -> Json:
    """What the proofs for all the targets start from."""
    if scope == "space":
        return premises.given_model(setting, on_trees(target).ensemble)
    assert setting.rows is not None
    names = [feature.name for feature in setting.features]
    return premises.given_rows(setting.rows, names, letters_in(language, setting))


def own_givens(setting: Setting, rule: RuleRecord, target: Target) -> Json:
    if rule.scope == "data":
        return {"target": setting.mask(target).astype(int)}
    return premises.given_sides(on_trees(target), AGREES_WHERE[rule.kind])


@dataclass(frozen=True)
class _Job:
    """A formula to prove, as a rule of the same kind, and the answer that it is part of."""

    rule: RuleRecord
    target: Target
    formula: Formula | None
    answer: RuleRecord
    bound: int = 0
    """On every input: the search found that no shorter term is enough for the target."""


def with_proofs(
    path: PathLike,
    setting: Setting,
    question: Question,
    found: dict[Target, list[RuleRecord]],
    seconds: float,
) -> tuple[dict[Target, list[RuleRecord]], bool]:
    """Write the file. Returns the rules, with a note on any shortfall, and whether Ctrl-C came."""
    jobs = list(_jobs(found, question))
    first = jobs[0].rule
    # The file has one space, and a rule that was sought without the guesses holds with them too.
    prove = _on_space if first.scope == "space" else _on_rows
    shared = shared_givens(setting, first.scope, first.language, jobs[0].target)
    compile_kernels(["reach"] if first.scope == "space" else ["cover", "evidence"])
    # A bound takes what time the others leave.
    order = sorted(jobs, key=lambda job: job.bound)
    proofs = [partial(prove, setting, shared, job) for job in order]
    entries, interrupted = write_proofs(path, shared, proofs, seconds)
    pairs = [] if interrupted else list(zip(order, entries, strict=True))
    notes = {id(job.answer): (x,) for job, entry in pairs if (x := _shortfall(job, entry))}
    lacking = {id(job.answer) for job, entry in zip(order, entries, strict=True) if not entry}
    noted = {
        target: [
            replace(
                rule, notes=rule.notes + notes.get(id(rule), ()), _lacks_proof=id(rule) in lacking
            )
            for rule in rules
        ]
        for target, rules in found.items()
    }
    return noted, interrupted


def _jobs(found: Mapping[Target, Sequence[RuleRecord]], question: Question) -> Iterator[_Job]:
    for target, rules in found.items():
        for rule in rules:
            if rule.scope == "space" and rule._never_holds:
                yield _Job(replace(rule, kind="left"), target, FALSE, rule)
                continue
            others = [formulas.dnf([other.term]) for other in rule.alternatives]
            is_shortest = rule.kind == "right" and question.row is None and rule is rules[0]
            bound = rule.objective.bound if is_shortest and not question.trades_size else 0
            yield _Job(rule, target, rule.formula, rule, int(bound or 0))
            yield from (_Job(rule, target, formula, rule) for formula in others)


def _on_rows(setting: Setting, shared: Json, job: _Job, clock: Clock) -> Json | None:
    from extract_rules.search.rows.evidence import bound_with_evidence
    from extract_rules.search.rows.row_question import RowQuestion

    on_rows = RowQuestion(setting, job.target, job.rule.language, weighs_errors=False)
    bound, evidence = bound_with_evidence(on_rows, job.rule, clock)
    if bound == 0 and job.formula is None:
        return None
    claim = proof_file.claim(job.rule, job.formula, bound)
    given = own_givens(setting, job.rule, job.target)
    checker.check_on_rows(claim, shared | given, evidence)
    return {"claim": claim, "given": given, "evidence": evidence}


def _on_space(setting: Setting, shared: Json, job: _Job, clock: Clock) -> Json | None:
    from extract_rules.jobs.proving.shortest import length_bound
    from extract_rules.search.space.proving import prover_for

    if job.formula is None:
        return None
    target, tests = on_trees(job.target), list(formulas.literals(job.formula))
    prover, evidence = prover_for(setting, target, tests, clock), dict[str, Any]()
    for inside in AGREES_WHERE[job.rule.kind]:
        evidence[side_name(inside)] = []
        for case in cases(job.formula, inside=inside):
            proof = prover(case, clock, inside=inside)
            if isinstance(proof, tuple):
                # Cells that hold no real input can stand in the way of a rule that Z3 proved.
                return None
            evidence[side_name(inside)].append([list(map(stored, steps)) for steps in proof])
    claim = proof_file.claim(job.rule, job.formula)
    given = own_givens(setting, job.rule, target) | {"near_ties": premises.near_ties(target)}
    if most := job.bound:
        both = premises.given_sides(target, (False, True))
        bound, pins = length_bound(setting, target, claim, shared | both, most, clock)
        if bound:
            claim["bound"], given, evidence = bound, given | both, evidence | pins
    checker.check_on_space(claim, shared | given, evidence)
    return {"claim": claim, "given": given, "evidence": evidence}


def _shortfall(job: _Job, entry: Json | None) -> str | None:
    """Warn if the file shows less than the rule claims, and return a note for the rule."""
    rule, cause = job.rule, "it ran out of time or room: a longer `time_limit` may help"
    about = f"class {quoted(rule.label)}" if rule.target is None else "the target"
    if entry is None:
        if job.formula is None and rule.scope == "space":
            cause = "there is no rule, and on every input only a rule can be proved"
        warnings.warn(f"no proof was written for {about}, as {cause}", ExtractRulesWarning, 2)
        return _NO_PROOF
    bound = entry["claim"].get("bound", 0)
    if bound in (None, job.bound if rule.scope == "space" else rule.objective.bound):
        return None
    if rule.scope == "space":
        cause = "time ran out, or it would rest on how columns are tied together"
    shown = counted(bound, rule.objective.name.removesuffix("s"))
    message = f"the proof for {about} is weaker than the search's bound, at {shown}, as {cause}"
    warnings.warn(message, ExtractRulesWarning, 2)
    return f"The proof file shows only that a rule needs at least {shown}."
