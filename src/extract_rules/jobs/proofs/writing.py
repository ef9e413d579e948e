"""Write the proofs of a run's rules, after the search."""

from __future__ import annotations

import math
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from extract_rules.check import checker, premises
from extract_rules.check.checker import Json
from extract_rules.errors import ExtractRulesWarning, InputError, SelfCheckError
from extract_rules.files import PathLike
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.proofs import stored as proof_file
from extract_rules.jobs.scheduler import interruptibly
from extract_rules.logic import formulas
from extract_rules.logic.claims import AGREES_WHERE
from extract_rules.logic.formulas import FALSE, TRUE, Formula
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Function
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.output_files import check_destination, write_atomically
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
_LEAST_SECONDS = 10.0
_NO_PROOF = "The proof file does not cover this answer."


def check_proof_path(path: PathLike, inputs: Iterable[object]) -> None:
    if path in ("", "-"):
        raise InputError("`proof` needs the name of a file, such as proof.json.gz")
    check_destination(path, inputs=inputs)


def check_provable(setting: Setting, question: Question, target: Target, *, is_split: bool) -> None:
    """Refuse a question whose answer a proof file cannot hold."""
    if question.scope == "space":
        from extract_rules.check.replay import can_replay

        if not can_replay(setting, on_trees(target), TRUE):
            raise InputError(
                "`proof` cannot reason about sums or functions of columns on every input, and the "
                "model or the theory tests one: leave out `proof`"
            )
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
        return premises.given_space(setting, on_trees(target).ensemble)
    assert setting.rows is not None
    names = [feature.name for feature in setting.features]
    return premises.given_rows(setting.rows, names, letters_in(language, setting))


def own_givens(setting: Setting, rule: RuleRecord, target: Target) -> Json:
    if rule.scope == "data":
        return {"target": setting.mask(target).astype(int)}
    sides, clock = AGREES_WHERE[rule.kind], Clock(math.inf)
    return {side_name(x): premises.given_side(on_trees(target), clock, inside=x) for x in sides}


def side_name(inside: bool) -> str:
    return "inside" if inside else "outside"


@dataclass(frozen=True)
class _Job:
    """A formula to prove, as a rule of the same kind, and the answer that it is part of."""

    rule: RuleRecord
    target: Target
    formula: Formula | None
    answer: RuleRecord


def with_proofs(
    path: PathLike, setting: Setting, found: dict[Target, list[RuleRecord]], seconds: float
) -> tuple[dict[Target, list[RuleRecord]], bool]:
    """Write the file. Returns the rules, with a note on any shortfall, and whether Ctrl-C came."""
    jobs, stop = list(_jobs(found)), threading.Event()
    first = jobs[0].rule
    # The file has one space, and a rule that was sought without the guesses holds with them too.
    prove = _on_space if first.scope == "space" else _on_rows

    def prove_all() -> list[Json | None]:
        shared = shared_givens(setting, first.scope, first.language, jobs[0].target)
        compile_kernels(["reach"] if first.scope == "space" else ["cover", "evidence"])
        clock = Clock(max(seconds, _LEAST_SECONDS), stop=stop)
        shares = (clock.share(1 / left) for left in range(len(jobs), 0, -1))
        try:
            entries = [prove(setting, shared, *pair) for pair in zip(jobs, shares, strict=True)]
        except checker.RejectedError as error:
            raise SelfCheckError(f"a proof failed its check: {error}") from error
        if any(entries) and not stop.is_set():
            write_atomically(path, proof_file.render(shared, [*filter(None, entries)], path))
        return entries

    try:
        entries, interrupted = interruptibly(prove_all, stop)
    except InputError as error:
        # The rules must not be lost with the file.
        warnings.warn(str(error), ExtractRulesWarning, stacklevel=2)
        notes = {id(job.answer): (_NO_PROOF,) for job in jobs}
        lacking, interrupted = set(notes), False
    else:
        pairs = () if interrupted else zip(jobs, entries, strict=True)
        notes = {id(job.answer): (x,) for job, entry in pairs if (x := _shortfall(job, entry))}
        lacking = {id(job.answer) for job, entry in zip(jobs, entries, strict=True) if not entry}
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


def _jobs(found: Mapping[Target, Sequence[RuleRecord]]) -> Iterator[_Job]:
    for target, rules in found.items():
        for rule in rules:
            if rule.scope == "space" and rule._never_holds:
                yield _Job(replace(rule, kind="left"), target, FALSE, rule)
                continue
            others = [formulas.dnf([other.term]) for other in rule.alternatives]
            yield from (_Job(rule, target, formula, rule) for formula in (rule.formula, *others))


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
    from extract_rules.check.proofs import cases
    from extract_rules.check.replay import Replay, stored
    from extract_rules.search.space.proving import prover_for

    if job.formula is None:
        return None
    target, tests = on_trees(job.target), list(formulas.literals(job.formula))
    evidence: Json = {}
    try:
        prover, replay = (
            prover_for(setting, target, tests, clock),
            Replay(setting, target, tests, clock),
        )
        for inside in AGREES_WHERE[job.rule.kind]:
            evidence[side_name(inside)] = []
            for case in cases(job.formula, inside=inside):
                proof = prover(case, clock, inside=inside)
                if isinstance(proof, tuple):
                    # Cells that hold no real input can stand in the way of a rule that Z3 proved.
                    return None
                replay.check(case, proof, clock, inside=inside)
                evidence[side_name(inside)].append([list(map(stored, steps)) for steps in proof])
    except TimeoutError:
        return None
    ties = {side_name(inside): replay.near_ties[inside] for inside in AGREES_WHERE[job.rule.kind]}
    given = own_givens(setting, job.rule, target) | {"near_ties": ties}
    return {"claim": proof_file.claim(job.rule, job.formula), "given": given, "evidence": evidence}


def _shortfall(job: _Job, entry: Json | None) -> str | None:
    """Warn if the file shows less than the rule claims, and return a note for the rule."""
    rule, cause = job.rule, "it ran out of time or room: a longer `time_limit` may help"
    about = f"class {quoted(rule.label)}" if rule.target is None else "the target"
    if entry is None:
        if job.formula is None and rule.scope == "space":
            cause = "there is no rule, and on every input only a rule can be proved"
        warnings.warn(f"no proof was written for {about}, as {cause}", ExtractRulesWarning, 2)
        return _NO_PROOF
    if rule.scope == "space" or entry["claim"]["bound"] in (None, rule.objective.bound):
        return None
    shown = counted(entry["claim"]["bound"], rule.objective.name.removesuffix("s"))
    message = f"the proof for {about} is weaker than the search's bound, at {shown}, as {cause}"
    warnings.warn(message, ExtractRulesWarning, 2)
    return f"The proof file shows only that a rule needs at least {shown}."
