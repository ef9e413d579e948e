"""Rules on rows under each of the user's limits, and under pairs of them, against brute force."""

import itertools
import math
from collections import Counter
from fractions import Fraction
from functools import cache, partial

import numpy as np
import pytest

import extract_rules as er
from extract_rules.logic.literals import Literal
from extract_rules.search.rows import budget
from rule_solvers.cover import improvement as improving
from rule_solvers.cover import incumbent
from rule_solvers.tradeoff import frontier
from support.brute_force import BruteForce
from support.forests import random_forest

LIMITS = {
    "exclude": lambda seed: [f"f{seed % 3}"],
    "max_term_size": lambda seed: 1 + (seed + 1) % 3,
    "min_support": lambda seed: 2 + seed % 4,
    "cuts": lambda seed: ("data", "round")[seed % 2],
    "where": lambda seed: "f1 > 0.5 or f2 > 0.5",
    "weights": lambda seed: np.random.default_rng(seed).integers(4, size=40) / 2,
    "balanced": lambda seed: True,
    "min_precision": lambda seed: (0.8, 0.95, 0.6, 1.0)[seed % 4],
}
EXACT = ["exclude", "max_term_size", "min_support", "cuts", "where"]
BUDGET = 3


def pairs(names):
    return ["+".join(chosen) for size in (1, 2) for chosen in itertools.combinations(names, size)]


@cache
def forest(seed):
    return random_forest(
        seed, rows=40, levels=3, features=4, depth=3, missing=0.05 * (seed % 3 == 2)
    )


class Case:
    """One forest under some limits. The allowed terms are worked out here, from the frame."""

    def __init__(self, seed, names, label=1):
        self.sample, self.label = forest(seed), label
        self.limits = limits = {name: LIMITS[name](seed) for name in names.split("+") if name}
        frame = self.sample.frame
        kept = np.ones(len(frame), bool)
        if "where" in limits:
            kept = ((frame.f1 > 0.5) | (frame.f2 > 0.5)).to_numpy()
        self.places, self.wanted = np.flatnonzero(kept), self.sample.predicted[kept] == label
        letters = self.sample.model.ensemble.letters
        if "cuts" in limits:
            letters = [
                Literal(name, "<=", cut, missing)
                for name in frame
                for cut in (0.5, 1.5, 2.5)
                for missing in (False, True)
            ]
        letters = [x for x in letters if x.feature not in limits.get("exclude", ())]
        self.brute = brute = BruteForce(letters, self.sample.rows.take(kept), self.wanted)
        brute.terms = {
            rows: length
            for rows, length in brute.terms.items()
            if length <= limits.get("max_term_size", math.inf)
            and rows.bit_count() >= limits.get("min_support", 0)
        }
        self.weights = np.array([*map(Fraction, limits.get("weights", [1] * 40))])[kept]
        if "balanced" in limits:
            sides = np.where(
                self.wanted, self.weights[self.wanted].sum(), self.weights[~self.wanted].sum()
            )
            self.weights = self.weights * self.weights.sum() / (2 * sides)

    def ask(self, **options):
        sample = self.sample
        return er.extract(
            sample.model, sample.rows, label=self.label, n_jobs=1, **self.limits, **options
        )

    def weight(self, rows):
        return sum(weight * (rows >> row & 1) for row, weight in enumerate(self.weights))

    def least(self, form, objective):
        try:
            return self.brute.strong(form, objective)
        except ValueError:
            return None

    def keeps_limits(self, rule):
        terms = [(self.brute.where(part), len(part.parts)) for part in rule.formula.parts]
        flip = self.brute.everything * (rule.form == "cnf")
        most = self.limits.get("max_term_size", math.inf)
        return all(rows ^ flip in self.brute.terms and size <= most for rows, size in terms)

    def losses(self, weak):
        """For each size, the least weighted errors; under a least precision, the least missed."""
        brute, precision = self.brute, Fraction(str(self.limits.get("min_precision", 0)))
        unions = [{0, brute.everything}]
        for size in range(1, BUDGET + 1):
            terms = [(rows, length) for rows, length in brute.terms.items() if 0 < length <= size]
            unions.append(unions[-1] | {a | rows for rows, n in terms for a in unions[size - n]})
        scale = math.lcm(*(weight.denominator for weight in self.weights))
        whole = np.array([int(weight * scale) for weight in self.weights])
        for level in unions:
            held = np.array([*level])[:, None] >> np.arange(len(whole)) & 1 == 1
            missed, admitted = ~held & self.wanted, held & ~self.wanted
            fine = ~{None: held & False, "right": admitted, "left": missed}[weak].any(axis=1)
            covered = (held & self.wanted) @ whole
            fine &= covered * precision.denominator >= precision.numerator * (held @ whole)
            yield Fraction(
                int(((missed if precision else missed | admitted) @ whole)[fine].min()), scale
            )


def check_strong(case, form, objective):
    (rule,) = case.ask(form=form, objective=objective)
    least = case.least(form, objective)
    assert (rule.status, rule.objective.value) == ("none" if least is None else "optimal", least)
    if least is not None:
        assert case.brute.where(rule.formula) == case.brute.inside
        assert case.keeps_limits(rule)
    kinds = [
        [rows >> k & 1 for rows in case.brute.literals.values()] for k in range(len(case.wanted))
    ]
    clashes = {
        (case.places[a], case.places[b])
        for a, b in itertools.product(np.flatnonzero(case.wanted), np.flatnonzero(~case.wanted))
        if kinds[a] == kinds[b]
    }
    assert rule.clash in (clashes or {None})
    return rule.status


@pytest.mark.parametrize("names", pairs(EXACT))
def test_strong_rules(names):
    for seed in range(6):
        form = "cnf" if seed % 3 == 1 and "min_support" not in names else "dnf"
        check_strong(Case(seed, names, seed % 2), form, "terms" if seed == 3 else "literals")


def test_limited_proofs_hold_without_the_local_search(monkeypatch):
    monkeypatch.setattr(incumbent.Incumbent, "_advance", _idle_walk)
    monkeypatch.setattr(improving.Improver, "advance", lambda *_: None)
    monkeypatch.setattr(improving.Improver, "recombine", lambda *_: None)
    found = Counter(
        check_strong(Case(seed, names), "dnf", "literals")
        for seed in range(12)
        for names in ("max_term_size", "min_support", "max_term_size+min_support")
    )
    assert min(found["none"], found["optimal"]) >= 5


def _idle_walk(self):
    self._reports.append(incumbent._Report(self.work + 10**9, None, self.cover[:0]))


@pytest.mark.parametrize("names", pairs(EXACT))
def test_weak_rules(names):
    for seed in range(4):
        case = Case(seed, names)
        brute, around = case.brute, int(np.argmax(case.wanted))
        for row in (None, around):
            (rule,) = case.ask(weak="right", row=None if row is None else int(case.places[row]))
            found = rule.formula and (rule.size, rule.coverage.covered)
            assert found == brute.right(row)
            assert rule.status == ("optimal" if found else "none")
        if "min_support" not in names:
            (rule,) = case.ask(weak="left")
            around = [(m.bit_count(), n) for m, n in brute.terms.items() if not brute.inside & ~m]
            if min(around)[1]:
                assert (brute.where(rule.formula).bit_count(), rule.size) == min(around)
                assert rule.status == "optimal"


@pytest.mark.parametrize("annealed", [False, True])
@pytest.mark.parametrize(("seed", "names"), list(enumerate(pairs(LIMITS))))
def test_budgets(seed, names, annealed, monkeypatch):
    if annealed:
        monkeypatch.setattr(frontier, "_MORE_WORK", {})
        monkeypatch.setattr(frontier, "_EXHAUSTIVE_WORK", 0)
        monkeypatch.setattr(budget, "trade_off", partial(budget.trade_off, steps=100))
    case = Case(seed % 12, names)
    is_precise = "min_precision" in names
    for weak in [None] if is_precise else [None, ("right", "left")[seed % 2]]:
        *_, least = case.losses(weak)
        (rule,) = case.ask(weak=weak, budget=BUDGET)
        total = case.weight(case.brute.inside)
        seeks_coverage = is_precise or weak == "right"
        if seeks_coverage and least == total:
            assert rule.status == "none" or (annealed and rule.status == "unknown")
            continue
        best = float(total - least if seeks_coverage else least)
        assert case.keeps_limits(rule)
        # Annealing alone is not exact, and may end a row short.
        assert abs(rule.objective.value - best) <= annealed * max(case.weights)
        assert rule.objective.bound >= best if seeks_coverage else rule.objective.bound <= best
        assert rule.status == "optimal" or annealed


@pytest.mark.parametrize(
    "names", ["exclude", "exclude+weights", "max_term_size", "exclude+min_support"]
)
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_fidelity_out_of_reach_has_no_rule(seed, names):
    case = Case(seed, names)
    (rule,) = case.ask(min_fidelity=1, time_limit=5)
    if "weights" not in names:
        least = case.least("dnf", "literals")
        assert (rule.status, rule.size) == ("none" if least is None else "optimal", least)
    losses = list(case.losses(None))
    share = math.floor(1000 * (1 - losses[-1] / case.weights.sum())) / 1000
    (rule,) = case.ask(min_fidelity=share)
    assert (rule.status, rule.size) == ("optimal", losses.index(losses[-1]))
