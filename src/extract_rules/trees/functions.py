"""Give a model's named functions the code that computes them."""

from dataclasses import replace

from extract_rules.logic.functions import Functions, bind_literal, bind_theory, check_functions
from extract_rules.trees.model import Model


def with_functions(model: Model, functions: Functions | None) -> Model:
    """The same model, able to compute those of its functions that are named in `functions`."""
    if functions is None:
        return model
    check_functions(functions)
    letters = tuple(bind_literal(letter, functions) for letter in model.ensemble.letters)
    ensemble = replace(model.ensemble, letters=letters)
    return replace(model, ensemble=ensemble, theory=bind_theory(model.theory, functions))
