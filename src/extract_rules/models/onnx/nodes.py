"""The trees in an ONNX operator: TreeEnsembleClassifier, TreeEnsembleRegressor or TreeEnsemble."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.models.splits import (
    SplitTree,
    broken_tree,
    check_forest_size,
    float32_edge,
)

_MODES = [f"BRANCH_{x}" for x in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")] + ["LEAF"]
_LEQ, _LT, _GTE, _GT, _EQ, _NEQ, _MEMBER, _LEAF = range(len(_MODES))


@dataclass(frozen=True, eq=False)
class OnnxNodes:
    """The nodes of all trees. `yes` is where a node leads if its test holds."""

    roots: list[int]
    mode: NDArray[np.intp]
    column: NDArray[np.intp]
    value: NDArray[np.float64]
    yes: NDArray[np.intp]
    no: NDArray[np.intp]
    missing_yes: NDArray[np.bool_]
    members: Mapping[int, Sequence[float]]
    weights: NDArray[np.float64]
    """Nodes × outputs, with NaN where a node adds nothing."""

    def tested_for_equality(self) -> dict[int, set[float]]:
        """The columns that are compared with categories' codes, and those codes."""
        codes: dict[int, set[float]] = {}
        for node in np.flatnonzero(np.isin(self.mode, (_EQ, _NEQ, _MEMBER))).tolist():
            codes.setdefault(int(self.column[node]), set()).update(self._codes(node))
        return codes

    def tested_for_order(self) -> set[int]:
        return set(self.column[self.mode < _EQ].tolist())

    def trees(self, scores: NDArray[np.float64], *, single_precision: bool) -> list[SplitTree]:
        """With these scores at the nodes, and small numbers and listed codes to the left."""
        kind = np.float32 if single_precision else np.float64
        with np.errstate(over="ignore"):
            value = self.value.astype(kind)
            is_strict = np.isin(self.mode, (_LT, _GTE))
            last_left: Any = np.where(is_strict, np.nextafter(value, kind(-np.inf)), value)
        edge = float32_edge(last_left) if single_precision else last_left
        yes_is_left = np.isin(self.mode, (_LEQ, _LT, _EQ, _MEMBER))
        # NaN fails every comparison, and so passes "not equal".
        missing_left = (self.missing_yes | (self.mode == _NEQ)) == yes_is_left
        trees, seen = [], np.zeros(len(self.mode), dtype=bool)
        for root in self.roots:
            order, yes, codes = self._walk(root, seen)
            is_leaf = self.mode[order] == _LEAF
            left = np.where(is_leaf, -1, yes + ~yes_is_left[order])
            right = np.where(is_leaf, -1, yes + yes_is_left[order])
            tests = {node: frozenset(listed).__contains__ for node, listed in codes.items()}
            parts = self.column[order], edge[order], missing_left[order], scores[order]
            trees.append(SplitTree(left, right, *parts, np.zeros(len(order)), tests))
        return trees

    def _codes(self, node: int) -> list[float]:
        return list(self.members.get(node, [float(self.value[node])]))

    def _walk(
        self, root: int, seen: NDArray[np.bool_]
    ) -> tuple[list[int], NDArray[np.intp], dict[int, list[float]]]:
        """A tree's nodes level by level, where each one's two children start, and its codes."""
        order, first_child, codes = [root], [], {}
        for place, node in enumerate(order):
            first_child.append(len(order))
            if self.mode[node] == _LEAF:
                continue
            chain = [node]
            # LightGBM's converter writes a set as a chain of equalities that share a branch.
            while not seen[chain[-1]]:
                seen[last := chain[-1]] = True
                if not self._continues(last, following := self.no[last]):
                    break
                chain.append(following)
            else:
                raise broken_tree("it has a cycle, or a node with two parents")
            if self.mode[node] >= _EQ:
                codes[place] = [code for link in chain for code in self._codes(link)]
            order += [self.yes[node], self.no[chain[-1]]]
        return order, np.array(first_child), codes

    def _continues(self, node: int, following: int) -> bool:
        alike = (self.mode, self.column, self.yes, self.missing_yes)
        return self.mode[node] == _EQ and all(x[node] == x[following] for x in alike)


def nodes_of(operator: str, attributes: Mapping[str, Any], outputs: int, width: int) -> OnnxNodes:
    """Checked, since onnxruntime follows some of these indices as they are."""
    if operator == "TreeEnsemble":
        nodes = _by_position(attributes, outputs)
    else:
        nodes = _by_id(
            attributes, "class" if operator.endswith("Classifier") else "target", outputs
        )
    count, is_split = len(nodes.mode), nodes.mode != _LEAF
    _check_lengths(count, nodes.column, nodes.value, nodes.yes, nodes.no, nodes.missing_yes)
    _check_range(nodes.column[is_split], width, "a node tests a column that does not exist")
    _check_range([*nodes.yes[is_split], *nodes.no[is_split]], count, "a child does not exist")
    if not nodes.roots or np.isnan(nodes.value[nodes.mode < _MEMBER]).any():
        raise broken_tree("it has no trees, or a threshold is not a number")
    return nodes


def numbers_in(attributes: Mapping[str, Any], name: str) -> NDArray[np.float64]:
    """The older operators hold float32 in a list, and float64 in a tensor of another name."""
    given = attributes.get(f"{name}_as_tensor", attributes.get(name, ()))
    return np.asarray(given, dtype=np.float64).ravel()


def _whole(attributes: Mapping[str, Any], *names: str) -> list[NDArray[np.intp]]:
    return [np.asarray(attributes[name], dtype=np.intp).ravel() for name in names]


def _missing_yes(attributes: Mapping[str, Any], count: int) -> NDArray[np.bool_]:
    return np.asarray(np.equal(attributes.get("nodes_missing_value_tracks_true") or [0] * count, 1))


def _by_id(attributes: Mapping[str, Any], prefix: str, outputs: int) -> OnnxNodes:
    """Nodes are named by a tree's id and their own. A tree's first node is its root."""
    names = ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")
    tree, own, column, *children = _whole(attributes, *(f"nodes_{name}" for name in names))
    places = {key: n for n, key in enumerate(zip(tree.tolist(), own.tolist(), strict=True))}
    roots = np.flatnonzero(np.diff(tree, prepend=tree[:1] - 1)).tolist()
    if len(places) < len(tree) or len(roots) != len(set(tree.tolist())):
        raise broken_tree("two nodes have one id, or the trees are mixed up")

    def found(trees: NDArray[np.intp], ids: NDArray[np.intp]) -> NDArray[np.intp]:
        keys = zip(trees.tolist(), ids.tolist(), strict=True)
        return np.array([places.get(key, -1) for key in keys], dtype=np.intp)

    if unknown := set(attributes["nodes_modes"]) - (set(_MODES) - {"BRANCH_MEMBER"}):
        raise broken_tree(f"a node is of the kind {min(unknown)!r}")
    mode = np.array([_MODES.index(name) for name in attributes["nodes_modes"]], dtype=np.intp)
    _check_lengths(len(tree), mode)
    *leaves, targets = _whole(attributes, *(f"{prefix}_{x}ids" for x in ("tree", "node", "")))
    values = numbers_in(attributes, f"{prefix}_weights")
    weights = _weights(mode, outputs, found(*leaves), targets, values)
    yes, no = (found(tree, child) for child in children)
    value, missing_yes = numbers_in(attributes, "nodes_values"), _missing_yes(attributes, len(tree))
    return OnnxNodes(roots, mode, column, value, yes, no, missing_yes, {}, weights)


def _by_position(attributes: Mapping[str, Any], outputs: int) -> OnnxNodes:
    """Splits and leaves are numbered apart. Here the leaves follow the splits."""
    mode, column, targets, roots = _whole(
        attributes, "nodes_modes", "nodes_featureids", "leaf_targetids", "tree_roots"
    )
    splits, leaves = len(mode), len(targets)
    _check_range(mode, _LEAF, "a node is of an unknown kind")
    _check_range(roots, splits, "a root does not exist")
    children = []
    for side in ("true", "false"):
        child, is_leaf = _whole(attributes, f"nodes_{side}nodeids", f"nodes_{side}leafs")
        _check_lengths(splits, child, is_leaf)
        _check_range(child, np.where(is_leaf, leaves, splits), "a child does not exist")
        children.append(np.where(is_leaf, splits + child, child))
    listed = numbers_in(attributes, "membership_values")
    sets = [x[~np.isnan(x)].tolist() for x in np.split(listed, np.flatnonzero(np.isnan(listed)))]
    owners = np.flatnonzero(mode == _MEMBER).tolist()
    if len(sets) <= len(owners) or not all(sets[: len(owners)]):
        raise broken_tree("a node lacks its set of categories")
    mode = np.append(mode, np.full(leaves, _LEAF))
    values = numbers_in(attributes, "leaf_weights")
    weights = _weights(mode, outputs, splits + np.arange(leaves), targets, values)
    arrays = column, numbers_in(attributes, "nodes_splits"), *children
    column, value, yes, no = (np.pad(array, (0, leaves)) for array in arrays)
    missing_yes = np.pad(_missing_yes(attributes, splits), (0, leaves))
    members = dict(zip(owners, sets, strict=False))
    return OnnxNodes(roots.tolist(), mode, column, value, yes, no, missing_yes, members, weights)


def _weights(
    mode: NDArray[np.intp],
    outputs: int,
    nodes: NDArray[np.intp],
    targets: NDArray[np.intp],
    values: NDArray[np.float64],
) -> NDArray[np.float64]:
    check_forest_size(len(mode), outputs)
    _check_lengths(len(nodes), targets, values)
    _check_range(nodes, len(mode), "a weight's leaf does not exist")
    _check_range(targets, outputs, "a weight's class does not exist")
    if not len(values) or not np.isfinite(values).all():
        raise broken_tree("a leaf is not a number")
    # Old converters gave weights to splits too, which the runtime passes over.
    kept = mode[nodes] == _LEAF
    weights = np.full((len(mode), outputs), np.nan)
    weights[nodes[kept], targets[kept]] = values[kept]
    if np.count_nonzero(~np.isnan(weights)) < kept.sum():
        raise unknown_graph("a leaf has two weights for one output")
    return weights


def unknown_graph(cause: str) -> InputError:
    return InputError(
        f"the ONNX model cannot be read exactly ({cause}): give the model in its own library's "
        "format, or leave it out and give what it predicts for your rows in `predictions`"
    )


def _check_lengths(count: int, *arrays: NDArray[Any]) -> None:
    if any(len(array) != count for array in arrays):
        raise broken_tree("its arrays differ in length")


def _check_range(indices: Any, end: Any, fault: str) -> None:
    if not ((np.asarray(indices) >= 0) & (np.asarray(indices) < end)).all():
        raise broken_tree(fault)
