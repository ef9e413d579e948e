"""Count and evaluate every method's rule in one way, without the help of the code under test.

A rule is a list of terms, and a term is a list of tests: (column's position, operator, value).
"""

import operator
from functools import lru_cache

import numpy as np

_OPERATORS = {"<=": operator.le, ">": operator.gt, "==": operator.eq, "!=": operator.ne}


def size(terms):
    return sum(map(len, terms))


def holds(terms, rows):
    """Where the rule is true. `rows` is a DataFrame of numbers, with none missing."""
    columns = [column.to_numpy(dtype=np.float64) for _, column in rows.items()]

    @lru_cache(maxsize=4096)
    def passing(column, op, value):
        return np.packbits(_OPERATORS[op](columns[column], value))

    everywhere = np.packbits(np.ones(len(rows), dtype=bool))
    anywhere = np.zeros_like(everywhere)
    for term in terms:
        inside = everywhere.copy()
        for test in term:
            inside &= passing(*test)
        anywhere |= inside
    return np.unpackbits(anywhere, count=len(rows)).astype(bool)


def errors(terms, rows, in_class):
    return int((holds(terms, rows) != in_class).sum())


def terms_of(rule, columns):
    """One of our rules in this form, or None if the search found none."""
    if rule.terms is None:
        return None
    position = {name: index for index, name in enumerate(columns)}
    return [[(position[test.feature], test.op, test.value) for test in term] for term in rule.terms]
