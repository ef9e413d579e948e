"""Certified trees from any black box."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from extract_rules.errors import InputError, Interrupted, SelfCheckError
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.options import Running
from extract_rules.jobs.surrogate.options import SurrogateArguments
from extract_rules.jobs.surrogate.result import Surrogate, as_surrogate
from extract_rules.logic import formulas
from extract_rules.logic.functions import Functions
from extract_rules.logic.syntax.reading import parse_formula
from extract_rules.models.black_boxes.oracles import Oracle, rows_for
from extract_rules.options import takes
from extract_rules.pac.cached_oracle import CachedOracle
from extract_rules.pac.distributions import Declared, Distribution, Resampled, Sampled, read_columns
from extract_rules.pac.domain import Domain
from extract_rules.pac.holdout import Holdout, check_one_source, given_holdout, set_aside
from extract_rules.pac.learning import Learned, Learner
from extract_rules.pac.options import Certifying
from extract_rules.pac.plan import Plan
from extract_rules.pac.splits import Splits
from extract_rules.problem.black_boxes import load_oracle
from extract_rules.problem.options import Reading
from extract_rules.trees.decision import majority
from extract_rules.trees.model import HeldOut, Surrogacy, written_model
from extract_rules.trees.predictor import Predictor
from extract_rules.wording import quoted


@takes(SurrogateArguments)
def trepac(
    black_box: Any,
    distribution: Any,
    *,
    splits: Sequence[str] | None = None,
    functions: Functions | None = None,
    **options: Any,
) -> Surrogate:
    """A tree that, with probability 1 - `delta`, errs on at most `epsilon` of the distribution.

    `black_box` is an `Oracle`, anything that one can wrap, or a pickle's path. `distribution` is
    a `Domain`, rows, or a function `sampler(count, rng)` that returns rows. The sizes pick
    themselves unless `size_limit` and `max_errors` fix them. Check `certificate.certified`.
    Ctrl-C raises `Interrupted`, whose `tree` is the tree so far, with no certificate.

    >>> domain = Domain({"age": range(100), "member": ["yes", "no"]})
    >>> tree = trepac(lambda rows: (rows.age >= 65) | (rows.member == "yes"), domain)
    >>> tree.size, tree.certificate.certified
    (2, True)
    """
    learner = _learner(black_box, distribution, splits, functions, options)
    return _learned(learner, learner.trepac)


@takes(
    SurrogateArguments, SurrogateArguments.declared("size_limit", "max_queries", "trust", "n_jobs")
)
def topdown(
    black_box: Any,
    distribution: Any,
    *,
    splits: Sequence[str] | None = None,
    functions: Functions | None = None,
    **options: Any,
) -> Surrogate:
    """The tree grown by taking, at each step, the leaf and split that lower the true error most.

    It asks about every input, so `distribution` is a finite `Domain` or rows. The certificate
    gives the exact error.

    >>> domain = Domain({"x": range(10), "y": range(10)})
    >>> topdown(lambda rows: rows.x + rows.y > 9, domain, size_limit=1).certificate.bound
    0.25
    """
    learner = _learner(black_box, distribution, splits, functions, options)
    return _learned(learner, learner.topdown)


def _learner(
    black_box: Any,
    distribution: Any,
    splits: Sequence[str] | None,
    functions: Functions | None,
    options: Mapping[str, Any],
) -> Learner:
    plan, n_jobs = Plan.among(options), Running.among(options).n_jobs
    oracle = load_oracle(black_box, trust=Reading.among(options).trust)
    random = np.random.default_rng(plan.seed)
    source, held = _sources(oracle, distribution, Certifying.among(options), plan.seed, random)
    cached = CachedOracle(oracle, source.frame, n_jobs)
    return Learner(cached, source, _splits(source, splits, functions), plan, random, held)


def _sources(
    oracle: Oracle, given: Any, testing: Certifying, seed: int, random: np.random.Generator
) -> tuple[Distribution, Holdout | None]:
    """Where to draw examples from, and the rows to test on, if they are not drawn there too."""
    holdout, unseen = testing.holdout, testing.unseen
    check_one_source(holdout, unseen=unseen)
    if isinstance(given, Domain) or callable(given):
        if holdout is not None or unseen:
            raise InputError(
                "a domain or a sampler gives fresh examples to test on: leave out the holdout"
            )
        noun = oracle._noun
        return Declared(given, noun) if isinstance(given, Domain) else Sampled(given, random), None
    frame = rows_for(oracle, given)
    rows = read_columns(frame, oracle.columns)
    if unseen:
        rows, held = set_aside(rows, seed)
        return Resampled(rows, frame, given), held
    source = Resampled(rows, frame, given)
    if holdout is None:
        return source, None
    texts = [feature.name for feature in source.features if feature.categories is not None]
    return source, given_holdout(source.read(rows_for(oracle, holdout, texts)), rows)


def _splits(
    source: Distribution, texts: Sequence[str] | None, functions: Functions | None
) -> Splits:
    if texts is None:
        return Splits(source.features, source.splits())
    if isinstance(texts, str) or not texts or not all(isinstance(text, str) for text in texts):
        raise InputError("the splits must be a list of tests, such as ['age < 30', 'job = nurse']")
    features, one_hot = source.features, source.theory.one_hot
    tests = [
        parse_formula(x, features, functions, one_hot, f"the split {quoted(x)}") for x in texts
    ]
    return Splits(features, tests)


def _learned(learner: Learner, algorithm: Callable[[], Learned]) -> Surrogate:
    try:
        outcome = algorithm()
    except KeyboardInterrupt as interruption:
        if (so_far := learner.so_far(interruption)) is None:
            raise
        raise Interrupted(tree=_surrogate(learner, so_far)) from None
    return _surrogate(learner, outcome)


def _held_out(learner: Learner, outcome: Learned) -> HeldOut | None:
    holdout = learner.holdout
    if holdout is None or holdout.objection or outcome.certificate.examples != len(holdout.rows):
        return None
    return HeldOut(learner.cached.places(holdout.rows), holdout.split_from)


def _surrogate(learner: Learner, outcome: Learned) -> Surrogate:
    cached, source = learner.cached, learner.distribution
    surrogacy = Surrogacy(outcome.certificate, *cached.answered(), _held_out(learner, outcome))
    # A tree of all the answers is the black box itself, so its rules may use any of the letters.
    tests = learner.splits.tests if learner.plan.exhaustive else ()
    letters = tuple(dict.fromkeys(x for test in tests for x in formulas.literals(test)))
    trees, examples = tuple(outcome.trees), surrogacy.examples
    model = written_model(trees, source.features, cached.classes, source.theory, letters, surrogacy)
    compile_kernels([])
    expanded = Predictor(model.ensemble).on_rows(examples)
    if not np.array_equal(expanded, majority(trees, cached.classes, examples)):
        raise SelfCheckError("the surrogate changed when its tests were written out as letters")
    return cast(Surrogate, as_surrogate(model))
