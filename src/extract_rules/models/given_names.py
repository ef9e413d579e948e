"""Names that the user supplies for a model's columns, and for the categories behind its codes."""

from __future__ import annotations

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from extract_rules import files
from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import plain_value
from extract_rules.models.estimators import Parts
from extract_rules.models.original import Original
from extract_rules.trees.model import Model
from extract_rules.wording import listed, quoted

Names: TypeAlias = files.PathLike | Iterable[str] | Mapping[str, Any]

_FEATURE_MAP_LINE = re.compile(r"\s*([0-9]{1,9})\s+(\S.*?)\s+(i|q|c|int|float)\s*")


def with_given_names(model: Model | Parts, names: Names | None) -> Model | Parts:
    """The model, to be imported under these names."""
    if names is None:
        return model
    if isinstance(model, Model):
        if not isinstance(model.original, Original):
            raise InputError("a tree file has names of its own: leave out `names`")
        model = model.original.parts
    own = model.column_names
    given = _read(names, own) if isinstance(names, str | os.PathLike) else names
    if isinstance(given, set | frozenset) or not isinstance(given, Iterable):
        raise InputError("`names` must be a file, a list in the model's order, or a dictionary")
    columns = list(given)
    if wrong := [name for name in columns if not isinstance(name, str) or not name.strip()]:
        raise InputError(f"`names` has {quoted(wrong[0])} for a column: give each a name as text")
    columns = list(map(str, columns))
    categories = given if isinstance(given, Mapping) else {}
    if categories and set(columns) <= set(own):
        columns = list(own)
    else:
        _check_columns(columns, model)
        model = replace(model, given_names=tuple(columns))
    codes = {
        columns.index(name): _codes(name, values)
        for name, values in categories.items()
        if values is not None
    }
    return replace(model, given_categories={**model.given_categories, **codes})


def _read(source: files.PathLike, own: Sequence[str]) -> Any:
    is_list = "," in str(source) or (len(own) == 1 and not re.search(r"[./\\]", str(source)))
    if isinstance(source, str) and is_list and not os.path.exists(source):  # noqa: PTH110
        return _cells(source)
    text, name = files.read_text(source), files.name_of(source)
    if text.lstrip().startswith(("[", "{")):
        return files.parse_json(text, name)
    lines = [line for line in re.split(r"[\r\n]", text) if line.strip()]
    if lines and _FEATURE_MAP_LINE.fullmatch(lines[0]):
        return _feature_map(lines, name, own)
    return _cells(lines[0]) if len(lines) == 1 else [line.strip() for line in lines]


def _cells(line: str) -> list[str]:
    separator = max(",;\t", key=line.count)
    try:
        row = next(csv.reader(io.StringIO(line), delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"`names` cannot be read ({error}): give one name a line") from None
    return [cell.strip() for cell in row]


def _feature_map(lines: Sequence[str], name: str, own: Sequence[str]) -> list[str]:
    """XGBoost's lines of position, name and type. It lets the last columns go without."""
    names = []
    for position, line in enumerate(lines):
        found = _FEATURE_MAP_LINE.fullmatch(line)
        if found is None or int(found[1]) != position:
            raise InputError(
                f"{name} has {quoted(line)} where a feature map has {position}, a name and a type "
                "(i, q, c, int or float): correct that line"
            )
        names.append(found[2])
    return [*names, *own[len(names) :]]


def _check_columns(names: Sequence[str], parts: Parts) -> None:
    if len(names) != parts.width:
        raise InputError(
            f"the model has {parts.width} columns, and `names` has {len(names)} ({listed(names)}): "
            "name every column, in the order in which the model was fitted"
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"`names` has {listed(repeated)} more than once: give distinct names")
    places = {name: place for place, name in enumerate(parts.names or ())}
    for place, name in enumerate(names):
        if places.get(name, place) != place:
            raise InputError(
                f"{quoted(name)} is the model's column {places[name] + 1}, and column {place + 1} "
                "in `names`: list the columns in the model's order"
            )


def _codes(column: str, categories: Any) -> dict[Value, int]:
    """Each category's code, from a list in the order of the codes or a dictionary by code."""
    where = f"the categories of {quoted(column)} in `names`"
    if isinstance(categories, str | set | frozenset) or not isinstance(categories, Iterable):
        raise InputError(f"{where} must be a list in the order of their codes 0, 1, ...")
    pairs = list(categories.items() if isinstance(categories, Mapping) else enumerate(categories))
    codes: dict[Value, int] = {}
    for code, category in pairs:
        if not re.fullmatch(r"-?[0-9]{1,15}", str(code)):
            raise InputError(f"{where} have the code {quoted(code)}: map whole numbers to names")
        if (value := plain_value(category)) is None:
            raise InputError(f"{where} include {quoted(category)}: give text or numbers")
        codes[value] = int(code)
    if not pairs or len(set(codes.values())) < len(pairs):
        raise InputError(f"{where} are none, or repeat a name or a code: list each category once")
    return codes
