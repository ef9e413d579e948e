"""A class formula in SMT-LIB 2, linear in the size of the model."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from extract_rules.logic import formulas
from extract_rules.logic.features import unlike
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Function, Linear, Literal, Subject, Value, columns_of
from extract_rules.logic.syntax.writing import formula_source
from extract_rules.problem.setting import Setting
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree
from extract_rules.trees.rounding import Rounding
from extract_rules.wording import value_text
from rule_solvers.sat.rationals import rational_text

_FLOAT_BITS = {"float32": "8 24", "float64": "11 53"}


def class_smtlib(
    setting: Setting, label: int, agreeing: tuple[Sequence[int], int] | None = None
) -> str:
    """A script that is satisfied by the inputs of the class, under the theory.

    With `agreeing` (trees, number), the class is where that many of those trees name it.
    """
    ensemble, inputs = setting.ensemble, _Inputs(setting)
    letters = [
        f"(define-fun letter_{index} () Bool {inputs.formula(letter)}) ; {formula_source(letter)}"
        for index, letter in enumerate(ensemble.letters)
    ]
    vote = _vote(ensemble, label) if agreeing is None else _agreement(ensemble, label, *agreeing)
    lines = [
        f"; The inputs of class {value_text(ensemble.classes[label])}.",
        "(set-logic ALL)",
        *inputs.declarations(),
        *inputs.theory(),
        *letters,
        *vote,
        "(assert in_class)",
        "(check-sat)",
    ]
    return "\n".join(lines) + "\n"


class _Inputs:
    """Symbols are numbered and plain ASCII, so that no name can break out of one."""

    def __init__(self, setting: Setting) -> None:
        features, self._theory = setting.features, setting.assumptions.theory
        self._categories = {f.name: f.categories for f in features if f.categories is not None}
        self._missing = setting.may_be_missing
        stated = [x for line in self._theory.statements for x in formulas.literals(line.formula)]
        for name in setting.assumptions.others:
            listed = (value for x in stated if x.feature == name for value in x.members)
            known = tuple(dict.fromkeys([*self._categories[name], *listed]))
            self._categories[name] = (*known, unlike(known))
        subjects = [x.feature for x in (*setting.letters, *stated)]
        named: list[str | Function] = [feature.name for feature in features]
        named += dict.fromkeys(x for x in subjects if isinstance(x, Function))
        self._symbols = {
            x: f"x{index}_{re.sub('[^A-Za-z0-9]+', '_', x if isinstance(x, str) else x.name)}"
            for index, x in enumerate(named)
        }

    def declarations(self) -> Iterator[str]:
        for subject, symbol in self._symbols.items():
            categories = self._categories.get(subject, ()) if isinstance(subject, str) else ()
            sort = "Int" if categories or subject in self._theory.integers else "Real"
            name = value_text(subject if isinstance(subject, str) else subject.name)
            codes = "".join(f", {code} = {value_text(x)}" for code, x in enumerate(categories))
            yield f"(declare-const {symbol} {sort}) ; {name}{codes}"
            if categories:
                yield f"(assert (and (<= 0 {symbol}) (< {symbol} {len(categories)})))"
            if self._gap(subject) != "false":
                yield f"(declare-const missing_{symbol} Bool)"

    def theory(self) -> Iterator[str]:
        for statement in self._theory.statements:
            yield f"(assert {self.formula(statement.formula)})"
        for group in self._theory.one_hot:
            for name in group.columns:
                yield f"(assert {self.formula(Literal(name, 'in', (0.0, 1.0)))})"
            total = _joined("+", "0.0", [self._number(name) for name in group.columns])
            yield f"(assert ({'=' if group.exhaustive else '<='} {total} 1.0))"

    def formula(self, formula: Formula) -> str:
        if not isinstance(formula, Literal):
            operator, unit = ("and", "true") if isinstance(formula, And) else ("or", "false")
            return _joined(operator, unit, [self.formula(part) for part in formula.parts])
        subject = formula.feature
        if not formula.is_threshold:
            test = _joined("or", "false", [self._equals(subject, x) for x in formula.members])
        elif math.isinf(formula.threshold):
            test = str(formula.threshold > 0).lower()
        else:
            test = f"(<= {self._number(subject)} {rational_text(formula.threshold)})"
        if formula.op in (">", "!=", "not in", "present"):
            test = f"(not {test})"
        gap = self._gap(subject)
        return test if gap == "false" else f"(ite {gap} {str(formula.missing).lower()} {test})"

    def _equals(self, subject: Subject, value: Value) -> str:
        if isinstance(subject, str) and subject in self._categories:
            known = self._categories[subject]
            return (
                f"(= {self._symbols[subject]} {known.index(value)})" if value in known else "false"
            )
        return f"(= {self._number(subject)} {rational_text(float(value))})"

    def _number(self, subject: Subject) -> str:
        if isinstance(subject, Linear):
            products = [f"(* {rational_text(w)} {self._number(x)})" for x, w in subject.weights]
            return _joined("+", "0.0", products)
        symbol = self._symbols[subject]
        return f"(to_real {symbol})" if subject in self._theory.integers else symbol

    def _gap(self, subject: Subject) -> str:
        gaps = [name for name in columns_of(subject) if name in self._missing]
        if isinstance(subject, Function):
            return f"missing_{self._symbols[subject]}" if gaps else "false"
        return _joined("or", "false", [f"missing_{self._symbols[name]}" for name in gaps])


def _agreement(ensemble: Ensemble, label: int, trees: Sequence[int], needed: int) -> Iterator[str]:
    yield f"; At least {needed} of these trees name the class."
    for index in trees:
        tree = ensemble.trees[index]
        ballot = _branching(
            tree, (tree.scores.argmax(axis=1) == label).tolist(), lambda x: f"{x:d}"
        )
        yield f"(define-fun tree_{index} () Int {ballot})"
    total = _joined("+", "0", [f"tree_{index}" for index in trees])
    yield f"(define-fun in_class () Bool (>= {total} {needed}))"


def _vote(ensemble: Ensemble, label: int) -> Iterator[str]:
    rounding, classes = Rounding.of(ensemble), range(len(ensemble.classes))
    scores = [np.array([ensemble.vote.base]), *(t.scores[t.letter == LEAF] for t in ensemble.trees)]
    is_exact = all(rounding.is_exact(part).all() for part in scores)
    for index in classes:
        yield f"; The total of class {value_text(ensemble.classes[index])}."
        parts = [_branching(t, t.scores[:, index].tolist(), rational_text) for t in ensemble.trees]
        base = rational_text(ensemble.vote.base[index])
        yield f"(define-fun total_{index} () Real (+ {base}\n  " + "\n  ".join(parts) + "))"
        if not is_exact:
            yield "; The same in the model's floating-point arithmetic, which settles near ties."
            yield _rounded_total(ensemble, index)
    if not is_exact and ensemble.vote.blur:
        yield "; The model compares probabilities, so may see a tie in margins under 1e-6 apart."
    contests = []
    for rival in (index for index in classes if index != label):
        lead, ties = f"(- total_{label} total_{rival})", ensemble.vote.wins_ties(label, rival)
        if is_exact:
            contests.append(f"({'>=' if ties else '>'} {lead} 0.0)")
        else:
            rounded = f"({'fp.geq' if ties else 'fp.gt'} rounded_{label} rounded_{rival})"
            near = f"(>= {lead} {rational_text(-rounding.tolerance)})"
            clear = f"(> {lead} {rational_text(rounding.tolerance)})"
            contests.append(f"(or {clear} (and {near} {rounded}))")
    yield f"(define-fun in_class () Bool {_joined('and', 'true', contests)})"


def _rounded_total(ensemble: Ensemble, index: int) -> str:
    vote, bits = ensemble.vote, _FLOAT_BITS[ensemble.vote.precision]

    def number(value: float) -> str:
        pattern = np.array(value, np.dtype(vote.precision).newbyteorder(">")).tobytes().hex()
        return f"((_ to_fp {bits}) #x{pattern})"

    parts = "".join(
        f"\n  {_branching(tree, tree.scores[:, index].tolist(), number)})"
        for tree in ensemble.trees
    )
    total = "(fp.add RNE " * len(ensemble.trees) + number(vote.base[index]) + parts
    quotient = f"(fp.div RNE {total} {number(vote.divisor)})"
    return f"(define-fun rounded_{index} () (_ FloatingPoint {bits}) {quotient})"


def _branching(tree: Tree, values: list[float], text: Callable[[float], str]) -> str:
    """The tree as nested if-then-else, without recursion."""
    pieces = []
    pending: list[int | str] = [0]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif tree.letter[node] == LEAF:
            pieces.append(text(values[node]))
        else:
            pieces.append(f"(ite letter_{tree.letter[node]} ")
            pending += [")", int(tree.no[node]), " ", int(tree.yes[node])]
    return "".join(pieces)


def _joined(operator: str, unit: str, parts: Sequence[str]) -> str:
    return f"({operator} {' '.join(parts)})" if len(parts) > 1 else next(iter(parts), unit)
