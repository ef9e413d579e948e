"""Compile the solvers that a question needs."""

from __future__ import annotations

import logging
from collections.abc import Collection
from typing import TYPE_CHECKING

from extract_rules.errors import InputError

if TYPE_CHECKING:
    from rule_solvers.warm_up import Part


_log = logging.getLogger("extract_rules")


def compile_kernels(parts: Collection[Part] | None = None) -> None:
    """Get some solvers ready, or all, so that no time limit pays. Call it before a clock starts."""
    # Numba is slow to load, and `apply` does without it.
    from rule_solvers.kernels.jit import is_disabled
    from rule_solvers.warm_up import warm_up

    if is_disabled():
        raise InputError("the solvers run only when compiled: unset NUMBA_DISABLE_JIT")
    # Logged as a warning because Python shows those even where logging was never set up.
    message = "Compiling the solvers for this kind of question. This happens once."
    warm_up(lambda: _log.warning(message), parts)
