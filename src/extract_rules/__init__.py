"""Turn a model into the smallest logical rule that says what it does, and prove it.

Each name is imported on first use, so that importing the package costs nothing.
"""

import importlib
import typing

from extract_rules.errors import ExtractRulesWarning, InputError, SelfCheckError
from extract_rules.version import __version__

_NAMES_BY_MODULE = {
    "api.results": "Interrupted Rule RuleSet",
    "api.rules": "approximate_rule extract frontier left_weak_rule right_weak_rule strong_rule",
    "inputs.models": "load_model",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
