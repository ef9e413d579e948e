"""Where decisions come from: trees that are read, a black box that is asked, or a column."""

from __future__ import annotations

import operator
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError, NotClassesError
from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table
from extract_rules.models.black_boxes.repeatable import check_same_answers
from extract_rules.models.cross_check import cross_check
from extract_rules.models.estimators import Parts
from extract_rules.models.importing import open_model, tells_absent_from_zero
from extract_rules.models.loading import check_values, load_inputs
from extract_rules.models.unknown_categories import warn_of_unknown_categories
from extract_rules.problem.letters import data_letters
from extract_rules.problem.options import Reading
from extract_rules.problem.setting import Setting
from extract_rules.tables.answers import AnswerColumn
from extract_rules.tables.frames import sparse_sheet, stores_zeros
from extract_rules.tables.reading import column_names, open_sheet, read_features, read_table
from extract_rules.trees.cut_offs import probability_target, range_target
from extract_rules.trees.derived_targets import Answered
from extract_rules.trees.ensemble import Ensemble
from extract_rules.trees.model import Model, with_functions
from extract_rules.trees.target import Target
from extract_rules.trees.vote import Vote
from extract_rules.wording import quoted

_MOST_CLASSES = 100
_ASKED_AGAIN = 200
"""Of an `Oracle`, whose answers may cost money."""
_ONE_QUESTION_AT_A_TIME = threading.Lock()
"""Classes are searched in threads, and a user's function need not be safe in those."""


class Source(ABC):
    """Something that decides. Each method that takes a `Setting` takes one of `model` alone."""

    model: Model
    """Without trees, this holds only the columns, and letters from the rows."""
    rows: Table | None
    classes: tuple[Value, ...] = ()
    """None for one that gives numbers."""
    knows_classes = True
    """False if `classes` are only those that were seen."""
    note: str | None = None

    @abstractmethod
    def read(self, data: Any, setting: Setting) -> Table:
        """More rows, such as a holdout, read as `rows` were."""

    @abstractmethod
    def says(self, setting: Setting, label: Value) -> Target: ...

    @abstractmethod
    def cut_off(self, setting: Setting, label: Value, threshold: float) -> Target: ...

    @abstractmethod
    def between(self, setting: Setting, above: float | None, below: float | None) -> Target: ...

    @abstractmethod
    def numbers(self, setting: Setting, label: Value | None, rows: Table) -> NDArray[Any]:
        """The prediction for each row, or the probability of a class that `cut_off` accepts."""


class Trees(Source):
    _probabilities_checked = False

    def __init__(self, model: Model | Parts, data: Any, reading: Reading) -> None:
        self.model, self.rows = load_trees(model, data, reading)
        self.classes = self.model.ensemble.classes

    def read(self, data: Any, setting: Setting) -> Table:
        sheet = open_sheet(data, column_names(setting.features))
        reading = read_features(sheet, setting.features)
        check_values(self.model, sheet, reading)
        warn_of_unknown_categories(sheet, setting.features, setting.assumptions.theory.one_hot)
        return reading.table

    def says(self, setting: Setting, label: Value) -> Target:
        return setting.class_target(self.classes.index(label))

    def cut_off(self, setting: Setting, label: Value, threshold: float) -> Target:
        index, original = self.classes.index(label), self.model.original_outputs
        target = probability_target(setting.predictor, index, threshold, original)
        if not self._probabilities_checked:
            cross_check(self.model, self.rows, probabilities=True)
            self._probabilities_checked = True
        return target

    def between(self, setting: Setting, above: float | None, below: float | None) -> Target:
        return range_target(setting.predictor, above, below, self.model.original_outputs)

    def numbers(self, setting: Setting, label: Value | None, rows: Table) -> NDArray[Any]:
        return setting.predictor.outputs(rows)[:, 0 if label is None else self.classes.index(label)]


class _Answering(Source):
    """A source that only rows can show anything of."""

    judges_any_row = False
    why_rows_only = "the model can be asked, but not read as trees"

    @abstractmethod
    def answers(self, rows: Table) -> NDArray[Any]: ...

    def says(self, setting: Setting, label: Value) -> Target:
        return self._where(self.answers, partial(operator.eq, label))

    def between(self, setting: Setting, above: float | None, below: float | None) -> Target:
        return self._where(self.answers, partial(_is_between, above, below))

    def numbers(self, setting: Setting, label: Value | None, rows: Table) -> NDArray[Any]:
        return self.answers(rows)

    def _where(self, answers: Callable[[Table], Any], test: Callable[[Any], Any]) -> Target:
        return Answered(answers, test, self.why_rows_only, judges_any_row=self.judges_any_row)

    def _look_at(self, rows: Table, features: Sequence[Feature]) -> None:
        ensemble = Ensemble(tuple(features), (), data_letters(rows, features), (), Vote(()))
        self.model, self.rows = Model(ensemble, has_majority=False), rows


def _is_between(above: float | None, below: float | None, numbers: NDArray[Any]) -> Any:
    return (above is None or numbers > above) & (below is None or numbers < below)


class BlackBox(_Answering):
    """Anything with `predict`, a function, or an `Oracle`. `cause` is why it has no trees."""

    def __init__(self, black_box: Any, data: Any, cause: str, *, gives_numbers: bool) -> None:
        from extract_rules.models.black_boxes import oracles
        from extract_rules.pac.distributions import Resampled, read_columns

        self.cause = cause
        self.note = f"The model was asked about the rows, and the cuts come from them: {cause}."
        self._inner, self._columns = oracles.unwrapped(black_box), oracles.columns_read(black_box)
        self._oracle = None
        kind = oracles.estimator_type(self._inner)
        if kind == "classifier" or not (gives_numbers or kind == "regressor"):
            is_oracle = isinstance(black_box, oracles.Oracle)
            self._oracle = black_box if is_oracle else oracles.Oracle(black_box)
        # An `Oracle` may be slow, cost money, or know only some rows.
        self.judges_any_row = black_box is self._inner
        self._numbers = partial(oracles.numbers_from, black_box)
        frame = self._frame_of(data, ())
        rows = read_columns(frame, self._columns)
        self._seen = Resampled(rows, frame, data)
        self._look_at(rows, self._seen.features)
        self._remembered: WeakKeyDictionary[Table, dict[str, Any]] = WeakKeyDictionary()
        if self._oracle is not None:
            self.knows_classes = self._oracle.classes is not None
            self.classes = self._oracle.classes or _classes_among(self.answers(rows), "the model")
        self._check_repeatable(rows)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_remembered": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _remembered=WeakKeyDictionary())

    def read(self, data: Any, setting: Setting) -> Table:
        texts = [feature.name for feature in setting.features if feature.categories is not None]
        return self._seen.read(self._frame_of(data, texts))

    def answers(self, rows: Table) -> NDArray[Any]:
        return self._asked("predict", rows)

    def _check_repeatable(self, rows: Table) -> None:
        """Asked in the other order, since a fixed seed would repeat its tosses."""
        order = np.arange(len(rows))[::-1]
        order = order if self.judges_any_row else order[:: len(rows) // _ASKED_AGAIN + 1]
        check_same_answers(self.answers(rows)[order], self.answers(rows.take(order)))

    def cut_off(self, setting: Setting, label: Value, threshold: float) -> Target:
        if not (self.knows_classes and hasattr(self._inner, "predict_proba")):
            raise InputError(
                f"the {type(self._inner).__name__} has no `predict_proba`, so it gives no "
                "probabilities: leave out `threshold`, or fit a model that does"
            )
        chances = partial(self._probabilities, self.classes.index(label))
        return self._where(chances, partial(operator.le, threshold))

    def numbers(self, setting: Setting, label: Value | None, rows: Table) -> NDArray[Any]:
        if label is None:
            return self.answers(rows)
        return self._probabilities(self.classes.index(label), rows)

    def _probabilities(self, index: int, rows: Table) -> NDArray[Any]:
        return self._asked("predict_proba", rows)[:, index]

    def _frame_of(self, data: Any, texts: Sequence[str]) -> Any:
        from extract_rules.models.black_boxes.given_rows import given_rows

        return given_rows(data, self._inner, self._columns, texts)

    def _asked(self, method: str, rows: Table) -> NDArray[Any]:
        with _ONE_QUESTION_AT_A_TIME:
            known = self._remembered.setdefault(rows, {})
            if method not in known:
                own = {feature.name: rows.columns[feature.name] for feature in self._seen.features}
                known[method] = self._ask(method, self._seen.frame(Table(own, len(rows))))
            return np.asarray(known[method])

    def _ask(self, method: str, frame: Any) -> NDArray[Any]:
        if self._oracle is None or method != "predict":
            return self._numbers(frame, method)
        size = self._oracle.batch_size
        batches = (frame[i : i + size].reset_index(drop=True) for i in range(0, len(frame), size))
        return np.array([x for batch in batches for x in self._oracle.predict(batch)], dtype=object)


class Recorded(_Answering):
    """A column of the table. The rows carry it under its own name, and no rule may test it."""

    why_rows_only = "the answers in a column are known only for its rows"

    def __init__(self, name: str, like: Source | None = None) -> None:
        self.name = name
        if like is not None:
            self.classes, self.knows_classes = like.classes, like.knows_classes

    @classmethod
    def of_predictions(
        cls, name: str, column: AnswerColumn, others: Any, *, gives_numbers: bool
    ) -> Recorded:
        """The column in place of a model, which is taken to have read all the `others`."""
        from extract_rules.models.black_boxes.given_rows import recorded_labels
        from extract_rules.pac.distributions import Resampled

        source, rows = cls(name), read_table(others)
        source._look_at(rows, Resampled(rows, None).features)
        source.note = f"The model's answers are those in the column {quoted(name)}."
        source.knows_classes = False
        if not gives_numbers:
            labels = np.array(recorded_labels(column.sheet, column.position), dtype=object)
            source.classes = _classes_among(column.complete(labels), f"the column {quoted(name)}")
        return source

    def values(self, column: AnswerColumn) -> NDArray[Any]:
        if not self.classes:
            return column.numbers()
        return column.among(self.classes, are_all=self.knows_classes)

    def read(self, data: Any, setting: Setting) -> Table:
        return read_table(data, [Feature(f.name, f.categories) for f in setting.features])

    def answers(self, rows: Table) -> NDArray[Any]:
        return rows.columns[self.name]

    def cut_off(self, setting: Setting, label: Value, threshold: float) -> Target:
        # What really happened is certain. Recorded predictions never come here.
        return self.says(setting, label)


def _classes_among(answers: NDArray[Any], whose: str) -> tuple[Value, ...]:
    seen = set(answers.tolist())
    if any(isinstance(label, float) for label in seen) or len(seen) > _MOST_CLASSES:
        raise NotClassesError(
            f"{whose} has {len(seen):,} different answers, which do not look like classes: if "
            "they are numbers, add `above` or `below`"
        )
    if all(isinstance(label, bool) for label in seen):
        return (False, True)
    return tuple(sorted(seen, key=lambda label: (isinstance(label, str), label)))


def load_trees(model: Any, data: Any, reading: Reading) -> tuple[Model, Table | None]:
    if stores_zeros(data):
        model, data = _with_stored_zeros(open_model(model, trust=reading.trust), data)
    loaded, rows = load_inputs(model, data, trust=reading.trust)
    return with_functions(loaded, reading.functions) if reading.functions else loaded, rows


def _with_stored_zeros(model: Model | Parts, matrix: Any) -> tuple[Model | Parts, Any]:
    """XGBoost takes a stored zero for a number, so the rows are read as dense ones with gaps."""
    parts = model if isinstance(model, Parts) else getattr(model.original, "parts", None)
    is_dense = parts is not None and tells_absent_from_zero(parts)
    return model, sparse_sheet(matrix, absent=np.nan) if is_dense else matrix
