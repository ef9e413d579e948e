"""How the kernels are compiled: without the GIL, and cached wherever the user can write."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls."""
    try:
        return cast(_Function, numba.njit(function, nogil=True, cache=True, error_model="numpy"))
    except RuntimeError:
        # Neither the installation nor the user's cache folder is writable.
        return cast(_Function, numba.njit(function, nogil=True, error_model="numpy"))
