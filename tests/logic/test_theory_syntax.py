"""The theory language: what it means, what it refuses, and that written formulas read back."""

import itertools
import math
import random
import re

import numpy as np
import pytest

from extract_rules import InputError
from extract_rules.jobs.rules.text import formula_text
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And, Or, size
from extract_rules.logic.literals import Function, Linear, Literal
from extract_rules.logic.space import allowed
from extract_rules.logic.syntax.parser import MAX_NESTING
from extract_rules.logic.syntax.reading import parse_formula, read_theory
from extract_rules.logic.syntax.writing import formula_source
from extract_rules.logic.table import Table, holds
from extract_rules.logic.theory import OneHot

FEATURES = [
    *map(Feature, ["x", "y", "petal length (cm)", "job_cook", "job_nurse"]),
    Feature("sex", ("female", "male", "not known")),
    Feature("smoker", (False, True)),
    Feature("grade", (1, 2.5)),
]
FUNCTIONS = {"area": lambda a, b: a * b}
NUMBERS = [-1.0, 0.0, 1.0, 2.0, 2.5]
ROWS = list(
    itertools.product(
        NUMBERS, NUMBERS, [1.0, 3.0], [0.0, 1.0], [0.0, 1.0], *(f.categories for f in FEATURES[5:])
    )
)


def table_of(features, rows):
    kinds = [float if feature.categories is None else object for feature in features]
    columns = (np.array([row[i] for row in rows], dtype=kind) for i, kind in enumerate(kinds))
    return Table(dict(zip((f.name for f in features), columns, strict=True)), len(rows))


TABLE = table_of(FEATURES, ROWS)
x, y, petal, cook, nurse, sex, smoker, grade = TABLE.columns.values()
cook, nurse, smoker = cook == 1, nurse == 1, smoker.astype(bool)

MEANINGS = {
    "x < 1": x < 1,
    "x>=1 AND y≠2  # a comment": (x >= 1) & (y != 2),
    "0 < x <= 2": (x > 0) & (x <= 2),
    "2 >= x": x <= 2,
    "x<-.5": x < -0.5,
    "x in [0, 2]": (x >= 0) & (x <= 2),
    "x not in {-1, 2.5}": (x != -1) & (x != 2.5),
    "x <= y": x <= y,
    "2*x - y/2 + 1 > y * 3": 2 * x - y / 2 + 1 > y * 3,
    "x + y = 2": x + y == 2,
    "-x >= 0": x <= 0,
    "area(x, y) > 2": x * y > 2,
    "petal length (cm) > 2": petal > 2,
    "'petal length (cm)' > 2": petal > 2,
    "sex = not known": sex == "not known",
    "sex != Female": sex != "female",
    "sex not in {male, 'not known'}": sex == "female",
    "smoker": smoker,
    "smoker = no": ~smoker,
    "grade = 1.0": grade == 1,
    "job = nurse": nurse,
    "job not in {nurse, cook}": ~nurse & ~cook,
    "job_cook = yes and not job_nurse": cook & ~nurse,
    "x > 0 or y > 0 and smoker": (x > 0) | ((y > 0) & smoker),
    "not x > 0 and y > 0": (x <= 0) & (y > 0),
    "smoker->sex=male": ~smoker | (sex == "male"),
    "x > 0 -> y > 0 -> smoker": (x <= 0) | (y <= 0) | smoker,
    "x > 0 <-> smoker": (x > 0) == smoker,
    "exactly one of job_cook, job_nurse, smoker, x > 1, y > 1": np.sum(
        [cook, nurse, smoker, x > 1, y > 1], axis=0
    )
    == 1,
    "at most one of {job_cook, job_nurse, smoker}": np.sum([cook, nurse, smoker], axis=0) <= 1,
    "x is not missing and (false or true)": np.ones(len(x), dtype=bool),
}


@pytest.mark.parametrize("text", MEANINGS)
def test_meaning_as_a_rule_and_as_a_statement(text):
    assert (holds(parse_formula(text, FEATURES, FUNCTIONS), TABLE) == MEANINGS[text]).all()
    assert (allowed(read_theory([text], FEATURES, FUNCTIONS), TABLE) == MEANINGS[text]).all()


@pytest.mark.parametrize(
    ("text", "as_rule", "as_statement"),
    [
        ("x > 0", False, True),
        ("not x > 0", False, True),
        ("x > 0 -> y < 0", False, True),
        ("x > 0 and y < 0", False, False),
        ("x > 0 or x is missing", True, True),
        ("x is present", False, False),
        ("x + y > 0", False, True),
    ],
)
def test_a_gap_satisfies_no_rule_and_breaks_no_statement(text, as_rule, as_statement):
    row = table_of(FEATURES[:2], [(math.nan, 1.0)])
    assert holds(parse_formula(text, FEATURES), row)[0] == as_rule
    assert allowed(read_theory([text], FEATURES), row)[0] == as_statement


def test_declarations_line_numbers_and_sources(tmp_path):
    text = "# limits\r\n\r\ninteger x, y  # whole\r\njob = nurse -> x > 0\r\n"
    (tmp_path / "a=b.txt").write_text(text, encoding="utf-16", newline="")
    theory = read_theory(text, FEATURES)
    assert theory == read_theory(str(tmp_path / "a=b.txt"), FEATURES)
    assert [(s.line, s.text) for s in theory.statements] == [
        (3, "integer x, y"),
        (4, "job = nurse -> x > 0"),
    ]
    rows = [(1, 1, 0, 0, 1), (1.5, 1, 0, 0, 1), (1, 1, 0, 0, 0.5)]
    assert allowed(theory, table_of(FEATURES[:5], rows)).tolist() == [True, False, False]
    with pytest.raises(InputError, match="there is no file"):
        read_theory("theory.txt", FEATURES)


def test_a_one_hot_group_lends_its_own_names():
    group = OneHot("trade", ("job_cook", "job_nurse"), ("chef", "carer"))
    assert (holds(parse_formula("trade = carer", FEATURES, None, [group]), TABLE) == nurse).all()


@pytest.mark.parametrize(
    ("text", "column", "complaint"),
    [
        ("x >", 4, "expected a feature or a number, but the line ends"),
        ("(x > 1", 7, "expected ')'"),
        ("x > 1 y > 2", 7, "found 'y'"),
        ("x > 1 and smokr", 11, "no feature 'smokr': did you mean 'smoker'?"),
        ("petal lenght > 1", 1, "did you mean 'petal length (cm)'?"),
        ("petal lenght (cm) > 1", 1, "did you mean 'petal length (cm)'?"),
        ("sex = femal", 7, "no category 'femal': did you mean 'female'?"),
        ("job = nurs", 7, "did you mean 'nurse'?"),
        ("sex > 1", 5, "holds categories"),
        ("integer sex", 9, "holds categories"),
        ("x * y > 1", 5, "cannot be multiplied"),
        ("x / 0 > 1", 5, "divide by zero"),
        ("x > 1e999", 5, "too large"),
        ("1 < 2", 1, "names no feature"),
        ("area(x, y) + x > 1", 1, "cannot be part of a sum"),
        ("volume(x) > 1", 1, "not a registered function"),
        ('"x > 1', 1, "never closed"),
        (r'"\q" > 1', 2, "escape"),
        ("smoker <-> smoker <-> smoker", 19, "ambiguous"),
        ("__import__('os').getcwd()", 1, "not a registered function"),
    ],
)
def test_errors_name_the_place_and_the_cause(text, column, complaint):
    with pytest.raises(InputError, match=f"line 2, column {column}: .*{re.escape(complaint)}"):
        read_theory(["x > 0", text], FEATURES, FUNCTIONS)


@pytest.mark.parametrize("opening", ["(", "not ", "exactly one of "])
def test_nesting_is_limited(opening):
    def nested(depth):
        return opening * depth + "x > 1" + ")" * depth * (opening == "(")

    assert size(parse_formula(nested(MAX_NESTING), FEATURES)) == 1
    for depth in (MAX_NESTING + 1, 100_000):
        with pytest.raises(InputError, match="nests deeper"):
            parse_formula(nested(depth), FEATURES)


def test_long_lines_parse_and_explosive_ones_are_refused():
    assert size(parse_formula(" -> ".join(["x > 1"] * 1_100), FEATURES)) == 1_100
    with pytest.raises(InputError, match="more than the limit"):
        parse_formula("(" * 40 + "smoker" + " <-> smoker)" * 40, FEATURES)


ODD_NAMES = [
    "âge",
    "年齢",
    "उम्र",
    "عمر",
    'it\'s "x"; --',
    "a\\b",
    "<b>",
    "and",
    "0",
    "a\nb\x1b",
    "#",
]
ODD = [*map(Feature, ODD_NAMES), Feature("not", (*ODD_NAMES, "")), Feature("ok", (False, True))]


def random_literal(choose):
    name, other = choose.sample(ODD_NAMES, 2)
    number = choose.choice([*NUMBERS, 0.1, -1e-7, 1.5000000596046448])
    subject = choose.choice(
        [
            name,
            Linear(((name, choose.choice([-1.0, 0.1, 2.0])), (other, -0.3))),
            Function("area", (name, other), FUNCTIONS["area"]),
        ]
    )
    literal = choose.choice(
        [
            Literal(subject, "<=", number),
            Literal(subject, "==", number),
            Literal(name, "in", (0.0, number)),
            Literal(subject, "missing"),
            Literal("not", "==", choose.choice(ODD[-2].categories)),
            Literal("not", "in", (name, other)),
            Literal("ok", "==", choose.random() < 0.5),
        ]
    )
    return literal.negated() if choose.random() < 0.5 else literal


def random_formula(choose, depth=3):
    if depth == 0 or choose.random() < 0.2:
        return random_literal(choose)
    parts = (random_formula(choose, depth - 1) for _ in range(choose.choice([0, 1, 2, 2, 2, 3, 3])))
    return choose.choice([And, Or])(tuple(parts))


def odd_rows(choose):
    options = [[*f.categories, None] if f.categories else [*NUMBERS, math.nan] for f in ODD]
    return table_of(ODD, [[choose.choice(values) for values in options] for _ in range(200)])


@pytest.mark.parametrize("seed", range(5))
def test_round_trip(seed):
    choose = random.Random(seed)
    rows = odd_rows(choose)
    for _ in range(40):
        formula = random_formula(choose)
        text = formula_source(formula)
        assert text.isprintable()
        assert (holds(parse_formula(text, ODD, FUNCTIONS), rows) == holds(formula, rows)).all()


@pytest.mark.parametrize("text", MEANINGS)
def test_what_is_printed_for_people_reads_back_too(text):
    printed = formula_text(parse_formula(text, FEATURES, FUNCTIONS))
    assert (holds(parse_formula(printed, FEATURES, FUNCTIONS), TABLE) == MEANINGS[text]).all()


@pytest.mark.parametrize("seed", range(4))
def test_damaged_lines_parse_or_get_a_one_line_error(seed):
    choose = random.Random(seed)
    pieces = [*"()[]{}\"'\\,#*/+-<>=!.e \t\0\x1b²٣İ", "1e308", " in ", " is ", "not ", "->", "\\U"]
    refused = 0
    for _ in range(500):
        text = choose.choice(list(MEANINGS))
        for _ in range(choose.randint(1, 3)):
            start = choose.randrange(len(text) + 1)
            text = text[:start] + choose.choice(pieces) + text[start + choose.randrange(4) :]
        try:
            theory = read_theory([text], FEATURES, FUNCTIONS)
        except InputError as error:
            refused += 1
            place = re.match(r"theory, line 1, column (\d+): ", str(error))
            assert 1 <= int(place[1]) <= len(text) + 1
            assert str(error).isprintable()
        else:
            with np.errstate(all="ignore"):
                assert len(allowed(theory, TABLE)) == len(TABLE)
    assert refused > 250
