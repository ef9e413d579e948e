"""Seeded random formulas and theories, as text, over columns of small whole numbers."""

import random

from extract_rules.logic.syntax.reading import read_theory
from support.brute_force import all_inputs


def random_test(choose, names, levels=4):
    relation = choose.choice(["<=", "<=", ">", ">", "<", ">=", "=", "!="])
    bound = choose.randrange(levels) + (0.5 if choose.random() < 0.4 else 0)
    return f"{choose.choice(names)} {relation} {bound}"


def random_formula(choose, names, depth=2, levels=4):
    if depth == 0 or choose.random() < 0.25:
        return random_test(choose, names, levels)
    left, right = (random_formula(choose, names, depth - 1, levels) for _ in range(2))
    connective = choose.choice(["and", "and", "or", "or", "->", "<->"])
    return f"{'not ' * (choose.random() < 0.2)}({left} {connective} {right})"


def random_theory(seed, ensemble, levels=4):
    """Up to three lines that some input satisfies."""
    choose, names = random.Random(seed), [feature.name for feature in ensemble.features]
    while True:
        options = [
            f"{random_test(choose, names, levels)} -> {random_test(choose, names, levels)}",
            f"{random_test(choose, names, levels)} -> {random_test(choose, names, levels)}",
            f"integer {choose.choice(names)}",
            f"{choose.randrange(2)} <= {choose.choice(names)} <= {levels - 2}",
            random_formula(choose, names, 2, levels),
        ]
        lines = choose.sample(options, choose.randint(1, 3))
        if len(all_inputs(ensemble, read_theory(lines, ensemble.features))):
            return lines
