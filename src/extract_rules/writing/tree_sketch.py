"""Put a single tree into words, ready to be drawn."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from extract_rules.errors import InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Literal
from extract_rules.logic.tree_sketch import SketchNode, TreeSketch
from extract_rules.trees.decimals import indistinguishable
from extract_rules.trees.decision import DecisionTree, Leaf, Split, is_computable, route
from extract_rules.trees.ensemble import LEAF, Ensemble
from extract_rules.trees.model import Model
from extract_rules.wording import value_text
from extract_rules.writing.phrases import Phraser


def sketch(model: Model) -> TreeSketch:
    ensemble = model.ensemble
    if len(ensemble.trees) != 1:
        raise InputError(
            f"only a single tree can be drawn, and this model has {len(ensemble.trees)}: "
            "learn one with `extract-rules surrogate`"
        )
    tree, samples = _written(model) if model.written_trees else _imported(ensemble)
    phraser, nodes = Phraser(model.theory.one_hot), []
    for node, count in zip(tree, samples, strict=True):
        if isinstance(node, Leaf):
            label = ensemble.classes.index(node.label)
            nodes.append(SketchNode(value_text(node.label), count, label=label))
        else:
            nodes.append(SketchNode(phraser.formula(node.test), count, (node.yes, node.no)))
    return TreeSketch(tuple(nodes))


def _written(model: Model) -> tuple[DecisionTree, list[int]]:
    """The tree, and how many examples reach each node."""
    tree = model.written_trees[0]
    if model.surrogacy is None or not is_computable([tree]):
        return tree, [0] * len(tree)
    return tree, [len(here) for _, here in route(tree, model.surrogacy.examples)]


def _imported(ensemble: Ensemble) -> tuple[DecisionTree, list[int]]:
    tree, features = ensemble.trees[0], {feature.name: feature for feature in ensemble.features}
    winners = ensemble.vote.winners(np.array(ensemble.vote.base) + tree.scores)
    nodes: list[Leaf | Split] = []
    for index, yes, no, winner in zip(tree.letter, tree.yes, tree.no, winners, strict=True):
        if index == LEAF:
            nodes.append(Leaf(ensemble.classes[winner]))
            continue
        letter = ensemble.letters[index]
        if letter.missing and letter.is_threshold:
            # `x > 3` with its branches swapped is a shorter way to say `x <= 3 or x is missing`.
            letter, yes, no = letter.negated(), no, yes
        nodes.append(Split(_shortened(letter, features), int(yes), int(no)))
    return tuple(nodes), [round(count) for count in tree.samples.tolist()]


def _shortened(letter: Literal, features: Mapping[str, Feature]) -> Literal:
    if not letter.is_threshold or not isinstance(letter.feature, str):
        return letter
    return replace(letter, shown=indistinguishable(letter.threshold, features[letter.feature]))
