"""Check a proof file of extract-rules: `python checker.py FILE`.

This file is all that has to be trusted. It imports only the standard library and NumPy, searches
for nothing, and does its sums in whole numbers. docs/proofs.md describes the format.
It exits with 0 if the proof is accepted, 1 if it is rejected, and 2 if it is unreadable.
"""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT = "extract-rules-proof/1"
Json = dict[str, Any]
Longs = NDArray[np.int64]
Mask = NDArray[np.bool_]

_MOST_BYTES, _MOST_LISTS = 2**29, 10**7
_BATCH = 1_000_000
_LARGEST = 2**60  # Sums are kept below this, so that none overflows.
_FREE = 2**15 - 1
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
        self._points: dict[str, NDArray[Any]] = {}  # No test changes within a cell.
        self.column: dict[str, int] = {}
        possible: list[Mask] = []
        for group in given["one_hot"]:
            names = group["columns"]
            require(len({*names} - {*self.column}) == len(names), "one-hot groups overlap")
            choices = np.eye(len(names), len(names) + (not group["exhaustive"]))
            self._points |= zip(names, choices, strict=True)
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
            self._points[name], self.column[name] = points, len(possible)
            possible.append(cells)
        self.starts = np.cumsum([0, *map(len, possible)])
        self.everything = self.narrowed(np.concatenate(possible), self.theory)

    def passing(self, literal: Json) -> Mask:
        return passes(literal, self._points[literal["feature"]])

    def narrowed(self, box: Mask, formula: Json) -> Mask:
        """The box without the cells that a conjunct on a single column rules out."""
        box, pending = box.copy(), [formula]
        while pending:
            if "and" in (part := pending.pop()):
                pending += parts(part) or []
            elif len(columns := {self.column[x["feature"]] for x in literals(part)}) == 1:
                cells = self._of(box, columns.pop())
                cells &= truth(part, self.passing, len(cells))
        return box

    def may_hold(self, formula: Json, box: Mask) -> bool:
        """False only if the formula holds nowhere in the box."""
        if (inner := parts(formula)) is None:
            return bool(self._of(box, self.column[formula["feature"]])[self.passing(formula)].any())
        return (all if "and" in formula else any)(self.may_hold(part, box) for part in inner)

    def _of(self, box: Mask, column: int) -> Mask:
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
        self._columns = np.array([cells.column[x["feature"]] for x in given["letters"]], np.int64)
        self._letter = whole(given["splits"], -1, len(self._columns), "a split's letter")
        size = len(self._letter)
        self._roots = whole(given["roots"], 0, size, "a root")
        self._children = whole(given["children"], -1, size, "a child").reshape(size, 2)
        reached = np.append(self._roots, self._children[self._letter >= 0])
        require(reached.min() >= 0 and np.bincount(reached).max() == 1, "the nodes are not trees")
        # Each letter passes runs of cells, given by their first cell and the one after their last.
        runs = [np.zeros((0, 3), np.int64)]
        for index, letter in enumerate(given["letters"]):
            tick()
            padded = np.concatenate([[False], cells.passing(letter), [False]])
            edges = np.flatnonzero(padded[1:] != padded[:-1]) + cells.starts[self._columns[index]]
            runs.append(np.column_stack([np.full(len(edges) // 2, index), edges.reshape(-1, 2)]))
        self._runs = np.concatenate(runs).T
        self._batch = max(1, _BATCH // max(size, cells.starts[-1], self._runs.shape[1]))

    def refute(self, case: Json, group: Json, steps: Iterable[Any]) -> list[list[int]]:
        """No input meets the case and the group, unless it reaches one of the returned leaves."""
        levels = whole(group["levels"], -_LARGEST, _LARGEST, "a level")
        gains = whole(group["gains"], -(2**40), 2**40, "a gain")
        gains = gains.reshape(len(levels), len(self._letter))
        peaks = np.array([np.abs(row).max() for row in gains], dtype=float)
        largest = peaks * len(self._roots) + np.abs(levels)
        single: list[list[int]] = []
        tolled = self._tolled(case, steps, single)
        while batch := list(islice(tolled, self._batch)):
            weights = np.zeros((len(batch), len(levels)), dtype=np.int64)
            tolls = np.zeros((len(batch), 2 * len(self._letter)), dtype=np.int64)
            for own, paid, (_, step) in zip(weights, tolls, batch, strict=True):
                own[:] = whole(step["weights"], 0, _LARGEST, "a weight")
                turns = whole(np.cumsum(step["turns"]), 0, len(paid), "a turn")
                amounts = whole(step["tolls"], 0, _LARGEST, "a toll")
                require(len(turns) == len(amounts), "a turn has no toll")
                require((self._letter[turns // 2] >= 0).all(), "a leaf has a toll")
                require(own @ largest + amounts.sum(dtype=float) < _LARGEST, "a sum is too large")
                paid[turns] = amounts
            bounds = self._bounds(np.array([box for box, _ in batch]), weights, gains, tolls)
            require((bounds < weights @ levels).all(), "a part's tolls leave room for an input")
        return [leaves for leaves in single if (gains[:, leaves].sum(axis=1) >= levels).all()]

    def _tolled(self, case: Json, steps: Iterable[Any], single: list[list[int]]) -> Iterator[Any]:
        """The parts that have tolls. Any other has no input, or adds its leaves to `single`."""
        pending = [self.cells.narrowed(self.cells.everything, case)]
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
                _, trees, leaves, _ = self._leaves(box[None], np.zeros_like(self._children))
                require(len(leaves) == len(self._roots), "a part that is said to be empty is not")
                single.append(leaves[np.argsort(trees)].tolist())
        require(not pending, "a part is left without a proof")

    def _bounds(self, boxes: Mask, weights: Longs, gains: Longs, tolls: Longs) -> Longs:
        """For each box, a bound on the weighted gains of its inputs."""
        box, tree, leaf, paid = self._leaves(boxes, tolls)
        best = np.full(len(boxes) * len(self._roots), -4 * _LARGEST)
        gained = sum(weights[box, index] * row[leaf] for index, row in enumerate(gains))
        np.maximum.at(best, box * len(self._roots) + tree, gained - paid)
        # Every cell collects all the tolls for no, and the difference where its letter passes.
        owner, turn = np.divmod(np.flatnonzero(tolls > 0), tolls.shape[1])
        signed, (letter, first, after) = tolls[owner, turn] * (1 - 2 * (turn % 2)), self._runs
        differences = np.zeros((len(self._columns), len(boxes)), dtype=np.int64)
        np.add.at(differences.ravel(), self._letter[turn // 2] * len(boxes) + owner, signed)
        run, own = np.nonzero(differences[letter])
        changes = np.zeros((len(boxes), boxes.shape[1] + 1), dtype=np.int64)
        np.add.at(changes, (own, first[run]), differences[letter[run], own])
        np.subtract.at(changes, (own, after[run]), differences[letter[run], own])
        collected = np.where(boxes, np.cumsum(changes, axis=1)[:, :-1], -4 * _LARGEST)
        total: Longs = np.maximum.reduceat(collected, self.cells.starts[:-1], axis=1).sum(axis=1)
        np.add.at(total, owner, np.maximum(-signed, 0))
        return np.asarray(total + best.reshape(len(boxes), -1).sum(axis=1))

    def _leaves(self, boxes: Mask, tolls: Longs) -> tuple[Longs, ...]:
        """Each leaf that a box may reach: the box, the tree, the leaf, and the tolls on the way."""
        (letter, first, after), from_zero = self._runs, ((1, 0), (0, 0))
        before = np.cumsum(np.pad(boxes.T, from_zero), axis=0)
        so_far = np.cumsum(np.pad(before[after] - before[first], from_zero), axis=0)
        passing = np.diff(so_far[np.searchsorted(letter, range(len(self._columns) + 1))], axis=0)
        in_column = np.diff(before[self.cells.starts], axis=0)[self._columns]
        can_turn = np.stack([passing > 0, passing < in_column]).reshape(2, -1)
        box, tree = np.divmod(np.arange(len(boxes) * len(self._roots)), len(self._roots))
        walkers = [box, tree, self._roots[tree], np.zeros(len(box), dtype=np.int64)]
        ended, tolls, children = [], tolls.ravel(), self._children.ravel()
        while len(walkers[0]):
            letter = self._letter[walkers[2]]
            at_leaf, at_split = np.flatnonzero(letter < 0), np.flatnonzero(letter >= 0)
            ended.append([values[at_leaf] for values in walkers])
            keys = letter[at_split] * len(boxes) + walkers[0][at_split]
            yes, no = at_split[can_turn[0][keys]], at_split[can_turn[1][keys]]
            going = np.concatenate([yes, no])
            box, tree, node, paid = (values[going] for values in walkers)
            turn = 2 * node + (np.arange(len(going)) >= len(yes))
            walkers = [box, tree, children[turn], paid + tolls[box * len(children) + turn]]
        return tuple(map(np.concatenate, zip(*ended, strict=True)))


def check_on_space(claim: Json, given: Json, proof: Json) -> str:
    formula = claim["formula"]
    where = claim["where"]
    require(where is None or where in given["theory"], "the proof is for another `where`")
    space = ProofSpace(given, literals(formula))
    for side in _SIDES[claim["kind"]]:
        wrong = negated(formula) if side == "inside" else formula
        cases, ties = wrong.get("or", [wrong]), {tuple(x) for x in given["near_ties"][side]}
        require(len(proof[side]) == len(cases), "a case of the rule has no proof")
        for case, of_case in zip(cases, proof[side], strict=True):
            require(len(of_case) == len(given[side]), "a group of inequalities has no proof")
            for group, steps in zip(given[side], of_case, strict=True):
                left = {tuple(leaves) for leaves in space.refute(case, group, steps)}
                require(left <= ties, "a part reaches leaves that meet the inequalities")
    where = {"right": "only where", "left": "wherever", "strong": "just where"}[claim["kind"]]
    return f"On every possible input, the rule holds {where} the target does. Its size is unproved."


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
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UnreadableError(f"its format is not {FORMAT}")
    return document


def check(document: Json) -> tuple[list[str], dict[str, str]]:
    """What the proofs show; and what they take as given, each with what could confirm it."""
    shown: list[str] = []
    assumed: dict[str, str] = {}
    try:
        require(len(document["proofs"]), "the file proves nothing")
        for entry in document["proofs"]:
            claim, given = entry["claim"], document["given"] | entry["given"]
            checker = {"data": check_on_rows, "space": check_on_space}[claim["scope"]]
            outcome = checker(claim, given, entry["evidence"])
            about = claim["target"]["words"] if "target" in claim else f"class {claim['class']}"
            shown.append(f"Target: {about}" + ", by a hard vote" * (claim["vote"] == "hard"))
            lines = (("Only where", claim["where"]), ("Rule", claim["formula"]))
            shown += [*(f"  {name}: {_text(x)}" for name, x in lines if x), f"  {outcome}"]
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
    lines += ["The whole-number inequalities follow from the model's leaves, rounded outward."]
    if any(given["near_ties"].values()):
        lines += ["The model's own arithmetic settles the listed near ties in the rule's favour."]
    return dict.fromkeys(lines, "model") | {f"Inputs have: {'; '.join(stated)}.": "you"}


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
