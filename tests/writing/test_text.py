"""Text and LaTeX say what the rule is, and users' names stay text."""

import os
import shutil
import subprocess

import pytest

from extract_rules import render
from extract_rules.jobs.rules.text import formula_text
from extract_rules.logic.formulas import And, Or, cnf, dnf
from extract_rules.logic.literals import Linear, Literal
from extract_rules.logic.rule_record import Coverage, Objective, Provenance
from extract_rules.logic.space import Assumptions
from extract_rules.logic.theory import OneHot, Statement, Theory
from extract_rules.wording import percent, value_text
from support.rules import make_rule, rule_set

JOB = OneHot("job", ("job_nurse", "job_boxer", "job_cook"), ("nurse", "boxer", "cook"))
OLD, YOUNG = Literal("age", ">", 30.0), Literal("age", "<=", 45.5)
NURSE, BOXER = Literal("job_nurse", ">", 0.5), Literal("job_boxer", ">", 0.5)


def seen(covered, wrong=0, term_rows=()):
    return Coverage(
        rows=333, class_rows=168, covered=covered, wrongly_covered=wrong, term_rows=term_rows
    )


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        (And((YOUNG, NURSE, OLD)), "30 < age <= 45.5 and job = nurse"),
        (Or((YOUNG, OLD)), "age <= 45.5 or age > 30"),
        (And((NURSE.negated(), OLD)), "(job != nurse or job is missing) and age > 30"),
        (Or((NURSE, BOXER)), "job in {nurse, boxer}"),
        (And((Literal("c", "!=", "a"), Literal("c", "!=", "b", True))), "c not in {a, b}"),
        (And((Literal("c", "==", "a"), Literal("c", "==", "b"))), "c = a and c = b"),
        (And((Literal("age", ">", 30.0, True), YOUNG)), "30 < age <= 45.5"),
        (
            And((Literal("age", ">", 30.0, True), Literal("age", "<=", 45.0, True))),
            "30 < age <= 45 or age is missing",
        ),
        (
            And((OLD, Or((NURSE, And((BOXER, YOUNG)))))),
            "age > 30 and (job = nurse or (job = boxer and age <= 45.5))",
        ),
        (Literal("job_nurse", ">", 1.5), "job_nurse > 1.5"),
        (Literal("x", "<=", 1.5000000596046448, shown=1.5), "x <= 1.5"),
        (
            Literal(Linear((("a", -1.0), ("b", 2.5), ("c", -3.0))), ">", 0.0),
            "-a + 2.5 * b - 3 * c > 0",
        ),
        (dnf([]), "never"),
        (dnf([[]]), "always"),
    ],
)
def test_formulas_read_as_people_write_them(formula, text):
    assert formula_text(formula, [JOB]) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("petal length (cm)", "petal length (cm)"),
        ("日本語", "日本語"),
        (">50K", '">50K"'),
        ("cats and dogs", '"cats and dogs"'),
        ("", '""'),
        ("a\x1b[31m\nb\u202e", '"a\\x1b[31m\\nb\\u202e"'),
        ("a\\nb", '"a\\\\nb"'),
    ],
)
def test_names_are_unambiguous_and_inert(name, text):
    assert value_text(name) == text


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = (0, 1e-5, 0.3104, 0.99999, 1)
    assert [percent(share) for share in shares] == ["0%", "<0.1%", "31.0%", ">99.9%", "100%"]


def test_a_right_rule():
    rule = make_rule(dnf([[OLD, NURSE]]), "male", kind="right", coverage=seen(52))
    assert render(rule).splitlines()[:4] == [
        "male  ⇐  age > 30 and job_nurse > 0.5",
        "Whenever this holds, the model predicts male. Checked on all 333 rows.",
        "Covers 52 of the 168 rows predicted male (31%).",
        "2 literals: proved shortest.",
    ]


def test_terms_show_what_they_cover_and_clauses_what_they_rule_out():
    groups, counts = [[OLD, NURSE], [BOXER]], seen(168, term_rows=(200, 300))
    assert "    200 rows   age > 30 and" in render(make_rule(dnf(groups), coverage=counts))
    text = render(make_rule(cnf(groups), form="cnf", coverage=counts))
    assert "all of these:\n    rules out 133 rows   age > 30 or job_nurse" in text


def test_an_unproved_rule_says_so_with_its_bound():
    objective = Objective("literals", "min", 2, 1)
    text = render(make_rule(dnf([[OLD, NURSE]]), status="feasible", objective=objective))
    assert "not proved shortest; any such rule needs at least 1 literal." in text


def test_an_approximate_rule_claims_only_what_was_measured():
    rule = make_rule(
        dnf([[OLD]]),
        kind="approximate",
        status="feasible",
        objective=Objective("errors", "min", 28, 5),
        budget=1,
        coverage=seen(150, 10),
    )
    text = render(rule)
    assert "305 of 333 rows: fidelity 91.6%, precision 93.8%, recall 89.3%." in text
    assert "any rule within 1 literal makes at least 5 errors" in text
    assert "exactly" not in text


def test_constant_rules_and_missing_ones():
    assert "The model never predicts yes." in render(make_rule(dnf([])))
    assert "The model always predicts yes." in render(make_rule(dnf([[]])))
    assert "The model always predicts yes." in render(make_rule(cnf([]), form="cnf"))
    assert "proved that no such strong rule exists" in render(make_rule(None, status="none"))
    assert "proved" not in render(make_rule(None, lower_bound=4))


def test_a_long_rule_prints_its_widest_terms_and_renders_whole():
    rules = rule_set(make_rule(dnf([[Literal(f"x{n}", ">", 1.0), OLD] for n in range(30)])))
    assert "and 22 more terms" in str(rules)
    assert "--budget" in str(rules)
    assert "x29" not in str(rules)
    assert "x29" in render(rules)


def test_assumptions_and_surrogates_are_named():
    theory = Theory((Statement("age > 30", OLD),), (JOB,))
    rule = make_rule(
        dnf([[NURSE]]),
        scope="space",
        assumptions=Assumptions(vote="hard", theory=theory),
        provenance=Provenance(version="0", explains="surrogate"),
    )
    text = render(rule)
    for words in ("The surrogate predicts", "one vote", "no value is missing", "job", "age > 30"):
        assert words in text


@pytest.mark.parametrize("format", ["text", "json", "pandas", "latex", "html"])
def test_control_characters_never_come_out(format):
    odd = "\x1b]0;x\x07\r\x9b\u202e"
    theory = Theory((Statement(odd, OLD),), (OneHot(odd, ("d",), (odd,)),))
    rule = make_rule(
        dnf([[Literal(odd, "==", odd), Literal("d", ">", 0.5)]]),
        odd,
        scope="space",
        notes=(odd,),
        assumptions=Assumptions(theory=theory),
    )
    assert render(rule, format).replace("\n", "").isprintable()


def test_latex_escapes_names():
    odd = r"a_b $x$ 5% #1 & {c} ~^ \input{x} <|> \land " + '"'
    terms = [[Literal(odd, "<=", 1e-7), Literal("c", "in", (odd, "d"), True), OLD], [YOUNG]]
    source = render(make_rule(dnf(terms), odd, coverage=seen(168)), "latex")
    assert r"\input" not in source
    assert r"a\_b \$x\$ 5\% \#1 \& \{c\}" in source
    assert r"\le 1 \times 10^{-7}" in source


def test_pdflatex_sets_any_character(tmp_path):
    if not shutil.which("pdflatex") and not os.environ.get("CI"):
        pytest.skip("pdflatex is not installed")
    points = [*range(0x530), *range(0x1E00, 0x2300), 0x65E5, 0x5D0, 0x1F600, 0xD800, 0x10FFFF]
    names = ["".join(map(chr, points[i : i + 8])) for i in range(0, len(points), 8)]
    terms = [[Literal(name, "==", name)] for name in (*names, "≥ 65", "größe", "日")]
    source = render(make_rule(dnf(terms), "≤ 5 €", notes=("ε ≥ ą",)), "latex")
    for spelled in (r"\ensuremath{\ge} 65", r"gr\"{o}ße", r"\RuleCharacter{日}{65E5}"):
        assert spelled in source
    preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "rule.tex").write_text(preamble + source * 2 + r"\end{document}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "rule.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
