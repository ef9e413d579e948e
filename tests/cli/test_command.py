"""The command: exit codes, streams, files, and one-line errors."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import extract_rules
from extract_rules import SelfCheckError
from extract_rules.jobs.rules import run as extraction

ON_ROWS = "forest.pkl --data rows.csv"
SCHEMA = json.loads((Path(extract_rules.__file__).parent / "schemas/rules.schema.json").read_text())


def rules_of(result):
    document = json.loads(result.stdout)
    jsonschema.Draft202012Validator(SCHEMA).validate(document)
    return document["rules"]


def test_every_class_gets_a_proved_rule_and_nothing_else_is_said(command):
    result = command(f"{ON_ROWS} --format json")
    assert (result.exit_code, result.stderr) == (0, "")
    found = [(rule["class"], rule["kind"], rule["status"]) for rule in rules_of(result)]
    assert found == [(label, "strong", "optimal") for label in ("high", "low", "mid")]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--weak right", {"kind": "right", "scope": "data", "size": 1}),
        ("--weak right --scope space", {"kind": "right", "scope": "space"}),
        ("--weak right --top 2", {"kind": "right"}),
        ("--weak right --min-coverage 0.9", {"kind": "right"}),
        ("--weak left", {"kind": "left"}),
        ("--budget 1", {"kind": "approximate", "size": 1, "budget": 1}),
        ("--min-fidelity 1", {"kind": "approximate", "size": 3}),
        ("--frontier", {"kind": "approximate"}),
        ("--form cnf --objective terms", {"form": "cnf", "lower_bound": None}),
        ("--form any", {"form": "any", "size": 3}),
        ("--method maxsat --seed 3 --jobs 2 --vote hard", {"size": 3}),
        ("--unseen --epsilon 0.2 --delta 0.1", {"kind": "approximate"}),
    ],
)
def test_each_flag_reaches_the_search_and_every_format_takes_its_answer(command, flags, expected):
    result = command(f"{ON_ROWS} --class high {flags} --format json")
    assert result.exit_code == 0, result.output
    assert all(expected.items() <= rule.items() for rule in rules_of(result))
    Path("rules.json").write_text(result.stdout)
    for format in ("text", "html", "latex"):
        assert "high" in extract_rules.render(extract_rules.load_rules("rules.json"), format)


def test_dummies_read_as_categories_and_are_hinted_at_without_rows(command):
    assert "high  ⇐  job = pilot\n" in command(f"{ON_ROWS} --class high --weak right").stdout
    assert "--one-hot auto" in command("forest.pkl --class high --weak right").stderr
    for spec in ("auto", "none"):
        assert command(f"forest.pkl --class high --weak right --one-hot {spec}").stderr == ""


def test_a_row_is_explained_for_its_own_class(command, staff):
    forest, rows = staff
    result = command(f"{ON_ROWS} --weak right --row 7 --format json")
    (rule,) = rules_of(result)
    assert (result.exit_code, rule["class"]) == (0, forest.predict(rows)[7])
    assert "covers row 7" in rule["notes"][0]


def test_a_rule_found_for_a_target_names_it(command):
    assert "at least 80% of the rows" in command(f"{ON_ROWS} --min-fidelity 0.8").stdout


def test_exit_1_is_a_proof_that_no_rule_exists(command):
    result = command(f"{ON_ROWS} --max-size 2 --format json")
    assert result.exit_code == 1
    assert {"status": "none", "terms": None, "size": None}.items() <= rules_of(result)[0].items()
    assert len(rules_of(result)) == 3


def test_exit_3_is_no_answer_in_time(command):
    result = command("forest.pkl --time-limit 0 --max-size 3 --one-hot none --format json")
    assert result.exit_code == 3
    assert "unknown" in [rule["status"] for rule in rules_of(result)]


@pytest.mark.parametrize("fault", [SelfCheckError("wrong on row 3"), KeyError("\x1b[2J")])
def test_exit_4_is_a_fault_of_ours(command, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(extraction, "run", fail)
    result = command(f"{ON_ROWS} --budget 3")
    assert (result.exit_code, result.stdout) == (4, "")
    assert result.stderr.startswith("internal error: ")
    assert result.stderr.rstrip("\n").isprintable()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("absent.pkl", "absent.pkl"),
        ("rows.csv", "rows.csv"),
        ("verfy forest.pkl", "did you mean verify"),
        ("forest.pkl --class top", "its classes are high, low, mid"),
        ("forest.pkl --class \x1b[2J", "no class"),
        ("forest.pkl --weak right --row 3 --one-hot none", "--data"),
        ("forest.pkl --budget three", "--budget"),
        ("forest.pkl --clas high", "--class"),
        ("forest.pkl rows.csv", "--data rows.csv"),
        (f"{ON_ROWS} --top 2", "--weak right"),
        (f"{ON_ROWS} --time-limit nan", "--time-limit"),
        (f"{ON_ROWS} --jobs 0", "--jobs"),
        (f"{ON_ROWS} --jobs 2000000", "--jobs"),
        (f"forest.pkl --weak right --top {10**20}", "--top"),
        (f"formula forest.pkl --first {10**20}", "--first"),
        (f"formula forest.pkl --limit {10**20}", "--limit"),
        (f"{ON_ROWS} --epsilon 0.1", "--holdout"),
        (f"{ON_ROWS} --frontier --format sql", "--budget"),
        (f"{ON_ROWS} -o absent/rules.json", "absent"),
        (f"{ON_ROWS} -o tree.dot", "--format"),
        ("apply forest.pkl rows.csv", "forest.pkl"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(command, line, words):
    result = command(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: ")
    assert result.stderr.rstrip("\n").isprintable()
    assert words in result.stderr


@pytest.mark.parametrize("target", ["rows.csv", "./forest.pkl", "link.txt"])
def test_output_never_replaces_an_input(command, target):
    Path("link.txt").symlink_to("rows.csv")
    before = Path(target).read_bytes()
    assert command(f"{ON_ROWS} -o {target}").exit_code == 2
    assert Path(target).read_bytes() == before


def test_the_name_of_the_output_file_suggests_its_format(command):
    for flags, start in [
        ("-o a.json", "{"),
        ("-o a.SQL", "CASE"),
        ("-o a.html", "<!doctype"),
        ("--format text -o b.json", "forest.pkl: "),
    ]:
        assert command(f"{ON_ROWS} {flags}").stdout == ""
        assert Path(flags.split()[-1]).read_text(encoding="utf-8").startswith(start)


def test_odd_names_work_from_the_model_to_the_applied_rows(command):
    rows = pd.DataFrame({"a > b \x1b[1m": [1, 2, 3, 4], "[bold]日本": [0, 1, 0, 1]})
    tree = DecisionTreeClassifier().fit(rows, ["=1+1", "=1+1", "=1+1", "it's \x07"])
    Path("odd.pkl").write_bytes(pickle.dumps(tree))
    rows.to_csv("odd.csv", index=False)
    text = command("odd.pkl --data odd.csv --class =1+1").stdout
    assert text.startswith('"=1+1"  ⇔')
    assert command("odd.pkl --data odd.csv -o odd.json").exit_code == 0
    applied = command("apply odd.json odd.csv").stdout
    assert applied.splitlines()[1].startswith("0,'=1+1,rule,")
    assert (text + applied).replace("\n", "").isprintable()


def modules_after(statement):
    script = f"import sys\n{statement}\nprint(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(run.stdout.splitlines()[-1].split())


def test_help_loads_no_heavy_library():
    loaded = modules_after(
        "from extract_rules.cli.main import SUBCOMMANDS, run\n"
        "assert not any(run([*name, '--help']) for name in [[], *([n] for n in SUBCOMMANDS)])"
    )
    assert not loaded & {"numpy", "pandas", "sklearn", "numba"}


@pytest.mark.usefixtures("command")
def test_the_main_job_loads_no_library_that_it_does_not_need():
    loaded = modules_after(
        f"from extract_rules.cli.main import run\nassert not run({ON_ROWS.split()})"
    )
    assert not loaded & {"sympy", "z3", "torch", "transformers", "xgboost", "lightgbm"}


def test_a_typed_rule_may_start_with_a_minus_sign(command):
    assert command("verify forest.pkl '-2 < age <= 30' --class high --weak right").exit_code == 1
