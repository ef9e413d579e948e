"""A learned tree as plain text."""

from collections.abc import Iterator

import numpy as np

from extract_rules.logic.rule_record import Coverage
from extract_rules.trees.decision import DecisionTree, Leaf, is_computable, majority, route, size_of
from extract_rules.trees.model import Model, Surrogacy
from extract_rules.wording import counted, percent, printable, value_text
from extract_rules.writing.certificate_text import certificate_sentences
from extract_rules.writing.phrases import Phraser

_READABLE_LINES = 61


def render(model: Model, *, complete: bool = False) -> str:
    """The tree, how it fits, and its certificate. Unless `complete`, a large tree shows its top."""
    shown = model.written_trees if complete else model.written_trees[:1]
    blocks = [list(_drawing(model, tree, complete=complete)) for tree in shown]
    if len(model.written_trees) > 1:
        for number, block in enumerate(blocks, start=1):
            block.insert(0, f"Tree {number} of {len(model.written_trees)}:")
    certificate = model.surrogacy and model.surrogacy.certificate
    verdict = certificate_sentences(certificate) if certificate else []
    blocks.append([*facts(model), *map(printable, verdict)])
    return "\n\n".join(map("\n".join, blocks)) + "\n"


def facts(model: Model) -> list[str]:
    """Sentences on the size of the surrogate, and on its agreement with the black box by class."""
    sizes = [size_of(tree) for tree in model.written_trees]
    what = f"a tree of {counted(sizes[0], 'split')}"
    if len(sizes) > 1:
        what = f"the majority of {len(sizes)} trees, with {counted(sum(sizes), 'split')} in all"
    sentences = [f"The {'model' if model.surrogacy is None else 'surrogate'} is {what}."]
    surrogacy = _comparable(model)
    if surrogacy is None or not len(answers := surrogacy.answers):
        return sentences
    predicted = majority(model.written_trees, model.ensemble.classes, surrogacy.examples)
    agreed = predicted == answers
    sentences.append(
        f"The black box was asked about {counted(len(answers), 'distinct input')}, and the "
        f"surrogate agrees on {int(agreed.sum()):,} of them."
    )
    for index, label in enumerate(model.ensemble.classes):
        seen = Coverage(
            rows=len(answers),
            class_rows=int((answers == index).sum()),
            covered=int((agreed & (predicted == index)).sum()),
            wrongly_covered=int((~agreed & (predicted == index)).sum()),
        )
        sentences.append(
            f"For {value_text(label)} ({seen.class_rows:,} of them): precision "
            f"{percent(seen.precision)}, recall {percent(seen.recall)}."
        )
    return sentences


def _drawing(model: Model, tree: DecisionTree, *, complete: bool) -> Iterator[str]:
    phraser, tallies = Phraser(model.theory.one_hot), _tallies(model, tree)
    # Nodes are numbered level by level, so the first ones are the top of the tree.
    last_shown = len(tree) if complete else _READABLE_LINES - 1
    pending = [(0, "", "")]
    while pending:
        index, opening, margin = pending.pop()
        node = tree[index]
        if isinstance(node, Leaf):
            yield f"{opening}{value_text(node.label)}{tallies.get(index, '')}"
        elif node.no > last_shown:
            yield f"{opening}..."
        else:
            yield f"{opening}{phraser.formula(node.test)}?"
            pending.append((node.no, f"{margin}└─ no:  ", f"{margin}   "))
            pending.append((node.yes, f"{margin}├─ yes: ", f"{margin}│  "))
    if len(tree) - 1 > last_shown:
        yield "To see the whole tree, write it to a file with -o."


def _tallies(model: Model, tree: DecisionTree) -> dict[int, str]:
    """For each leaf, on how many of the queried examples that reach it the black box agrees."""
    if (surrogacy := _comparable(model)) is None:
        return {}
    tallies = {}
    for index, here in route(tree, surrogacy.examples):
        if isinstance(node := tree[index], Leaf) and len(here):
            agreed = np.count_nonzero(
                surrogacy.answers[here] == model.ensemble.classes.index(node.label)
            )
            tallies[index] = f"  ({agreed:,} of {len(here):,})"
    return tallies


def _comparable(model: Model) -> Surrogacy | None:
    return model.surrogacy if is_computable(model.written_trees) else None
