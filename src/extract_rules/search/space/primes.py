"""A valid strong rule without a search for the smallest: a cover by prime implicants."""

from __future__ import annotations

from extract_rules.logic.formulas import And
from extract_rules.search.space.cell_space import Points
from extract_rules.search.space.side_search import SatSeeker, until_stopped
from rule_solvers.clock import Clock
from rule_solvers.problem import Box

_MOST_TERMS = 2000
_MOST_EFFORT = 20_000_000


def prime_cover(wanted: SatSeeker, unwanted: SatSeeker, clock: Clock) -> list[Box] | None:
    """Terms that together hold on exactly the wanted side, unless that takes too much work."""
    space = wanted.space
    until = wanted.effort + unwanted.effort + _MOST_EFFORT
    terms: dict[int, Box] = {}
    with until_stopped():
        while len(terms) <= _MOST_TERMS and wanted.effort + unwanted.effort <= until:
            point = wanted.solve([-term for term in terms], clock)
            if point is None:
                return _irredundant(wanted, terms, clock)
            box = _prime_around(point, unwanted, clock)
            terms[wanted.condition(And(space.term(box)), clock)] = box
    return None


def _prime_around(point: Points, unwanted: SatSeeker, clock: Clock) -> Box:
    """A sound term that holds at the point, and whose bounds can be neither dropped nor eased."""
    space = unwanted.space

    def intruder(levels: dict[int, int]) -> Points | None:
        """A counterexample. If there is none, the bounds that the proof did not use are dropped."""
        bounds = [bound for bound in levels.items() if bound[1] < space.levels[bound[0]]]
        conditions = [unwanted.condition(x, clock) for x in space.term(tuple(bounds))]
        found = unwanted.solve(conditions, clock)
        if found is None:
            used = unwanted.core(clock)
            sound.clear()
            sound.update(bound for bound, x in zip(bounds, conditions, strict=True) if x in used)
        return found

    sound = dict(space.tightest(point))
    for direction in list(sound):
        if direction in sound:
            intruder(sound | {direction: int(space.levels[direction])})
    for direction in list(sound):
        chain, high = space.directions[direction], int(space.levels[direction]) - 1
        while sound.get(direction, high) < high:
            level = (sound[direction] + high + 1) // 2
            if (found := intruder(sound | {direction: level})) is not None:
                high = int(chain.cell_ranks[found[chain.axis]]) - 1
    return tuple(sorted(sound.items()))


def _irredundant(wanted: SatSeeker, terms: dict[int, Box], clock: Clock) -> list[Box]:
    with until_stopped():
        for term in sorted(terms, key=lambda term: -len(terms[term])):
            if wanted.solve([term, *(-other for other in terms if other != term)], clock) is None:
                del terms[term]
    return list(terms.values())
