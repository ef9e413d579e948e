"""What a rule claims, where, and how sure that is, in plain words. Text and HTML share these."""

import shlex
from collections.abc import Iterator, Sequence

from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Formula
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.rule_record import (
    Alternative,
    Coverage,
    RuleRecord,
    RuleSetRecord,
)
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import Table, holds
from extract_rules.options import as_flags, flag
from extract_rules.wording import OR_MISSING, counted, name_text, percent, printable, value_text
from extract_rules.writing import rates
from extract_rules.writing.certificate_text import certificate_sentences

SYMBOLS = {"strong": "⇔", "right": "⇐", "left": "⇒", "approximate": "≈"}
KIND_NAMES = {
    "strong": "strong rule",
    "right": "right weak rule",
    "left": "left weak rule",
    "approximate": "approximate rule",
}
SIZE_NOTE = "A literal is one comparison, so a range counts as two."
ESTIMATE_NOTE = as_flags("An estimate is no proof and no measurement: to measure, add `data`.")
TYPICAL_OPENING = "That covers little. This rule is not proved, but nearly always holds:"
MISSING_NOTE = (
    f"{OR_MISSING} Or the value is missing. A missing value fails every unmarked comparison."
)

_READABLE_LITERALS = 40
_LEAST_TELLING_BOUND = 0.1
"""A bound on errors below this share of those made says nothing that a reader can use."""
_FAMILIES = {"dnf": "of this form (DNF)", "cnf": "of this form (CNF)", "any": "of any form"}
_MOST_LISTED = 6
_TWO_DUMMIES = 2
"""No shorter term can break a group."""
_MOST_ON_ONE_LINE = 4


def predictor(rule: RuleRecord) -> str:
    """Whose predictions the rule is about."""
    if rule.provenance.explains == "surrogate":
        return "the surrogate"
    return "the trees' majority" if rule.assumptions.vote == "hard" else "the model"


def title(rule: RuleRecord) -> str:
    """What a rule is about: its class, or its target in words."""
    return class_name(rule, rule.label) if rule.target is None else printable(rule.target.words)


def class_name(rule: RuleRecord, label: Value) -> str:
    return value_text(dict(rule._origin.class_names).get(label, label))


def is_long(rule: RuleRecord) -> bool:
    return (rule.size or 0) > _READABLE_LITERALS


def negating(rules: RuleSetRecord) -> RuleRecord | None:
    """Of the strong rules of two classes, a long one that only says "otherwise" at length."""
    if len(rules) != 2 or len(rules.classes) != 2 or rules[0].label == rules[1].label:
        return None
    if any(rule.kind != "strong" or rule.formula is None for rule in rules):
        return None
    _, second = sorted(rules, key=lambda rule: (not rule._stand_ins, rule.size))
    return second if is_long(second) and not second._stand_ins else None


def otherwise(rule: RuleRecord) -> str:
    """What stands in for the rule that `negating` picks."""
    outcome = f"{predictor(rule)} predicts {title(rule)}" if rule.target is None else title(rule)
    return f"Wherever the exact rule does not hold, {outcome}."


def short_rule_opening(short: RuleRecord) -> str:
    seen = short.holdout or short.coverage
    assert seen is not None
    rows = counted(seen.rows, "held-out row" if short.holdout else "row")
    is_comparison = short.target is not None and short.target.is_comparison
    agrees = "is right" if is_comparison else f"agrees with {predictor(short)}"
    if short.scope == "typical":
        return (
            f"The exact rule is too long to read. This short one {agrees} on an estimated "
            f"{percent(seen.fidelity, 0)} of rows."
        )
    return (
        f"The exact rule is too long to read. This short one {agrees} on "
        f"{percent(seen.fidelity)} of {rows}."
    )


def short_rule_reach(short: RuleRecord) -> Iterator[str]:
    """Precision and recall, without those words."""
    seen = short.holdout or short.coverage
    assert seen is not None
    if short.scope == "typical" and short.holdout is None:
        yield estimate(short, seen)
        return
    noun = "held-out row" if short.holdout else "row"
    outcome = f"{predictor(short)} predicts " * (short.target is None) + title(short)
    selected = seen.covered + seen.wrongly_covered
    if selected:
        yield (
            f"The rule holds on {counted(selected, noun)}, and on {percent(seen.precision)} of "
            f"them {outcome}."
        )
    if seen.class_rows:
        wanted = f"{counted(seen.class_rows, noun)} {_wanted(short)}"
        yield f"It finds {percent(seen.recall)} of the {wanted}."


def estimate(rule: RuleRecord, seen: Coverage) -> str:
    """The figures of a typical rule. Counts of drawn rows would look like a measurement."""
    outcome = f"{predictor(rule)} predicts " * (rule.target is None) + title(rule)
    text = f"Estimated: it agrees on about {percent(seen.fidelity, 0)} of rows."
    if seen.precision is None or seen.recall is None:
        return text
    return (
        f"{text} Where it holds, {outcome} about {percent(seen.precision, 0)} of the time. "
        f"It finds about {percent(seen.recall, 0)} of the rows {_wanted(rule)}."
    )


def marks_missing(rule: RuleRecord) -> bool:
    """Whether some comparison of the rule lets a missing value pass."""
    dummies = {name for group in rule.assumptions.theory.one_hot for name in group.columns}
    terms = [formulas.And(other.term) for other in rule.alternatives]
    return any(
        literal.missing and literal.op != "missing" and literal.feature not in dummies
        for formula in filter(None, [rule.formula, *terms])
        for literal in formulas.literals(formula)
    )


def _wanted(rule: RuleRecord, *, negated: bool = False) -> str:
    """What follows "the rows" to pick out those of the rule's target, or the others."""
    if rule.target is None:
        return f"{'not ' * negated}predicted {title(rule)}"
    return "outside the target" if negated else f"where {title(rule)}"


def no_rule(rule: RuleRecord) -> str:
    """The headline of an answer that has no formula."""
    kind = KIND_NAMES[rule.kind]
    if rule.status == "none":
        return f"proved that no such {kind} exists"
    return f"no {kind} was found"


def explanation(rule: RuleRecord, *, complete: bool = True) -> list[str]:
    """Everything there is to say under a rule's formula, a line at a time."""
    opening = unanswered(rule)
    if rule.formula is not None:
        opening = [f"{claim(rule)} {evidence(rule)}", *figures(rule)]
    return [*map(printable, opening), *remarks(rule, complete=complete)]


def remarks(rule: RuleRecord, *, complete: bool) -> list[str]:
    """The certificate and the notes."""
    certified = (
        [] if rule.certificate is None else certificate_sentences(rule.certificate, rule.target)
    )
    notes = list(rule.notes)
    if complete:
        notes += rule.contradictions
    elif rule.contradictions:
        notes[-1] += " To see some, write the rule to a file with -o."
    return [printable(line) for line in (*certified, *notes)]


def figures(rule: RuleRecord) -> list[str]:
    """What the rule covers, how large it is, and how it did on held-out rows."""
    return [
        *_reach(rule),
        *_probabilities(rule),
        proof(rule),
        *_held_out(rule),
        *rates.sentences(rule),
    ]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def claim(rule: RuleRecord, condition: str = "this holds", *, several: bool = False) -> str:
    subject, label = predictor(rule), class_name(rule, rule.label)
    predicts = f"{subject} predicts {label}" if rule.target is None else title(rule)
    if rule.target is not None and rule.kind == "strong" and rule.size:
        return capitalised(f"{condition} exactly when {predicts}.")
    if rule.formula is not None and rule.size == 0 and rule.kind == "strong":
        how_often = "always" if holds(rule.formula, Table({}, 1))[0] else "never"
        if rule.target is not None:
            return f"It is {how_often} so that {predicts}."
        return capitalised(f"{subject} {how_often} predicts {label}.")
    return {
        "strong": capitalised(f"{predicts} exactly when {condition}."),
        "right": f"Whenever {condition}, {predicts}.",
        "left": f"Whenever {predicts}, {condition}.",
        "approximate": f"{'Approximations' if several else 'An approximation'} of when {predicts}.",
    }[rule.kind]


def evidence(rule: RuleRecord) -> str:
    """Where the claim is known to hold."""
    where = "" if rule.where is None else f" where {rule.where.text}"
    if not rule.replayed:
        return f"Not proved: time ran out before it was confirmed for every input{where}."
    if rule.scope == "space":
        return f"Proved for every possible input{where}{guessed(rule.space)}."
    if rule.scope == "typical":
        return f"Fitted to rows{where} that were drawn from the counts in the model's file."
    if rule.coverage is None:
        return f"Checked on the rows given{where}."
    rows = rule.coverage.rows
    verb = "Measured" if rule.kind == "approximate" else "Checked"
    return f"{verb} on {'all ' * (rows > 1)}{counted(rows, 'row')}{where}."


def guessed(space: Assumptions) -> str:
    """What follows "every possible input" in a claim that rests on a guess."""
    clauses = []
    if names := [value_text(group.name) for group in space.guesses]:
        prefixes = shlex.quote(",".join(group.name for group in space.guesses))
        clauses.append(
            f"with at most one category of {', '.join(names)} (a guess: to declare exactly one, "
            f"add {flag('one_hot')} {prefixes})"
        )
    if names := list(map(name_text, space.unnamed)):
        clauses.append(
            f"with one of the table's categories in {', '.join(names)} (the model knows more: give "
            f"the training rows, or declare these with {flag('where')})"
        )
    return " " * bool(clauses) + " and ".join(clauses)


def _reach(rule: RuleRecord) -> Iterator[str]:
    label, seen = class_name(rule, rule.label), rule.coverage
    if seen is None:
        if rule.support is not None and rule.target is None:
            yield (
                f"Covers about {percent(rule.support, 0)} of the training rows of class {label}, "
                "as estimated from the trees."
            )
    elif rule.scope == "typical":
        yield estimate(rule, seen)
    elif rule.kind == "approximate":
        yield f"Agrees on {agreement(seen)}"
    elif rule.kind == "left":
        others = seen.rows - seen.class_rows
        if others:
            shut_out = others - seen.wrongly_covered
            yield (
                f"Rules out {shut_out:,} of the {counted(others, 'row')} "
                f"{_wanted(rule, negated=True)} ({percent(shut_out / others, 0)})."
            )
    elif rule.kind == "strong" and seen.errors == 0:
        if seen.class_rows:
            yield f"Covers the {counted(seen.class_rows, 'row')} {_wanted(rule)}, and no other."
    elif seen.class_rows:
        yield (
            f"Covers {seen.covered:,} of the {counted(seen.class_rows, 'row')} {_wanted(rule)} "
            f"({percent(seen.recall, 0)})."
        )


def agreement(seen: Coverage, noun: str = "row") -> str:
    return (
        f"{seen.rows - seen.errors:,} of {counted(seen.rows, noun)}: "
        f"fidelity {percent(seen.fidelity)}, precision {percent(seen.precision)}, "
        f"recall {percent(seen.recall)}."
    )


def size_phrase(rule: RuleRecord) -> str:
    """`14 literals in 5 terms`."""
    groups = len(rule.terms or rule.clauses or ())
    size = counted(rule.size or 0, "literal")
    return f"{size} in {counted(groups, group_noun(rule))}" if groups > 1 else size


def group_noun(rule: RuleRecord) -> str:
    return "clause" if rule.form == "cnf" else "term"


def proof(rule: RuleRecord) -> str:
    """The rule's size, and what is proved about the best that could be done."""
    verdict = _proved(rule) if rule.status == "optimal" else _not_proved(rule)
    return f"{size_phrase(rule)}: {verdict}."


def _proved(rule: RuleRecord) -> str:
    objective = rule.objective
    within = "" if rule.budget is None else f" within {counted(rule.budget, 'literal')}"
    within += ", by weight" * rule.language.is_weighted
    if objective.name == "errors":
        return f"proved to make the fewest errors{within}"
    if objective.name == "covered":
        return f"proved to cover the most rows{within}"
    if objective.name == "terms":
        return f"proved to have the fewest {group_noun(rule)}s"
    if objective.sense == "max":
        return "proved longest"
    names_family = rule.kind == "strong" and (rule.size or 0) > 1
    return f"proved shortest {_FAMILIES[rule.form]}" if names_family else "proved shortest"


def _not_proved(rule: RuleRecord) -> str:
    # A bound in weights is no count of rows, and would be read as one.
    objective = rule.objective
    is_weight = rule.language.is_weighted and objective.name in ("errors", "covered")
    bound = int(objective.bound or 0) if _is_telling(rule) and not is_weight else 0
    within = "" if rule.budget is None else f" within {counted(rule.budget, 'literal')}"
    if objective.name == "errors":
        limit = f"; any rule{within} makes at least {counted(bound, 'error')}" if bound else ""
        return f"the best found, not proved best{limit}"
    if objective.name == "covered":
        limit = f"; no rule{within} covers more than {counted(bound, 'row')}" if bound else ""
        return f"the best found, not proved best{limit}"
    if objective.sense == "max":
        limit = f"; none has more than {bound:,}" if bound else ""
        return f"the longest found, not proved longest{limit}"
    noun = group_noun(rule) if objective.name == "terms" else "literal"
    limit = f"; any such rule needs at least {counted(bound, noun)}" if bound else ""
    return f"the shortest found, not proved shortest{limit}"


def _is_telling(rule: RuleRecord) -> bool:
    """Whether the proved bound is near enough to the rule's own figure to be worth reading."""
    objective = rule.objective
    bound, value = objective.bound or 0, objective.value or 0
    if objective.name == "covered":
        return rule.coverage is None or bound < rule.coverage.class_rows
    if objective.sense == "max":
        return True
    # On size, any bound but the trivial one rules out short rules.
    return bound >= _LEAST_TELLING_BOUND * value or (objective.name != "errors" and bound > 1)


def unanswered(rule: RuleRecord) -> list[str]:
    if rule.status != "unknown":
        return []
    known = "One may still exist."
    if rule.lower_bound:
        known = f"If one exists, it has at least {counted(rule.lower_bound, 'literal')}."
    # The search knows better what stood in its way, if it says.
    return [
        known
        if rule.notes and rule.language == Language()
        else as_flags(f"{known} A larger `time_limit` may settle it.")
    ]


def _held_out(rule: RuleRecord) -> Iterator[str]:
    seen, certificate = rule.holdout, rule.certificate
    if seen is None or (certificate and certificate.certified and not certificate.inherited):
        return  # The certificate gives these figures.
    if rule.kind == "right":
        selected = counted(seen.covered + seen.wrongly_covered, "held-out row")
        yield f"Holds on {selected} of {seen.rows:,}, and is wrong on {seen.wrongly_covered:,}."
    elif rule.kind == "left":
        in_class = counted(seen.class_rows, "held-out row")
        yield f"Holds on {seen.covered:,} of the {in_class} {_wanted(rule)}."
    else:
        yield f"Agrees on {agreement(seen, 'held-out row')}"


def together(rules: RuleSetRecord) -> str | None:
    """Each rule's own figures flatter what they do as one classifier."""
    seen = rules[0]._origin.together if len(rules) > 1 else None
    if seen is None:
        return None
    rows = counted(seen.rows, "held-out row" if seen.are_held_out else "row")
    return (
        f"Used together, these rules agree with {predictor(rules[0])} on "
        f"{percent(seen.agreeing / seen.rows)} "
        f"of {rows}, and give {seen.undecided:,} no class. For one list, use `extract-rules list`."
    )


def assumptions(rules: RuleSetRecord) -> list[str]:
    """What the rules take for granted, each thing once."""
    lines = (line for rule in rules for line in _assumed(rule, rules.features))
    return list(dict.fromkeys(filter(None, [together(rules), *lines])))


def _assumed(rule: RuleRecord, features: Sequence[Feature]) -> Iterator[str]:
    assumed = rule.space
    yield from _of_reading(assumed)
    if rule.scope == "typical":
        yield ESTIMATE_NOTE
        return
    if rule.scope == "data":
        if rule.certificate is None or not rule.certificate.certified:
            yield "Nothing is promised about inputs other than these rows."
        return
    yield from of_space(assumed, features)
    spare = [x for x in rule.assumptions.guesses if x not in assumed.guesses]
    if spare and rule.kind != "strong" and (rule.lower_bound or 0) > _TWO_DUMMIES:
        names = ", ".join(value_text(group.name) for group in spare)
        yield f"Guessed, for the size alone: at most one category holds for each of {names}."


def _of_reading(assumed: Assumptions) -> Iterator[str]:
    if assumed.vote == "hard":
        yield "Assumed: each tree casts one vote, which may differ from the model's own predict."
    if assumed.where is not None:
        yield f"Assumed: {printable(assumed.where.text)}. Nothing is said of other inputs."


def of_proof(space: Assumptions, features: Sequence[Feature]) -> list[str]:
    """All that a proof about every input takes for granted."""
    return [*_of_reading(space), *of_space(space, features)]


def of_space(space: Assumptions, features: Sequence[Feature]) -> Iterator[str]:
    """The restrictions that were declared, or are the stated default."""
    groups = space.theory.one_hot
    dummies = {name for group in groups for name in group.columns}
    free = [feature.name for feature in features if feature.name not in dummies]
    present = [name for name in free if not space.has_gaps(name)]
    if not space.allow_missing and not space.gaps:
        yield "Assumed: no value is missing."
    elif present and 2 * len(present) <= len(free):
        yield f"Assumed: no value is missing in {_some(present)}."
    elif present:
        yield f"Assumed: values are missing only in {_some([x for x in free if x not in present])}."
    closed = [x for x in features if x.name not in (*space.others, *space.unnamed)]
    if known := [_known(x.name, x.categories) for x in closed if x.categories is not None]:
        yield f"Assumed: only categories that the model knows occur: {'; '.join(known)}."
    declared = [group for group in groups if group.source == "declared"]
    for exhaustive, amount in ((True, "exactly"), (False, "at most")):
        if names := [_known(g.name, g.categories) for g in declared if g.exhaustive == exhaustive]:
            yield f"Assumed: {amount} one category holds for each of {'; '.join(names)}."
    if lines := [printable(x.text) for x in space.theory.statements if x != space.where]:
        yield f"Assumed: {'; '.join(lines)}."


def _some(names: Sequence[str]) -> str:
    more = len(names) - 2 * _MOST_LISTED
    return ", ".join(map(name_text, names[: 2 * _MOST_LISTED])) + f" and {more:,} more" * (more > 0)


def _known(name: str, categories: Sequence[Value]) -> str:
    if len(categories) > _MOST_LISTED:
        return f"{name_text(name)} is one of its {len(categories):,}"
    return f"{name_text(name)} in {{{', '.join(map(value_text, categories))}}}"


def listed_parts(rule: RuleRecord) -> tuple[Formula, ...]:
    """The parts that get a line each; none where the formula reads better on one line."""
    formula = rule.formula
    if formula is None or isinstance(formula, Literal) or len(formula.parts) < 2:
        return ()
    is_flat = rule.size == len(formula.parts) <= _MOST_ON_ONE_LINE
    return () if is_flat and (rule.kind == "left" or rule.coverage is None) else formula.parts


def rows_by_part(rule: RuleRecord) -> list[int]:
    """The rows that each term covers, or that each clause rules out, where these are known."""
    seen = rule.coverage
    if seen is None or len(seen.term_rows) != len(listed_parts(rule)):
        return []
    return [seen.rows - rows if rule.form == "cnf" else rows for rows in seen.term_rows]


def part_labels(rule: RuleRecord) -> list[str]:
    """`rows_by_part` in words."""
    counts = rows_by_part(rule)
    if rule.scope == "typical" and rule.coverage is not None:
        return [f"~{percent(count / rule.coverage.rows, 0)} of rows" for count in counts]
    labels = [f"{count:,} {'row ' if count == 1 else 'rows'}" for count in counts]
    if not (means := probability_labels(rule)):
        return labels
    return [f"{x}   {y:<{max(map(len, means))}}" for x, y in zip(labels, means, strict=True)]


def probability_labels(rule: RuleRecord) -> list[str]:
    return [
        ", ".join(
            filter(None, [None if mean is None else f"p = {mean:.2g}", "near a tie" * is_near])
        )
        for mean, is_near in rule.probabilities
    ]


def _probabilities(rule: RuleRecord) -> Iterator[str]:
    if not rule.size or not any(labels := probability_labels(rule)):
        return
    own = "" if listed_parts(rule) and rows_by_part(rule) else f" Here: {'; '.join(labels)}."
    mean = "p is the class's mean probability within a term. " * any(
        x is not None for x, _ in rule.probabilities
    )
    yield f"{mean}Near a tie means closer than 60 to 40, on average.{own}"


def reach_of(other: Alternative, rule: RuleRecord) -> str:
    """How much of the class a longer right weak term covers."""
    if other.covered is not None and rule.coverage is not None and rule.coverage.class_rows:
        share = percent(other.covered / rule.coverage.class_rows, 0)
        return f"{counted(other.covered, 'row')} ({share})"
    return "" if other.support is None else f"about {percent(other.support, 0)}"


def advice_on_length(rule: RuleRecord) -> str:
    needs = "" if rule.scope == "data" else "`scope='data'` and "
    return as_flags(
        f"For a rule short enough to read, give up exactness: try {needs}`budget=10`, "
        "`min_fidelity=0.95` or `frontier`."
    )
