"""The names of a CatBoost model's categories, of which it stores only hashes."""

from __future__ import annotations

import functools
import json
import re
import tempfile
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.extras import optional_library
from extract_rules.logic.literals import Value
from extract_rules.models.catboost.binary_format import BinaryModel, OneHotSplit, OnStatistic
from extract_rules.tables.categories import plain
from extract_rules.tables.headers import locate
from extract_rules.tables.sheet import Coded, Sheet
from extract_rules.tables.spellings import SURELY_MISSING, tidy
from extract_rules.wording import counted, quoted

_NAMES = "extract_rules_categories"
"""An entry in a model's metadata: the values met in each column, by its position."""
_ANY_COLUMN = "any"
_WHOLE = re.compile(r"0|-?[1-9][0-9]{,14}")


def as_given(value: Any) -> Any:
    """A category as CatBoost takes it. Tables hold whole numbers as floats, which it refuses."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _text(value: Value) -> str:
    """What CatBoost hashes, so that 1, "1" and True are one category."""
    return str(int(value) if isinstance(value, bool) else value)


@functools.cache
def _any_model() -> Any:
    quiet = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}
    model = optional_library("catboost").CatBoostRegressor(iterations=1, **quiet)
    return model.fit([["a"], ["b"]], [0, 1], cat_features=[0])


def hashes_of(values: Iterable[Value]) -> list[int]:
    """The library tells its hashes only in the JSON file of a model that is saved with a pool."""
    catboost = optional_library("catboost")
    texts = list(map(_text, values))
    found: dict[str, int] = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        # Of several texts with one hash, the file names only one.
        while rest := set(texts) - found.keys():
            pool = catboost.Pool([[text] for text in rest], cat_features=[0], thread_count=1)
            _any_model().save_model(str(path), format="json", pool=pool)
            named = json.loads(path.read_bytes())["features_info"]["cat_features_hash"]
            found |= {entry["value"]: entry["hash"] for entry in named}
            if rest.isdisjoint(found):
                raise InputError(
                    f"CatBoost cannot take the category {quoted(min(rest))}: rename it"
                )
    return [found[text] for text in texts]


def known_hashes(model: BinaryModel) -> dict[int, set[int]]:
    """For each categorical column, the categories that the trees tell from an unknown one."""
    known: dict[int, set[int]] = {column: set() for column in model.categorical}
    for test in model.tests:
        if isinstance(test, OneHotSplit):
            known[test.column].add(test.hash)
    for statistic in {test.statistic for test in model.tests if isinstance(test, OnStatistic)}:
        if statistic.is_single:
            known[statistic.columns[0]].update(statistic.counts.row_of)
    return known


def remember_names(estimator: Any, names: Sequence[str]) -> None:
    """Names from a JSON file, which does not say what column each belongs to."""
    estimator.get_metadata()[_NAMES] = json.dumps({_ANY_COLUMN: names})


def with_names(estimator: Any, model: BinaryModel, sheet: Sheet, columns: Sequence[str]) -> Any:
    """A copy that also knows the table's categories. `columns` are their names there."""
    stored, known = _stored(estimator), known_hashes(model)
    names = dict(stored)
    located = locate(sheet, [columns[column] for column in known]) if sheet.names else {}
    places = {i: located[columns[i]] for i in known if columns[i] in located}
    if sheet.names is None and sheet.width == len(columns):
        places = {column: column for column in known}
    for column in places:
        found = [*stored.get(str(column), ()), *_values(sheet, places[column], known[column])]
        names[str(column)] = _distinct(found)
    if names == stored:
        return estimator
    estimator = estimator.copy()
    estimator.get_metadata()[_NAMES] = json.dumps(names)
    return estimator


def named_categories(
    estimator: Any, column: int, name: str, known: Collection[int]
) -> tuple[dict[Value, int], bool]:
    """A column's categories with their hashes, and whether they include all that it knows."""
    stored = _stored(estimator)
    own, loose = stored.get(str(column), []), stored.get(_ANY_COLUMN, [])
    hashes = dict(zip([*own, *loose], hashes_of([*own, *loose]), strict=True))
    values = _distinct([*own, *_typed([text for text in loose if hashes[text] in known])])
    by_text = {_text(value): number for value, number in hashes.items()}
    named = {value: by_text[_text(value)] for value in sorted(values, key=_order)}
    nameless = len(set(known) - set(named.values()))
    cause = f"CatBoost stores only hashes of the categories of {quoted(name)}"
    if nameless and not named:
        raise InputError(
            f"{cause}: pass the model or its file together with `data` that has this column, or "
            "save it with save_model(path, format='json', pool=training_pool)"
        )
    if nameless:
        warnings.warn(
            f"{cause}, and the model knows {counted(nameless, 'value')} that the table lacks, so "
            "rules speak only of the table's categories: for all, give the training rows",
            ExtractRulesWarning,
            stacklevel=2,
        )
    return named, not nameless


def _stored(estimator: Any) -> dict[str, list[Any]]:
    return dict(json.loads(estimator.get_metadata().get(_NAMES, "{}")))


def _distinct(values: Sequence[Value]) -> list[Value]:
    first: dict[str, Value] = {}
    for value in values:
        first.setdefault(_text(value), value)
    return list(first.values())


def _order(value: Value) -> tuple[bool, Value]:
    return isinstance(value, str), value


def _values(sheet: Sheet, position: int, known: Collection[int]) -> list[Value]:
    cells = sheet.read({position}, {position})[position]
    cells = cells if isinstance(cells, Coded) else Coded.of(cells)
    values = [as_given(value) for value in map(plain, cells.values) if value is not None]
    if not sheet.is_file:
        return [value for value in values if not isinstance(value, float)]
    # A file does not say how a value was spelled in training, but the hashes do.
    styles = list(zip(*(_spellings(_text(value)) for value in values), strict=True))
    texts = list({text for style in styles for text in style})
    is_known = {text for text, x in zip(texts, hashes_of(texts), strict=True) if x in known}
    chosen = max(styles, key=lambda style: len(is_known.intersection(style)), default=())
    if {str(value).strip().lower() for value in values} <= {"true", "false"} and set(chosen) <= {
        "0",
        "1",
    }:
        return [text == "1" for text in chosen]
    return _typed([text for text in chosen if text in is_known or tidy(text) not in SURELY_MISSING])


def _spellings(written: str) -> tuple[str, ...]:
    """Without padding, as written, and as the number or Boolean that it may stand for."""
    text = written.strip()
    whole = decimal = word = text
    if match := re.fullmatch(r"([-+]?[0-9]{1,15})(\.0*)?", text):
        whole, decimal = str(int(match[1])), f"{int(match[1])}.0"
    elif text.lower() in ("true", "false"):
        whole, word = str(int(text.lower() == "true")), text.capitalize()
    return text, written, whole, decimal, word


def _typed(texts: list[str]) -> list[Value]:
    return list(map(int, texts)) if all(map(_WHOLE.fullmatch, texts)) else list(texts)
