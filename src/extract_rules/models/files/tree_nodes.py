"""The nodes of a tree file: nested objects, or a list in which children are positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import UNSET, Struct, UnsetType, field

from extract_rules import limits
from extract_rules.errors import InputError
from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Formula
from extract_rules.logic.literals import Function, Literal, Value, columns_of
from extract_rules.logic.stored import StoredFormula
from extract_rules.logic.syntax.reading import parse_formula
from extract_rules.trees.decision import DecisionTree, Leaf, Split
from extract_rules.wording import listed, quoted

_DEEPEST_NESTED = 40
"""JSON readers limit nesting, so a deeper tree is written as a list of nodes."""


class StoredNode(Struct):
    label: Value | UnsetType = field(default=UNSET, name="class")
    test: StoredFormula | str | UnsetType = UNSET
    yes: StoredNode | int | UnsetType = UNSET
    no: StoredNode | int | UnsetType = UNSET

    def __post_init__(self) -> None:
        needed = {"class": self.label} if self.test is UNSET else {"yes": self.yes, "no": self.no}
        for name, value in needed.items():
            if value is UNSET:
                raise InputError(f"has no {name!r}")


StoredTree: TypeAlias = StoredNode | list[StoredNode]


def stored_tree(tree: DecisionTree) -> StoredTree:
    nodes = [
        StoredNode(node.label)
        if isinstance(node, Leaf)
        else StoredNode(UNSET, StoredFormula.of(node.test), node.yes, node.no)
        for node in tree
    ]
    splits = [(index, node) for index, node in enumerate(tree) if isinstance(node, Split)]
    depths = {0: 0}
    for index, split in splits:
        depths[split.yes] = depths[split.no] = depths[index] + 1
    if max(depths.values()) > _DEEPEST_NESTED:
        return nodes
    for index, split in splits:
        nodes[index].yes, nodes[index].no = nodes[split.yes], nodes[split.no]
    return nodes[0]


def read_tree(
    stored: StoredTree, where: str, features: Sequence[Feature], classes: Sequence[Value]
) -> DecisionTree:
    if isinstance(stored, list):
        unused = {index: (node, f"{where}[{index}]") for index, node in enumerate(stored)}
    else:
        unused = {0: (stored, where)}
    if not unused:
        raise InputError(f"{where} has no nodes")
    pending = [(*unused.pop(0), 0)]
    nodes: list[Leaf | Split] = []
    for node, at, depth in pending:
        limits.at_most(depth, limits.TREE_DEPTH, f"{where} is too deep", "use a smaller tree")
        if node.test is UNSET:
            nodes.append(Leaf(read_label(node.label, at, classes)))
            continue
        test = _test(node.test, features, f"{at}.test")
        nodes.append(Split(test, len(pending), len(pending) + 1))
        for child, place in ((node.yes, f"{at}.yes"), (node.no, f"{at}.no")):
            if isinstance(child, StoredNode):
                pending.append((child, place, depth + 1))
            elif isinstance(child, int) and child in unused:
                pending.append((*unused.pop(child), depth + 1))
            else:
                raise InputError(
                    f"{place} must be a node, or the position of one that has no other parent"
                )
    return tuple(nodes)


def read_label(value: object, where: str, classes: Sequence[Value]) -> Value:
    if value not in classes:
        raise InputError(f"{where} has the class {quoted(value)}: use one of {listed(classes)}")
    return classes[classes.index(value)]


def _test(written: StoredFormula | str, features: Sequence[Feature], where: str) -> Formula:
    try:
        test = parse_formula(written, features) if isinstance(written, str) else written.read({})
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    check_test(test, features, where)
    return test


def check_test(test: Formula, features: Sequence[Feature], where: str) -> None:
    """Refuse a test on an unknown feature or category, or one that does not suit its feature."""
    known = {feature.name: feature for feature in features}
    for literal in formulas.literals(test):
        for name in columns_of(literal.feature):
            if name not in known:
                raise InputError(
                    f"{where} tests {quoted(name)}, which is no feature: use one of {listed(known)}"
                )
        _check_operands(literal, known, where)


def _check_operands(literal: Literal, known: dict[str, Feature], where: str) -> None:
    subject = literal.feature
    categories = known[subject].categories if isinstance(subject, str) else None
    names = columns_of(subject)
    if literal.is_threshold and not isinstance(subject, Function):
        for name in names:
            if known[name].categories is not None:
                raise InputError(f"{where} compares {quoted(name)}, which has categories: use ==")
    for member in literal.members:
        if categories is None and isinstance(member, str):
            raise InputError(
                f"{where} compares the numeric {quoted(names[0])} with {quoted(member)}: "
                "list the feature's categories"
            )
        if categories is not None and member not in categories:
            raise InputError(
                f"{where} names {quoted(member)}, which is no category of {quoted(subject)}: "
                f"use one of {listed(categories)}"
            )
