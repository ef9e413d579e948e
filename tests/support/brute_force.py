"""The best rule of every kind by exhaustive search. Sets of inputs are the bits of an integer."""

import itertools
import math
from functools import cache, cached_property, reduce
from operator import and_, or_

import numpy as np

from extract_rules.logic import formulas
from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table, holds
from extract_rules.logic.theory import Theory


def all_inputs(ensemble, theory=None, missing=(), extra=()):
    """An input from every cell that the theory allows, for tests on single columns.

    `missing` names the columns that may lack a value; `extra` lists more literals to tell apart.
    """
    theory = theory or Theory()
    tests = [*ensemble.letters, *extra]
    tests += [x for statement in theory.statements for x in formulas.literals(statement.formula)]
    dummies = {name for group in theory.one_hot for name in group.columns}
    axes = []
    for feature in ensemble.features:
        own = [test for test in tests if test.feature == feature.name]
        values = [0.0, 1.0] if feature.name in dummies else _values(feature, own, theory)
        gap = math.nan if feature.categories is None else None
        axes.append([*values, gap] if feature.name in missing else values)
    rows = list(itertools.product(*axes))
    columns = {
        f.name: np.array([row[i] for row in rows], dtype=float if f.categories is None else object)
        for i, f in enumerate(ensemble.features)
    }
    table = Table(columns, len(rows))
    return table.take(allowed(theory, table))


def _values(feature, tests, theory):
    if feature.categories is not None:
        return list(feature.categories)
    edges = [float(x) for test in tests for x in test.members if math.isfinite(x)] or [0.0]
    values = {x + step for x in edges for step in (-0.25, 0.0, 0.25)}
    values = sorted(values) + [math.nextafter(x, math.inf) for x in edges]
    if feature.name in theory.integers:
        values = sorted({math.floor(x) + step for x in edges for step in (-1.0, 0.0, 1.0)})
    column = Table({feature.name: np.array(values)}, len(values))
    truths = [holds(test, column) for test in tests]
    kinds = {}
    for index, value in enumerate(values):
        kinds.setdefault(tuple(truth[index] for truth in truths), value)
    return list(kinds.values())


def bits(mask):
    return sum(1 << int(index) for index in np.flatnonzero(mask))


class BruteForce:
    """The rules over `letters` for the inputs of `table` that `in_class` marks."""

    def __init__(self, letters, table, in_class):
        self.table = table
        self.everything = (1 << len(table)) - 1
        self.inside = bits(in_class)
        self.outside = self.everything & ~self.inside
        self.literals = {x: self.where(x) for t in letters for x in (t, t.negated())}

    def where(self, formula):
        return bits(holds(formula, self.table))

    def is_right(self, formula):
        """Whether the formula holds somewhere, and only in the class."""
        selected = self.where(formula)
        return bool(selected) and not selected & self.outside

    def is_left(self, formula):
        return not self.inside & ~self.where(formula)

    @cached_property
    def terms(self):
        """Every set that a conjunction picks out, with the fewest literals that do."""
        return _combinations(set(self.literals.values()), and_, self.everything)

    def strong(self, form="dnf", objective="literals"):
        """The least size, or number of terms, of a DNF or a CNF."""
        target = self.inside if form == "dnf" else self.outside
        costs = {
            mask: length if objective == "literals" else 1
            for mask, length in self.terms.items()
            if mask and not mask & ~target
        }
        best = [
            (mask, cost)
            for mask, cost in costs.items()
            if not any(m != mask and m & mask == mask and c <= cost for m, c in costs.items())
        ]

        @cache
        def cover(left):
            lowest = left & -left
            return min(c + cover(left & ~m) for m, c in best if m & lowest) if left else 0

        return cover(target)

    def any_formula(self, most=6):
        """The least size of any formula, or None if that is more than `most`."""
        if not self.inside or not self.outside:
            return 0
        levels = [set(), set(self.literals.values())]
        if self.inside in levels[1]:
            return 1
        for size in range(2, most + 1):
            splits = [(levels[left], levels[size - left]) for left in range(1, size // 2 + 1)]
            if any(self._makes_the_class(*split) for split in splits):
                return size
            if size < most:
                made = {op(a, b) for x, y in splits for a in x for b in y for op in (and_, or_)}
                levels.append(made.difference(*levels))
        return None

    def _makes_the_class(self, first, second):
        wider = [[m for m in side if m & self.inside == self.inside] for side in (first, second)]
        narrower = [[m for m in side if not m & self.outside] for side in (first, second)]
        return any(a & b == self.inside for a, b in itertools.product(*wider)) or any(
            a | b == self.inside for a, b in itertools.product(*narrower)
        )

    def right(self, around=None):
        """The least length of a right rule, and the most inputs at that length; or None."""
        needed = self.everything if around is None else 1 << around
        sound = [
            (n, -m.bit_count())
            for m, n in self.terms.items()
            if m & needed and not m & self.outside
        ]
        return (min(sound)[0], -min(sound)[1]) if sound else None

    def left(self):
        """The size of the default left rule, and where it holds if it is a conjunction."""
        if not self.inside or not self.outside:
            return 0, self.inside
        throughout = [m for m in self.literals.values() if m & self.inside == self.inside]
        tightest = reduce(and_, throughout, self.everything)
        if tightest != self.everything:
            return self.terms[tightest], tightest
        return min(n for m, n in self.terms.items() if m and not m & self.inside), None

    def longest(self, space, max_terms=None):
        """The greatest size of a non-trivial DNF that covers the class, or None if there is none.

        `space` holds every possible input, by which triviality is judged.
        """
        everywhere = (1 << len(space)) - 1
        on_space = {literal: bits(holds(literal, space)) for literal in self.literals}
        tidy = {}
        for term in _tidy_terms(list(on_space), on_space, everywhere):
            region = reduce(and_, (on_space[x] for x in term))
            covered = reduce(and_, (self.literals[x] for x in term)) & self.inside
            tidy[region, covered] = max(len(term), tidy.get((region, covered), 0))

        def grow(options, union, covered, size, room):
            best = size if covered == self.inside else -1
            for index, ((region, rows), length) in enumerate(options if room else ()):
                if union | region != everywhere:
                    later = options[index + 1 :] if room > 1 else ()
                    rest = [o for o in later if o[0][0] & region not in (region, o[0][0])]
                    best = max(
                        best, grow(rest, union | region, covered | rows, size + length, room - 1)
                    )
            return best

        best = grow(list(tidy.items()), 0, 0, 0, max_terms or len(tidy))
        return None if best < 0 else best


def is_nontrivial(terms, space):
    """The paper's conditions on a DNF, judged on every possible input."""
    everywhere = (1 << len(space)) - 1
    masks = [[bits(holds(literal, space)) for literal in term] for term in terms]
    regions = [reduce(and_, term, everywhere) for term in masks]
    return (
        all(_is_tidy(term, everywhere) for term in masks)
        and all(a & ~b for a, b in itertools.permutations(regions, 2))
        and reduce(or_, regions, 0) != everywhere
    )


def _is_tidy(masks, everywhere):
    region = reduce(and_, masks, everywhere)
    shorter = (reduce(and_, masks[:i] + masks[i + 1 :], everywhere) for i in range(len(masks)))
    return bool(region) and region not in shorter


def _tidy_terms(literals, masks, everywhere, start=()):
    for index, literal in enumerate(literals):
        term = (*start, literal)
        if _is_tidy([masks[x] for x in term], everywhere):
            yield term
            yield from _tidy_terms(literals[index + 1 :], masks, everywhere, term)


def _combinations(masks, operator, start):
    lengths, newest, length = {}, {start}, 0
    while newest:
        lengths |= dict.fromkeys(newest, length)
        newest = {operator(old, mask) for old in newest for mask in masks} - lengths.keys()
        length += 1
    return lengths
