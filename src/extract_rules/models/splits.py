"""What an importer reads from a library: trees over the columns that the estimator receives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules import limits
from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.models.pipelines.columns import Column
from extract_rules.trees.ensemble import Counting
from extract_rules.trees.link import Link
from extract_rules.trees.vote import Vote
from extract_rules.wording import quoted


@dataclass(frozen=True, eq=False)
class SplitTree:
    """A tree in its library's node order. A leaf has a negative `left`; node 0 is the root.

    A number goes left if it is at most `edge` in float64, and NaN if `missing_left`.
    """

    left: NDArray[Any]
    right: NDArray[Any]
    column: NDArray[Any]
    edge: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    scores: NDArray[np.float64]
    samples: NDArray[np.float64]
    left_codes: Mapping[int, Callable[[float], bool]] = field(default_factory=dict)
    """For each categorical node, in place of its edge: whether a category's code goes left."""
    saw_gaps: NDArray[np.bool_] | None = None
    """The nodes that show that their column had missing values in training."""


@dataclass(frozen=True, eq=False)
class SplitForest:
    """An estimator's trees and vote. `columns` are its inputs after its own recoding."""

    trees: list[SplitTree]
    columns: list[Column]
    classes: tuple[Value, ...]
    vote: Vote
    accepts_missing: bool
    single_precision: bool
    """Whether it rounds its inputs to float32. The edges already allow for that."""
    has_majority: bool = False
    link: Link = Link()
    """How its totals become probabilities or, for a regressor, which has no classes, a number."""
    counting: Counting = Counting()


def public_name(estimator: object) -> str:
    """The library and the class. A subclass may predict differently, so it has another name."""
    kind = type(estimator)
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"


def gaps_go_to_fewer(
    left: NDArray[Any], right: NDArray[Any], missing_left: NDArray[Any], counts: NDArray[Any]
) -> NDArray[np.bool_]:
    """Where scikit-learn met no gap, it sends one to the child with more rows."""
    ours, theirs = counts.take(left, mode="clip"), counts.take(right, mode="clip")
    return np.asarray(np.where(missing_left, ours < theirs, ours > theirs))


def float32_edge(largest_left: NDArray[np.float32]) -> NDArray[np.float64]:
    """The largest float64 that rounds to no more than the given float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        following = np.nextafter(largest_left, np.float32(np.inf))
        middle = (largest_left.astype(np.float64) + following.astype(np.float64)) / 2
        rounds_up = middle.astype(np.float32) > largest_left
    return np.where(rounds_up & np.isfinite(middle), np.nextafter(middle, -np.inf), middle)


def one_class_scores(values: NDArray[Any], label: int, classes: int) -> NDArray[np.float64]:
    """Leaf scores for a booster's tree, which adds to one class only."""
    scores = np.zeros((len(values), classes))
    scores[:, label] = values
    return scores


def with_first_class(output: NDArray[Any]) -> NDArray[Any]:
    """A booster's probabilities as rows × classes. With two classes it gives only the second's."""
    return output if output.ndim == 2 else np.column_stack([1 - output, output])


def bits_set(words: NDArray[Any]) -> frozenset[int]:
    """The positions of the ones in a bitset of 32-bit words."""
    bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


def plain_values(values: Any, what: str) -> tuple[Value, ...]:
    """Class labels or categories as Python's own strings, numbers and Booleans."""
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    for value in plain:
        if type(value) not in (str, bool, int, float):
            raise InputError(
                f"the model has the {what} {quoted(value)}, which is not text, a number or a "
                "Boolean: convert such values to text and fit it again"
            )
    return tuple(plain)


class NotTreesError(InputError):
    """The model cannot be read as trees, though it can be asked."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"{self.cause}: extract its rules on rows, given as `data`, or approximate a "
            "classifier with `extract-rules surrogate`"
        )


def not_trees(cause: str) -> InputError:
    """The error for a model that works, but that cannot be written exactly as trees."""
    return NotTreesError(cause)


def several_outputs() -> InputError:
    return InputError("the model predicts several outputs at once: fit one model for each")


def check_forest_size(nodes: int, classes: int) -> None:
    remedy = "use fewer or smaller trees, or approximate the model with `extract-rules surrogate`"
    limits.at_most(nodes, limits.NODES, "too many nodes in the model", remedy)
    limits.at_most(nodes * classes, limits.LEAF_SCORES, "too many nodes times classes", remedy)


def reachable_nodes(
    left: NDArray[Any], right: NDArray[Any], column: NDArray[Any], width: int
) -> NDArray[np.intp]:
    """The nodes under the root, parents first, once it is certain that they form a tree.

    The libraries follow these indices in native code without checking them.
    """
    count = len(left)
    if not count or len(right) != count or len(column) != count:
        raise broken_tree("it has no nodes, or its arrays differ in length")
    seen = np.zeros(count, dtype=bool)
    levels = [np.zeros(1, dtype=np.intp)]
    seen[0] = True
    while len(splits := levels[-1][left[levels[-1]] != -1]):
        if len(levels) > limits.TREE_DEPTH:
            raise InputError(
                f"a tree is more than {limits.TREE_DEPTH:,} levels deep, which is the limit: "
                "fit the model with a smaller depth"
            )
        children = np.concatenate([left[splits], right[splits]]).astype(np.intp)
        if children.min() < 0 or children.max() >= count:
            raise broken_tree("a node's child does not exist")
        if seen[children].any() or len(np.unique(children)) < len(children):
            raise broken_tree("it has a cycle, or a node with two parents")
        seen[children] = True
        levels.append(children)
    order = np.concatenate(levels)
    tested = column[order[left[order] != -1]]
    if len(tested) and not 0 <= tested.min() <= tested.max() < width:
        raise broken_tree("a node tests a column that does not exist")
    return order


def broken_tree(cause: str) -> InputError:
    return InputError(f"the model holds a damaged tree ({cause}): save it again from its source")
