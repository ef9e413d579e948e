"""How the kernels are compiled: without the GIL, and cached wherever the user can write."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels never allocate. Turning off reference counting makes them faster to run and to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls."""
    default = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder())
    try:
        return cast(_Function, numba.njit(function, cache=True, **_OPTIONS))
    except RuntimeError:
        # No folder is writable, so each process compiles for itself.
        return cast(_Function, numba.njit(function, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = default


def inlined(function: _Function) -> _Function:
    """For a large helper with one caller: LLVM then works through it, and its own helpers, once."""
    return cast(_Function, numba.njit(function, inline="always", **_OPTIONS))


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call."""
    dispatcher = numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)
    resolve = dispatcher.get_call_template
    # Numba would compile it anew for each constant and each width of integer that it is given.
    dispatcher.get_call_template = lambda kinds, named: resolve([*map(_plain, kinds)], named)
    return cast(_Function, dispatcher)


def _plain(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


@cache
def cache_folder() -> Path:
    """A folder for each state of the sources: Numba misses changes in the files of helpers."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if b"numba" in source or b"rule_solvers.jit" in source:
            digest.update(source)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    root = os.environ.get("NUMBA_CACHE_DIR") or Path(home) / "extract-rules" / "kernels"
    return Path(root) / digest.hexdigest()[:16]
