"""Proof files: true claims are accepted, and no tampering gets a false one past brute force."""

import ast
import copy
import gzip
import json
import subprocess
import sys
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er
from extract_rules.check import checker
from rule_solvers.evidence import bound as evidence
from support.proofs import is_accepted

GRID = pd.DataFrame(product(range(4), repeat=3), columns=list("abc"))
ROW_OPTIONS = [{}, {"form": "cnf"}, {"objective": "terms"}, {"max_term_size": 3}]
SEEDS_WITH_A_GAP = (162, 264, 289, 403)
"""On these, the best row weights fall short of the optimum."""


def holds(formula, rows):
    if "op" not in formula:
        join, parts = (np.all, formula["and"]) if "and" in formula else (np.any, formula["or"])
        return join(np.reshape([holds(x, rows) for x in parts], (-1, len(rows))), axis=0) > 0
    return (rows[formula["feature"]].to_numpy() <= formula["value"]) == (formula["op"] == "<=")


def least_cost(document):
    """Every term of the file's letters, and every way to cover its rows with them."""
    (entry,), shared = document["proofs"], document["given"]
    claim, rows = entry["claim"], pd.DataFrame({x["name"]: x["values"] for x in shared["columns"]})

    def bits(mask):
        return sum(1 << int(row) for row in np.flatnonzero(mask))

    wanted = bits(np.array(entry["given"]["target"]) == (claim["form"] == "dnf"))
    letters = [holds(letter, rows) for letter in shared["letters"]]
    literals = {bits(mask) for letter in letters for mask in (letter, ~letter)}
    lengths, last = {2 ** len(rows) - 1: 0}, {2 ** len(rows) - 1}
    for length in range(1, 1 + (claim.get("language", {}).get("max_term_size") or 6)):
        last = {term & literal for term in last for literal in literals} - set(lengths)
        lengths |= dict.fromkeys(last, length)
    counts_terms = claim["objective"] == "terms"
    terms = {}
    for term, length in lengths.items():
        if not term & ~wanted and all(term & ~shorter for shorter in terms):
            terms[term] = 1 if counts_terms else length

    @cache
    def cost(left):
        options = (n + cost(left & ~t) for t, n in terms.items() if t & left & -left)
        return min(options, default=np.inf) if left else 0

    return cost(wanted)


def random_task(seed):
    rows, labels = (
        GRID.sample(26, random_state=seed),
        np.random.default_rng(seed).integers(2, size=26),
    )
    return DecisionTreeClassifier(random_state=0).fit(rows, labels), rows


@pytest.fixture(scope="module")
def row_proofs(tmp_path_factory):
    path, made = tmp_path_factory.mktemp("rows") / "proof.json", []
    cases = [(seed, ROW_OPTIONS[seed % 4]) for seed in range(16)]
    for seed, options in cases + [(seed, {}) for seed in SEEDS_WITH_A_GAP]:
        rule = er.strong_rule(*random_task(seed), label=1, proof=path, **options)
        made.append((rule, checker.read(path)))
    return made


def test_a_proof_on_rows_shows_the_true_optimum(row_proofs):
    for rule, document in row_proofs:
        bound = document["proofs"][0]["claim"]["bound"]
        assert is_accepted(document)
        assert bound == rule.objective.value
        assert (np.inf if bound is None else bound) == least_cost(document)
    assert any(len(document["proofs"][0]["evidence"]["cover"]) > 1 for _, document in row_proofs)
    assert any(rule.status == "none" for rule, _ in row_proofs)


def pick(random, items):
    return int(random.integers(len(items)))


def raise_weight(document, proof, random):
    proof["weights"][pick(random, proof["weights"])] += proof["unit"]


def lower_unit(document, proof, random):
    proof["unit"] = proof["unit"] * 3 // 4


def repeat_row(document, proof, random):
    at = pick(random, proof["rows"])
    for name in ("rows", "weights", "trees"):
        proof[name].append(proof[name][at])


def weigh_unwanted_row(document, proof, random):
    target = document["proofs"][0]["given"]["target"]
    row = target.index(1 - target[proof["rows"][0]])
    proof["rows"].append(row)
    proof["weights"].append(proof["unit"])
    proof["trees"].append({"steps": [row], "children": [0], "directions": []})


def drop_branch(document, proof, random):
    raise_weight(document, proof, random)
    proof["trees"] = [
        {**x, "steps": x["steps"][:1], "children": [0], "directions": []} for x in proof["trees"]
    ]


def drop_tree(document, proof, random):
    proof["weights"][-1] += proof["unit"]
    proof["trees"].pop()


def shut_out_own_row(document, proof, random):
    raise_weight(document, proof, random)
    proof["trees"] = [{"steps": [x], "children": [0], "directions": []} for x in proof["rows"]]


def drop_row(document, proof, random):
    """The row is replaced by a copy of another, so that the rest keep their numbers."""
    target = document["proofs"][0]["given"]["target"]
    row, other = random.choice(len(target), 2, replace=False)
    for values in (target, *(column["values"] for column in document["given"]["columns"])):
        values[row] = values[other]


def add_letter(document, proof, random):
    letter = {"op": "<=", "value": random.integers(3) + 0.5, "missing": False}
    document["given"]["letters"].append(letter | {"feature": "extra"})
    target = document["proofs"][0]["given"]["target"]
    document["given"]["columns"].append(
        {"name": "extra", "numeric": True, "values": [3 * x for x in target]}
    )


def drop_chain_letter(document, proof, random):
    proof["chains"][pick(random, proof["chains"])].pop()


def lift_limit(document, proof, random):
    document["proofs"][0]["claim"].pop("language", None)


def repeat_listed_bounds(document, proof, random):
    proof["terms"] = [[*term, *term] for term in proof["terms"]]


def change_cover(document, proof, random):
    scale = int(random.integers(1, 5))
    sums = [step for step in proof["cover"] if isinstance(step, dict)]
    for step in filter(lambda step: "weights" in step, sums):
        step["weights"] = [scale * x for x in step["weights"]]
    proof["cover"] = [[], [0], sums, [0, *sums]][random.integers(4)]


def on_every_row(proof, weight):
    return {"lines": list(range(len(proof["rows"]))), "weights": [weight] * len(proof["rows"])}


def list_one_term(document, proof, random):
    """Every tree ends at once in a term that holds nothing, or in one that holds everything."""
    nothing = [[direction, 0] for direction in range(len(proof["chains"]))]
    everything = [[0, 9]] * int(random.choice([0, 99]))
    proof["terms"] = [[nothing, everything][random.integers(2)]]
    proof["trees"] = [{"steps": [-1], "children": [0], "directions": []} for _ in proof["rows"]]
    proof["cover"] = [{"lines": [0], "weights": [99 * proof["unit"]]}]


def list_the_empty_term(document, proof, random):
    """The trees are then sound, so the cover tree alone is false."""
    proof["terms"], proof["weights"] = [[]], [0] * len(proof["rows"])
    proof["trees"] = [{"steps": [-1], "children": [0], "directions": []} for _ in proof["rows"]]
    leaf = on_every_row(proof, 99 * proof["unit"])
    proof["cover"] = [[], [0], [leaf], [0, leaf], [0, leaf, leaf]][random.integers(5)]


def add_cuts(document, proof, random):
    """Each doubles the level before it, so that sums would overflow if nothing stopped them."""
    list_the_empty_term(document, proof, random)
    first, count = len(proof["rows"]), int(random.choice([1, 40, 70]))
    cuts = [{"lines": [first + k - 1] * 4} for k in range(count)]
    proof["cover"] = [*cuts, {"lines": [first + count - 1], "weights": [2 ** random.integers(59)]}]


def cut_tree_short(document, proof, random):
    raise_weight(document, proof, random)
    for tree in proof["trees"]:
        tree["children"][-1] += 1


def leave_alone(document, proof, random):
    pass


@pytest.mark.parametrize(
    "tamper",
    [
        *(leave_alone, raise_weight, lower_unit, repeat_row, weigh_unwanted_row, drop_branch),
        *(drop_tree, shut_out_own_row, drop_row, add_letter, drop_chain_letter, lift_limit),
        *(repeat_listed_bounds, list_one_term, list_the_empty_term, change_cover),
        *(add_cuts, cut_tree_short),
    ],
)
def test_no_false_bound_is_accepted(row_proofs, tamper):
    random, false = np.random.default_rng(0), 0
    for (_, original), raised in product(row_proofs, (0, 1)):
        document = json.loads(json.dumps(original))
        claim, proof = (document["proofs"][0][name] for name in ("claim", "evidence"))
        # Without the rule, nothing but the evidence stands between a claim and its acceptance.
        claim["formula"] = None
        claim["bound"] = claim["bound"] and claim["bound"] + raised
        tamper(document, proof, random)
        if (claim["bound"] or np.inf) > least_cost(document):
            false += 1
            assert not is_accepted(document)
    assert false >= 10


@pytest.mark.parametrize("seed", SEEDS_WITH_A_GAP)
def test_a_complete_list_with_a_cover_tree_for_one_less_is_not_written(monkeypatch, tmp_path, seed):
    search = evidence._steps_without_cover

    def one_short(held, prices, limit, *rest):
        return search(held, prices, limit - 1, *rest)

    def one_more(problem, goal, *rest, **options):
        return evidence.evidence_for(problem, goal + 1, *rest, **options)

    monkeypatch.setattr(evidence, "_steps_without_cover", one_short)
    monkeypatch.setattr("extract_rules.search.rows.evidence.evidence_for", one_more)
    with pytest.raises(er.SelfCheckError, match="a shorter rule may exist"):
        er.strong_rule(*random_task(seed), label=1, proof=tmp_path / "proof.json")
    assert not list(tmp_path.iterdir())


def test_a_wrong_rule_or_one_outside_the_language_is_rejected(row_proofs):
    document = copy.deepcopy(row_proofs[0][1])
    terms = document["proofs"][0]["claim"]["formula"]["or"]
    last = terms.pop()
    with pytest.raises(checker.RejectedError, match="wrong on a row"):
        checker.check(document)
    odd = {"feature": "a", "op": "!=", "value": 1, "missing": False}
    terms += [last, {"and": [*last["and"], odd]}]
    with pytest.raises(checker.RejectedError, match="as no letter does"):
        checker.check(document)


@pytest.fixture(scope="module")
def space_proofs(tmp_path_factory):
    """The grid has a row in every cell of these models."""
    path, made = tmp_path_factory.mktemp("space") / "proof.json", []
    for seed, weak in product(range(4), ("right", "left", None)):
        random = np.random.default_rng(seed)
        score = GRID.sum(axis=1) + random.normal(0, 1.2, len(GRID))
        model = (
            GradientBoostingClassifier(n_estimators=12, max_depth=2, learning_rate=0.5),
            RandomForestClassifier(8, max_depth=3),
        )[seed % 2].set_params(random_state=seed)
        model.fit(GRID, np.digitize(score, [5.5] if seed < 2 else [3.5, 5.5]))
        label = model.classes_[-1]
        er.extract(model, label=label, weak=weak, proof=path)
        document = checker.read(path)
        assert er.check_proof(path, model)
        entry = document["proofs"][-1]
        entry["claim"].pop("bound", None)
        entry["evidence"] = {x: y for x, y in entry["evidence"].items() if x.endswith("side")}
        made.append((document | {"proofs": [entry]}, model.predict(GRID) == label))
    return made


def is_true(claim, in_class):
    selected = holds(claim["formula"], GRID)
    wrong = {"right": ~in_class, "left": in_class, "strong": True}[claim["kind"]]
    return not ((selected != in_class) & wrong).any()


def step_lists(entry):
    return [steps for side in entry["evidence"].values() for case in side for steps in case]


def change_tolls(steps, random):
    for step in filter(lambda step: step and "tolls" in step, steps):
        step["tolls"] = [int(x * random.uniform(0, 2)) for x in step["tolls"]]


def negative_tolls(steps, random):
    steps[:] = [{"weights": [1], "turns": [0, 1], "tolls": [-(2**40), -(2**40)]}]


def huge_tolls(steps, random):
    steps[:] = [{"weights": [2**59], "turns": [0, 1], "tolls": [2**59, 2**59]}]


def change_weights(steps, random):
    for step in filter(lambda step: step and "tolls" in step, steps):
        step["weights"] = [int(random.integers(-1, 2)) * x for x in step["weights"]]


def drop_part(steps, random):
    del steps[pick(random, steps) :]


def call_empty(steps, random):
    steps[:] = [step if step and "op" in step else None for step in steps]


def call_each_cell_empty(steps, random):
    tests = [
        {"feature": x, "op": "<=", "value": k + 0.5, "missing": False}
        for x in "abc"
        for k in range(3)
    ]

    def tree(left):
        if not left:
            return [None]
        return [
            left[0],
            *tree([x for x in left if x["feature"] != left[0]["feature"]]),
            *tree(left[1:]),
        ]

    steps[:] = tree(tests)


@pytest.mark.parametrize(
    "tamper",
    [
        None,
        change_tolls,
        negative_tolls,
        huge_tolls,
        change_weights,
        drop_part,
        call_empty,
        call_each_cell_empty,
    ],
)
def test_no_false_rule_is_accepted_on_every_input(space_proofs, tamper):
    random, false = np.random.default_rng(0), 0
    for (original, in_class), _ in product(space_proofs, range(4)):
        assert is_true(original["proofs"][0]["claim"], in_class)
        document = json.loads(json.dumps(original))
        (entry,) = document["proofs"]
        for literal in random.permutation(checker.literals(entry["claim"]["formula"]))[:1]:
            literal["value"] += int(random.choice([-1, 1]))
        for steps in step_lists(entry) if tamper else ():
            tamper(steps, random)
        if not is_true(entry["claim"], in_class):
            false += 1
            assert not is_accepted(document)
    assert false >= 10


def test_each_side_case_and_group_needs_its_proof(space_proofs):
    original = space_proofs[-1][0]
    assert is_accepted(original)
    for side, depth in product(("inside", "outside"), (0, 1)):
        document = copy.deepcopy(original)
        cases = document["proofs"][0]["evidence"][side]
        (cases[0] if depth else cases).pop()
        assert not is_accepted(document)


def test_what_is_given_is_compared_with_the_model(tmp_path):
    path, labels = tmp_path / "proof.json", GRID.sum(axis=1) > 5
    model = GradientBoostingClassifier(n_estimators=8, max_depth=2, learning_rate=0.5).fit(
        GRID, labels
    )
    er.extract(model, label=True, weak="right", proof=path)
    document = checker.read(path)
    entry = document["proofs"][0]
    entry["claim"]["formula"] = {"or": [{"and": []}]}
    entry["claim"].pop("bound", None)
    nothing = [0] * len(document["given"]["splits"])
    entry["given"]["outside"] = [{"gains": [nothing], "levels": [1]}]
    entry["evidence"]["outside"] = [[[{"weights": [1], "turns": [], "tolls": []}]]]
    path.write_text(json.dumps(document))
    assert any("inequalities" in line for line in er.check_proof(path).given)
    assert "inequalities are not those" in er.check_proof(path, model).reason


def test_near_ties_are_put_to_the_model(tmp_path):
    path = tmp_path / "proof.json"
    model = GradientBoostingRegressor(n_estimators=3, max_depth=2).fit(GRID, GRID.a + GRID.b / 3)
    level = np.unique(model.predict(GRID))[2]
    er.extract(model, above=level, proof=path)
    assert any("near ties" in line for line in er.check_proof(path).given)
    assert er.check_proof(path, model)
    document = checker.read(path)
    ties = document["proofs"][0]["given"]["near_ties"]
    both = ties["inside"] + ties["outside"]
    ties.update(inside=both, outside=both)
    path.write_text(json.dumps(document))
    assert "near tie the other way" in er.check_proof(path, model).reason
    ties.update(inside=[], outside=[])
    assert not is_accepted(document)


def test_categories_gaps_infinities_and_theories(hand_written, tmp_path):
    path = tmp_path / "proof.json"
    is_red = {"feature": "colour", "op": "in", "value": ["red", "pink"], "missing": True}
    is_small = {"feature": "size", "op": "<=", "value": 2.5, "missing": False}
    features = {"colour": ["red", "pink", "blue"], "size": None}
    hand_written(features, (is_red, (is_small, "yes", "no"), (is_small, "no", "yes")))
    model = tmp_path / "tree.json"
    model.write_text(model.read_text().replace('"categories"', '"missing": true, "categories"'))
    rows = pd.DataFrame(product(["red", "blue", None], [1, np.inf, np.nan]), columns=[*features])
    er.extract(model, rows, proof=path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    assert er.check_proof(path, model, rows) and er.check_proof(path, model)
    for options in ({"allow_missing": True}, {"where": "colour == blue or size > 7"}):
        er.extract(model, proof=path, **options)
        assert er.check_proof(path, model)
    document = checker.read(path)
    document["given"]["theory"] = []
    assert not is_accepted(document)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--class high --threshold 0.3 --where 'age > 30'",
        "--class high --vote hard --cuts round --exclude hours",
        "--class high --exclude job",
        "--class high --max-size 1",
        "--class high --versus forest.pkl",
        "--class mid --scope space --weak right --top 2",
        "--class mid --scope space --weak left --vote hard",
    ],
)
def test_the_command_writes_a_proof_that_fits_its_files(command, flags):
    made = command(f"forest.pkl --data rows.csv --proof p.json.gz {flags}")
    assert made.exit_code in (0, 1) and "warning" not in made.stderr
    assert (
        json.loads(gzip.decompress(Path("p.json.gz").read_bytes()))["format"] == checker.FORMATS[-1]
    )
    alone = command("check-proof p.json.gz")
    assert alone.exit_code == 0 and "Taken as given" in alone.stdout
    versus = "--versus forest.pkl" * ("versus" in flags)
    tied = command(f"check-proof p.json.gz --model forest.pkl --data rows.csv {versus}")
    assert tied.exit_code == 0 and "Confirmed from your files" in tied.stdout
    assert ("Taken as given" in tied.stdout) == ("space" in flags)


def test_other_rows_or_another_model_are_noticed(staff, tmp_path):
    (forest, rows), path = staff, tmp_path / "proof.json"
    er.extract(forest, rows, label="high", proof=path)
    assert "rows are not those" in er.check_proof(path, forest, rows[1:]).reason
    other = DecisionTreeClassifier(max_depth=1).fit(rows, forest.predict(rows))
    assert "letters are not" in er.check_proof(path, other, rows).reason
    document = checker.read(path)
    document["proofs"][0]["claim"]["class"] = "low"
    path.write_text(json.dumps(document))
    assert "classes" in er.check_proof(path, forest).reason
    with pytest.raises(er.InputError, match="add `model`"):
        er.check_proof(path, data=rows)


def test_a_column_of_predictions_needs_no_model(tmp_path):
    rows, path = GRID.assign(said=np.where(GRID.a + GRID.b > 4, "yes", "no")), tmp_path / "p.json"
    er.extract(data=rows, predictions="said", proof=path)
    assert er.check_proof(path, data=rows, predictions="said").given == ()
    other = rows.assign(said=rows.said[::-1].to_numpy())
    assert not er.check_proof(path, data=other, predictions="said")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--budget 3", "exact strong rules"),
        ("--weak right", "exact strong rules"),
        ("--form any", "--form any"),
        ("--min-support 2", "--min-support"),
        ("--unseen", "set aside"),
        ("--scope space --where 'age + hours > 70'", "sums or functions"),
        ("-o p.json", "one file"),
        ("--proof rows.csv", "one of the inputs"),
        ("--proof nowhere/p.json", "no folder"),
    ],
)
def test_what_cannot_be_proved_is_refused_before_the_search(command, monkeypatch, flags, complaint):
    monkeypatch.setattr("extract_rules.jobs.rules.run.search_targets", None)
    result = command(f"forest.pkl --data rows.csv --class high --proof p.json {flags}")
    assert result.exit_code == 2 and complaint in result.stderr
    assert not Path("p.json").exists()


def test_a_weaker_proof_or_none_is_announced(command, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_NODES", 2)
    weaker = command("forest.pkl --data rows.csv --class mid --proof p.json")
    assert "weaker" in weaker.stderr and "shows only that" in weaker.stdout
    assert "may not be minimal" in command("check-proof p.json").stdout
    monkeypatch.setattr("extract_rules.jobs.proving.rules.Clock.remaining", 0.0)
    none = command("forest.pkl --class mid --weak right --proof q.json")
    assert none.exit_code == 3 and "no proof was written" in none.stderr
    assert not Path("q.json").exists()


def test_exit_codes_and_the_checker_alone(command):
    command("forest.pkl --data rows.csv --class high --proof p.json")
    alone = subprocess.run(
        [sys.executable, "-I", checker.__file__, "p.json"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert alone.stdout == command("check-proof p.json").stdout
    text = Path("p.json").read_text()
    broken = [(text.replace('"bound":', '"bound":9'), 1), (text[:-9], 2), ("[]", 2)]
    for content, code in [*broken, (text.replace('"chains"', '"links"'), 2)]:
        Path("p.json").write_text(content)
        assert command("check-proof p.json").exit_code == checker.main(["p.json"]) == code
    assert command("check-proof absent.json").exit_code == 2


def test_the_checker_is_short_and_imports_only_numpy():
    source = Path(checker.__file__).read_text()
    nodes = list(ast.walk(ast.parse(source)))
    names = [x.name for node in nodes if isinstance(node, ast.Import) for x in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {"numpy"}
    assert len(source.splitlines()) < 1020
