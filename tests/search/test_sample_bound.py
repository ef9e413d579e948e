"""A sample's bound holds for the whole table, and is reported where it is the better one."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er
from extract_rules.search.rows import exact, sample_bound


@pytest.mark.parametrize("options", [{}, {"form": "cnf"}, {"objective": "terms", "n_jobs": 1}])
def test_the_bound_of_a_sample_is_true_and_used(monkeypatch, options):
    rows = np.random.default_rng(0).integers(0, 4, (300, 5))
    model = DecisionTreeClassifier(max_depth=5, random_state=0).fit(rows, rows.sum(axis=1) > 8)
    (best,) = er.extract(model, rows, label=True, time_limit=20, **options)
    assert best.status == "optimal"
    search = exact.smallest_normal_form
    monkeypatch.setattr(exact, "smallest_normal_form", lambda *x: (search(*x)[0], 1))
    monkeypatch.setattr(sample_bound, "_HUGE_TABLE", 300)
    monkeypatch.setattr(sample_bound, "_SAMPLE", 100)
    (rule,) = er.extract(model, rows, label=True, time_limit=20, **options)
    assert 1 < rule.objective.bound <= best.objective.value
    assert rule.lower_bound <= rule.size
