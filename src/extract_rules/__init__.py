"""Turn a model into the smallest logical rule that says what it does, and prove it.

Each name is imported on first use, so that importing the package costs nothing.
"""

import importlib
import typing

from extract_rules.errors import ExtractRulesWarning, InputError, SelfCheckError
from extract_rules.version import __version__

if typing.TYPE_CHECKING:
    from extract_rules.api.applying import apply_rules
    from extract_rules.api.certification import certify
    from extract_rules.api.estimator import RuleExtractor
    from extract_rules.api.output import load_rules, render, save
    from extract_rules.api.results import Interrupted, Rule, RuleSet
    from extract_rules.api.rules import (
        approximate_rule,
        extract,
        frontier,
        left_weak_rule,
        right_weak_rule,
        strong_rule,
    )
    from extract_rules.api.surrogates import topdown, trepac
    from extract_rules.inputs.models import load_model
    from extract_rules.logic.certificates import Certificate
    from extract_rules.logic.formulas import And, Or
    from extract_rules.logic.literals import Literal
    from extract_rules.pac.language_model import MaskedLanguageModel
    from extract_rules.pac.oracles import Oracle
    from extract_rules.trees.model import Model

__all__ = [
    "And",
    "Certificate",
    "ExtractRulesWarning",
    "InputError",
    "Interrupted",
    "Literal",
    "MaskedLanguageModel",
    "Model",
    "Or",
    "Oracle",
    "Rule",
    "RuleExtractor",
    "RuleSet",
    "SelfCheckError",
    "__version__",
    "apply_rules",
    "approximate_rule",
    "certify",
    "extract",
    "frontier",
    "left_weak_rule",
    "load_model",
    "load_rules",
    "render",
    "right_weak_rule",
    "save",
    "strong_rule",
    "topdown",
    "trepac",
]

_NAMES_BY_MODULE = {
    "api.applying": "apply_rules",
    "api.certification": "certify",
    "api.estimator": "RuleExtractor",
    "api.output": "load_rules render save",
    "api.results": "Interrupted Rule RuleSet",
    "api.rules": "approximate_rule extract frontier left_weak_rule right_weak_rule strong_rule",
    "api.surrogates": "topdown trepac",
    "inputs.models": "load_model",
    "logic.certificates": "Certificate",
    "logic.formulas": "And Or",
    "logic.literals": "Literal",
    "pac.language_model": "MaskedLanguageModel",
    "pac.oracles": "Oracle",
    "trees.model": "Model",
}

if not typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
