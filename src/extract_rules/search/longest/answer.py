"""Answer `longest` and `min_size`, in either scope."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from extract_rules.logic.formulas import Term, dnf
from extract_rules.logic.kinds import Status
from extract_rules.logic.literals import Literal
from extract_rules.logic.rule_record import Objective
from extract_rules.options import as_flags
from extract_rules.search.finding import Finding
from extract_rules.search.longest.listed import largest_in_list, tidy_terms
from extract_rules.search.longest.padding import padded
from extract_rules.search.longest.slots import largest_in_slots
from extract_rules.search.longest.vocabulary import Escape, Largest, Vocabulary
from extract_rules.search.question import Question
from extract_rules.trees.possible import Possible
from rule_solvers.clock import Clock

# Beyond this many, the symmetry among slots costs more than a list of all the terms does.
_FEW_TERMS = 3


def longest_left(
    possible: Possible,
    letters: Iterable[Literal],
    escape: Escape,
    question: Question,
    clock: Clock,
    clause: Sequence[Literal] = (),
    fewest_terms: int = 0,
) -> Finding:
    """The largest non-trivial DNF that covers the class, or one of at least `min_size` literals.

    It helps to know a `clause` that covers the class, and the `fewest_terms` that any answer has.
    """
    vocabulary = Vocabulary(possible, letters)
    cap, least = question.max_terms, question.min_size or 0
    first = None
    if 0 < len(clause) <= cap:
        first = padded(vocabulary, escape, tuple((literal,) for literal in clause), cap)
    if fewest_terms > cap:
        found = Largest(None, -1)
    else:
        found = _largest(vocabulary, escape, first, question, clock)
    within = f"of at most {cap} term{'s' * (cap != 1)}"
    if found.terms is not None:
        size = sum(map(len, found.terms))
        if not question.longest:
            return _finding(
                found, "feasible", f"It is non-trivial, and has {least} or more literals."
            )
        status: Status = "optimal" if size == found.bound else "feasible"
        return _finding(found, status, f"The search was among non-trivial DNFs {within}.")
    if found.bound >= least:
        return _finding(
            found, "unknown", "Allow more time with `time_limit`, or lower `max_terms`."
        )
    if question.min_size is None:
        remedy = f" With `max_terms` {len(clause)} there is one." if clause else ""
        return _finding(found, "none", f"No non-trivial DNF {within} covers the class.{remedy}")
    capped = f"No non-trivial DNF {within} covers the class with {least} or more literals"
    return _without_the_cap(vocabulary, escape, least, found, capped, clock)


def _largest(
    vocabulary: Vocabulary,
    escape: Escape,
    first: tuple[Term, ...] | None,
    question: Question,
    clock: Clock,
) -> Largest:
    """The answer within the cap on terms. Only covers longer than the `first` are searched for."""
    cap, least = question.max_terms, question.min_size or 0
    if first is None or (size := sum(map(len, first))) < least:
        first = None
    elif question.longest:
        least = size + 1
    else:
        return Largest(first, cap * len(vocabulary.directions))
    listed = tidy_terms(vocabulary, clock.share(0.25)) if cap > _FEW_TERMS else None
    if listed is None:
        found = largest_in_slots(vocabulary, escape, cap, least, question.longest, clock)
    else:
        found = largest_in_list(vocabulary, listed, escape, cap, least, question.longest, clock)
    return replace(found, terms=first) if found.terms is None else found


def _without_the_cap(
    vocabulary: Vocabulary,
    escape: Escape,
    least: int,
    capped: Largest,
    proved: str,
    clock: Clock,
) -> Finding:
    """The answer is no only if it is no for any number of terms."""
    listed = tidy_terms(vocabulary, clock)
    if listed is None:
        free = Largest(None, _literals_in_all_terms(vocabulary))
    else:
        free = largest_in_list(
            vocabulary, listed, escape, len(listed), least, maximise=False, clock=clock
        )
    if free.bound < least:
        return _finding(free, "none", f"{proved}, and neither does one of more terms.")
    if free.terms is None:
        return _finding(capped, "unknown", f"{proved}. One of more terms may: raise `max_terms`.")
    remedy = f"One of {len(free.terms)} terms does: raise `max_terms`."
    return _finding(replace(capped, terms=None), "unknown", f"{proved}. {remedy}")


def _literals_in_all_terms(vocabulary: Vocabulary) -> int:
    """At most: a term takes one literal, or none, from each direction."""
    terms = 1
    for direction in vocabulary.directions:
        terms *= len(direction) + 1
    return terms * len(vocabulary.directions)


def _finding(found: Largest, status: Status, note: str) -> Finding:
    size = None if found.terms is None else sum(map(len, found.terms))
    return Finding(
        formula=None if found.terms is None else dnf(found.terms),
        status=status,
        objective=Objective("literals", "max", size, found.bound if found.bound >= 0 else None),
        notes=(as_flags(note),),
    )
