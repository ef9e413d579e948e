"""Turn what the user passed into the setting that every search shares."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from extract_rules.api.input_space import input_space
from extract_rules.api.options import Reading
from extract_rules.check.theory import check_theory
from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table, holds
from extract_rules.logic.theory import Statement, Theory
from extract_rules.models.given_names import with_given_names
from extract_rules.models.importers.estimators import Parts
from extract_rules.models.importing import open_model, tells_absent_from_zero
from extract_rules.models.loading import load_inputs
from extract_rules.tables.frames import sparse_sheet, stores_zeros
from extract_rules.trees.joining import join, shared_theory
from extract_rules.trees.model import Model, with_functions
from extract_rules.trees.setting import Setting
from extract_rules.wording import quoted, value_text

_MOST_CLASSES_LISTED = 30
if TYPE_CHECKING:
    from rule_solvers.warm_up import Part

_log = logging.getLogger("extract_rules")


def prepare(model: Any, data: Any = None, **options: Any) -> Setting:
    """The setting of a tree classifier alone. `prepare_targets` takes any model.

    Options other than those of `Reading` are passed over.
    """
    reading = Reading.among(options)
    named = with_given_names(open_model(model, trust=reading.trust), reading.names)
    loaded, rows = load_trees(named, data, reading)
    if not loaded.ensemble.classes:
        raise InputError(
            "the model is a regressor, which has no class formula: extract a rule from it instead"
        )
    return setting_for(loaded, rows, reading)


def load_trees(model: Any, data: Any, reading: Reading) -> tuple[Model, Table | None]:
    if stores_zeros(data):
        model, data = _with_stored_zeros(open_model(model, trust=reading.trust), data)
    loaded, rows = load_inputs(model, data, trust=reading.trust)
    return with_functions(loaded, reading.functions) if reading.functions else loaded, rows


def setting_for(
    model: Model, rows: Table | None, reading: Reading, versus: Model | None = None
) -> Setting:
    """The setting in the space that the options declare, with the rows that meet `where`."""
    ensemble, own = model.ensemble, model.theory
    if versus is not None:
        own |= versus.theory | shared_theory(ensemble.features, versus.ensemble.features)
        ensemble = join(ensemble, versus.ensemble).ensemble
    space = input_space(ensemble, own, rows, reading)
    setting = Setting(model, space, None if rows is None else rows_where(space.where, rows), versus)
    if space.theory != Theory():
        check_theory(setting)
    return setting


def narrowed(setting: Setting, where: Statement) -> Setting:
    """The setting for the inputs that meet a condition: the rows that do, and a theory with it."""
    theory = setting.assumptions.theory | Theory((where,))
    assumptions = replace(setting.assumptions, theory=theory, where=where)
    rows = None if setting.rows is None else rows_where(where, setting.rows)
    return replace(setting, assumptions=assumptions, rows=rows)


def rows_where(where: Statement | None, rows: Table, noun: str = "row") -> Table:
    if where is None:
        return rows
    kept = holds(where.formula, rows)
    if not kept.any():
        raise InputError(f"no {noun} meets `where`, {quoted(where.text)}: widen it, or add rows")
    return rows if kept.all() else rows.take(kept)


def _with_stored_zeros(model: Model | Parts, matrix: Any) -> tuple[Model | Parts, Any]:
    """XGBoost takes a stored zero for a number, so the rows are read as dense ones with gaps."""
    parts = model if isinstance(model, Parts) else getattr(model.original, "parts", None)
    is_dense = parts is not None and tells_absent_from_zero(parts)
    return model, sparse_sheet(matrix, absent=np.nan) if is_dense else matrix


def compile_kernels(parts: Collection[Part] | None = None) -> None:
    """Get some solvers ready, or all, so that no time limit pays. Call it before a clock starts."""
    from rule_solvers.kernels.jit import is_disabled
    from rule_solvers.warm_up import warm_up

    if is_disabled():
        raise InputError("the solvers run only when compiled: unset NUMBA_DISABLE_JIT")
    # Logged as a warning because Python shows those even where logging was never set up.
    message = "Compiling the solvers for this kind of question. This happens once."
    warm_up(lambda: _log.warning(message), parts)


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
