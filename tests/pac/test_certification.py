"""Certificates for rules: from a holdout, for the smallest rule, and inherited from a tree."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from joblib import dump
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from extract_rules import ExtractRulesWarning, InputError, extract
from extract_rules.cli.main import main
from extract_rules.jobs.rules.certify import certify
from extract_rules.jobs.surrogate.run import trepac
from extract_rules.logic.table import holds
from extract_rules.pac.certificates import holdout_certificate
from extract_rules.pac.domain import Domain
from extract_rules.pac.holdout import given_holdout
from extract_rules.tables.reading import read_table
from extract_rules.writing.certificate_text import certificate_text


def points(count, seed):
    return pd.DataFrame(np.random.default_rng(seed).random((count, 3)), columns=["a", "b", "c"])


def target(rows):
    """One literal is wrong on 12% of inputs, three on 2%, and five on none."""
    return (rows.a > 0.5) | ((rows.b > 0.6) & (rows.c > 0.5)) | ((rows.b < 0.2) & (rows.c < 0.2))


ROWS, NEW = points(600, seed=1), points(1500, seed=2)
MODEL = DecisionTreeClassifier(random_state=0).fit(points(4000, 0), target(points(4000, 0)))


def selects(rule, rows):
    return holds(rule.formula, read_table(rows))


def test_a_holdout_bounds_each_class_within_its_share_of_delta():
    for rule in extract(MODEL, ROWS, budget=1, holdout=NEW, delta=0.1):
        errors = (selects(rule, NEW) != (MODEL.predict(NEW) == rule.label)).sum()
        found = rule.certificate
        assert (found.errors, found.examples, found.delta_spent) == (errors, 1500, 0.05)
        assert found.epsilon == pytest.approx(stats.beta.ppf(0.95, errors + 1, 1500 - errors))
        assert found.constant_error == pytest.approx(1 - MODEL.predict(NEW).mean())
        assert all(word in str(rule) for word in ("precision", "recall", "Always giving"))


def test_weak_rules_are_judged_where_they_speak():
    (right,) = extract(MODEL, ROWS, label=True, weak="right", holdout=NEW)
    assert right.certificate.measure == "1 - precision"
    assert right.certificate.examples == selects(right, NEW).sum()
    (left,) = extract(MODEL, ROWS, label=False, weak="left", holdout=NEW)
    assert left.certificate.measure == "1 - recall"
    assert left.certificate.examples == (~MODEL.predict(NEW)).sum()
    elsewhere = certify(right, MODEL, NEW[~selects(right, NEW)]).certificate
    assert not elsewhere.certified and "no rows where the rule holds" in elsewhere.reason


@pytest.mark.parametrize(("epsilon", "size"), [(0.2, 1), (0.05, 3), (0.016, 5)])
def test_epsilon_picks_the_smallest_rule_that_is_certified(epsilon, size):
    (rule,) = extract(MODEL, ROWS, label=True, holdout=NEW, epsilon=epsilon, budget=6)
    assert rule.size == size and rule.certificate.certified
    rows = points(50_000, seed=3)
    assert (selects(rule, rows) != MODEL.predict(rows)).mean() <= epsilon


@pytest.mark.parametrize(("weak", "label"), [("right", True), ("left", False)])
def test_epsilon_never_picks_a_weak_rule_that_says_nothing(weak, label):
    (rule,) = extract(MODEL, ROWS, label=label, weak=weak, holdout=NEW, epsilon=0.05, budget=3)
    assert rule.size == 1 and rule.certificate.certified


def test_what_cannot_be_certified_says_why_and_what_is_needed():
    (rule,) = extract(MODEL, ROWS, label=True, holdout=NEW[:20], epsilon=0.05, budget=5)
    assert not rule.certificate.certified and "needed" in rule.certificate.reason
    (capped,) = extract(MODEL, ROWS, label=True, holdout=NEW, epsilon=0.05, budget=1)
    assert capped.size == 1 and "closer fit" in capped.certificate.reason


def test_unseen_rows_are_set_aside_before_the_search(tmp_path):
    dump(MODEL, tmp_path / "model.pkl")
    NEW.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--class", "1", "--epsilon", "0.2", "--budget", "3", "--format", "json"]
    command = [str(tmp_path / "model.pkl"), "--data", str(tmp_path / "rows.csv"), *flags]
    refused = CliRunner().invoke(main, command)
    assert refused.exit_code == 2 and "--unseen" in refused.stderr
    (rule,) = json.loads(CliRunner().invoke(main, [*command, "--unseen"]).stdout)["rules"]
    assert (rule["coverage"]["rows"], rule["holdout"]["rows"]) == (1000, 500)
    assert rule["certificate"]["certified"] and rule["certificate"]["unseen"]


@pytest.mark.parametrize(
    "options",
    [
        {"delta": 0.1},
        {"holdout": NEW, "unseen": True},
        {"holdout": NEW, "epsilon": 0},
        {"holdout": NEW[["a"]]},
        {"unseen": True, "weak": "right", "row": 3},
    ],
    ids=range(5),
)
def test_conflicting_options(options):
    with pytest.raises(InputError):
        extract(MODEL, ROWS, **options)


@pytest.mark.parametrize("reused", [ROWS, ROWS[:100], pd.concat([NEW[:200], ROWS[:30]])], ids=len)
def test_reused_rows_certify_nothing(reused):
    with pytest.warns(ExtractRulesWarning, match="more than chance"):
        (rule,) = extract(MODEL, ROWS, label=True, budget=1, holdout=reused)
    assert not rule.certificate.certified


@pytest.mark.filterwarnings("error")
def test_repeats_that_chance_explains_pass():
    for seed in range(20):
        used, new = (read_table((points(300, 2 * seed + i) * 8).round()) for i in (0, 1))
        assert given_holdout(new, used).objection is None


def test_certify_tests_saved_rules_against_any_black_box():
    rules = extract(MODEL, ROWS, budget=3)
    certified = certify(rules, target, NEW, epsilon=0.05)
    for rule in certified:
        assert rule.certificate.errors == (selects(rule, NEW) != (target(NEW) == rule.label)).sum()
        assert rule.certificate.delta_spent == 0.025
    with pytest.warns(ExtractRulesWarning, match="also in the data"):
        assert not certify(rules[0], MODEL, ROWS).certificate.certified
    with pytest.raises(InputError, match="pass the model that it came from"):
        certify(replace(rules[0], label="other"), MODEL, NEW)


@pytest.fixture(scope="module")
def surrogate():
    return trepac(target, Domain({name: stats.uniform() for name in "abc"}), epsilon=0.1)


def test_only_a_rule_that_equals_the_tree_everywhere_inherits(surrogate):
    def certificate(*data, **options):
        return extract(surrogate, *data, label=True, **options)[0].certificate

    inherited = certificate()
    assert inherited.certified and inherited.inherited and inherited.against == "black box"
    assert (inherited.epsilon, inherited.errors) == (0.1, surrogate.certificate.errors)
    assert "--scope space" in certificate(ROWS).reason
    assert "a strong rule" in certificate(weak="right").reason
    assert "assumes more" in certificate(theory=["a > 0.5"]).reason
    assert certificate(ROWS, holdout=NEW).against == "surrogate"


def test_missing_values_in_the_domain_must_be_covered():
    rows = points(3000, seed=0).mask(points(3000, seed=1) < 0.1)
    tree = trepac(lambda x: x.a.isna() | (x.b > 0.5), rows, epsilon=0.1)
    assert "--allow-missing" in extract(tree, label=True)[0].certificate.reason
    assert extract(tree, label=True, allow_missing=True)[0].certificate.certified
    assert extract(tree, rows, label=True)[0].certificate.certified


def test_the_queried_examples_that_contradict_a_rule_are_listed():
    domain = Domain({"x": range(10), "job": ["a", "b", "c"]})
    tree = trepac(lambda rows: (rows.x > 4) | ((rows.x == 0) & (rows.job == "b")), domain)
    (rule,) = extract(tree, label=True)
    assert "contradicts this rule on 1 of the 30 queried examples" in str(rule)
    assert "It says True for x = 0, job = b." in rule.contradictions
    assert "on none of" in str(extract(tree, label=True, weak="right"))


def test_the_text_never_rounds_a_promise_down():
    certificate = holdout_certificate(
        3, 1000, epsilon=0.012301, delta=0.0005, delta_spent=0.05, distribution="new rows"
    )
    assert certificate_text(certificate).startswith(
        "Certified with 99.95% confidence: it disagrees with the model on at most 1.24% of new"
    )
