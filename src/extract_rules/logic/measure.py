"""How rows stand to a formula, and to a theory."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic import formulas
from extract_rules.logic.blocks import blocks
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.kinds import Form
from extract_rules.logic.literals import Literal
from extract_rules.logic.rule_record import Coverage
from extract_rules.logic.table import Table, each_holds, holds

_MANY_TERMS, _MANY_CELLS = 200, 10**8


def coverage(formula: Formula, form: Form, rows: Table, in_class: NDArray[np.bool_]) -> Coverage:
    """Compare a formula with the rows that the model puts in the class."""
    if form != "any" and _is_long(formula, rows):
        return _by_blocks(formula, rows, in_class, reorder=False)[1]
    term_rows, term_class_rows, running_errors = [], [], []
    if form == "any" or isinstance(formula, Literal):
        selected = holds(formula, rows)
    else:
        conjunction = isinstance(formula, And)
        selected = np.full(len(rows), conjunction)
        for inside in each_holds(formula.parts, rows):
            selected = selected & inside if conjunction else selected | inside
            term_rows.append(int(np.count_nonzero(inside)))
            term_class_rows.append(int(np.count_nonzero(inside & in_class)))
            running_errors.append(int(np.count_nonzero(selected != in_class)))
    return Coverage(
        rows=len(rows),
        class_rows=int(in_class.sum()),
        covered=int((selected & in_class).sum()),
        wrongly_covered=int((selected & ~in_class).sum()),
        term_rows=tuple(term_rows),
        running_errors=tuple(running_errors),
        term_class_rows=tuple(term_class_rows),
    )


def widest_first(
    formula: Formula, form: Form, rows: Table, in_class: NDArray[np.bool_]
) -> tuple[Formula, Coverage]:
    """Terms that cover most first, or clauses that shut out most; and the coverage of that."""
    if form != "any" and not isinstance(formula, Literal):
        if _is_long(formula, rows):
            return _by_blocks(formula, rows, in_class, reorder=True)
        sign = 1 if isinstance(formula, And) else -1
        widths = [sign * np.count_nonzero(inside) for inside in each_holds(formula.parts, rows)]
        formula = type(formula)(tuple(formula.parts[i] for i in np.argsort(widths, kind="stable")))
    return formula, coverage(formula, form, rows, in_class)


def _is_long(formula: Formula, rows: Table) -> bool:
    terms = 0 if isinstance(formula, Literal) else len(formula.parts)
    return terms >= _MANY_TERMS and terms * len(rows) >= _MANY_CELLS


def _by_blocks(
    formula: Formula, rows: Table, in_class: NDArray[np.bool_], *, reorder: bool
) -> tuple[Formula, Coverage]:
    """The same for a long DNF or CNF. A clause is measured by the rows that it shuts out."""
    assert not isinstance(formula, Literal)
    terms, is_cnf = formulas.groups(formula), isinstance(formula, And)
    if is_cnf:
        negated = cache(Literal.negated)
        terms = tuple(tuple(map(negated, clause)) for clause in terms)
    found, count, class_rows = list(blocks(terms, rows)), len(terms), int(in_class.sum())
    held, class_held = np.zeros((2, count), dtype=np.int64)
    for block in found:
        inside = block.inside
        held[block.terms] += inside.sum(axis=1)
        class_held[block.terms] += (inside & in_class[block.rows]).sum(axis=1)
    order = np.argsort(-held, kind="stable") if reorder else np.arange(count)
    place, first = np.argsort(order).astype(np.int32), np.full(len(rows), count)
    for block in found:
        first[block.rows] = np.where(block.inside, place[block.terms, None], count).min(axis=0)
    # A row's first term puts it right or wrong, and later ones change nothing.
    sought = in_class != is_cnf
    right, wrong = (np.bincount(first[x], minlength=count + 1)[:count] for x in (sought, ~sought))
    if is_cnf:
        held, class_held = len(rows) - held, class_rows - class_held
    selected = (first < count) != is_cnf
    return type(formula)(tuple(formula.parts[i] for i in order.tolist())), Coverage(
        rows=len(rows),
        class_rows=class_rows,
        covered=int((selected & in_class).sum()),
        wrongly_covered=int((selected & ~in_class).sum()),
        term_rows=tuple(held[order].tolist()),
        running_errors=tuple((sought.sum() + (wrong - right).cumsum()).tolist()),
        term_class_rows=tuple(class_held[order].tolist()),
    )


def row_weights(
    weights: NDArray[np.float64] | None, in_class: NDArray[np.bool_], *, balanced: bool
) -> NDArray[np.float64]:
    """What an error on each row counts for. Balancing gives each side half of the same total."""
    weights = np.ones(len(in_class)) if weights is None else weights
    inside, outside = weights[in_class].sum(), weights[~in_class].sum()
    if not (balanced and inside and outside):
        return weights
    return np.asarray(weights / np.where(in_class, inside, outside) * ((inside + outside) / 2))
