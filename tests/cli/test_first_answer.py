"""What a newcomer sees first, and the words that the user may choose."""

import json
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er


@pytest.fixture
def noisy(command, tmp_path):
    """A tree that has memorised the noise around a simple rule, with the rarer class second."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 30, (1000, 4)), columns=[*"abcd"])
    labels = ((rows.a > 17) & (rows.b > 9)) ^ (random.random(1000) < 0.07)
    tree = DecisionTreeClassifier(random_state=0).fit(rows[:600], labels[:600].astype(int))
    (tmp_path / "tree.pkl").write_bytes(pickle.dumps(tree))
    rows[:600].to_csv(tmp_path / "old.csv", index=False)
    rows[600:].to_csv(tmp_path / "new.csv", index=False)
    return tree, rows


def test_a_long_rule_gives_way_to_a_short_one_for_the_rarer_class(command, noisy):
    tree, rows = noisy[0], noisy[1][:600]
    result = command("tree.pkl --data old.csv --time-limit 4")
    assert result.exit_code == 0
    assert len(result.stdout.splitlines()) <= 24  # One screen.
    (formula,) = re.findall(r"^1  ≈  (.*(?:\n    .*)*)", result.stdout, re.MULTILINE)
    terms = re.sub(r".* rows?   |any of these:\n", "", formula).splitlines()
    agreed = (rows.eval(" or ".join(terms)) == tree.predict(rows)).mean()
    assert agreed > 0.9
    assert f"agrees with the model on {agreed:.1%} of 600 rows" in result.stdout
    assert re.search(r"The exact rule has \d{2,} literals", result.stdout)
    assert "Wherever the exact rule does not hold, the model predicts 0." in result.stdout
    assert "⇔" not in result.stdout


def test_files_and_json_keep_the_exact_rules(command, noisy, tmp_path):
    command("tree.pkl --data old.csv --time-limit 2 -o rules.txt")
    assert re.findall("[01]  [⇔≈]", (tmp_path / "rules.txt").read_text("utf-8")) == [
        "1  ≈",
        "1  ⇔",
        "0  ⇔",
    ]
    rules = json.loads(command("tree.pkl --data old.csv --time-limit 0 --format json").stdout)
    assert [(x["kind"], x["coverage"]["errors"]) for x in rules["rules"]] == [("strong", 0)] * 2


def test_the_page_leads_with_names_and_the_held_out_figure(command, noisy):
    page = command(
        "tree.pkl --data old.csv --holdout new.csv --time-limit 2 --format html "
        "--title 'Loans <2026>' --class-names '0=approve,1=refer, then decline'"
    ).stdout
    main = ElementTree.fromstring(re.search("<main>.*</main>", page, re.DOTALL)[0])
    assert main.find(".//h1").text == "Loans <2026>"
    assert "Model: tree.pkl. Classes: approve (0)" in main.find(".//p[@class='subject']").text
    first = main.find(".//section")
    assert "refer, then decline" in "".join(first.find("h2").itertext())
    assert first.find("h3").text == "On 400 held-out rows"
    assert first.find("details").get("open") is None
    assert "Held-out precision" in [cell.text for cell in first.iter("th")]
    entries = [term.text for term in main.iter("dt")]
    assert "Held-out" in entries
    assert "Clause" not in entries


def test_the_short_rule_of_a_booster_names_few_categories(command, tmp_path):
    random = np.random.default_rng(0)
    town = random.integers(16, size=4500)
    rows = pd.DataFrame(
        {"town": pd.Categorical([f"t{n}" for n in town]), "x": np.arange(4500) % 97}
    )
    labels = (town < 4) ^ (random.random(4500) < 0.3)
    model = xgboost.XGBClassifier(n_estimators=15, n_jobs=1, enable_categorical=True)
    (tmp_path / "booster.pkl").write_bytes(pickle.dumps(model.fit(rows, labels)))
    rows.to_csv(tmp_path / "towns.csv", index=False)
    text = command("booster.pkl --data towns.csv --class 1 --time-limit 2").stdout
    assert "town in {t0, t1, t2, t3}" in text
    assert "of 4,500 rows" in text


def test_weak_rules_follow_a_strong_one_that_is_out_of_reach(command, tmp_path):
    rows = np.random.default_rng(0).random((600, 8))
    model = xgboost.XGBClassifier(n_estimators=12, max_depth=4, n_jobs=1)
    (tmp_path / "booster.pkl").write_bytes(pickle.dumps(model.fit(rows, rows.sum(axis=1) > 4)))
    result = command("booster.pkl --class 1 --scope space --time-limit 5")
    assert result.exit_code == 3
    assert "The search ended early" in result.stdout
    right = re.search("1  ⇐  .*", result.stdout)[0]
    assert er.verify(model, right)


def test_class_names_change_words_and_nothing_that_is_stored(command, staff):
    line = "forest.pkl --data rows.csv --class top --budget 1 --class-names high=top"
    assert "top  ≈" in command(line).stdout
    assert "gives top a probability" in command(f"{line} --threshold 0.3").stdout
    stored = json.loads(command(f"{line} --format json").stdout)
    assert stored["rules"][0]["class"] == "high"
    rule = er.strong_rule(*staff, label="low", class_names={"low": "poor"}, title="Pay")
    assert str(rule).startswith("Pay\n\npoor  ")


@pytest.mark.parametrize(
    ("names", "complaint"),
    [("top", "a class and a name"), ("rich=top", "no class 'rich'"), ("high=low", "of its own")],
)
def test_bad_class_names(command, names, complaint):
    result = command(f"forest.pkl --class-names {names}")
    assert result.exit_code == 2
    assert complaint in result.stderr


def test_monitoring_sets_its_own_least_fidelity(command, noisy):
    tree, rows = noisy[0], noisy[1][600:]
    command("tree.pkl --data old.csv --class 0 --time-limit 0 -o rule.json")
    agreed = int((er.apply_rules("rule.json", rows)["class"] == tree.predict(rows)).sum())
    line = "verify tree.pkl rule.json --data new.csv"
    assert command(line).exit_code == 1
    reached, missed = (command(f"{line} --min-fidelity {n / 400}") for n in (agreed, agreed + 1))
    assert (reached.exit_code, reached.stderr, missed.exit_code) == (0, "", 1)
    assert f"Agrees on {agreed} of 400 rows" in reached.stdout
    assert er.verify(tree, "1  ≈  a > 17 and b > 9", rows, min_fidelity=0.8)
    for refused in (f"{line} --weak right", "verify tree.pkl rule.json"):
        assert command(f"{refused} --min-fidelity 0.9").exit_code == 2
