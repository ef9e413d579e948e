"""From a model to one checked decision list."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import joblib
import numpy as np

from extract_rules.errors import InputError, Interrupted, SelfCheckError
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.drawing import Drawn, draw
from extract_rules.jobs.lists.measure import Floats, best_answers, trial
from extract_rules.jobs.lists.options import LISTING, ListArguments, Listing
from extract_rules.jobs.lists.record import ListRecord, Trial
from extract_rules.jobs.lists.result import DecisionList
from extract_rules.jobs.options import Running
from extract_rules.jobs.scheduler import default_threads, interruptibly
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.formulas import dnf
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import Origin, Provenance
from extract_rules.logic.space import closed_categories
from extract_rules.logic.table import plain_value
from extract_rules.options import takes
from extract_rules.pac.certificates import holdout_certificate, withheld
from extract_rules.pac.holdout import Holdout, check_one_source, given_holdout, set_aside
from extract_rules.pac.options import Certifying
from extract_rules.pac.plan import DEFAULT_DELTA
from extract_rules.problem.options import Wording
from extract_rules.problem.outputs import Outputs, outputs_of
from extract_rules.problem.preparation import prepare
from extract_rules.problem.setting import Setting
from extract_rules.problem.targets import Problem
from extract_rules.search.answer import SEARCH_LONGER
from extract_rules.search.finish import maybe_boolean, printer
from extract_rules.search.language import language_of, limit_notes
from extract_rules.search.question import Question
from extract_rules.search.rows.lists import MOST_EXACT_ANSWERS, FoundList, find_lists, weights_for
from extract_rules.version import __version__
from rule_solvers.clock import Clock

_ROUNDING = 1e-5
"""A regressor's answers are rounded, which may add this much to the loss."""
_FEW_ROWS = 2000
"""A list for fewer rows than this does better on new ones if it is fitted to neighbours too."""


@takes(ListArguments, LISTING)
def decision_list(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> DecisionList:
    """One ordered list that stands in for a whole classifier or regressor.

    Without `data` it is fitted to rows drawn from the model's file, and its figures are estimates.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4], [5], [6]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["a", "a", "b", "b", "c", "c"])
    >>> found = decision_list(tree, rows)
    >>> found, found.predict([[0], [3.5], [9]]).tolist()
    (<DecisionList: size 2, loss 0, optimal>, ['a', 'b', 'c'])
    """
    return answer(prepare(model, data, options, needs_range=False), label, options)


def answer(problem: Problem, label: object, options: Mapping[str, Any]) -> DecisionList:
    listing, running = Listing.among(options), Running.among(options)
    outputs = outputs_of(problem, label, listing.edges)
    setting, holdout = _with_holdout(problem, Certifying.among(options))
    question = _question(setting, outputs, options, is_tested=holdout is not None)
    drawn = draw(setting, question.seed) if setting.rows is None else None
    delta = Certifying.among(options).delta or DEFAULT_DELTA
    job = _Job(problem, drawn.setting if drawn else setting, outputs, question, drawn, holdout)
    if (
        question.min_fidelity == 1
        and not outputs.labels
        and len(set(job.said)) > MOST_EXACT_ANSWERS
    ):
        raise InputError(
            "an exact list needs a case for each prediction: add `bands`, or lower `min_fidelity`"
        )
    compile_kernels(["lists"] if question.min_fidelity is None else ["lists", "cover"])
    stop = threading.Event()
    clock = Clock(running.seconds, stop=stop, stops_early=running.stops_early)
    found, interrupted = interruptibly(
        partial(find_lists, job.setting, outputs, job.said, question, clock), stop
    )
    lists = [job.record(x) for x in found]
    kept = [x for i, x in enumerate(lists) if all(x.loss < y.loss for y in lists[:i])]
    kept = [job.tested(x, delta, delta / len(kept)) for x in kept]
    decision = {x.name: getattr(problem.targeting, x.name) for x in problem.targeting.declared()}
    decision |= {"label": label, "bands": list(listing.edges) or None}
    decision["versus"] = None if decision["versus"] is None else problem.names[1]
    origin = replace(job.origin, title=Wording.among(options).title)
    could_gain = running.stops_early and kept[-1].status in ("feasible", "unknown") and not drawn
    result = DecisionList._of(
        replace(
            kept[-1],
            frontier=tuple(kept) if question.frontier else (),
            asked={name: plain_value(x) or x for name, x in decision.items() if x is not None},
            notes=(*job.notes, *[SEARCH_LONGER] * could_gain),
            _origin=origin,
        )
    )
    if interrupted:
        raise Interrupted(list=result)
    return result


def _with_holdout(problem: Problem, options: Certifying) -> tuple[Setting, Holdout | None]:
    setting = problem.setting
    check_one_source(options.holdout, unseen=options.unseen)
    if options.holdout is not None:
        return setting, given_holdout(problem.read(options.holdout), setting.rows)
    if not options.unseen:
        if options.delta is not None:
            raise InputError("`delta` is for the bound on held-out rows: add `holdout`")
        return setting, None
    if setting.rows is None:
        raise InputError("`unseen` sets part of the rows aside: add `data`")
    rows, held = set_aside(setting.rows, 0)
    return replace(setting, rows=rows), held


def _question(
    setting: Setting, outputs: Outputs, options: Mapping[str, Any], *, is_tested: bool
) -> Question:
    question, cores = Question.among(options), Running.among(options).n_jobs
    rows = len(setting.rows or ())
    if not rows and (question.weights is not None or question.min_support is not None):
        raise InputError("`weights` and `min_support` need rows: add `data`")
    if question.balanced and not outputs.labels:
        raise InputError("`balanced` weighs classes, and a regressor has none: add `bands`")
    if question.neighbours and not outputs.judges_any_row:
        raise InputError("`neighbours` needs a model to ask, and only these rows have an answer")
    if question.neighbours and question.min_fidelity is not None:
        raise InputError("`min_fidelity` is met on the real rows alone: leave out `neighbours`")
    helps = is_tested and 0 < rows < _FEW_ROWS and question.min_fidelity is None
    return replace(
        question,
        neighbours=question.neighbours or (helps and outputs.judges_any_row),
        threads=default_threads() if cores is None else joblib.effective_n_jobs(cores),
    )


@dataclass(frozen=True, eq=False)
class _Job:
    problem: Problem
    setting: Setting
    outputs: Outputs
    question: Question
    drawn: Drawn | None
    holdout: Holdout | None

    @cached_property
    def said(self) -> Floats:
        assert self.setting.rows is not None
        said = self.outputs.of(self.setting.rows)
        if not np.isfinite(said).all():
            raise InputError("some predictions are not finite: cut them into `bands`")
        return said

    @cached_property
    def origin(self) -> Origin:
        setting, problem = self.setting, self.problem
        features = tuple(replace(feature, as_seen=None) for feature in setting.features)
        held_out = None if self.holdout is None else self.holdout.rows
        tables = [x for x in (setting.rows, held_out) if x is not None]
        return Origin(
            self.outputs.labels,
            features,
            model_name=problem.model_name,
            class_names=tuple(problem.class_names.items()),
            closed=closed_categories(features, setting.assumptions.theory.one_hot, tables),
        )

    @property
    def notes(self) -> tuple[str, ...]:
        language = language_of(self.setting, self.question)
        asked = replace(self.question, frontier=self.question.min_fidelity is None)
        limits = limit_notes(language, asked, self.setting.assumptions.theory)
        return (*limits, *self.problem.notes, *(self.drawn.notes if self.drawn else ()))

    def record(self, found: FoundList) -> ListRecord:
        """Its answers and figures are worked out again from the printed terms, and must bear out
        what the search claims."""
        setting, labels, question, rows = (
            self.setting,
            self.outputs.labels,
            self.question,
            self.setting.rows,
        )
        assert rows is not None
        printed = printer(setting, question, exact_values=False)
        terms = [tuple(map(printed, term)) for term in found.terms]
        weights = weights_for(setting, self.said, question)
        answers = best_answers(terms, rows, self.said, weights, labels)
        seen = trial(terms, answers, rows, self.said, labels, weights)
        _check(seen, found, question)
        status = found.status
        if self.drawn is not None:
            second = self.drawn.second
            said = self.outputs.of(second)
            seen = trial(terms, answers, second, said, labels, weights_for(setting, said, question))
            status = "feasible" if status in ("optimal", "feasible") else "unknown"
        return ListRecord(
            cases=seen.cases[:-1],
            otherwise=seen.cases[-1],
            loss=seen.loss,
            status=status,
            scope="typical" if self.drawn else "data",
            words=self.outputs.words,
            classes=labels,
            budget=found.budget,
            min_fidelity=question.min_fidelity,
            lower_bound=None if self.drawn else found.lower_bound,
            assumptions=setting.assumptions,
            language=language_of(setting, question),
            provenance=Provenance(
                version=__version__,
                model_hash=setting.model_hash,
                rows_hash=None if self.drawn else setting.rows_hash,
                seed=question.seed,
                explains="model" if setting.model.surrogacy is None else "surrogate",
            ),
            maybe_boolean=maybe_boolean(setting, dnf(terms)),
            _origin=self.origin,
        )

    @cached_property
    def _said_of_holdout(self) -> Floats:
        assert self.holdout is not None
        return self.outputs.of(self.holdout.rows)

    def tested(self, found: ListRecord, delta: float, share: float) -> ListRecord:
        if (holdout := self.holdout) is None:
            return found
        answers = [case.answer for case in (*found.cases, found.otherwise)]
        terms, said = [case.term for case in found.cases], self._said_of_holdout
        seen = trial(terms, answers, holdout.rows, said, found.classes)
        certificate: Certificate | None = None
        if found.classes:
            errors = seen.rows - sum(case.agreeing or 0 for case in seen.cases)
            certificate = replace(
                holdout_certificate(
                    errors,
                    seen.rows,
                    epsilon=None,
                    delta=delta,
                    delta_spent=share,
                    distribution=holdout.distribution,
                ),
                against=found.provenance.explains,
                unseen=holdout.unseen,
                constant_error=1 - int(np.bincount(said.astype(np.intp)).max()) / seen.rows,
            )
            if holdout.objection is not None:
                certificate = withheld(certificate, holdout.objection)
        return replace(found, holdout=seen, certificate=certificate)


def _check(seen: Trial, found: FoundList, question: Question) -> None:
    cases, size = seen.cases[:-1], sum(map(len, found.terms))
    reaches = found.status in ("none", "unknown") or (
        seen.loss <= 1 - (question.min_fidelity or 0) + _ROUNDING
        and size >= (found.lower_bound or 0)
    )
    keeps_limits = all(
        case.rows >= (question.min_support or 0)
        and len(case.term) <= (question.max_term_size or size)
        for case in cases
    )
    if not (reaches and keeps_limits and (found.budget is None or size <= found.budget)):
        raise SelfCheckError("a decision list does not bear out what its search claims")
