"""Tree files: written by hand, saved and loaded, damaged, and changed after certification."""

import copy
import json
from importlib.resources import files

import jsonschema
import numpy as np
import pandas as pd
import pytest

from extract_rules import ExtractRulesWarning, InputError, load_model, render, save
from extract_rules.jobs.surrogate.run import trepac
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And, Or
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.models.files.tree_file import read_tree_file
from extract_rules.pac.domain import Domain
from extract_rules.tables.reading import read_table
from extract_rules.trees.decision import Leaf, Split, majority, to_ensemble
from extract_rules.trees.model import with_functions
from extract_rules.trees.predictor import Predictor


def schema(name):
    return json.loads(files("extract_rules").joinpath(f"schemas/{name}.schema.json").read_text())


BY_HAND = {
    "format": "extract-rules-tree/1",
    "classes": ["no", "yes"],
    "domain": {"features": [{"name": "a"}, {"name": "b"}, {"name": "c", "categories": ["p", "q"]}]},
    "trees": [
        {
            "test": "a >= 3 or (c = p and not b < 2)",
            "yes": {
                "test": {"weights": {"a": 1, "b": -2}, "op": ">", "value": 0},
                "yes": {"class": "yes"},
                "no": {"class": "no"},
            },
            "no": {
                "test": {"function": "product", "arguments": ["a", "b"], "op": "<=", "value": 1},
                "yes": {"class": "yes"},
                "no": {"class": "no"},
            },
        }
    ],
}


def predictions(model, frame):
    ensemble = model.ensemble
    indices = Predictor(ensemble).on_rows(read_table(frame, ensemble.features))
    return [ensemble.classes[index] for index in indices]


def saved(tree):
    return json.loads(tree.to_json())


def test_a_tree_by_hand_with_compound_linear_and_function_tests():
    jsonschema.validate(BY_HAND, schema("tree"))
    model = with_functions(read_tree_file(BY_HAND), {"product": lambda a, b: a * b})
    grid = [(a, b, c) for a in range(6) for b in range(4) for c in "pq"]
    expected = [a > 2 * b if a >= 3 or (c == "p" and b >= 2) else a * b <= 1 for a, b, c in grid]
    found = predictions(model, pd.DataFrame(grid, columns=["a", "b", "c"]))
    assert [label == "yes" for label in found] == expected
    assert model.surrogacy is None


@pytest.mark.parametrize("seed", range(10))
def test_writing_out_compound_tests_keeps_the_function(seed):
    random = np.random.default_rng(seed)

    def formula(depth):
        if depth == 0:
            op = ("<=", ">", "==", "!=", "missing", "present")[random.integers(6)]
            value = None if op in ("missing", "present") else float(random.integers(3))
            return Literal("ab"[random.integers(2)], op, value, bool(random.integers(2)))
        parts = tuple(formula(random.integers(depth)) for _ in range(random.integers(4)))
        return (And, Or)[random.integers(2)](parts)

    def tree():
        leaves = (Leaf(int(random.integers(3))) for _ in range(4))
        return (*(Split(formula(3), 2 * i + 1, 2 * i + 2) for i in range(3)), *leaves)

    values = [0, 0.5, 1, 2, 3, np.nan]
    rows = Table({"a": np.repeat(values, 6), "b": np.tile(values, 6)}, 36)
    trees = [tree(), tree()]
    ensemble = to_ensemble(trees, [Feature("a"), Feature("b")], (0, 1, 2))
    assert Predictor(ensemble).on_rows(rows).tolist() == majority(trees, (0, 1, 2), rows).tolist()


@pytest.mark.parametrize("runs", [1, 3])
def test_a_saved_surrogate_loads_unchanged(tmp_path, runs):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "it's <b>": random.choice(['"x"; --', "é\n", None], 300),
            "n": np.where(random.random(300) < 0.1, np.nan, random.normal(size=300)),
        }
    ).join(pd.get_dummies(pd.Series(random.choice(["a", "b"], 300)), prefix="g"))
    tree = trepac(lambda x: (x.n > 0) ^ x["it's <b>"].isna() ^ x.g_a, rows, runs=runs, epsilon=0.1)
    jsonschema.validate(saved(tree), schema("tree"))
    (tmp_path / "tree.json").write_text(json.dumps(saved(tree), sort_keys=True))
    loaded = load_model(tmp_path / "tree.json")
    assert loaded.ensemble.fingerprint() == tree.ensemble.fingerprint()
    assert loaded.surrogacy.certificate == tree.certificate and tree.certificate.certified
    assert loaded.surrogacy.examples.fingerprint() == tree.surrogacy.examples.fingerprint()
    assert loaded.surrogacy.answers.tolist() == tree.surrogacy.answers.tolist()
    assert loaded.theory == tree.theory and len(tree.theory.one_hot) == 1


def test_a_very_deep_tree_is_saved_as_a_list(tmp_path):
    names = [f"n{i}" for i in range(440)]
    tree = trepac(lambda rows: rows.x.isin(names[::2]), Domain({"x": names}), exhaustive=True)
    assert isinstance(saved(tree)["trees"][0], list) and "..." in str(tree)
    jsonschema.validate(saved(tree), schema("tree"))
    (tmp_path / "tree.json").write_text(json.dumps(saved(tree)))
    found = predictions(load_model(tmp_path / "tree.json"), pd.DataFrame({"x": names}))
    assert found == [True, False] * 220


@pytest.mark.parametrize("part", ["tree", "certificate", "checksum"])
def test_an_edit_voids_the_certificate(part):
    document = saved(trepac(lambda rows: rows.x > 4, Domain({"x": range(10)})))
    if part == "tree":
        document["trees"][0]["test"]["value"] = 1
    elif part == "certificate":
        document["certificate"]["epsilon"] = 0.001
    else:
        del document["checksum"]
    with pytest.warns(ExtractRulesWarning, match="changed after it was certified"):
        assert not read_tree_file(document).surrogacy.certificate.certified


def fork(test, yes=None):
    return {"test": test, "yes": {"class": "yes"} if yes is None else yes, "no": {"class": "no"}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "extract-rules-tree/2"}, "upgrade extract-rules"),
        ({"format": "extract-rules/1", "rules": []}, "holds rules, not a model"),
        ({"classes": ["no", "no"]}, "each once"),
        ({"domain": {"features": []}}, "domain.features"),
        ({"trees": []}, "trees is empty"),
        ({"trees": [{"class": "maybe"}]}, r"trees\[0\] has the class 'maybe'"),
        ({"trees": [{"test": "a < 1", "yes": {"class": "no"}}]}, "has no 'no'"),
        ({"trees": [fork("a <")]}, r"trees\[0\].test"),
        ({"trees": [fork({"feature": "z", "op": ">", "value": 1})]}, "no feature"),
        ({"trees": [fork({"feature": "c", "op": ">", "value": 1})]}, "has categories"),
        ({"trees": [fork({"feature": "c", "op": "==", "value": "r"})]}, "no category"),
        ({"trees": [fork({"feature": "a", "op": "==", "value": "p"})]}, "numeric"),
        ({"trees": [[fork("a < 1", yes=0)]]}, "no other parent"),
        ({"trees": [[fork("a < 1", yes=5)]]}, "no other parent"),
        ({"examples": [[1, 2, "p"]]}, "and then the class"),
        ({"examples": [["one", 2, "p", "no"]]}, "'a' in examples: Expected `float"),
        (
            {"certificate": {"certified": True}},
            "missing required field `method` - at .*certificate",
        ),
    ],
)
def test_faults_are_named(change, message):
    with pytest.raises(InputError, match=message):
        read_tree_file(copy.deepcopy(BY_HAND) | change)


def test_compound_tests_that_would_explode_are_refused():
    node = {"class": "yes"}
    for depth in range(30):
        node = fork(f"a > {depth} or b > {depth}", yes=node)
    with pytest.raises(InputError, match="compound tests"):
        read_tree_file(BY_HAND | {"trees": [node]})


def test_the_schemas_agree_on_what_they_share():
    tree, rules = schema("tree")["$defs"], schema("rules")["$defs"]
    for name in ("value", "literal", "formula", "certificate"):
        assert tree[name] == rules[name]


def test_a_surrogate_is_one_tree_printed_drawn_saved_and_loaded(tmp_path):
    domain, split = Domain({"x": range(10), "y": range(10)}), "x > 4 or y > 7"
    tree = trepac(lambda rows: (rows.x > 4) | (rows.y > 7), domain, splits=[split])
    save(tree, tmp_path / "tree.json")
    loaded = load_model(tmp_path / "tree.json")
    assert loaded.certificate == tree.certificate and loaded.size == tree.size == 1
    for format in ("text", "json", "html", "dot"):
        assert render(loaded, format) == render(tree, format)
    assert split in render(tree, "text") and split in render(tree, "dot")
    assert render(tree, "dot").count("->") == 2 and "Certified" in render(loaded, "html")
