"""Rules as a Python expression over a DataFrame `df`: a mask for one class, labels for several."""

from collections.abc import Mapping
from functools import partial

from extract_rules.logic.literals import Function, Linear, Literal, Subject
from extract_rules.logic.precedence import Precedence, precedence, single_condition
from extract_rules.logic.rule_record import RuleSetRecord
from extract_rules.logic.space import FRACTION
from extract_rules.tables.spellings import is_interval
from extract_rules.wording import number_text
from extract_rules.writing.expressions import Dialect
from extract_rules.writing.table_literals import TableTests

_COMPARISONS = {"<=": "le", ">": "gt"}


def render(rules: RuleSetRecord) -> str:
    language, condition = _dialect(rules), single_condition(rules)
    if condition is not None:
        in_table = TableTests(rules.features)(condition)
        return "(\n    " + language.expression(in_table, gap="\n    ") + "\n)\n"
    if all(rule.formula is None for rule in rules):
        return language.remarks(rules)
    return cases(precedence(rules), rules)


def cases(decision: Precedence, rules: RuleSetRecord) -> str:
    """The `rules` tell how the columns are read."""
    in_table, language = TableTests(rules.features), _dialect(rules)
    lines = [
        f"    ({language.expression(in_table(c.condition))}, {c.label!r}),\n"
        for c in decision.cases
    ]
    start = f"pd.Series([{decision.otherwise!r}] * len(df), index=df.index, dtype=object)"
    choice = f".case_when([\n{''.join(lines)}])" if lines else ""
    return f"{start}{choice}\n{language.remarks(rules)}"


def _dialect(rules: RuleSetRecord) -> Dialect:
    true, false = (f"pd.Series({value}, index=df.index)" for value in (True, False))
    literal = partial(_literal, markers=TableTests(rules.features).markers)
    return Dialect(literal, "&", "|", true, false, "#")


def _literal(literal: Literal, markers: Mapping[str, float]) -> str:
    subject = literal.feature
    if literal.is_threshold:
        # NaN fails every comparison, so a literal that takes it is the negation of its opposite.
        op = literal.negated().op if literal.missing else literal.op
        test = f"{_numbers(subject, markers)}.{_COMPARISONS[op]}({number_text(literal.threshold)})"
        return f"~{test}" if literal.missing else test
    is_plain = isinstance(subject, str) and subject not in markers
    column = f"df[{subject!r}]" if is_plain else _numbers(subject, markers)
    if literal.op in ("missing", "present"):
        return f"{column}.{'isna' if literal.missing else 'notna'}()"
    # Intervals are compared by their text.
    as_text = ".astype(str)" * any(map(is_interval, literal.members))
    listed = f"{column}{as_text}.isin({list(literal.members)!r})"
    if literal.op in ("==", "in"):
        return f"({listed} | {column}.isna())" if literal.missing else listed
    return f"~{listed}" if literal.missing else f"(~{listed} & {column}.notna())"


def _numbers(subject: Subject, markers: Mapping[str, float]) -> str:
    """As float64, since pandas compares a float32 column in float32 and lets NA spread."""
    if isinstance(subject, Linear):
        return (
            f"({' + '.join(f'{w!r} * {_numbers(name, markers)}' for name, w in subject.weights)})"
        )
    if isinstance(subject, Function) and subject.name == FRACTION:
        return f"{_numbers(subject.arguments[0], markers)}.mod(1)"
    if isinstance(subject, Function):
        arguments = ", ".join(f"df[{name!r}].to_numpy()" for name in subject.arguments)
        return f"pd.Series(functions[{subject.name!r}]({arguments}), index=df.index, dtype=float)"
    gaps = f".mask(df[{subject!r}].isin([{markers[subject]!r}]))" if subject in markers else ""
    return f"df[{subject!r}].astype(float){gaps}"
