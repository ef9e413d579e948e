"""Check a proof file of extract-rules: `python checker.py FILE`.

This file is all that has to be trusted. It imports only the standard library and NumPy, searches
for nothing, and does its sums in whole numbers. docs/proofs.md describes the format.
It exits with 0 if the proof is accepted, 1 if it is rejected, and 2 if it is unreadable.
"""

import gzip
import io
import json
import math
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice, pairwise, permutations, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMATS = ("extract-rules-proof/1", "extract-rules-proof/2")
Json = dict[str, Any]
Longs = NDArray[np.int64]
Mask = NDArray[np.bool_]

_MOST_BYTES, _MOST_LISTS = 2**29, 10**7
_BATCH = 1_000_000
_LARGEST = 2**60  # Sums are kept below this, so that none overflows.
_FREE, _MOVES = 2**15 - 1, np.array([1, 2, 4])
_NEGATIONS = {"<=": ">", "==": "!=", "in": "not in", "missing": "present"}
_NEGATIONS |= {second: first for first, second in _NEGATIONS.items()}
_SIDES = {"right": ("outside",), "left": ("inside",), "strong": ("outside", "inside")}


class RejectedError(Exception):
    """The evidence does not prove the claim."""


class UnreadableError(Exception):
    """The file is not a proof in this format."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise RejectedError(complaint)


def whole(values: Any, low: int, high: int, what: str) -> Longs:
    """A flat array of whole numbers from `low` up to, but not including, `high`."""
    array = np.ravel(values)
    fits = not array.size or (array.dtype.kind == "i" and low <= array.min() <= array.max() < high)
    require(fits, f"{what} is out of range, or not a whole number")
    return array.astype(np.int64, copy=False)


def parts(formula: Json) -> list[Json] | None:
    """Those of an "and" or an "or". A literal has none."""
    require(len({"and", "or", "op"} & set(formula)) == 1, "a formula has two readings, or none")
    return None if "op" in formula else list(formula["and" if "and" in formula else "or"])


def literals(formula: Json) -> list[Json]:
    inner = parts(formula)
    return [formula] if inner is None else [x for part in inner for x in literals(part)]


def negated(formula: Json) -> Json:
    if (inner := parts(formula)) is not None:
        return {"or" if "and" in formula else "and": [negated(part) for part in inner]}
    return formula | {"op": _NEGATIONS[formula["op"]], "missing": not formula["missing"]}


def conjuncts(formula: Json) -> list[Json]:
    inner = parts(formula) if "and" in formula else None
    return [formula] if inner is None else [x for part in inner for x in conjuncts(part)]


def members(literal: Json) -> list[Any]:
    op, value = literal["op"], literal["value"]
    return list(value) if op in ("in", "not in") else [value] if op in ("==", "!=") else []


def passes(literal: Json, values: NDArray[Any]) -> Mask:
    """The values are floats, with NaN where missing, or else categories, with None."""
    op, is_number = literal["op"], values.dtype != object
    require(op in _NEGATIONS, "a literal has an unknown operator")
    require(op != ("present" if literal["missing"] else "missing"), "a literal contradicts itself")
    if op in ("<=", ">"):
        met = values.astype(float, copy=False) <= float(literal["value"])
    elif is_number:
        met = np.isin(values, np.array(members(literal), dtype=float))
    else:
        met = np.fromiter(map(set(members(literal)).__contains__, values), bool, len(values))
    gaps = np.isnan(values) if is_number else values == np.array(None)
    return np.where(gaps, bool(literal["missing"]), met == (op in ("<=", "==", "in", "missing")))


def truth(formula: Json, test: Callable[[Json], Mask], size: int) -> Mask:
    if (inner := parts(formula)) is None:
        return test(formula)
    result, join = np.full(size, "and" in formula), np.minimum if "and" in formula else np.maximum
    for part in inner:
        result = join(result, truth(part, test, size))
    return result


def columns_of(given: Json) -> dict[str, NDArray[Any]]:
    kinds = {True: float, False: object}
    return {x["name"]: np.array(x["values"], kinds[x["numeric"]]) for x in given["columns"]}


class Rows:
    """The rows, ranked along chains that have been shown to express every letter."""

    def __init__(self, given: Json, chains: Sequence[Sequence[int]]) -> None:
        self.target = whole(given["target"], 0, 2, "a row's class") == 1
        self.columns = columns_of(given)
        letters, size = given["letters"], len(self.target)
        require(all(x.shape == (size,) for x in self.columns.values()), "a column lacks a row")
        self.ranks = np.zeros((size, max(1, len(chains))), dtype=np.int16)
        self.cuts = {np.packbits(np.full(size, value)).tobytes() for value in (False, True)}
        expressed = set(self.cuts)
        for ranks, chain in zip(self.ranks.T, chains, strict=False):
            require(len(chain) < _FREE, "a chain is too long")
            for k in whole(chain, -len(letters), len(letters), "a chain's letter").tolist():
                ranks += self.test(letters[max(k, ~k)]) == (k < 0)
            expressed |= {np.packbits(ranks <= level).tobytes() for level in range(len(chain))}
        for held in map(self.test, letters):
            self.cuts |= {np.packbits(held).tobytes(), np.packbits(~held).tobytes()}
        require(self.cuts <= expressed, "a letter, or its negation, is in no chain")

    def test(self, literal: Json) -> Mask:
        if "weights" not in literal:
            return passes(literal, self.columns[literal["feature"]])
        addends = (weight * self.columns[name] for name, weight in literal["weights"].items())
        return passes(literal, sum(addends, np.zeros(len(self.target))))


class LowerBound:
    """No set of terms that holds just the wanted rows costs less than the bound.

    Such a set holds all the weight. If no term holds more than `unit` for each unit of its cost,
    the set costs at least the total. Where that falls short by a gap, no term in a cheaper set
    wastes more than the gap; the listed terms stand in for all those, and make no such set.
    """

    def __init__(self, ranks: NDArray[np.int16], wanted: Mask, claim: Json, proof: Json) -> None:
        self._all_ranks, self._wanted, self._proof = ranks, wanted, proof
        self._rows = rows = whole(proof["rows"], 0, len(wanted), "a weighted row")
        self._weights = whole(proof["weights"], 0, 2**31, "a weight")
        require(wanted[rows].all(), "a weighted row is one that no term has to hold")
        require(len(set(rows)) == len(rows) == len(self._weights), "rows and weights do not match")
        require(self._weights.sum() < 2**31, "the weights are too large")
        self._ranks, self._unit = ranks[rows], whole(proof["unit"], 1, 2**31, "the unit").item()
        self._counts_terms, limit = claim["objective"] == "terms", _limit(claim)
        self.longest = whole(_LARGEST if limit is None else limit, 0, 2**63, "the limit").item()
        if claim["bound"] is None:
            require(len(rows) and not proof["terms"], "no row is shown to be out of reach")
            self._gap = _LARGEST
        else:
            self._cheaper = (whole(claim["bound"], 0, 2**28, "the bound").item() - 1) * self._unit
            self._gap = self._cheaper - int(self._weights.sum())
        self._held = np.ones((len(proof["terms"]), len(rows)), dtype=bool)
        for index, term in enumerate(proof["terms"]):
            ways, levels = whole(term, 0, _FREE, "a listed term's bound").reshape(-1, 2).T
            self._held[index] = (self._ranks[:, ways] <= levels).all(axis=1)
        self._prices = self._price(np.array([len(term) for term in proof["terms"]], np.int64))

    def check(self) -> None:
        require((self._held @ self._weights <= self._prices).all(), "a term outweighs its cost")
        require(len(self._proof["trees"]) == len(self._rows), "a weighted row has no tree")
        for count, tree in enumerate(self._proof["trees"], start=1):
            self._check_tree(count, tree)
        if 0 <= self._gap < _LARGEST:
            self._check_covers()

    def _price(self, lengths: Longs) -> Longs:
        return np.asarray(self._unit * (np.ones_like(lengths) if self._counts_terms else lengths))

    def _is_open(self, weight: NDArray[Any], lengths: Longs) -> Mask:
        """Whether a term of at most this weight, and at least this length, could matter."""
        wastes_little = self._price(lengths) - weight <= max(self._gap, -1)
        return np.asarray(wastes_little & (lengths <= self.longest))

    def _check_tree(self, count: int, tree: Json) -> None:
        """For the terms that hold the last of the first `count` weighted rows, and no later one.

        A node stands for the terms that have its box's bounds or tighter ones, and none below its
        floor. Each bound may be taken to touch one of those rows: tightening it loses none.
        """
        ranks, weights = self._ranks[:count].T.copy(), self._weights[:count].astype(np.int32)
        width, may_shut_out = len(ranks), ~self._wanted
        may_shut_out[self._rows[count:]] = True
        steps = whole(tree["steps"], -len(self._held), len(self._wanted), "a step")
        children = whole(tree["children"], 0, width + 1, "a number of children")
        ways = np.append(0, whole(tree["directions"], 0, width, "a direction"))
        require(len(steps) == len(children) == len(ways) == 1 + children.sum(), "a branch is lost")
        first_child, batch = 1 + np.cumsum(children) - children, 1 + 4 * _BATCH // ranks.size
        root = np.zeros(1, np.int64), np.full((1, width), _FREE, np.int16), ranks[None, :, -1]
        pending: list[tuple[NDArray[Any], ...]] = [(*root, np.ones((1, count), dtype=bool))]
        while pending:
            state = pending.pop()
            pending += [tuple(x[batch:] for x in state)] * (len(state[0]) > batch)
            node, box, floor, inside = (x[:batch] for x in state)
            owner, way = np.nonzero(box != _FREE)
            box[owner, way] = np.minimum(box[owner, way], (ranks[way] * inside[owner]).max(axis=1))
            length = np.bincount(owner, minlength=len(node))
            is_open = (box >= floor).all(axis=1) & self._is_open(inside @ weights, length)

            listed = np.flatnonzero(is_open & (steps[node] < 0))
            terms = ~steps[node[listed]]
            require((self._held[terms, :count] >= inside[listed]).all(), "a term holds too little")
            require((self._prices[terms] <= self._price(length[listed])).all(), "a term is dearer")

            rest = is_open & (steps[node] >= 0)
            node, box, floor, inside, length = (x[rest] for x in (node, box, floor, inside, length))
            require(may_shut_out[steps[node]].all(), "a branch shuts out a row that may be held")
            pivot = self._all_ranks[steps[node]]
            parent = np.repeat(np.arange(len(node)), children[node])
            order = np.arange(len(parent)) - np.searchsorted(parent, parent)
            child = first_child[node[parent]] + order
            place = np.full(box.shape, -1, dtype=np.int32)
            place[parent, ways[child]] = order
            # Every way to shut the row out that has no child must lose too much.
            owner, way = np.nonzero((pivot > floor) & (place < 0))
            kept = (inside[owner] & (ranks[way] < pivot[owner, way, None])) @ weights
            longer = length[owner] + (box[owner, way] == _FREE)
            require(not self._is_open(kept, longer).any(), "a term that could matter is left out")
            way, box, each = ways[child], box[parent], np.arange(len(child))
            box[each, way] = level = np.minimum(box[each, way], pivot[parent, way] - 1)
            # Terms that shut the row out in an earlier direction are done.
            floor = np.maximum(floor[parent], pivot[parent] * (place[parent] < order[:, None]))
            inside = inside[parent] & (ranks[way] <= level[:, None])
            pending += [(child, box, floor, inside)] * (len(child) > 0)

    def _check_covers(self) -> None:
        """A line has an entry for each term, and those of a cover add up to at least its level.

        So under any weights, a cover costs the weighted levels plus what each of its terms wastes.
        """
        lines, levels = list(self._held.T), [1] * len(self._rows)
        pending = [np.zeros(len(self._held), dtype=np.int8)]
        for step in self._proof["cover"]:
            require(pending, "the cover tree goes on after its last branch")
            taken = pending.pop()
            if not isinstance(step, dict):
                is_it = np.arange(len(taken)) == whole(step, 0, len(taken), "a cover's term").item()
                pending += [np.where(is_it, np.int8(sign), taken) for sign in (-1, 1)]
                continue
            used = whole(step["lines"], 0, len(lines), "a line")
            weights = whole(step.get("weights", [1] * len(used)), 0, _LARGEST, "a multiplier")
            require(len(weights) == len(used), "a line has no multiplier")
            pairs = list(zip(weights, used, strict=True))
            level = sum(int(weight) * levels[k] for weight, k in pairs)
            require(level < _LARGEST, "a sum is too large")  # No entry is above its level.
            held = sum((weight * lines[k] for weight, k in pairs), np.zeros(len(taken), np.int64))
            if "weights" not in step:
                # Terms are taken whole, so half of the sum may be rounded up.
                levels.append((level + 1) // 2)
                lines.append(np.minimum((held + 1) // 2, levels[-1]))
                pending.append(taken)
                continue
            waste = self._prices - held
            chosen = waste[(taken > 0) | ((taken == 0) & (waste < 0))].tolist()
            if (spare := self._cheaper - level - sum(chosen)) >= 0:
                pending.append(np.where((taken == 0) & (waste > spare), np.int8(-1), taken))
        require(not pending, "a shorter rule may exist")


def _limit(claim: Json) -> Any:
    return claim.get("language", {}).get("max_term_size")


def check_on_rows(claim: Json, given: Json, proof: Json) -> str:
    rows, formula, bound = Rows(given, proof["chains"]), claim["formula"], claim["bound"]
    outer, inner = {"dnf": ("or", "and"), "cnf": ("and", "or")}[claim["form"]]
    group = "term" if outer == "or" else "clause"
    unit = {"literals": "literal", "terms": group}[claim["objective"]]
    require(claim["kind"] == "strong", "only strong rules are proved on rows")
    # A CNF is the negation of a DNF for the other rows.
    (lower := LowerBound(rows.ranks, rows.target == (outer == "or"), claim, proof)).check()
    family = f"{claim['form'].upper()} of the {_count(len(given['letters']), 'letter')}"
    family += f", in {group}s of at most {lower.longest}," * (_limit(claim) is not None)
    exact = f"is exact on the {_count(len(rows.target), 'row')}"
    if formula is None:
        return f"No {family} {exact}" + ("." if bound is None else f" in under {bound} {unit}s.")
    groups, tests = [part[inner] for part in formula[outer]], literals(formula)
    require([x for own in groups for x in own] == tests, "the rule is not in its stated form")
    cuts = {np.packbits(rows.test(test)).tobytes() for test in tests}
    require(cuts <= rows.cuts, "the rule has a test that cuts the rows as no letter does")
    require(max(map(len, groups), default=0) <= lower.longest, "the rule breaks its own limit")
    is_right = truth(formula, rows.test, len(rows.target)) == rows.target
    require(is_right.all(), "the rule is wrong on a row")
    cost = len(tests if unit == "literal" else groups)
    verdict = "fewer: it is minimal" if bound == cost else f"under {bound}: it may not be minimal"
    return f"The rule {exact}, with {_count(cost, unit)}. No exact {family} has {verdict}."


class CellSets:
    """The possible inputs. A box is a mask with some cells of each feature or one-hot group."""

    def __init__(self, given: Json, tests: Iterable[Json]) -> None:
        self.theory = {"and": given["theory"]}
        cuts: dict[str, list[float]] = {x["name"]: [] for x in given["features"] if x["numeric"]}
        tests = [*given["letters"], *tests, *literals(self.theory)]
        for test in tests:
            if (own := cuts.get(test["feature"])) is not None:
                own += [y for x in map(float, members(test)) for y in (x, np.nextafter(x, -np.inf))]
                own += [float(test["value"])] if test["op"] in ("<=", ">") else []
        self.points: dict[str, NDArray[Any]] = {}  # No test changes within a cell.
        self.column: dict[str, int] = {}
        possible: list[Mask] = []
        for group in given["one_hot"]:
            names = group["columns"]
            require(len({*names} - {*self.column}) == len(names), "one-hot groups overlap")
            choices = np.eye(len(names), len(names) + (not group["exhaustive"]))
            self.points |= zip(names, choices, strict=True)
            self.column |= dict.fromkeys(names, len(possible))
            possible.append(np.ones(choices.shape[1], dtype=bool))
        for feature in [x for x in given["features"] if x["name"] not in self.column]:
            name = feature["name"]
            edges = np.unique([cut for cut in cuts.get(name, ()) if abs(cut) < np.inf])
            points = np.append(edges, [np.inf, np.nan])
            if not feature["numeric"]:
                known = [*feature["categories"]]
                if feature.get("other"):  # Those that only a test names, and then all the rest.
                    known += [*(x for t in tests if t["feature"] == name for x in members(t)), ...]
                points = np.array([*dict.fromkeys(known), None], dtype=object)
            cells = np.append(np.ones(len(points) - 1, dtype=bool), bool(feature["missing"]))
            if feature["numeric"] and feature["integer"]:
                cells[1:-2] = np.floor(edges[:-1]) < np.floor(edges[1:])
            self.points[name], self.column[name] = points, len(possible)
            possible.append(cells)
        self.starts, self.width = np.cumsum([0, *map(len, possible)]), len(possible)
        self.owner = np.repeat(np.arange(len(possible)), np.diff(self.starts))
        self.everything = self.narrowed(np.concatenate(possible), self.theory)

    def passing(self, literal: Json) -> Mask:
        return passes(literal, self.points[literal["feature"]])

    def narrowed(self, box: Mask, formula: Json) -> Mask:
        """The box without the cells that a conjunct on a single column rules out."""
        box = box.copy()
        for part in conjuncts(formula):
            if len(columns := self.read_by(part)) == 1:
                cells = self.of(box, columns.pop())
                cells &= truth(part, self.passing, len(cells))
        return box

    def read_by(self, formula: Json) -> set[int]:
        return {self.column[x["feature"]] for x in literals(formula)}

    def at(self, values: Json) -> Mask:
        """The box of one input."""
        box = np.ones(self.starts[-1], dtype=bool)
        for name, points in self.points.items():
            cells, value = self.of(box, self.column[name]), values[name]
            if points.dtype == object:
                cells &= np.arange(len(cells)) == [*points].index(value if value in points else ...)
            elif np.isnan(points[-1]):
                cells &= np.arange(len(cells)) == points.searchsorted(np.array(value, float))
            else:
                cells &= points == value
        require(np.array_equal(self.owner[box], range(self.width)), "an input has no cell")
        return box

    def may_hold(self, formula: Json, box: Mask) -> bool:
        """False only if the formula holds nowhere in the box."""
        if (inner := parts(formula)) is None:
            return bool(self.of(box, self.column[formula["feature"]])[self.passing(formula)].any())
        return (all if "and" in formula else any)(self.may_hold(part, box) for part in inner)

    def of(self, box: Mask, column: int) -> Mask:
        return box[self.starts[column] : self.starts[column + 1]]


class ProofSpace:
    """Shows that no input of a box reaches leaves whose gains meet a group of inequalities.

    Let each turn of each split have a toll. A tree's path pays the tolls on it. A column's cell
    collects, at every split on that column, the toll of the turn that it would take. No toll is
    negative, so an input collects at least what its paths pay. Hence its gains are at most the best
    path of each tree after tolls, plus the best collection of each column.
    """

    def __init__(self, given: Json, tests: Iterable[Json], tick: Callable[[], Any] = int) -> None:
        """`tests` are those of the cases to come. `tick` is called often, and may raise."""
        self.cells = cells = CellSets(given, tests)
        self.letters = given["letters"]
        self.columns = np.array([cells.column[x["feature"]] for x in given["letters"]], np.int64)
        self.letter = whole(given["splits"], -1, len(self.columns), "a split's letter")
        size = len(self.letter)
        self.roots = whole(given["roots"], 0, size, "a root")
        self.children = whole(given["children"], -1, size, "a child").reshape(size, 2)
        reached = np.append(self.roots, self.children[self.letter >= 0])
        require(reached.min() >= 0 and np.bincount(reached).max() == 1, "the nodes are not trees")
        self.tree = np.searchsorted(self.roots, range(size), "right") - 1
        is_apart = self.tree[self.children] == self.tree[:, None]
        is_in_order = (np.diff(self.roots) > 0).all() and not self.roots[0]
        require(is_in_order and is_apart[self.letter >= 0].all(), "the trees' nodes are mixed")
        # Each letter passes runs of cells, given by their first cell and the one after their last.
        runs = [np.zeros((0, 3), np.int64)]
        for index, letter in enumerate(given["letters"]):
            tick()
            padded = np.concatenate([[False], cells.passing(letter), [False]])
            edges = np.flatnonzero(padded[1:] != padded[:-1]) + cells.starts[self.columns[index]]
            runs.append(np.column_stack([np.full(len(edges) // 2, index), edges.reshape(-1, 2)]))
        self._runs = np.concatenate(runs).T
        self._batch = max(1, _BATCH // max(size, cells.starts[-1], self._runs.shape[1]))

    def refute(self, case: Json, group: Json, steps: Iterable[Any], box: Any = True) -> list[Any]:
        """No input of the box meets the case and the group, unless it has the returned leaves."""
        levels = whole(group["levels"], -_LARGEST, _LARGEST, "a level")
        gains = whole(group["gains"], -(2**40), 2**40, "a gain")
        gains = gains.reshape(len(levels), len(self.letter))
        peaks = np.array([np.abs(row).max() for row in gains], dtype=float)
        largest = peaks * len(self.roots) + np.abs(levels)
        single: list[list[int]] = []
        tolled = self._tolled(case, box, steps, single)
        while batch := list(islice(tolled, self._batch)):
            weights = np.zeros((len(batch), len(levels)), dtype=np.int64)
            tolls = np.zeros((len(batch), 2 * len(self.letter)), dtype=np.int64)
            for own, paid, (_, step) in zip(weights, tolls, batch, strict=True):
                own[:] = whole(step["weights"], 0, _LARGEST, "a weight")
                turns = whole(np.cumsum(step["turns"]), 0, len(paid), "a turn")
                amounts = whole(step["tolls"], 0, _LARGEST, "a toll")
                require(len(turns) == len(amounts), "a turn has no toll")
                require((self.letter[turns // 2] >= 0).all(), "a leaf has a toll")
                require(own @ largest + amounts.sum(dtype=float) < _LARGEST, "a sum is too large")
                paid[turns] = amounts
            bounds = self._bounds(np.array([box for box, _ in batch]), weights, gains, tolls)
            require((bounds < weights @ levels).all(), "a part's tolls leave room for an input")
        return [leaves for leaves in single if (gains[:, leaves].sum(axis=1) >= levels).all()]

    def _tolled(
        self, case: Json, box: Any, steps: Iterable[Any], single: list[Any]
    ) -> Iterator[Any]:
        """The parts that have tolls. Any other has no input, or adds its leaves to `single`."""
        pending = [self.cells.narrowed(self.cells.everything & box, case)]
        for step in steps:
            require(pending, "the proof goes on after its last part")
            box = pending.pop()
            if step is not None and "op" in step:
                pending += [self.cells.narrowed(box, x) for x in (negated(step), step)]
            elif not np.logical_or.reduceat(box, self.cells.starts[:-1]).all():
                continue
            elif step is not None:
                yield box, step
            elif self.cells.may_hold({"and": [case, self.cells.theory]}, box):
                single.append(self.leaves_at(box))
        require(not pending, "a part is left without a proof")

    def leaves_at(self, box: Mask) -> list[int]:
        leaves = self._leaves(box[None], np.zeros_like(self.children))[2]
        require(len(leaves) == len(self.roots), "a part that is said to be empty is not")
        return sorted(leaves.tolist())

    def inequality(self, gains: Longs, level: int) -> tuple[Longs, int]:
        """Any two sums differ by a multiple of some step, so the level rises to the next sum."""
        leaves = np.flatnonzero(self.letter < 0)
        firsts = gains[leaves[np.searchsorted(leaves, self.roots)]]
        step = int(np.gcd.reduce(gains[leaves] - firsts[self.tree[leaves]])) or 1
        return gains * (self.letter < 0), level + (int(firsts.sum()) - level) % step

    def _bounds(self, boxes: Mask, weights: Longs, gains: Longs, tolls: Longs) -> Longs:
        """For each box, a bound on the weighted gains of its inputs."""
        box, tree, leaf, paid = self._leaves(boxes, tolls)
        best = np.full(len(boxes) * len(self.roots), -4 * _LARGEST)
        gained = sum(weights[box, index] * row[leaf] for index, row in enumerate(gains))
        np.maximum.at(best, box * len(self.roots) + tree, gained - paid)
        # Every cell collects all the tolls for no, and the difference where its letter passes.
        owner, turn = np.divmod(np.flatnonzero(tolls > 0), tolls.shape[1])
        signed, (letter, first, after) = tolls[owner, turn] * (1 - 2 * (turn % 2)), self._runs
        differences = np.zeros((len(self.columns), len(boxes)), dtype=np.int64)
        np.add.at(differences.ravel(), self.letter[turn // 2] * len(boxes) + owner, signed)
        run, own = np.nonzero(differences[letter])
        changes = np.zeros((len(boxes), boxes.shape[1] + 1), dtype=np.int64)
        np.add.at(changes, (own, first[run]), differences[letter[run], own])
        np.subtract.at(changes, (own, after[run]), differences[letter[run], own])
        collected = np.where(boxes, np.cumsum(changes, axis=1)[:, :-1], -4 * _LARGEST)
        total: Longs = np.maximum.reduceat(collected, self.cells.starts[:-1], axis=1).sum(axis=1)
        np.add.at(total, owner, np.maximum(-signed, 0))
        return np.asarray(total + best.reshape(len(boxes), -1).sum(axis=1))

    def can_turn(self, boxes: Mask) -> Mask:
        """As (yes, no) × letters × boxes."""
        (letter, first, after), from_zero = self._runs, ((1, 0), (0, 0))
        before = np.cumsum(np.pad(boxes.T, from_zero), axis=0)
        so_far = np.cumsum(np.pad(before[after] - before[first], from_zero), axis=0)
        passing = np.diff(so_far[np.searchsorted(letter, range(len(self.columns) + 1))], axis=0)
        in_column = np.diff(before[self.cells.starts], axis=0)[self.columns]
        return np.stack([passing > 0, passing < in_column])

    def _leaves(self, boxes: Mask, tolls: Longs) -> tuple[Longs, ...]:
        """Each leaf that a box may reach: the box, the tree, the leaf, and the tolls on the way."""
        can_turn = self.can_turn(boxes).reshape(2, -1)
        box, tree = np.divmod(np.arange(len(boxes) * len(self.roots)), len(self.roots))
        walkers = [box, tree, self.roots[tree], np.zeros(len(box), dtype=np.int64)]
        ended, tolls, children = [], tolls.ravel(), self.children.ravel()
        while len(walkers[0]):
            letter = self.letter[walkers[2]]
            at_leaf, at_split = np.flatnonzero(letter < 0), np.flatnonzero(letter >= 0)
            ended.append([values[at_leaf] for values in walkers])
            keys = letter[at_split] * len(boxes) + walkers[0][at_split]
            yes, no = at_split[can_turn[0][keys]], at_split[can_turn[1][keys]]
            going = np.concatenate([yes, no])
            box, tree, node, paid = (values[going] for values in walkers)
            turn = 2 * node + (np.arange(len(going)) >= len(yes))
            walkers = [box, tree, children[turn], paid + tolls[box * len(children) + turn]]
        return tuple(map(np.concatenate, zip(*ended, strict=True)))


class Target:
    """Each side as groups of inequalities: as given, or else worked out from the leaves' scores."""

    def __init__(self, claim: Json, given: Json, tests: Iterable[Json] = ()) -> None:
        require(claim["where"] in (None, *given["theory"]), "the proof is for another `where`")
        self.space, self.given, self.vote = ProofSpace(given, tests), given, given.get("totals", {})
        self.outranks, self.groups = cache(self._outranks), cache(self._groups)
        if vote := self.vote:  # The last row is the base, which counts as a tree of one leaf.
            self.is_leaf = np.append(self.space.letter < 0, True)
            self.scores = np.zeros((len(self.is_leaf), len(vote["base"])))
            self.scores[self.is_leaf] = np.vstack([np.transpose(vote["scores"]), vote["base"]])
            is_valid = np.isfinite(self.scores).all() and vote["blur"] >= 0 < vote["divisor"]
            require(is_valid, "a score is not valid")
        if is_derived(given):
            require("target" not in claim, "only a class follows from the leaves alone")
            require(len(given["classes"]) == len(vote["base"]), "a class has no total")
            is_any = claim["scope"] == "pairs" and not claim["order"]
            self.index = None if is_any else given["classes"].index(claim["class"])

    def rounding(self, scores: NDArray[Any]) -> tuple[float, float, Mask]:
        """A unit whose multiples add up exactly, the most that two totals can be out by, and the
        rows that are such multiples. Each total rounds at each tree, the base and the division."""
        starts, kind = [*self.space.roots, len(scores) - 1], np.finfo(self.vote["precision"])
        largest = float(np.maximum.reduceat(np.abs(scores).max(axis=1), starts).sum()) or 1.0
        unit, blur = 2.0 ** (math.frexp(largest)[1] - min(30, kind.nmant - 3)), self.vote["blur"]
        error = 2 * (len(starts) + 2) * float(kind.eps) * largest + blur * self.vote["divisor"]
        return unit, error, (scores % unit == 0).all(axis=1) & (not blur)

    def _outranks(self, winner: int, loser: int) -> tuple[Longs, int]:
        """Only an inexact leaf gets the benefit of the error, so that exact ties stay exact."""
        unit, error, is_exact = self.rounding(pair := self.scores[:, [winner, loser]])
        gains = (np.ceil(pair[:, 0] / unit) - np.floor(pair[:, 1] / unit)).astype(np.int64)
        slack, starts = math.ceil(error / unit) + 1, [*self.space.roots, len(pair) - 1]
        can_tie = np.logical_or.reduceat(is_exact & self.is_leaf, starts).all()
        gains += slack * ~is_exact * can_tie
        lead = ((winner < loser) != (self.vote["ties"] == "first")) - slack * (not can_tie)
        return self.space.inequality(gains[:-1], lead - int(gains[-1]))

    def _groups(self, side: str) -> list[Json]:
        if not is_derived(self.given):
            return list(self.given[side])
        rivals = [x for x in range(self.scores.shape[1]) if x != self.index]
        if side == "inside":
            return [_group(self.outranks(self.index, x) for x in rivals)]
        return [_group([self.outranks(x, self.index)]) for x in rivals]

    def is_off(self, side: str, leaves: list[int]) -> bool:
        """Whether the inputs that reach these leaves are sure not to be on that side."""
        if is_derived(self.given) and not self.vote["blur"]:
            totals, kind = self.scores[-1], np.dtype(self.vote["precision"]).type
            for scores in self.scores[leaves]:
                totals = (totals + scores).astype(kind).astype(float)
            final = totals.astype(kind) / kind(self.vote["divisor"])
            best = np.flatnonzero(final == final.max())[0 if self.vote["ties"] == "first" else -1]
            return bool(best == self.index) != (side == "inside")
        sums = ((np.array(x["gains"])[:, leaves], x["levels"]) for x in self.groups(side))
        misses_all = all((gains.sum(axis=1) < levels).any() for gains, levels in sums)
        return misses_all or leaves in self.given["near_ties"].get(side, ())

    def rule_out(self, side: str, case: Json, proofs: list[Any], box: Any = True) -> None:
        require(len(proofs) == len(self.groups(side)), "a group of inequalities has no proof")
        for group, steps in zip(self.groups(side), proofs, strict=True):
            for leaves in self.space.refute(case, group, steps, box):
                require(self.is_off(side, leaves), "a part's leaves meet the inequalities")

    def falls(self, order: int) -> Iterator[Json]:
        """The ways to lose the class or, with no order, to go from a later class to an earlier."""
        if not is_derived(self.given):
            yield from self.given["falls"]
            return
        units, keeps_order = np.eye(count := self.scores.shape[1]), not self.vote["blur"]
        for lost, rival in permutations(range(count), 2):
            if lost == self.index if order else rival < lost:
                first = _group(self.outranks(lost, x) for x in range(count) if x != lost)
                sides = [first, _group([self.outranks(rival, lost)])]
                signs = units[lost] - units[rival]
                yield {"signs": signs, "keeps_order": keeps_order, "window": 0, "sides": sides}


def is_derived(given: Json) -> bool:
    return "classes" in given and not {"inside", "outside", "falls"} & set(given)


def _group(inequalities: Iterable[tuple[Any, int]]) -> Json:
    pairs = list(inequalities)
    return {"gains": np.array([x for x, _ in pairs], np.int64), "levels": [x for _, x in pairs]}


class Pins:
    """Rules out short terms, where the columns vary independently.

    A term that implies the target still does once each of its columns is *pinned* to one cell. One
    literal always holds on a cell whose *move* is 1 or 2, so a pin there costs 1, and any other 2.
    """

    def __init__(self, target: Target, moves: Any) -> None:
        self._space, cells = target.space, target.space.cells
        (self._group,), self.moves = target.groups("inside"), 2 ** whole(moves, 0, 3, "a move")
        self._each = np.arange(cells.width)
        require(all(len(cells.read_by(x)) < 2 for x in conjuncts(cells.theory)), "columns are tied")
        can_hold = self._space.can_turn(cells.everything & [self.moves > 0, self.moves < 4])
        require((can_hold[..., 0] == can_hold[..., 1]).all(), "a literal holds on no cheap cell")
        # Each leaf's turns in the order of their columns, and one more that is always taken.
        letter, children, count = self._space.letter, self._space.children, len(self._space.columns)
        turn_to, self._leaves = np.full(len(letter), -1), np.flatnonzero(letter < 0)
        turn_to[children[letter >= 0].ravel()] = np.flatnonzero(np.repeat(letter >= 0, 2))
        leaf, turn = np.arange(len(self._leaves)), turn_to[self._leaves]
        found = [(leaf, np.full(len(leaf), 2 * count))]
        while len(leaf := leaf[turn >= 0]):
            turn = turn[turn >= 0]
            found.append((leaf, letter[turn // 2] + count * (turn % 2)))
            turn = turn_to[turn // 2]
        leaf, turns = map(np.concatenate, zip(*found, strict=True))
        keys = leaf * len(cells.starts) + np.append(np.tile(self._space.columns + 1, 2), 0)[turns]
        pairs, self._firsts = np.unique(np.sort(keys), return_index=True)
        self._turns = turns[keys.argsort()]
        self._leaf, self._column = np.divmod(pairs, len(cells.starts))

    def gains(self, allowed: Mask, is_pinned: Mask, spare: int, step: Json) -> tuple[int, Longs]:
        """For the step's input: how far the pins leave it from the target, and the most that each
        column could add by each move. A leaf's lead is shared by the columns that must move."""
        space, cells = self._space, self._space.cells
        point = whole(np.add(step["input"], cells.starts[:-1]), 0, len(allowed), "a cell")
        is_input = np.array_equal(cells.owner[point], range(cells.width))
        require(is_input and cells.everything[point].all(), "a counterexample is no input")
        is_free, is_own = ~is_pinned[cells.owner], np.bincount(point, minlength=len(allowed)) > 0
        may_go = allowed & is_free & (self.moves == _MOVES[:, None])
        # A bit for each move that takes a turn, and 8 if it is taken without one.
        turns = space.can_turn(np.vstack([may_go, np.where(is_free, is_own, allowed)]))
        ways = np.append(turns @ [1, 2, 4, 8], 8).astype(np.uint8)
        ways = np.bitwise_and.reduceat(ways[self._turns], self._firsts)
        cost = np.bincount(self._leaf, np.array([np.inf, 1, 1, 1, 2, 1, 1, 1, *[0] * 8])[ways])
        line = whole(step["inequality"], 0, len(self._group["levels"]), "an inequality").item()
        values = whole(self._group["gains"][line], -(2**40), 2**40, "a gain")[self._leaves]
        tree, firsts = space.tree[self._leaves], np.searchsorted(self._leaves, space.roots)
        best = np.maximum.reduceat(np.where(cost == 0, values, -(2**40)), firsts)
        lead = (values - best[tree]) * (cost <= spare)
        kept = np.flatnonzero((lead[self._leaf] > 0) & (ways < 8))
        leaf, column, has = self._leaf[kept], self._column[kept] - 1, ways[kept, None] & _MOVES > 0
        slots, slot = np.unique(tree[leaf] * len(is_pinned) + column, return_inverse=True)
        shares = np.zeros((len(slots), 3), np.int64)
        ease = whole(step["ease"], 1, 2**12, "an ease")[column]
        size, eases = np.bincount(leaf)[leaf], np.bincount(leaf, ease)[leaf].astype(np.int64)
        for turn in (size == 1, size == 2, size > 2):
            least = np.where(has, shares[slot], _LARGEST).min(axis=1)
            left = (lead[leaf] - np.bincount(leaf, least)[leaf].astype(np.int64)).clip(0)
            needed = has * (least - -left * ease // eases)[:, None]
            np.maximum.at(shares, slot[turn], needed[turn])
        gains = np.zeros((len(is_pinned), 3), np.int64)
        np.add.at(gains, slots % len(is_pinned), shares)
        return int(self._group["levels"][line]) - int(best.sum()), gains

    @staticmethod
    def most(gains: Longs, spare: int) -> int:
        """By the best `spare` units of cost, where a dear move may be taken by halves."""
        first = np.maximum(gains[:, :2].max(axis=1), (gains[:, 2] + 1) // 2 * (spare > 1))
        units = np.append(first, (gains[:, 2] - first).clip(0) * (spare > 1))
        return int(np.sort(units)[::-1][:spare].sum())

    def parts(self, state: tuple[Mask, Mask, int], cells: Any) -> list[tuple[Mask, Mask, int]]:
        """The terms that do not pin a column to some of its cells, and then those that do."""
        (allowed, is_pinned, spare), owner = state, self._space.cells.owner
        cells = whole(cells, 0, len(owner), "a pin's cell")
        column, inside = owner[cells[0]], np.isin(np.arange(len(owner)), cells)
        require((owner[cells] == column).all(), "a pin is in two columns")
        cost = (not is_pinned[column]) * (1 + int(self.moves[cells].min() == 4))
        pinned = allowed & (inside | (owner != column)), is_pinned | np.equal(column, self._each)
        return [(allowed & ~inside, is_pinned, spare), (*pinned, spare - cost)]

    def root(self, barred: Sequence[str], bound: int) -> tuple[Mask, Mask, int]:
        """The cells that a pin may be on, the pinned columns, and the cost that is left."""
        cells = self._space.cells
        columns = [x for name, x in cells.column.items() if name not in barred]
        return cells.everything & np.isin(cells.owner, columns), self._each < 0, bound - 1

    def check(self, barred: Sequence[str], bound: int, steps: Iterable[Any]) -> None:
        pending = [self.root(barred, whole(bound, 1, _FREE, "the bound").item())]
        for step in steps:
            require(pending, "the proof goes on after its last pin")
            if isinstance(step, list):
                pending += [x for x in self.parts(pending.pop(), step) if x[2] >= 0]
            else:
                shortfall, gains = self.gains(*(state := pending.pop()), step)
                require(self.most(gains, state[2]) < shortfall, "a shorter term may exist")
        require(not pending, "some pins are left without a proof")


def check_on_space(claim: Json, given: Json, proof: Json) -> str:
    formula, bound = claim["formula"], claim.get("bound")
    target = Target(claim, given, literals(formula))
    for side in _SIDES[claim["kind"]]:
        wrong = negated(formula) if side == "inside" else formula
        require(len(proof[side]) == len(cases := wrong.get("or", [wrong])), "a case has no proof")
        for case, proofs in zip(cases, proof[side], strict=True):
            target.rule_out(side, case, proofs)
    where = {"right": "only where", "left": "wherever", "strong": "just where"}[claim["kind"]]
    holds = f"On every possible input, the rule holds {where} the target does."
    if bound is None:
        return f"{holds} Its size is unproved."
    barred = claim.get("language", {}).get("exclude", [])
    Pins(Target(claim, given), proof["moves"]).check(barred, bound, proof["pins"])
    tests = "the trees' tests" + "".join(f", but none of {name}," for name in barred)
    shorter = f"No term of under {bound} of {tests} holds on some input, and only there."
    return f"{holds} It has {_count(len(literals(formula)), 'literal')}. {shorter}"


@np.errstate(over="ignore")  # The first cell starts at the lowest float.
def reach(cells: CellSets, row: Json, actions: Sequence[Json]) -> Mask:
    """The cells that a change may move the row's columns to."""
    home, allowed = cells.at(row["input"]), cells.everything.copy()
    for name, points in () if row["blanks"] else cells.points.items():
        cells.of(allowed, cells.column[name])[:] &= [
            x == x and x not in (None, ...) for x in points
        ]
    for action in actions:
        column, highs = cells.column[name := action["column"]], cells.points[name]
        own, is_home = cells.of(allowed, column), cells.of(home, column)
        if action["move"] == "fixed":
            own[:] = False
            continue
        if places := [truth(x, cells.passing, len(own)) for x in action["order"]]:
            lows = highs = np.select(places, np.arange(len(places)), np.nan)
            now = lows[is_home].item()
        else:
            lows = np.nextafter([-np.inf, *highs[:-2], np.nan], np.inf)
            now = np.array(row["input"][name], float)
        way, by = {"up": 1, "down": -1, "any": 0}[action["move"]], action["by"]
        low = np.max([float(action["min"]), *[now] * (way > 0), *([now - by] if by else [])])
        high = np.min([float(action["max"]), *[now] * (way < 0), *([now + by] if by else [])])
        least = first = np.maximum(lows, low)
        last, others = np.minimum(highs, high), own & ~is_home
        if step := action["step"]:
            nearest = np.round(first / step)
            least = np.round((nearest + (np.round(nearest * step, 10) < first)) * step, 10)
        own &= least <= last
        if way and row["lasting"] and action["limit"] is not None:
            along = np.where(others & (first <= last), first if way > 0 else -last, np.nan)
            along[along > way * float(action["limit"])] = np.nan
            own[:] = (along == np.nanmax([*along, -np.inf])) & (own & others).any()
    return allowed


def check_on_changes(claim: Json, given: Json, proof: list[Any]) -> list[str]:
    target, cases = Target(claim, given), ("inside", "outside")
    (wanted, other), cells = cases if claim["gets"] else cases[::-1], target.space.cells
    require(len(proof) == len(claim["rows"]), "a row has no proof")
    lines = [f"Action: {x | {'order': [*map(_text, x['order'])]}}" for x in claim["actions"]]
    for row, steps in zip(claim["rows"], proof, strict=True):
        home, allowed = cells.at(row["input"]), reach(cells, row, claim["actions"])
        bound = _FREE if row["bound"] is None else whole(row["bound"], 1, _FREE, "a bound").item()
        pending = [(set[int](), set(cells.owner[allowed & ~home].tolist()))]
        for step in steps:
            require(pending, "the proof goes on after its last set of columns")
            chosen, rest = pending.pop()
            if isinstance(step, int):
                require(step in rest, "a column is chosen twice")
                pending += [(chosen, rest - {step}), (chosen | {step}, rest - {step})]
            else:
                free = chosen | rest if len(chosen) < bound - 1 else chosen
                is_free = np.isin(cells.owner, [*free])
                target.rule_out(wanted, {"and": []}, step, home | (allowed & is_free))
        require(not pending, "a set of columns is left without a proof")
        kind = " to the limits" * bool(row["lasting"]) + " to known values" * (not row["blanks"])
        kind += "" if row["bound"] is None else f" of under {_count(bound, 'column')}"
        lines.append(f"Row {row['row']}: no change{kind} puts it {wanted} the target.")
        if row["values"] is not None:
            after = cells.at(row["input"] | row["values"])
            is_input = cells.everything[after].all() and cells.may_hold(cells.theory, after)
            require(
                is_input and target.is_off(other, target.space.leaves_at(after)), "a change fails"
            )
            lines[-1] += f" With {row['values']}, it is {wanted}."
    return lines


def doubled(given: Json, columns: Sequence[str], order: int) -> tuple[Json, list[Json]]:
    """Two inputs that differ only in some columns, and cases in one of which any fall lies."""
    mark = "'" * (1 + max(x["name"].count("'") for x in given["features"]))
    twin = {x["name"]: x["name"] + mark * (x["name"] in columns) for x in given["features"]}

    def second(formula: Json) -> Json:
        if (inner := parts(formula)) is None:
            return formula | {"feature": twin[formula["feature"]]}
        return {"and" if "and" in formula else "or": [*map(second, inner)]}

    def test(name: str, op: str, value: Any = None) -> Json:
        return {"feature": name, "op": op, "value": value, "missing": op in ("missing", "!=")}

    theory, groups = [*given["theory"]], []
    for group in given["one_hot"]:
        own = group["columns"]
        if (shared := len({*own} & {*columns})) in (0, len(own) * (not order)):
            groups += [group, group | {"columns": [twin[x] for x in own]}][: 1 + bool(shared)]
        else:
            theory += [{"or": [test(x, "!=", 1) for x in pair]} for pair in combinations(own, 2)]
            theory += [test(x, "in", [0, 1]) for x in own]
            theory += [{"or": [test(x, "==", 1) for x in own]}] * group["exhaustive"]
    copies = [x | {"name": twin[x["name"]]} for x in given["features"] if x["name"] in columns]
    require(len(copies) == len(columns), "an audited column is unknown")
    both = {"features": given["features"] + copies, "one_hot": groups}
    both["theory"] = [*theory, *map(second, theory)]
    both["letters"] = [*given["letters"], *map(second, given["letters"])]
    cells, name = CellSets(both, ()), columns[0]
    column, points = cells.column[name], cells.points[name]
    is_tied = any(column in x and len(x) > 1 for x in map(cells.read_by, conjuncts(cells.theory)))
    is_number = len(columns) == 1 and points.dtype != object and np.isnan(points[-1])
    require(is_number or not order, "only one column of numbers has an order")
    if not order and (is_tied or not is_number):
        return both, [{"and": []}]
    # With nothing in the way, a fall between two cells is a fall between two neighbours.
    tops = points[:-1][cells.of(cells.everything, column)[:-1]].tolist()
    within = [[test(name, ">", a), test(name, "<=", b)] for a, b in pairwise([-np.inf, *tops])]
    within = [[x for x in tests if abs(x["value"]) < np.inf] for tests in within]
    steps = [(low, high[:1] if is_tied else high) for low, high in pairwise(within)]
    steps += [([test(name, "missing")], [test(name, "present")])] * (not order)
    pairs = [step[::way] for way in ([order] if order else [1, -1]) for step in steps]
    return both, [{"and": [*one, *map(second, other)]} for one, other in pairs]


def check_pairing(model: ProofSpace, both: ProofSpace, reached: Longs, ordered: list[int]) -> None:
    """The two inputs at each leaf of `both` reach the stated leaves. Cells are bits here."""

    def bits(cells: Mask) -> int:
        return int.from_bytes(np.packbits(cells, bitorder="little").tobytes(), "little")

    cells, count = both.cells, len(model.columns)
    tests = [(cells.column[x["feature"]], bits(cells.passing(x))) for x in both.letters]
    start = [bits(cells.of(cells.everything, x)) for x in range(cells.width)]
    for column in ordered:
        start[column] = bits(cells.of(cells.everything, column)[:-1])
    letter, children = both.letter.tolist(), both.children.tolist()
    own, below = model.letter.tolist(), model.children.tolist()
    pending = [(*x, start) for x in zip(both.roots.tolist(), model.roots.tolist(), strict=True)]
    while pending:
        node, root, box = pending.pop()
        for turn, child in enumerate(children[node] if letter[node] >= 0 else ()):
            (column, passing), part = tests[letter[node]], box.copy()
            part[column] &= ~passing if turn else passing
            for low, high in [ordered] * bool(ordered):
                part[low] &= (1 << part[high].bit_length()) - 1
                part[high] &= -(part[low] & -part[low])
            pending += [(child, root, part)] * all(part)
        for side, leaf in enumerate(reached[node].tolist() if letter[node] < 0 else ()):
            at = root
            while own[at] >= 0:
                column, passing = tests[own[at] + side * count]
                require(box[column] & passing in (0, box[column]), "a pair's leaf is open")
                at = below[at][not box[column] & passing]
            require(at == leaf, "a pair reaches another leaf than is stated")


class Pairs:
    """Rounded addition keeps order, so a total can fall only where some tree's score does."""

    def __init__(self, claim: Json, given: Json, proof: Json) -> None:
        target, order = Target(claim, given), whole(claim["order"], -1, 2, "the order").item()
        space, self.cases = doubled(given, claim["columns"], order)
        space |= {x: proof[x] for x in ("roots", "splits", "children")}
        self.space = both = ProofSpace(space, literals({"and": self.cases}))
        reached = whole(proof["reached"], 0, len(target.scores) - 1, "a leaf")
        self.reached, is_leaf = reached.reshape(len(both.letter), 2), both.letter < 0
        twins = [both.cells.column[x] for x in (claim["columns"][0], space["features"][-1]["name"])]
        check_pairing(target.space, both, self.reached, twins[::order] if order else [])
        unit, error, is_exact = target.rounding(target.scores)
        first, second = target.scores[self.reached.T] * is_leaf[:, None]
        all_exact, self.groups = is_exact[[*self.reached[is_leaf].ravel(), -1]].all(), []
        for fall in target.falls(order):
            drops, keeps_order = (first - second) * fall["signs"], fall["keeps_order"]
            is_cause = (drops > 0 if keeps_order else first != second).any(axis=1)
            slack = math.ceil(min((2 * error + float(fall["window"])) / unit, 2**33)) + 2
            gains = np.ceil(drops.sum(axis=1) / unit).astype(np.int64)
            lines = [(gains + slack * (is_cause & (not (keeps_order and all_exact))), 1)]
            for leaves, side in zip(self.reached.T, fall["sides"], strict=True):
                own = (np.array(x, np.int64)[leaves] for x in side["gains"])
                lines += zip(own, side["levels"], strict=True)
            self.groups += [_group(both.inequality(*x) for x in lines)] * bool(is_cause.any())


def check_on_pairs(claim: Json, given: Json, proof: Json) -> list[str]:
    pairs = Pairs(claim, given, proof)
    require(len(proof["cases"]) == len(pairs.cases) * len(pairs.groups), "a case has no proof")
    each = product(pairs.cases, pairs.groups)
    for (case, group), steps in zip(each, proof["cases"], strict=True):
        for leaves in pairs.space.refute(case, group, steps):
            is_tie = pairs.reached[leaves].T.tolist() in given["near_ties"]["pairs"]
            require(is_tie, "a part's leaves may be a fall")
    change, names = ("Changing", "Raising", "Lowering")[claim["order"]], ", ".join(claim["columns"])
    return [f"{change} only {names} never {'loses or lowers' if claim['order'] else 'alters'} it."]


_CHECKS: dict[str, Callable[[Json, Json, Any], list[str]]] = {
    "data": lambda *x: [check_on_rows(*x)],
    "space": lambda *x: [check_on_space(*x)],
    "pairs": check_on_pairs,
    "changes": check_on_changes,
}


def read(path: str) -> Json:
    try:
        content = Path(path).read_bytes()
        if content[:2] == b"\x1f\x8b":
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES or content.count(b"[") + content.count(b"{") > _MOST_LISTS:
            raise UnreadableError(f"it has over {_MOST_BYTES:,} bytes or {_MOST_LISTS:,} lists")
        document = json.loads(content)
    except (OSError, EOFError, ValueError, RecursionError, zlib.error) as error:
        raise UnreadableError(getattr(error, "strerror", None) or "it is not whole JSON") from None
    if not isinstance(document, dict) or document.get("format") not in FORMATS:
        raise UnreadableError(f"its format is not {' or '.join(FORMATS)}")
    return document


def check(document: Json) -> tuple[list[str], dict[str, str]]:
    """What the proofs show; and what they take as given, each with what could confirm it."""
    shown: list[str] = []
    assumed: dict[str, str] = {}
    try:
        require(len(document["proofs"]), "the file proves nothing")
        for entry in document["proofs"]:
            claim, given = entry["claim"], document["given"] | entry["given"]
            outcome = _CHECKS[claim["scope"]](claim, given, entry["evidence"])
            about = "the class" if claim["class"] is None else f"class {claim['class']}"
            about = claim["target"]["words"] if "target" in claim else about
            shown.append(f"Target: {about}" + ", by a hard vote" * (claim["vote"] == "hard"))
            lines = (("Only where", claim["where"]), ("Rule", claim.get("formula")))
            shown += [f"  {name}: {_text(x)}" for name, x in lines if x]
            shown += [f"  {line}" for line in outcome]
            assumed |= _assumed(claim, given)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RuntimeError) as why:
        raise UnreadableError(f"a part is missing or has the wrong shape ({why!r})") from None
    return shown, assumed


def _assumed(claim: Json, given: Json) -> dict[str, str]:
    if claim["scope"] == "data":
        language = {"cuts": "model", "exclude": ()} | claim.get("language", {})
        letters = f"The letters are all the {language['cuts']} cuts"
        letters += "".join(f", but none of {name}" for name in language["exclude"])
        classes = "The rows that the file puts in the target are those that the model puts there."
        return {"The rows are your table's.": "data", classes: "model", f"{letters}.": "model"}
    stated = [_text(formula) for formula in given["theory"]]
    stated += [f"one-hot {', '.join(group['columns'])}" for group in given["one_hot"]]
    stated += [f"{x['name']} is whole" for x in given["features"] if x["integer"]]
    stated += [f"any other {x['name']} too" for x in given["features"] if x.get("other")]
    stated.append(f"{_count(sum(x['missing'] for x in given['features']), 'column')} with gaps")
    lines = ["The trees, and the categories that are possible, are the model's."]
    if is_derived(given) or claim["scope"] == "pairs":
        lines += ["The leaves' scores, and the way that they are added up, are the model's."]
    if not is_derived(given):
        lines += ["The whole-number inequalities follow from the model's leaves, rounded outward."]
    if any(given["near_ties"].values()):
        lines += ["The model's own arithmetic settles the listed near ties in the rule's favour."]
    rows = {"The rows and the actions are yours.": "you"} if claim["scope"] == "changes" else {}
    return dict.fromkeys(lines, "model") | rows | {f"Inputs have: {'; '.join(stated)}.": "you"}


def report(shown: Sequence[str], assumed: Sequence[str], tied: Sequence[str] = ()) -> str:
    lines, titles = ["Accepted."], ("Checked:", "Confirmed from your files:", "Taken as given:")
    for title, section in zip(titles, (shown, tied, assumed), strict=True):
        lines += ["", title, *(f"  {line}" for line in section)] if section else []
    # Names come from the file, and must not be able to redraw the verdict.
    return "".join("".join(c if c.isprintable() else "?" for c in line) + "\n" for line in lines)


def _text(formula: Json) -> str:
    if (inner := parts(formula)) is not None:
        texts = [f"({_text(x)})" if len(inner) > 1 < len(literals(x)) else _text(x) for x in inner]
        return (" and " if "and" in formula else " or ").join(texts) or str("and" in formula)
    name, op = formula.get("weights") or formula["feature"], formula["op"]
    if op in ("missing", "present"):
        return f"{name} is {op}"
    return f"{name} {op} {formula['value']!r}" + " (or missing)" * bool(formula["missing"])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def main(arguments: Sequence[str]) -> int:
    try:
        if len(arguments) != 1:
            raise UnreadableError("name one file")
        shown, assumed = check(read(arguments[0]))
    except RejectedError as error:
        sys.stdout.write(f"Rejected: {error}.\n")
        return 1
    except UnreadableError as error:
        sys.stderr.write(f"Unreadable: {error}.\n")
        return 2
    sys.stdout.write(report(shown, list(assumed)))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
