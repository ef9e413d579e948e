"""Random ensembles over so few inputs that every rule can be found by trying them all.

Nothing here uses a grid, a solver or the compiled predictor: the inputs are concrete values that
meet every cell.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, product

import numpy as np

from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And, Or
from extract_rules.logic.literals import Literal
from extract_rules.logic.rule_record import Assumptions
from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table, holds
from extract_rules.logic.theory import OneHot, Statement, Theory
from extract_rules.problem.setting import Setting
from extract_rules.search.answer import find_rules
from extract_rules.search.question import Question
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree
from extract_rules.trees.model import Model
from extract_rules.trees.vote import Vote
from support.brute_force import BruteForce
from support.clocks import counting_clock

VOTES = ("hard", "soft", "thirds", "boosted", "single")
COLOURS = ("red", "green", "blue")


@dataclass
class World:
    """A setting, and an input from every one of its cells."""

    setting: Setting
    inputs: Table

    def ask(self, label, clock=None, **options):
        question = Question(scope="space", threads=1, **options)
        return find_rules(
            self.setting, question, self.setting.class_target(label), clock or counting_clock()
        )

    @cached_property
    def predicted(self):
        return plain_predictions(self.setting.ensemble, self.inputs)

    @property
    def labels(self):
        return range(len(self.setting.ensemble.classes))

    def brute(self, label):
        return BruteForce(self.setting.letters, self.inputs, self.predicted == label)


def plain_predictions(ensemble, inputs):
    vote = ensemble.vote
    number = np.dtype(vote.precision).type
    passes = [holds(letter, inputs) for letter in ensemble.letters]
    predicted = []
    for row in range(len(inputs)):
        totals = np.array(vote.base, dtype=number)
        for tree in ensemble.trees:
            node = 0
            while tree.letter[node] != LEAF:
                node = tree.yes[node] if passes[tree.letter[node]][row] else tree.no[node]
            totals = totals + tree.scores[node].astype(number)
        final = totals / number(vote.divisor)
        best = np.flatnonzero(final == final.max())
        predicted.append(best[0] if vote.ties == "first" else best[-1])
    return np.array(predicted)


def world_of(ensemble, values, theory=Theory(), allow_missing=False):  # noqa: B008
    """`values` lists, for each feature, enough values to meet every cell."""
    columns = zip(*product(*values), strict=True)
    table = {
        feature.name: np.array(column, dtype=object if feature.categories else float)
        for feature, column in zip(ensemble.features, columns, strict=True)
    }
    inputs = Table(table, len(next(iter(table.values()))))
    setting = Setting(Model(ensemble), Assumptions(theory=theory, allow_missing=allow_missing))
    return World(setting, inputs.take(allowed(theory, inputs)))


@cache
def random_world(seed):
    """Every kind of vote, feature and statement comes up within a few dozen seeds."""
    random = np.random.default_rng(seed)
    allow_missing, has_group = seed % 4 == 3, seed % 3 == 2
    features = [Feature("x"), Feature("y", accepts_missing=seed % 8 == 3)]
    values = [[0, 1, 1.5, 2, 3], [0, 1, 2]]
    letters = [Literal("x", "<=", cut, random.random() < 0.5) for cut in (0.5, 1.25, 1.75, 2.5)]
    letters += [Literal("y", "<=", cut, random.random() < 0.5) for cut in (0.5, 1.5)]
    if has_group:
        features += [Feature(name) for name in "abc"]
        values += [[0, 1]] * 3
        letters += [Literal(name, "<=", 0.5) for name in "abc"]
    else:
        features.append(Feature("colour", COLOURS))
        values.append([*COLOURS, *[None] * allow_missing])
        letters += [Literal("colour", "==", "red"), Literal("colour", "in", COLOURS[:2], True)]
    if allow_missing:
        letters.append(Literal("x", "missing"))
        for index in (0, 1):
            values[index] += [np.nan] * features[index].accepts_missing
    group = OneHot("g", tuple("abc"), tuple("ABC"), exhaustive=seed % 2 == 0)
    theory = Theory(_statements(random, letters), (group,) * has_group)
    ensemble = random_ensemble(random, features, letters, VOTES[seed % 5], 2 + (seed % 7 > 3))
    return world_of(ensemble, values, theory, allow_missing)


def random_ensemble(random, features, letters, vote, classes, trees=4, depth=2):
    def leaf():
        if vote in ("boosted", "single"):
            tenths = random.integers(-3, 4, classes) / 10
            return tenths.astype(np.float32) if vote == "single" else tenths
        draws = {"hard": 1, "thirds": 3, "soft": 17}[vote]
        return random.multinomial(draws, random.dirichlet(np.ones(classes))) / draws

    def grow(levels):
        if levels == 0 or (levels < depth and random.random() < 0.2):
            return leaf()
        return int(random.integers(len(letters))), grow(levels - 1), grow(levels - 1)

    base = tuple(float(np.float32(x)) for x in random.integers(-1, 2, classes) / 10)
    rule = {
        "boosted": Vote(base, ties="last"),
        "single": Vote(base, precision="float32"),
    }.get(vote, Vote((0.0,) * classes, divisor=trees))
    return ensemble_of(features, letters, [grow(depth) for _ in range(trees)], rule)


def stumps(seed, ties, precision, count=6):
    """One split on each feature, scored in tenths, so that rounding decides many tied votes."""
    random = np.random.default_rng(seed)

    def leaf(tenths):
        return (np.array([tenths, 10 - tenths]) / 10).astype(precision)

    features = [Feature(f"f{index}") for index in range(count)]
    letters = [Literal(feature.name, "<=", 0.5) for feature in features]
    trees = [(i, leaf(random.integers(2, 5)), leaf(random.integers(6, 9))) for i in range(count)]
    return Model(ensemble_of(features, letters, trees, Vote((0.0, 0.0), count, precision, ties)))


def ensemble_of(features, letters, trees, vote):
    """Each tree is a leaf's scores, or (letter's index, yes, no)."""
    classes = tuple(range(len(vote.base)))
    built = tuple(_tree(tree, len(classes)) for tree in trees)
    return Ensemble(tuple(features), classes, tuple(letters), built, vote)


def _tree(root, classes):
    nodes, links, scores = [root], [], []
    for node in nodes:
        is_split = isinstance(node, tuple)
        links.append((node[0], len(nodes), len(nodes) + 1) if is_split else (LEAF, LEAF, LEAF))
        scores.append(np.zeros(classes) if is_split else node)
        nodes += node[1:] if is_split else ()
    letter, yes, no = np.array(links, dtype=np.int32).T
    return Tree(letter, yes, no, np.array(scores, dtype=float), np.zeros(len(nodes)))


def _statements(random, letters):
    pairs = [pair for pair in combinations(letters, 2) if pair[0].feature != pair[1].feature]
    first, second = pairs[random.integers(len(pairs))]
    options = [
        Statement("an implication", Or((first.negated(), second))),
        Statement("a range", Literal("x", "<=", 2.5, True)),
        Statement("whole numbers", And(()), integers=("x",)),
    ]
    return tuple(option for option in options if random.random() < 0.4)
