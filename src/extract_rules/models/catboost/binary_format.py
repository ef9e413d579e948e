"""Parse CatBoost's binary format, checking every index that the library follows unchecked.

Fields are numbered as in the library's schemas: model.fbs, features.fbs and ctr_data.fbs.
"""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.models.catboost.flatbuffers import FlatTable
from extract_rules.models.catboost.statistics import CategoryCounts, Statistic, counts_of
from extract_rules.models.splits import check_forest_size

MAGIC = b"CBM1"
MOST_LEVELS = 16
_NAN_IS_HIGH = 2


class BorderSplit(NamedTuple):
    """A number goes right if its float32 exceeds the border."""

    column: int
    border: float
    missing_left: bool


class OneHotSplit(NamedTuple):
    """The category with this hash goes right."""

    column: int
    hash: int


class OnStatistic(NamedTuple):
    """A category goes right if its statistic exceeds the border."""

    statistic: Statistic
    border: float


Test = BorderSplit | OneHotSplit | OnStatistic


class Nodes(NamedTuple):
    """A tree with parents first. `entry` is a split's test, or a leaf's row of values."""

    left: NDArray[np.intp]
    right: NDArray[np.intp]
    entry: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class BinaryModel:
    trees: list[Nodes]
    tests: list[Test]
    leaves: NDArray[np.float64]
    """Leaves × outputs. A prediction is `scale` times their sum, plus `bias`."""
    weights: NDArray[np.float64]
    scale: float
    bias: NDArray[np.float64]
    categorical: list[int]


def has_text_columns(content: bytes) -> bool:
    """Whether it has text or embedding columns, whose parts of the file are not parsed here."""
    trees = _core(content)[0].table(1)
    return any(map(trees.length, (12, 13, 18)))


def settings_in(content: bytes) -> dict[str, Any]:
    """The model's metadata, with the entries that are JSON parsed."""
    pairs = ((pair.text(0), pair.text(1)) for pair in _core(content)[0].tables(2))
    return {key: json.loads(x) if key.endswith("params") and x else x for key, x in pairs}


def parse_model(content: bytes) -> BinaryModel:
    core, end = _core(content)
    model = core.table(1)
    outputs, values = model.number(0, "i"), model.array(8, "<f8")
    require(0 < outputs <= len(values), "it has no leaves")
    leaves = values.reshape(-1, outputs)
    weights = model.array(9, "<f8") if model.length(9) else np.zeros(len(leaves))
    bias = model.array(16, "<f8") if model.length(16) else np.full(outputs, model.number(15, "d"))
    scale = model.number(14, "d", 1.0)
    require(len(weights) == len(leaves) and len(bias) == outputs, "its arrays differ in length")
    require(np.isfinite([scale, *bias]).all(), "its scale or bias is not a number")
    numeric, categorical = _columns(model.tables(5), 1), _columns(model.tables(4), 0)
    columns = sorted([*numeric.values(), *categorical.values()])
    if columns != list(range(len(columns))):
        raise InputError(
            "the CatBoost model lacks some of its columns, by damage or drop_unused_features: "
            "give the model as it was fitted"
        )
    counts = _all_counts(content, end) if core.length(3) else {}
    tests = _tests(model, categorical, counts)
    trees = _trees(model, len(tests), leaves.shape)
    return BinaryModel(trees, tests, leaves, weights, scale, bias, list(categorical.values()))


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _core(content: bytes) -> tuple[FlatTable, int]:
    require(content.startswith(MAGIC), "it holds no CatBoost model")
    return _sized_table(content, len(MAGIC))


def _sized_table(content: bytes, start: int) -> tuple[FlatTable, int]:
    """The buffer that follows its own length, and where it ends."""
    end = start + 4 + struct.unpack_from("<I", content, start)[0]
    require(end <= len(content), "it ends too soon")
    return FlatTable(content[start + 4 : end]), end


def _columns(features: list[FlatTable], field: int) -> dict[int, int]:
    """From a feature's number among those of its type to its column."""
    pairs = [(x.number(field, "i", -1), x.number(field + 1, "i", -1)) for x in features]
    rise = (np.diff([(-1, -1), *pairs], axis=0) > 0).all()
    require(rise and all(a <= b for a, b in pairs), "its columns are out of order")
    return dict(pairs)


def _borders(feature: FlatTable, field: int) -> list[float]:
    borders = feature.array(field, "<f4")
    is_sorted = np.isfinite(borders).all() and (borders[1:] >= borders[:-1]).all()
    require(is_sorted, "its thresholds are out of order")
    return list(borders.tolist())


def _tests(
    model: FlatTable, categorical: dict[int, int], counts: dict[tuple[Any, ...], CategoryCounts]
) -> list[Test]:
    """In the order in which the trees number them."""
    tests: list[Test] = []
    for feature in model.tables(5):
        require(feature.number(5, "B") <= _NAN_IS_HIGH, "a missing value has no side")
        missing_left = not (feature.number(0, "?") and feature.number(5, "B") == _NAN_IS_HIGH)
        tests += [
            BorderSplit(feature.number(2, "i"), x, missing_left) for x in _borders(feature, 3)
        ]
    used = {x.number(0, "i") for x in model.tables(4) if x.number(3, "?", default=True)}
    for feature in model.tables(6):
        number, hashes = feature.number(0, "i", -1), feature.array(1, "<u4").tolist()
        require(number in used and len(set(hashes)) == len(hashes), "a category is misplaced")
        tests += [OneHotSplit(categorical[number], value) for value in hashes]
    for feature in model.tables(7):
        formula = feature.table(0)
        key = numbers, thresholds, categories, _, _ = _key(formula.table(0))
        require(key in counts and used.issuperset(numbers), "a target statistic is absent")
        is_single = len(numbers) == 1 and not thresholds and not categories
        columns = tuple(categorical[number] for number in numbers)
        statistic = Statistic.of(formula, counts[key], columns, is_single=is_single)
        tests += [OnStatistic(statistic, border) for border in _borders(feature, 1)]
    return tests


def _key(base: FlatTable) -> tuple[tuple[int, ...], bytes, bytes, int, int]:
    """What a table counts by, and how: columns, thresholds, categories, type and target."""
    parts = base.table(0)
    thresholds, categories = (parts.array(field, "<u8").tobytes() for field in (1, 2))
    numbers = tuple(parts.array(0, "<i4").tolist())
    return numbers, thresholds, categories, base.number(1, "B"), base.number(2, "i")


def _all_counts(content: bytes, start: int) -> dict[tuple[Any, ...], CategoryCounts]:
    (count,), start = struct.unpack_from("<I", content, start), start + 4
    found = {}
    for _ in range(count):
        table, start = _sized_table(content, start)
        key = _key(table.table(0))
        found[key] = counts_of(table, kind=key[3])
    return found


def _trees(model: FlatTable, tests: int, shape: tuple[int, ...]) -> list[Nodes]:
    splits, sizes, starts = (model.array(field, "<i4").astype(np.intp) for field in (1, 2, 3))
    steps = model.array(10, "<u2, <u2").view("<u2").reshape(-1, 2).astype(np.intp)
    rows, outputs = shape
    require(
        (sizes >= 0).all()
        and sizes.sum() == len(splits)
        and np.array_equal(starts, np.cumsum(sizes) - sizes),
        "its trees overlap",
    )
    # A leaf of an asymmetric tree has the test 0, even if there is none.
    tested = splits[steps.any(axis=1) | (splits != 0)] if len(steps) == len(splits) else splits
    require(((tested >= 0) & (tested < tests)).all(), "a node's test does not exist")
    spans = [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    if not len(steps) and not model.length(11):
        require((sizes <= MOST_LEVELS).all() and (2**sizes).sum() == rows, "it lacks leaves")
        check_forest_size(2 * rows, outputs)
        firsts = np.cumsum(2**sizes) - 2**sizes
        return [_symmetric(splits[span], first) for span, first in zip(spans, firsts, strict=True)]
    places = model.array(11, "<u4").astype(np.intp)
    require(len(steps) == len(splits) == len(places) and sizes.all(), "it lacks nodes")
    used = places[~steps.all(axis=1)]
    require((used % outputs == 0).all() and (used < rows * outputs).all(), "it lacks leaves")
    return [_asymmetric(splits[span], steps[span], places[span] // outputs) for span in spans]


def _symmetric(splits: NDArray[np.intp], first_leaf: int) -> Nodes:
    """Each level has one test, whose outcome is one bit of the leaf's number, lowest first."""
    leaves = np.zeros(1, dtype=np.intp)
    for level in range(len(splits)):
        leaves = np.column_stack([leaves, leaves + 2**level]).ravel()
    inner, none = np.arange(len(leaves) - 1), np.full(len(leaves), -1)
    index = np.concatenate([np.repeat(splits, 2 ** np.arange(len(splits))), first_leaf + leaves])
    return Nodes(np.append(2 * inner + 1, none), np.append(2 * inner + 2, none), index)


def _asymmetric(splits: NDArray[np.intp], steps: NDArray[np.intp], rows: NDArray[np.intp]) -> Nodes:
    """A step leads to a later node. A step of 0 ends at the node's own leaf."""
    here, is_split = np.arange(len(steps)), steps.any(axis=1)
    require((here + steps.max(axis=1) < len(steps)).all(), "a node's child does not exist")
    has_leaf = is_split & ~steps.all(axis=1)
    own_leaf = len(steps) + np.cumsum(has_leaf) - 1
    left, right = (
        np.append(
            np.where(is_split, np.where(step > 0, here + step, own_leaf), -1),
            np.full(has_leaf.sum(), -1),
        )
        for step in steps.T
    )
    return Nodes(left, right, np.append(np.where(is_split, splits, rows), rows[has_leaf]))
