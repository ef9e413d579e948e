"""How several rules give each row one class. `apply`, SQL and pandas all follow this one list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from extract_rules.errors import InputError
from extract_rules.logic.formulas import And, Formula, Or, negate
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord, by_class, is_frontier

NO_CLASS = -1


@dataclass(frozen=True)
class Ruling:
    condition: Formula
    label: Value | None


@dataclass(frozen=True)
class Precedence:
    """The first case that holds decides. Where none does, `otherwise` does, if there is one."""

    cases: tuple[Ruling, ...]
    otherwise: Value | None = None


def precedence(rules: RuleSetRecord) -> Precedence:
    """The terms of all classes: the most precise rule's first, then those that covered most.

    Before them all, inputs outside the rules' space get no class.
    """
    inside = inside_the_space(rules)
    if not (conditions := space_conditions(rules)):
        return inside
    return replace(inside, cases=(Ruling(negate(And(conditions)), None), *inside.cases))


def space_conditions(rules: RuleSetRecord) -> tuple[Formula, ...]:
    """What an input must meet for every proof among the rules to speak of it."""
    proved = (rule for rule in rules if rule.scope == "space" and rule.formula is not None)
    spaces = dict.fromkeys(rule.space for rule in proved)
    return tuple(dict.fromkeys(x for space in spaces for x in space.conditions(rules.features)))


def inside_the_space(rules: RuleSetRecord) -> Precedence:
    found = usable_rules(rules)
    if any(rule.kind == "left" for rule in found):
        cases = _by_elimination(found, rules.classes)
        return Precedence(tuple(Ruling(_narrowed(found, x.condition), x.label) for x in cases))
    ranked = [
        (_rank(rule, rows), Ruling(_narrowed([rule], term), rule.label))
        for rule in found
        for term, rows in terms_of(rule)
    ]
    ordered = tuple(case for _, case in sorted(ranked, key=lambda pair: pair[0]))
    labels = {rule.label for rule in found}
    others = [label for label in rules.classes if label not in labels]
    # A right rule does not say that its class is absent elsewhere.
    decides_rest = len(others) == 1 and found and all(rule.kind != "right" for rule in found)
    if decides_rest and any(rule.where for rule in found):
        rest = negate(Or(tuple(rule.formula for rule in found if rule.formula is not None)))
        return Precedence((*ordered, Ruling(_narrowed(found, rest), others[0])))
    return Precedence(ordered, others[0] if decides_rest else None)


def _narrowed(rules: Sequence[RuleRecord], condition: Formula) -> Formula:
    """A rule with a `where` gives no class to the inputs outside it."""
    wheres = dict.fromkeys(rule.where.formula for rule in rules if rule.where is not None)
    return And((*wheres, condition)) if wheres else condition


def single_condition(rules: RuleSetRecord) -> Formula | None:
    """What the rules say, if they were asked of one class only and there is any."""
    found = usable_rules(rules)
    if not found or len({rule.label for rule in rules}) > 1:
        return None
    terms = tuple(term for rule in found for term, _ in terms_of(rule))
    only = found[0].formula if len(found) == 1 else None
    condition = _narrowed(found, only or Or(terms))
    needed = [x for x in space_conditions(rules) if not _implies(condition, x)]
    return And((condition, *needed)) if needed else condition


def _implies(formula: Formula, condition: Formula) -> bool:
    """Whether the formula plainly keeps a column present, or among some categories."""
    if not isinstance(formula, Literal):
        join = any if isinstance(formula, And) else all
        return join(_implies(part, condition) for part in formula.parts)
    if not isinstance(condition, Literal) or formula.feature != condition.feature:
        return False
    if formula.missing and not condition.missing:
        return False
    is_among = formula.op in ("==", "in") and set(formula.members) <= set(condition.members)
    return condition.op == "present" or (condition.op == "in" and is_among)


def usable_rules(rules: RuleSetRecord) -> list[RuleRecord]:
    """The rules that have a formula, provided that they can be used together."""
    found = [rule for rule in rules if rule.formula is not None]
    if len({rule.kind == "left" for rule in found}) > 1:
        raise InputError("left weak rules cannot be used together with other kinds: keep one kind")
    for run in by_class(found):
        if len(run) > 1 and (is_frontier(run) or run[0].kind != "right"):
            raise InputError(
                "a frontier holds several rival rules for a class: pick one size with `budget`"
            )
    return found


def terms_of(rule: RuleRecord) -> Iterator[tuple[Formula, int]]:
    """Each way in which the rule can hold, with the rows that it covered, where known."""
    assert rule.formula is not None
    seen = rule.coverage
    if rule.form == "dnf" and isinstance(rule.formula, Or):
        counts = () if seen is None else seen.term_rows
        for index, term in enumerate(rule.formula.parts):
            yield term, counts[index] if index < len(counts) else 0
    else:
        yield rule.formula, 0 if seen is None else seen.covered


def _rank(rule: RuleRecord, rows: int) -> tuple[float, int]:
    precision = 1.0
    if rule.kind == "approximate" and rule.coverage is not None:
        precision = rule.coverage.precision or 0.0
    return -precision, -rows


def _by_elimination(rules: Sequence[RuleRecord], classes: Sequence[Value]) -> Iterator[Ruling]:
    """Left rules only rule classes out, so a row gets a class where that alone remains."""
    needs = {rule.label: rule.formula for rule in rules if rule.formula is not None}
    for label in classes:
        if len(classes) > 1 and all(other in needs for other in classes if other != label):
            parts = (need if other == label else negate(need) for other, need in needs.items())
            yield Ruling(And(tuple(parts)), label)
