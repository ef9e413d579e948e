"""A model's own formulas, before any minimisation, and formulas in SymPy."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

from extract_rules.errors import InputError
from extract_rules.jobs.formula.options import TERM_LIMIT, FormulaArguments, PathArguments
from extract_rules.jobs.options import Timing
from extract_rules.logic.formulas import And, Formula, Or, Term, dnf
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.options import takes, whole
from extract_rules.problem.labels import find_label
from extract_rules.problem.preparation import prepare
from extract_rules.problem.setting import Setting
from extract_rules.trees.class_size import class_formula_log10
from extract_rules.trees.decimals import indistinguishable
from extract_rules.trees.paths import AgreeingPaths, Walk, WinningPaths
from extract_rules.trees.possible import Possible
from extract_rules.trees.target import ClassTarget
from rule_solvers.clock import Clock

# An estimate is rough, so it refuses only what is far past the limit; the rest is counted.
_ESTIMATE_SLACK = 100
_STEPS_PER_TERM = 1_000


@takes(PathArguments)
def path_formulas(
    model: Any,
    *,
    label: Value,
    trees: Sequence[int] | None = None,
    paper: bool = False,
    **reading: Any,
) -> Iterator[Term]:
    """The conjunctions along the paths that lead to `label`, one at a time, if they can hold.

    By default each takes a path from one tree after another until the model's own vote is settled.
    With `trees`, it takes a path to the class from each of those trees, numbered from 0. With
    `paper`, it takes one from each of more than half of the trees.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["out", "in", "in", "out"])
    >>> [[test.op for test in term] for term in path_formulas(tree, label="out")]
    [['<='], ['>', '>']]
    """
    return Selection.of(classifier_setting(model, None, reading), label, trees, paper=paper).terms(
        Clock(math.inf)
    )


@takes(FormulaArguments)
def class_formula(
    model: Any,
    *,
    label: Value,
    trees: Sequence[int] | None = None,
    paper: bool = False,
    limit: int = TERM_LIMIT,
    **reading: Any,
) -> Or:
    """The disjunction of all of the `path_formulas`.

    More than `limit` of them raise InputError, with an estimate of their number, and running out of
    time raises TimeoutError.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["out", "in", "in", "out"])
    >>> len(class_formula(tree, label="out").parts)
    2
    """
    time_limit = Timing.among(reading).seconds
    selection = Selection.of(classifier_setting(model, None, reading), label, trees, paper=paper)
    return dnf(selection.all_terms(limit, Clock(time_limit)))


def classifier_setting(model: Any, data: Any, options: Mapping[str, Any]) -> Setting:
    problem = prepare(model, data, options, needs_range=False, needs_trees=True)
    if not problem.setting.ensemble.classes:
        raise InputError(
            "the model is a regressor, which has no class formula: extract a rule from it instead"
        )
    return problem.setting


def to_sympy(formula: Formula | RuleRecord) -> tuple[Any, dict[Any, Literal]]:
    """A formula, or a rule's, over a Boolean symbol for each letter; and what the symbols mean.

    >>> expression, letters = to_sympy(Or((Literal("age", ">", 30), Literal("age", "<=", 30))))
    >>> expression.simplify()
    True
    """
    from extract_rules.jobs.formula.sympy_logic import to_expression

    body = formula.formula if isinstance(formula, RuleRecord) else formula
    if not isinstance(body, Literal | And | Or):
        raise InputError("there is no formula to convert: pass one, or a rule that has one")
    return to_expression(body)


def from_sympy(expression: Any, letters: Mapping[Any, Literal] | None = None) -> Formula:
    """A SymPy condition as a formula. It may use `to_sympy`'s letters, and linear comparisons.

    >>> import sympy
    >>> from_sympy(sympy.Symbol("age") > 30)
    Literal(feature='age', op='>', value=30.0, missing=False)
    """
    from extract_rules.jobs.formula.sympy_logic import from_expression

    return from_expression(expression, letters or {})


@dataclass(frozen=True)
class Selection:
    """Which formula of which class. `agreeing` is (trees, how many), or None for the exact vote."""

    setting: Setting
    label: int
    agreeing: tuple[tuple[int, ...], int] | None
    paper: bool = False

    @classmethod
    def of(
        cls, setting: Setting, label: Value, trees: Sequence[int] | None, *, paper: bool
    ) -> Selection:
        index, count = find_label(setting.ensemble.classes, label), len(setting.ensemble.trees)
        if trees is None and not paper:
            return cls(setting, index, None)
        if not setting.model.has_majority:
            raise InputError(
                "`paper` and `trees` need trees that each name a class, and a boosted model's "
                "trees do not: leave them out"
            )
        if trees is None:
            return cls(setting, index, (tuple(range(count)), count // 2 + 1), paper=True)
        if paper:
            raise InputError("`paper` takes every majority of the trees: leave out `trees`")
        chosen = tuple(dict.fromkeys(trees)) if isinstance(trees, Sequence) else ()
        if not chosen or not all(
            isinstance(t, numbers.Integral) and 0 <= t < count for t in chosen
        ):
            raise InputError(f"`trees` must list numbers from 0 to {count - 1}, not {trees!r}")
        return cls(setting, index, (chosen, len(chosen)))

    @property
    def target(self) -> ClassTarget:
        return self.setting.class_target(self.label)

    def terms(self, clock: Clock) -> Iterator[Term]:
        return self._printed(self._walk(clock))

    def all_terms(self, limit: int, clock: Clock) -> list[Term]:
        whole(1).check("limit", limit)
        walk = self._walk(clock)
        estimate, allowed = walk.estimate(), max(limit, TERM_LIMIT) * _ESTIMATE_SLACK
        is_hopeless = estimate.terms > allowed or estimate.steps > allowed * _STEPS_PER_TERM
        terms = [] if is_hopeless else list(islice(self._printed(walk), limit + 1))
        if is_hopeless or len(terms) > limit:
            amount = f"roughly {_rounded(estimate.terms)} terms, "
            cause = f"has {amount * (estimate.terms > limit)}more than the limit of {limit:,} terms"
            if is_hopeless and estimate.terms <= limit:
                cause = f"would take roughly {_rounded(estimate.steps)} steps to list"
            raise InputError(
                f"written out, this formula {cause}{self._most_literals()}: raise `limit`, or "
                "use the formula command, with `first` for some terms or `format='dimacs'` or "
                "smtlib for a compact form"
            )
        return terms

    def _walk(self, clock: Clock) -> Walk:
        ensemble, assumed = self.setting.ensemble, self.setting.assumptions
        missing = self.setting.may_be_missing
        possible = Possible(ensemble.features, assumed.theory, missing, clock, assumed.others)
        if self.agreeing is None:
            return WinningPaths(ensemble, self.label, possible, clock)
        return AgreeingPaths(ensemble, self.label, *self.agreeing, possible, clock)

    def _printed(self, walk: Walk) -> Iterator[Term]:
        features = {feature.name: feature for feature in self.setting.features}
        space = self.setting.assumptions

        @cache
        def printed(literal: Literal) -> Literal:
            if literal.is_threshold and isinstance(literal.feature, str):
                shown = indistinguishable(literal.threshold, features[literal.feature])
                literal = replace(literal, shown=shown)
            return space.as_printed(literal)

        return (tuple(dict.fromkeys(map(printed, term))) for term in walk)

    def _most_literals(self) -> str:
        ensemble = self.setting.ensemble
        if self.agreeing is not None and not self.paper:
            return ""
        bound = class_formula_log10(ensemble, self.label, paper=self.paper)
        return "" if bound is None else f" (at most 10^{math.ceil(bound)} literals)"


def _rounded(count: int) -> str:
    return f"{int(float(f'{count:.1g}')):,}" if count < 10**7 else f"10^{math.log10(count):.0f}"
