"""Classes, as users name them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.wording import value_text

_MOST_CLASSES_LISTED = 30


def find_label(classes: Sequence[Value], label: object) -> int:
    """The index of the class meant. `1` finds the class 1, 1.0, True or "1"."""
    wanted = label.item() if isinstance(label, np.generic) else label
    for reading in (_exactly, str, _as_number, _loosely):
        key = reading(wanted)
        found = [i for i, name in enumerate(classes) if key is not None and reading(name) == key]
        if len(found) == 1:
            return found[0]
    listed = ", ".join(value_text(name) for name in classes[:_MOST_CLASSES_LISTED])
    more = ", ..." if len(classes) > _MOST_CLASSES_LISTED else ""
    raise InputError(f"the model has no class {wanted!r}: its classes are {listed}{more}")


def named_classes(classes: Sequence[Value], names: str | Mapping[Any, str]) -> dict[Value, str]:
    """The user's name for each class that has one, from `0=approve,1=decline` or a dictionary."""
    if isinstance(names, str):
        # A comma may be part of a name, and an equals sign part of a class, as in "<=50K".
        pairs = [item.rpartition("=")[::2] for item in re.split(r",(?=[^,]*=)", names)]
    else:
        pairs = list(names.items())
    if not all(str(label) and isinstance(name, str) and name.strip() for label, name in pairs):
        raise InputError("`class_names` needs a class and a name in each pair: 0=approve,1=decline")
    if not classes:
        raise InputError("a model that predicts numbers has no classes: leave out `class_names`")
    named = {classes[find_label(classes, label)]: name.strip() for label, name in pairs}
    shown = {value_text(named.get(label, label)) for label in classes}
    if len(named) < len(pairs) or len(shown) < len(classes):
        raise InputError("`class_names` must give each class one name of its own")
    return named


def _exactly(value: object) -> tuple[bool, str]:
    return isinstance(value, str), str(value)


def _loosely(value: object) -> str:
    return str(value).strip().casefold()


def _as_number(value: object) -> float | None:
    text = _loosely(value)
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return None
