"""Saved rules: they round-trip, follow the schema, and bad files are refused in one line."""

import copy
import json
from dataclasses import fields, replace
from importlib.resources import files

import jsonschema
import msgspec
import numpy as np
import pytest

from extract_rules import InputError, load_rules, render, save
from extract_rules.jobs.rules.result import rules_from
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.formulas import dnf
from extract_rules.logic.literals import Function, Literal
from extract_rules.logic.rule_record import Alternative, Coverage, Provenance
from extract_rules.logic.space import Assumptions
from extract_rules.logic.theory import OneHot, Statement, Theory
from extract_rules.models.files.tree_file import StoredTrees
from extract_rules.writing.rule_json import RuleFile, rules_from_json
from support.rules import QUOTES, make_rule, random_rule, rule_set

SCHEMA = json.loads((files("extract_rules") / "schemas/rules.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
BY_HAND = {
    "format": "extract-rules/1",
    "rules": [
        {
            "class": "male",
            "kind": "right",
            "scope": "data",
            "terms": [[{"feature": "mass", "op": ">", "value": 4975}]],
        }
    ],
}


def rule_with_every_field():
    edge = Literal("x\x1b", "<=", 1.5000000596046448, True, shown=1.5)
    ratio = Literal(Function("ratio", ("a", "b")), ">", 2.0)
    seen = Coverage(rows=9, class_rows=4, covered=3, wrongly_covered=0, term_rows=(2, 1))
    theory = Theory(
        (Statement("x <= 1.5", dnf([[edge]]), 3, ("a",)),),
        (OneHot("job", ("job_a", "job_b"), ("a", "b"), exhaustive=False),),
    )
    certificate = Certificate(
        method="holdout",
        certified=True,
        epsilon=0.1,
        delta=0.05,
        measure="1 - precision",
        distribution="new rows",
        examples=59,
        errors=0,
    )
    return make_rule(
        dnf([[edge], [ratio]]),
        QUOTES,
        kind="right",
        scope="space",
        assumptions=Assumptions(vote="hard", theory=theory, allow_missing=True),
        provenance=Provenance(version="1", model_hash="m", rows_hash="r", seed=7),
        budget=4,
        coverage=seen,
        holdout=replace(seen, wrongly_covered=1),
        support=0.25,
        alternatives=(Alternative((edge, ratio), 4, 0.5),),
        certificate=certificate,
        unminimised_log10=12.5,
        notes=("A note.",),
        seconds=1.25,
    )


def test_every_field_survives_a_file(tmp_path):
    rules = rule_set(rule_with_every_field(), make_rule(None, True, form="cnf"), classes=(2.5,))
    save(rules, tmp_path / "rules.json")
    loaded = load_rules(tmp_path / "rules.json")
    assert loaded == rules
    assert (loaded[0].seconds, loaded[0].terms[0][0].shown) == (1.25, 1.5)
    assert loaded[1].label is True
    for format in ("text", "json", "html", "latex"):
        assert render(loaded, format) == render(rules, format)
    VALIDATOR.validate(json.loads(render(rules, "json")))


def test_random_rules_round_trip_as_strict_ascii_json():
    random = np.random.default_rng(0)
    for _ in range(40):
        rules = rule_set(random_rule(random))
        text = render(rules, "json")
        assert text.isascii()
        document = json.loads(text, parse_constant=pytest.fail)
        VALIDATOR.validate(document)
        assert rules_from(rules_from_json(document)) == rules


def test_the_schema_names_every_field_that_is_written():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    written = json.loads(render(rule_with_every_field(), "json"))["rules"][0]
    named = {name: set(part.get("properties", ())) for name, part in SCHEMA["$defs"].items()}
    assert set(written) <= named["rule"]
    assert set(written["coverage"]) == named["coverage"]
    assert {field.name for field in fields(Certificate)} == named["certificate"]


def test_a_rule_written_by_hand_needs_few_fields():
    VALIDATOR.validate(BY_HAND)
    (rule,) = rules_from_json(BY_HAND)
    assert rule.terms == ((Literal("mass", ">", 4975.0),),)
    assert rule.status == "feasible"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "weak"}, r"value 'weak' - at .*rules\[0\]\.kind"),
        ({"terms": None}, "has the status 'feasible' but no 'terms'"),
        ({"status": "none"}, "has the status 'none' but also 'terms'"),
        ({"terms": [[{"feature": "x", "op": "<"}]]}, r"value '<' - at .*terms\[0\]\[0\]\.op"),
        ({"terms": [[{"feature": "x", "op": ">", "value": "1"}]]}, "value must be a number"),
        ({"terms": [[{"feature": "x", "op": "in", "value": 1}]]}, "value must be a list"),
        ({"terms": [[{"op": ">", "value": 1}]]}, "has no 'feature'"),
        ({"coverage": {"rows": 3}}, "missing required field `class_rows` - at .*coverage"),
    ],
)
def test_the_reader_and_the_schema_refuse_the_same_faults(tmp_path, change, message):
    document = BY_HAND | {"rules": [BY_HAND["rules"][0] | change]}
    assert not VALIDATOR.is_valid(document)
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        load_rules(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "extract-rules/4", "rules": 1}', "newer.*upgrade"),
        ('{"format": "other"}', "holds no rules"),
        ("[]", "holds no rules"),
        ('{"format": "extract-rules/1", "rules": []}', "empty"),
        (json.dumps(BY_HAND).replace("4975", "NaN"), "must be a number"),
        (json.dumps(BY_HAND).replace("4975", "9" * 400), "must be a number"),
        (json.dumps(BY_HAND)[:-9], "not valid JSON"),
    ],
)
def test_foreign_and_newer_files_are_refused(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=message):
        load_rules(tmp_path / "bad.json")


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


def test_any_damaged_field_is_refused_or_still_renders():
    document = json.loads(render(rule_with_every_field(), "json"))
    refused = 0
    for parent, key in list(places(document)):
        original = parent[key]
        for damage in (None, "x", -1, 0, 1e300, True, [], [[]], {}):
            parent[key] = copy.deepcopy(damage)
            try:
                rules = rules_from_json(document)
                assert render(rules, "text")
                assert render(rules, "html")
            except InputError:
                refused += 1
        parent[key] = original
    assert refused > 500


@pytest.mark.parametrize(("name", "structure"), [("rules", RuleFile), ("tree", StoredTrees)])
def test_the_schemas_have_the_fields_and_choices_of_the_structures(name, structure):
    def offered(part, found):
        for key, field in part.get("properties", {}).items():
            found.setdefault(key, set()).update(field.get("enum", ()))
        for child in part.values():
            for inner in child if isinstance(child, list) else [child]:
                if isinstance(inner, dict):
                    offered(inner, found)
        return found

    published = json.loads(
        files("extract_rules").joinpath(f"schemas/{name}.schema.json").read_text()
    )
    ours, theirs = offered(published, {}), offered(msgspec.json.schema(structure), {})
    # Fidelity is derived when a rule is written. Only rule files speak of sparse matrices.
    assert ours.keys() ^ theirs.keys() == {"fidelity" if name == "rules" else "absent_is_missing"}
    assert all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())
