"""Ctrl-C in TrePAC gives the tree so far, and never a certificate."""

import itertools

import pandas as pd
import pytest

from extract_rules import Domain, Interrupted, Oracle, load_model, strong_rule, trepac
from extract_rules.pac.splits import Splits

DOMAIN = Domain({"x": range(300), "y": range(300)})


def diagonal(rows):
    return rows.x > rows.y


def interrupted_at(call, function):
    calls = itertools.count(1)

    def wrapped(*arguments):
        if next(calls) == call:
            raise KeyboardInterrupt
        return function(*arguments)

    return wrapped


@pytest.mark.parametrize("options", [{}, {"runs": 3}, {"size_limit": 3, "max_errors": 40}])
def test_wherever_the_questions_stop_there_is_a_tree_and_no_certificate(options):
    for call in (2, 3, 5):
        oracle = Oracle(interrupted_at(call, diagonal), batch_size=100)
        with pytest.raises(Interrupted) as caught:
            trepac(oracle, DOMAIN, **options)
        tree = caught.value.tree
        assert not tree.certificate.certified and "interrupted" in tree.certificate.reason
        assert 0 < tree.size <= options.get("size_limit", 1000)
        asked = pd.DataFrame(tree.surrogacy.examples.columns)
        assert 0 < len(asked) == tree.queries <= 100 * (call - 1)
        assert list(tree.surrogacy.answers) == list(diagonal(asked))
        assert (tree.predict(asked) == diagonal(asked)).mean() > 0.75
    assert not strong_rule(tree, asked, label=True).certificate.certified


def test_growth_that_is_stopped_keeps_its_splits(monkeypatch):
    monkeypatch.setattr(Splits, "best", interrupted_at(41, Splits.best))
    with pytest.raises(Interrupted) as caught:
        trepac(diagonal, Domain({"x": range(60), "y": range(60)}), exhaustive=True)
    tree = caught.value.tree
    assert 30 < tree.size <= 40 and not tree.certificate.certified


def test_before_any_answer_there_is_no_tree():
    with pytest.raises(KeyboardInterrupt) as caught:
        trepac(interrupted_at(1, diagonal), DOMAIN)
    assert not isinstance(caught.value, Interrupted)


def test_the_command_prints_and_saves_the_tree_so_far(command, monkeypatch):
    monkeypatch.setattr(Splits, "best", interrupted_at(3, Splits.best))
    result = command("surrogate forest.pkl --data rows.csv --exhaustive -o tree.json")
    assert result.exit_code == 130 and "This is the tree so far" in result.stderr
    assert "├─ yes" in result.stdout and "Not certified: the run was interrupted" in result.stdout
    assert not load_model("tree.json").surrogacy.certificate.certified
