"""From a black box to a certified tree: draw, ask, grow, and test.

Which certificate is earned depends on what is fixed beforehand:

- One tree with n, k and m fixed: the sample certificate, from the training sample alone.
- A domain that is listed in full: the exact error.
- Anything else: a holdout. Look j is tested at δ / (j (j + 1)) on examples that played no part in
  growing it, so the chance that any look errs is at most δ, however many there are.

An example outside the declared domain counts as an error. A certificate therefore holds for every
rule that equals the tree inside the domain, whatever that rule does elsewhere.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.table import Table
from extract_rules.pac import bounds, certificates
from extract_rules.pac.cached_oracle import CachedOracle, in_parallel
from extract_rules.pac.distributions import Distribution
from extract_rules.pac.growth import (
    Sample,
    UnfinishedTree,
    smallest_fitting_tree,
    topdown_tree,
    trepac_tree,
)
from extract_rules.pac.holdout import Holdout, concatenate
from extract_rules.pac.plan import DEFAULT_SIZE_LIMIT, MOST_DRAWS, Plan
from extract_rules.pac.splits import Splits
from extract_rules.trees.decision import DecisionTree, majority

_TRAINING_SHARE = 0.4
"""The part of ε that a tree may get wrong in training, which leaves room to pass its test."""
_TEST_SHARE = 0.6
"""A test is made large enough to pass a tree with this part of ε wrong."""
_FIRST_SAMPLE = 10
"""The first sample has this many examples for each 1 / ε."""
_FIRST_BEFORE_HOLDOUT = 2000
_LIST_AFTER = 2
"""Drawing twice as many examples as a domain has asks about most of it, so it is listed instead."""
_MOST_REPEATED_DRAWS = 200_000
"""Repeats cost no queries, so the budget alone would never end a run on a small domain."""
_SPLITS_AFTER_CTRL_C = 30
"""Few enough to grow at once, and as many as are printed."""


@dataclass(frozen=True)
class Learned:
    trees: Sequence[DecisionTree]
    certificate: Certificate


@dataclass(frozen=True, eq=False)
class Learner:
    """One run. With a `holdout`, that is the test, and the distribution serves only for growing."""

    cached: CachedOracle
    distribution: Distribution
    splits: Splits
    plan: Plan
    random: np.random.Generator
    holdout: Holdout | None = None
    _latest: list[DecisionTree] = field(default_factory=list)
    """The last trees that were grown in full."""

    def trepac(self) -> Learned:
        if self.holdout is not None:
            self._check_budget(len(self.holdout.rows) + 1, "the holdout and a sample")
            self.cached.ask(self.holdout.rows)
        if self.plan.exhaustive:
            return self._exhaustive()
        return self._fixed_sizes() if self.plan.has_fixed_sizes else self._self_sized()

    def topdown(self) -> Learned:
        domain = self._whole_domain()
        size_limit = len(domain.rows) if self.plan.size_limit is None else self.plan.size_limit
        return self._listed([topdown_tree(domain, self.splits, size_limit)], domain, None)

    def so_far(self, interruption: KeyboardInterrupt) -> Learned | None:
        """What there is to show after Ctrl-C, if any answer has come. It is never certified."""
        if not self.cached.queries:
            return None
        plan, trees = self.plan, list(self._latest)
        if not trees and isinstance(interruption, UnfinishedTree):
            trees = [interruption.tree]
        elif not trees:
            rows, labels = self.cached.answered()
            sample = Sample(rows, labels, np.ones(len(rows)), self.cached.classes)
            limit = DEFAULT_SIZE_LIMIT if plan.size_limit is None else plan.size_limit
            limit = min(limit, _SPLITS_AFTER_CTRL_C)
            trees = [trepac_tree(sample, self.splits, limit, 0, "best-first")]
        untested = certificates.holdout_certificate(
            0,
            0,
            epsilon=plan.epsilon,
            delta=plan.delta,
            delta_spent=plan.delta,
            distribution=self.distribution.description,
        )
        reason = "the run was interrupted before a tree passed its test"
        return self._outcome(trees, certificates.withheld(untested, reason), None)

    def _exhaustive(self) -> Learned:
        plan, domain = self.plan, self._whole_domain()
        size_limit = len(domain.rows) if plan.size_limit is None else plan.size_limit
        trees = [trepac_tree(domain, self.splits, size_limit, 0, plan.growth)]
        if self.holdout is None:
            return self._listed(trees, domain, None)
        return self._tested(trees, self.holdout.rows, plan.delta)

    def _fixed_sizes(self) -> Learned:
        plan, cached = self.plan, self.cached
        size_limit, max_errors = plan.size_limit or 0, plan.max_errors or 0
        count = plan.samples or self._sample_size(size_limit, max_errors)
        self._check_budget(count * plan.runs, "the sample")
        draws = [self.distribution.draw(count, self.random) for _ in range(plan.runs)]
        grow = partial(
            trepac_tree,
            splits=self.splits,
            size_limit=size_limit,
            max_errors=max_errors,
            growth=plan.growth,
        )
        trees = self._latest[:] = list(in_parallel(grow, self._samples(draws), cached.n_jobs))
        if self.holdout is not None:
            return self._tested(trees, self.holdout.rows, plan.delta)
        if plan.runs > 1 or not cached.knows_classes:
            # The count of trees covers neither a vote nor classes that the sample picked.
            test = self._draw(max(count, self._test_size(plan.delta)))
            return self._tested(trees, test, plan.delta)
        wrong, constant_error = self._compare(trees, draws[0])
        certificate = certificates.sample_certificate(
            int(wrong.sum()),
            count,
            epsilon=plan.epsilon,
            delta=plan.delta,
            size_limit=size_limit,
            max_errors=max_errors,
            splits=len(self.splits),
            classes=len(cached.classes),
            distribution=self.distribution.description,
        )
        return self._outcome(trees, certificate, constant_error)

    def _self_sized(self) -> Learned:
        """Grow and test on ever more examples, until a test is passed or there is no way on."""
        plan, holdout = self.plan, self.holdout
        draws, look = self._first_draws(), 0
        while True:
            look += 1
            share = bounds.look_share(plan.delta, look)
            count = len(draws[0]) if draws else 0
            test_size = 0 if holdout else max(count, self._test_size(share))
            listed = not draws or self._should_list(count + test_size)
            samples = [self._whole_domain()] if listed else self._samples(draws)
            if listed and holdout is None:
                return self._listed(self._grown(samples, plan.epsilon)[0], samples[0], plan.epsilon)
            tolerance = self._tolerance(share, look)
            trees, fits = self._grown(samples, tolerance)
            test = holdout.rows if holdout else self._draw(test_size)
            outcome = self._tested(trees, test, share)
            if outcome.certificate.certified or self._is_futile(share, tolerance, samples[0]):
                return outcome
            if not fits and (listed or self._training_error(trees, samples[0]) > plan.epsilon):
                return _stopped(outcome, "no tree within the size limit fits well enough")
            if not listed and not (draws := self._doubled(draws, test)):
                return _stopped(outcome, "the query budget is spent")

    def _first_draws(self) -> list[Table]:
        """A sample for each run, within half of the budget; none if listing is better."""
        runs, count = self.plan.runs, math.ceil(_FIRST_SAMPLE / self.plan.epsilon)
        if self.holdout is not None:
            # Every look at a given holdout weakens the next, so the first had better be good.
            count = max(count, len(self.holdout.rows), _FIRST_BEFORE_HOLDOUT)
        if self._should_list(count):
            return []
        count = max(1, self._affords(2 * count * runs) // (2 * runs))
        self._check_budget(count * runs, "an example for each run")
        return [self._draw(count) for _ in range(runs)]

    def _doubled(self, draws: Sequence[Table], test: Table) -> list[Table]:
        """Larger samples, or none if the budget does not cover them and a test."""
        count = len(draws[0])
        # A test that has been used is as good as any other examples for growing.
        reuses_test = self.holdout is None and len(draws) == 1
        needed = count * len(draws) * (not reuses_test) + len(test) * (self.holdout is None)
        too_many = count * len(draws) > max(self.plan.max_queries, _MOST_REPEATED_DRAWS)
        if too_many or not len(test) or self._affords(needed) < needed:
            return []
        return [concatenate([x, test if reuses_test else self._draw(count)]) for x in draws]

    def _tolerance(self, share: float, look: int) -> float:
        """The training error to aim for. A given holdout cannot grow, so its aim tightens."""
        if self.holdout is None:
            return _TRAINING_SHARE * self.plan.epsilon
        count = len(self.holdout.rows)
        tolerated = bounds.tolerated_errors(count, self.plan.epsilon, share)
        return (tolerated / count if tolerated >= 0 else self.plan.epsilon) * 0.5**look

    def _is_futile(self, share: float, tolerance: float, sample: Sample) -> bool:
        """Whether another look at a given holdout could not do better."""
        if self.holdout is None:
            return False
        too_small = bounds.upper_bound(0, len(self.holdout.rows), share) > self.plan.epsilon
        seen_all = len(sample.rows) == self.distribution.size
        exact_fit = seen_all and tolerance * sample.weights.sum() < sample.weights.min()
        return too_small or exact_fit or self.holdout.objection is not None

    def _grown(
        self, samples: Sequence[Sample], tolerance: float
    ) -> tuple[list[DecisionTree], bool]:
        plan = self.plan
        grow = partial(
            smallest_fitting_tree,
            splits=self.splits,
            size_limit=DEFAULT_SIZE_LIMIT if plan.size_limit is None else plan.size_limit,
            # Rounding must not let a tree stop a hair above the error that it is held to.
            max_errors=tolerance * samples[0].weights.sum() * (1 - 1e-9),
            growth=plan.growth,
        )
        trees, fits = zip(*in_parallel(grow, samples, self.cached.n_jobs), strict=True)
        self._latest[:] = trees
        return list(trees), all(fits)

    def _sample_size(self, size_limit: int, max_errors: int) -> int:
        plan, splits = self.plan, len(self.splits)
        if plan.bound == "paper":
            return bounds.paper_sample_size(
                plan.epsilon, plan.delta, max_errors, size_limit, splits
            )
        log_trees = bounds.log_tree_count(size_limit, splits, len(self.cached.classes))
        return bounds.exact_sample_size(plan.epsilon, plan.delta, max_errors, log_trees)

    def _test_size(self, share: float) -> int:
        return bounds.holdout_size(_TEST_SHARE * self.plan.epsilon, self.plan.epsilon, share)

    def _affords(self, draws: int) -> int:
        """How many of these draws the budget covers, even if every one of them is new."""
        if self._can_list:
            return min(draws, MOST_DRAWS)
        return min(draws, self.plan.max_queries - self.cached.queries)

    @property
    def _can_list(self) -> bool:
        held_out = 0 if self.holdout is None else len(self.holdout.rows)
        return (self.distribution.size or math.inf) + held_out <= self.plan.max_queries

    def _should_list(self, draws: int) -> bool:
        size = self.distribution.size or math.inf
        return self.plan.runs == 1 and self._can_list and draws >= _LIST_AFTER * size

    def _check_budget(self, draws: int, what: str) -> None:
        if self._affords(draws) < draws:
            raise InputError(
                f"{what} would take {draws:,} queries, which is over the budget: raise "
                "`max_queries`, or ask for less"
            )

    def _draw(self, count: int) -> Table:
        affordable = self._affords(count)
        rows = self.distribution.draw(max(1, affordable), self.random)
        return rows if affordable else rows.take(np.arange(0))

    def _samples(self, draws: Sequence[Table]) -> list[Sample]:
        if len(draws) > 1:
            self.cached.ask(concatenate(draws))
        return [self.cached.sample(rows) for rows in draws]

    def _whole_domain(self) -> Sample:
        rows, weights = self.distribution.listing()
        self._check_budget(len(rows), "listing the domain")
        return self.cached.sample(rows, weights)

    def _compare(
        self, trees: Sequence[DecisionTree], rows: Table, weights: NDArray[np.float64] | None = None
    ) -> tuple[NDArray[np.bool_], float | None]:
        """Where the trees count as wrong, and the error of the best constant."""
        answers = self.cached.ask(rows)
        wrong = majority(trees, self.cached.classes, rows) != answers
        shares = np.bincount(answers, weights)
        constant_error = float(1 - shares.max() / shares.sum()) if len(rows) else None
        return wrong | ~self.distribution.contains(rows), constant_error

    def _training_error(self, trees: Sequence[DecisionTree], sample: Sample) -> float:
        wrong = self._compare(trees[:1], sample.rows)[0]
        return float(sample.weights[wrong].sum() / sample.weights.sum())

    def _tested(self, trees: Sequence[DecisionTree], rows: Table, share: float) -> Learned:
        wrong, constant_error = self._compare(trees, rows)
        holdout = self.holdout
        certificate = certificates.holdout_certificate(
            int(wrong.sum()),
            len(rows),
            epsilon=self.plan.epsilon,
            delta=self.plan.delta,
            delta_spent=share,
            distribution=holdout.distribution if holdout else self.distribution.description,
        )
        if holdout is not None and holdout.objection is not None:
            certificate = certificates.withheld(certificate, holdout.objection)
        return self._outcome(trees, certificate, constant_error)

    def _listed(
        self, trees: Sequence[DecisionTree], domain: Sample, epsilon: float | None
    ) -> Learned:
        self.cached.check_repeatable(domain.rows)
        wrong, constant_error = self._compare(trees, domain.rows, domain.weights)
        certificate = certificates.exhaustive_certificate(
            int(wrong.sum()),
            len(domain.rows),
            float(domain.weights[wrong].sum() / domain.weights.sum()),
            epsilon=epsilon,
            distribution=self.distribution.description,
        )
        return self._outcome(trees, certificate, constant_error)

    def _outcome(
        self, trees: Sequence[DecisionTree], certificate: Certificate, constant_error: float | None
    ) -> Learned:
        holdout = self.holdout
        support = self.distribution.support if holdout is None else None
        certificate = replace(
            certificate,
            against="black box",
            constant_error=constant_error,
            unseen=holdout is not None and holdout.unseen,
            support_hash=None if support is None else support.fingerprint(),
        )
        return Learned(trees, certificate)


def _stopped(outcome: Learned, cause: str) -> Learned:
    certificate = outcome.certificate
    return replace(
        outcome, certificate=replace(certificate, reason=f"{cause}: {certificate.reason}")
    )
