"""Load a model together with its rows."""

from typing import Any

from extract_rules.inputs.models import load_model
from extract_rules.inputs.tables import read_table
from extract_rules.logic.table import Table
from extract_rules.trees.model import Model


def load_inputs(model: Any, data: Any | None, *, trust: bool = False) -> tuple[Model, Table | None]:
    """The model, and the rows as its features."""
    loaded = load_model(model, trust=trust)
    return loaded, None if data is None else read_table(data, loaded.ensemble.features)
