"""Simulations on targets whose true error is known, and is mostly just above ε.

Each counts false certificates over seeded runs of the real code. Each is then run with a weakened
bound, to show that it would notice one.
"""

import numpy as np
import pytest
from scipy import stats

from extract_rules.jobs.rules.result import Rule
from extract_rules.logic.formulas import dnf
from extract_rules.logic.literals import Literal
from extract_rules.logic.rule_record import Coverage, Objective, Provenance
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import Table
from extract_rules.models.black_boxes.oracles import Oracle
from extract_rules.pac import bounds, learning
from extract_rules.pac.cached_oracle import CachedOracle
from extract_rules.pac.distributions import Declared
from extract_rules.pac.domain import Domain
from extract_rules.pac.holdout import Holdout
from extract_rules.pac.learning import Learner
from extract_rules.pac.plan import Plan
from extract_rules.pac.rule_certificates import HoldoutTest
from extract_rules.pac.splits import Splits
from extract_rules.trees.decision import majority

RUNS, FEWER_RUNS = 1000, 250
EPSILON, DELTA = 0.2, 0.1
JUST_ABOVE = 0.201


def exceeds_delta(false, runs):
    return stats.binom.sf(false - 1, runs, DELTA) < 0.001


class Unlisted(Declared):
    """A finite domain that the learner may only sample, so it cannot fall back on exact errors."""

    size = None


def noisy_copies(count, error):
    """A fair coin y, which is the class, and columns that each differ from it with this chance."""
    names = [f"x{i}" for i in range(count)]
    return Domain(
        {name: [0, 1] for name in ["y", *names]},
        weights=lambda rows: np.where(rows[names].ne(rows.y, axis=0), error, 1 - error).prod(
            axis=1
        ),
    )


def simulate_trees(domain, runs, **options):
    """How many runs certify a tree, how many of those are wrong, and the most looks taken."""
    listed = Declared(domain)
    rows, weights = listed.listing()
    cached = CachedOracle(Oracle(lambda frame: frame.y, classes=[0, 1]), listed.frame)
    truth = cached.ask(rows)
    source = Unlisted(domain)
    source._listing = rows, weights
    splits = Splits(source.features, [test for test in source.splits() if test.feature != "y"])
    plan = Plan(epsilon=EPSILON, delta=DELTA, **options)
    certified = false = 0
    shares = set()
    for seed in range(runs):
        outcome = Learner(cached, source, splits, plan, np.random.default_rng(seed)).trepac()
        shares.add(outcome.certificate.delta_spent)
        if outcome.certificate.certified:
            wrong = majority(outcome.trees, (0, 1), rows) != truth
            certified += 1
            false += weights[wrong].sum() / weights.sum() > EPSILON
    return certified, false, len(shares)


def test_the_sample_certificate_where_the_union_bound_is_nearly_tight():
    rare = Domain({"y": {0: 1 - JUST_ABOVE, 1: JUST_ABOVE}})
    _, false, _ = simulate_trees(rare, RUNS, size_limit=0, max_errors=0)
    assert false > 0 and not exceeds_delta(false, RUNS)


def test_the_sample_certificate_among_many_trees_just_above_epsilon(monkeypatch):
    domain, sizes = noisy_copies(8, JUST_ABOVE), {"size_limit": 1, "max_errors": 2}
    _, false, _ = simulate_trees(domain, RUNS, **sizes)
    assert false > 0 and not exceeds_delta(false, RUNS)
    monkeypatch.setattr(bounds, "log_tree_count", lambda *sizes: 0.0)
    assert exceeds_delta(simulate_trees(domain, FEWER_RUNS, **sizes)[1], FEWER_RUNS)


def test_the_papers_bound_would_fail_and_is_not_trusted():
    rare = Domain({"y": {0: 1 - JUST_ABOVE, 1: JUST_ABOVE}})
    assert simulate_trees(rare, 50, size_limit=1, bound="paper")[0] == 0
    examples = bounds.paper_sample_size(EPSILON, DELTA, 0, size_limit=1, splits=1)
    assert (1 - JUST_ABOVE) ** examples > 3 * DELTA


def test_self_sizing_that_never_gives_up_accounts_for_every_look(monkeypatch):
    # Giving up early only removes chances to be wrong, so this is the worst case.
    monkeypatch.setattr(Learner, "_training_error", lambda *arguments: 0.0)
    monkeypatch.setattr(learning, "_MOST_REPEATED_DRAWS", 0)
    domain, options = noisy_copies(1, JUST_ABOVE), {"size_limit": 1, "max_queries": 700}
    _, false, looks = simulate_trees(domain, RUNS, **options)
    assert looks >= 3
    assert false > 0 and not exceeds_delta(false, RUNS)
    monkeypatch.setattr(bounds, "look_share", lambda delta, look: delta)
    assert exceeds_delta(simulate_trees(domain, FEWER_RUNS, **options)[1], FEWER_RUNS)


def test_good_trees_are_certified():
    assert simulate_trees(noisy_copies(1, 0.05), 50)[:2] == (50, 0)
    assert simulate_trees(noisy_copies(2, 0.02), 50, size_limit=1, max_errors=5)[0] > 45


def candidate(kind, column):
    return Rule(
        label=1,
        kind=kind,
        scope="data",
        form="dnf",
        formula=dnf([[Literal(column, ">", 0.5)]]),
        status="feasible",
        objective=Objective("errors", "min", 0, 0),
        lower_bound=None,
        assumptions=Assumptions(),
        provenance=Provenance(version=""),
        coverage=Coverage(rows=10, class_rows=5, covered=5, wrongly_covered=0),
    )


def simulate_rules(kind, runs, shared_among=2):
    """Runs in which either of two classes picks a rule from a frontier of rules that are all bad.

    The class is a fair coin and each column flips it, so precision and recall are 1 - JUST_ABOVE.
    """
    random, false = np.random.default_rng(0), 0
    frontier = [candidate(kind, f"x{i}") for i in range(3)]
    for _ in range(runs):
        verdicts = []
        for _class in range(2):
            in_class = random.random(400) < 0.5
            flips = random.random((3, 400)) < JUST_ABOVE
            rows = Table({f"x{i}": 1.0 * (in_class ^ flips[i]) for i in range(3)}, 400)
            test = HoldoutTest(
                holdout=Holdout(rows),
                in_class=in_class,
                against="model",
                epsilon=EPSILON,
                delta=DELTA,
                shared_among=shared_among,
            )
            verdicts.append(test.smallest_certified(frontier).certificate.certified)
        false += any(verdicts)
    return false


@pytest.mark.parametrize("kind", ["approximate", "right", "left"])
def test_the_holdout_certificate_over_classes_and_candidates(kind):
    false = simulate_rules(kind, RUNS)
    assert false > 0 and not exceeds_delta(false, RUNS)
    assert exceeds_delta(simulate_rules(kind, FEWER_RUNS, shared_among=2 / 6), FEWER_RUNS)
