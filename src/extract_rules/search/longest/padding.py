"""Lengthen a non-trivial cover greedily, which gives an answer long before MaxSAT has one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from extract_rules.logic.formulas import Term, dnf
from extract_rules.search.longest.conditions import is_nontrivial
from extract_rules.search.longest.vocabulary import Escape, Vocabulary

Terms: TypeAlias = tuple[Term, ...]


def padded(vocabulary: Vocabulary, escape: Escape, cover: Terms, most_terms: int) -> Terms | None:
    """A non-trivial cover at least as long as the given one, unless that is itself trivial."""
    best = None
    with suppress(TimeoutError):
        longer = cover if is_nontrivial(vocabulary.possible, cover) else None
        while longer is not None:
            best = longer
            longer = next(
                (
                    terms
                    for terms in _variants(vocabulary, best, most_terms)
                    if is_nontrivial(vocabulary.possible, terms) and not escape(dnf(terms))
                ),
                None,
            )
    return best


def _variants(vocabulary: Vocabulary, terms: Terms, most_terms: int) -> Iterator[Terms]:
    """One term with a further literal, or failing that split in two by a letter."""
    # What one term leaves out may be covered by another, or hold little of the class.
    extras = [literal.negated() for term in terms for literal in term]
    extras += [vocabulary.literal[direction[-1]] for direction in vocabulary.directions]
    for index, term in enumerate(terms):
        for extra in extras:
            yield (*terms[:index], (*term, extra), *terms[index + 1 :])
    if len(terms) < most_terms:
        for term in sorted(terms, key=len, reverse=True):
            others = tuple(other for other in terms if other != term)
            for chain in vocabulary.rising:
                letter = vocabulary.literal[chain[len(chain) // 2]]
                yield (*others, (*term, letter), (*term, letter.negated()))
