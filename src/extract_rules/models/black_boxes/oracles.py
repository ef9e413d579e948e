"""Black boxes: anything that gives inputs a class."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from extract_rules.errors import InputError, NotClassesError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table, is_missing, plain_value
from extract_rules.models.black_boxes.given_rows import given_rows, recorded_labels
from extract_rules.models.estimators import inputs_of
from extract_rules.models.libraries import importer_of, library_of
from extract_rules.options import whole
from extract_rules.tables.headers import as_spelled_in
from extract_rules.tables.reading import open_sheet, read_table
from extract_rules.tables.sheet import Sheet
from extract_rules.trees.model import Model
from extract_rules.trees.predictor import Predictor
from extract_rules.wording import listed, quoted, reason


class Oracle:
    """A black box, and how to put questions to it. Wrap one only to set an option.

    `black_box` is an object with `predict`, a torch module that returns logits, or a function from
    a DataFrame to a class for each row. With `rowwise`, the function takes one row, as a dict.
    `classes` lists every answer that it can give; for a module, in the order of its outputs.

    >>> oracle = Oracle(lambda row: row["age"] >= 18, rowwise=True, classes=[False, True])
    >>> oracle.predict(pd.DataFrame({"age": [12, 30]}))
    [False, True]
    """

    _black_box: Any = None
    _noun = "inputs"

    def __init__(
        self,
        black_box: Any,
        *,
        classes: Sequence[Value] | None = None,
        rowwise: bool = False,
        batch_size: int = 4096,
    ) -> None:
        whole(1).check("batch_size", batch_size)
        self.batch_size = batch_size
        self._black_box = black_box
        self.columns = columns_read(black_box)
        self.classes = _declared_classes(black_box, classes)
        self._answer = _asker(black_box, self.classes, rowwise)

    @classmethod
    def from_table(cls, table: Any, *, column: str) -> Oracle:
        """Recorded answers, from a DataFrame or a file. `column` holds the class of each row."""
        return cls(_Answers(open_sheet(table, ()), column))

    def predict(self, rows: pd.DataFrame) -> list[Value]:
        """The black box's class for each row."""
        if self.columns is not None:
            columns = as_spelled_in(list(map(str, rows)), self.columns)
            if absent := [name for name in columns if name not in rows]:
                raise InputError(f"the inputs lack the model's columns {listed(absent)}: add them")
            rows = rows[columns]
        answers = np.asarray(self._answer(rows), dtype=object)
        if answers.shape not in ((len(rows),), (len(rows), 1)):
            raise InputError(
                f"the black box answered {len(rows):,} rows with an array of shape "
                f"{answers.shape}: it must give one class for each row; if it takes a single "
                "row, pass Oracle(function, rowwise=True)"
            )
        return [self._label(answer) for answer in answers.ravel()]

    def _already_answered(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        """The rows whose answers it holds, though Ctrl-C kept it from returning them."""
        return np.arange(0)

    def _label(self, answer: object) -> Value:
        label = plain_value(answer)
        if self.classes is not None:
            if label not in self.classes:
                raise InputError(
                    f"the black box answered {quoted(answer)}: add that to its classes, which "
                    f"are {listed(self.classes)}"
                )
        elif isinstance(label, float) and not label.is_integer():
            label = None
        if label is None:
            raise NotClassesError(
                f"the black box answered {quoted(answer)}, which is not a class: it must be a "
                "classifier, and give labels, not scores; rules for numbers need `above` or `below`"
            )
        return label


def rows_for(oracle: Oracle, source: Any, texts: Collection[str] = ()) -> Any:
    """The rows of a source, with the values and types that the black box expects."""
    return given_rows(source, oracle._black_box, oracle.columns, texts)


def row_keys(rows: Table) -> list[tuple[Any, ...]]:
    """Each row as a tuple that equals another only if the rows are equal."""
    columns = (np.where(is_missing(x), np.array(None), x).tolist() for x in rows.columns.values())
    return list(zip(*columns, strict=True))


def unwrapped(black_box: Any) -> Any:
    return black_box._black_box if isinstance(black_box, Oracle) else black_box


def estimator_type(black_box: Any) -> str | None:
    """ "classifier" or "regressor", if it says which it is."""
    has_tags = hasattr(black_box, "__sklearn_tags__")
    return black_box.__sklearn_tags__().estimator_type if has_tags else None


def numbers_from(black_box: Any, rows: pd.DataFrame, method: str) -> NDArray[Any]:
    """A number for each row from `predict`, or several from `predict_proba`, in its own type."""
    inner = unwrapped(black_box)
    if hasattr(inner, method):
        answers = _ask_estimator(inner, rows, method)
    else:
        answers = black_box._answer(rows) if isinstance(black_box, Oracle) else inner(rows)
    numbers = np.asarray(answers)
    if method == "predict" and numbers.shape == (len(rows), 1):
        numbers = numbers[:, 0]
    has_shape = numbers.ndim == 1 + (method != "predict") and len(numbers) == len(rows)
    if not has_shape or numbers.dtype.kind not in "iuf" or np.isnan(numbers).any():
        raise InputError(
            f"the model did not give a number for each of the {len(rows):,} rows: it must have a "
            "single output, and never give NaN or text"
        )
    return numbers


def columns_read(black_box: Any) -> tuple[str, ...] | None:
    if isinstance(black_box, Oracle):
        return black_box.columns
    if isinstance(black_box, Model):
        return tuple(feature.name for feature in black_box.ensemble.features)
    is_fitted = hasattr(black_box, "n_features_in_") or hasattr(black_box, "feature_names_in_")
    if is_fitted or type(black_box).__name__ == "Booster":
        return inputs_of(black_box)[1]
    return None


def _declared_classes(black_box: Any, classes: Any) -> tuple[Value, ...] | None:
    if classes is None and isinstance(black_box, Model):
        return black_box.ensemble.classes
    classes = getattr(black_box, "classes_", None) if classes is None else classes
    if classes is None:
        return None
    found = [plain_value(label) for label in classes]
    labels = tuple(label for label in found if label is not None)
    if not labels or len(set(labels)) < len(found):
        raise InputError(
            "the classes must be distinct texts, booleans or numbers, for a single output: "
            "wrap the model in a function that gives one class for each row"
        )
    return labels


def _asker(
    black_box: Any, classes: Sequence[Value] | None, rowwise: bool
) -> Callable[[pd.DataFrame], Any]:
    torch = sys.modules.get("torch")
    if isinstance(black_box, Model):
        return partial(_ask_model, black_box)
    if library_of(black_box) == "transformers":
        raise InputError(
            "a transformers model reads sentences, not rows: pass LanguageModel(pipeline, study), "
            "whose template makes a sentence of each row"
        )
    if hasattr(black_box, "predict"):
        _check_classifier(black_box)
        return partial(_ask_estimator, black_box)
    if torch is not None and isinstance(black_box, torch.nn.Module):
        return partial(_ask_module, black_box, classes)
    if not callable(black_box):
        raise InputError(
            f"a {type(black_box).__name__} cannot be asked for classes: pass a function, a torch "
            "module or an object with `predict`; for recorded answers, use Oracle.from_table"
        )
    return partial(_ask_each_row, black_box) if rowwise else black_box


def _check_classifier(estimator: Any) -> None:
    name, kind = type(estimator).__name__, estimator_type(estimator)
    if kind == "regressor":
        raise InputError(
            f"the {name} is a regressor: pass a classifier, or extract a rule on rows for where it "
            "predicts above or below a value"
        )
    if kind == "classifier" and not hasattr(estimator, "classes_"):
        raise InputError(f"the {name} is not fitted: call its `fit` first")


def _ask_each_row(function: Callable[[Any], Any], rows: pd.DataFrame) -> Any:
    return [function(row) for row in rows.to_dict("records")]


def _ask_model(model: Model, rows: pd.DataFrame) -> Any:
    ensemble = model.ensemble
    predicted = Predictor(ensemble).on_rows(read_table(rows, ensemble.features))
    return [ensemble.classes[index] for index in predicted]


def _ask_estimator(estimator: Any, rows: pd.DataFrame, method: str = "predict") -> Any:
    # A CatBoost model from a file says that it has 0.
    width = getattr(estimator, "n_features_in_", 0) or rows.shape[1]
    if width != rows.shape[1]:
        raise InputError(
            f"the model reads {width} columns by position, and the rows have {rows.shape[1]}: "
            "keep just its columns, in order"
        )
    texts = [name for name, column in rows.items() if column.dtype.kind not in "biuf"]
    asked: Any = rows
    if importer_of(estimator).takes_categories:
        stored: Collection[int] = ()
        # Where the model leaves its categorical columns in doubt, they are those with text.
        with suppress(InputError):
            stored = importer_of(estimator).category_lists(estimator)
        asked = rows.astype(dict.fromkeys([*texts, *rows.columns[list(stored)]], "category"))
    elif hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_"):
        asked = rows.to_numpy(object if texts else np.float64)
    try:
        if method != "predict":
            estimator, asked = importer_of(estimator).prepared(estimator, asked)
            return getattr(estimator, method)(asked)
        return importer_of(estimator).predict(estimator, asked)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"the model's `{method}` failed ({reason(error)}): check that the rows have the "
            "columns and values that it was fitted on"
        ) from error


def _ask_module(module: Any, classes: Sequence[Value] | None, rows: pd.DataFrame) -> Any:
    import torch

    if any(column.dtype.kind not in "biuf" for _, column in rows.items()):
        raise InputError("a torch module takes numbers only: encode the categories in a function")
    like = next((x for x in module.parameters() if x.is_floating_point()), torch.zeros(0))
    # Dropout would make the answers random. The user's module is left as it was found.
    modes = {part: part.training for part in module.modules()}
    try:
        with torch.inference_mode():
            inputs = torch.tensor(rows.to_numpy(np.float64), dtype=like.dtype, device=like.device)
            scores = module.eval()(inputs).reshape(len(rows), -1).cpu().double().numpy()
    finally:
        for part, training in modes.items():
            part.training = training
    if np.isnan(scores).any():
        raise InputError("the module's output holds NaN: check the rows for missing values")
    if classes is not None and len(classes) != max(2, scores.shape[1]):
        raise InputError(f"the module has {scores.shape[1]} outputs: give a class for each")
    cut = 0.5 if isinstance(list(modes)[-1], torch.nn.Sigmoid) else 0.0
    picks = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > cut).astype(int)
    return picks if classes is None else [classes[pick] for pick in picks]


class _Answers:
    """A table of answers. Columns that the questions do not have are ignored."""

    def __init__(self, sheet: Sheet, column: str) -> None:
        table = read_table(sheet)
        if column not in table.columns:
            raise InputError(
                f"the answers have no column {quoted(column)}: use one of {listed(table.columns)}"
            )
        position = sheet.data_columns()[list(table.columns).index(column)]
        labels = recorded_labels(sheet, position)
        self._inputs = {name: x for name, x in table.columns.items() if name != column}
        self._labels = labels
        self.recorded_categories = {
            name: tuple(set(x.tolist()) - {None}) if x.dtype == object else ()
            for name, x in self._inputs.items()
        }
        self.classes_ = sorted(set(labels), key=str)

    def __call__(self, rows: pd.DataFrame) -> list[Value]:
        if absent := [name for name in rows if name not in self._inputs]:
            raise InputError(f"the answers lack the columns {listed(absent)}: add them")
        recorded = Table({str(name): self._inputs[str(name)] for name in rows}, len(self._labels))
        known: dict[tuple[Any, ...], Value] = {}
        for key, label in zip(row_keys(recorded), self._labels, strict=True):
            if known.setdefault(key, label) != label:
                raise InputError(f"the answers give two classes for {listed(key)}: keep one")
        try:
            return [known[key] for key in row_keys(read_table(rows))]
        except KeyError as error:
            raise InputError(
                f"the answers have no row for {listed(error.args[0])}: add it"
            ) from None
