"""Make a proof file after a job: check the destination first, and each proof before it is kept."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from extract_rules.check.checker import Json, RejectedError
from extract_rules.check.replay import can_replay
from extract_rules.errors import ExtractRulesWarning, InputError, SelfCheckError
from extract_rules.files import PathLike
from extract_rules.jobs.options import Proving
from extract_rules.jobs.proving import stored
from extract_rules.jobs.scheduler import interruptibly
from extract_rules.logic.formulas import TRUE
from extract_rules.output_files import check_destination, write_atomically
from extract_rules.problem.setting import Setting
from extract_rules.trees.ensemble import Ensemble
from rule_solvers.clock import Clock

_LEAST_SECONDS = 10.0
Prove = Callable[[Clock], Json | None]


def proof_path(options: Mapping[str, Any], *inputs: object) -> PathLike | None:
    path: PathLike | None = Proving.among(options).proof
    if path in ("", "-"):
        raise InputError("`proof` needs the name of a file, such as proof.json.gz")
    if path is not None:
        check_destination(path, inputs=[*inputs, *(x for k, x in options.items() if k != "proof")])
    return path


def check_replayable(setting: Setting, ensemble: Ensemble) -> None:
    if not can_replay(setting, ensemble, TRUE):
        raise InputError(
            "`proof` cannot reason about sums or functions of columns on every input, and the "
            "model or the theory tests one: leave out `proof`"
        )


def write_proofs(
    path: PathLike, shared: Json, proofs: Sequence[Prove], seconds: float
) -> tuple[Sequence[Json | None], bool]:
    """Returns the entries that are in the file, with None for the rest, and whether Ctrl-C came."""
    stop, nothing = threading.Event(), [None] * len(proofs)

    def prove_all() -> list[Json | None]:
        clock, entries = Clock(max(seconds, _LEAST_SECONDS), stop=stop), list[Json | None]()
        for prove in proofs:
            try:
                entries.append(prove(clock.share(1 / (len(proofs) - len(entries)))))
            except TimeoutError:
                entries.append(None)
            except RejectedError as error:
                raise SelfCheckError(f"a proof failed its check: {error}") from error
        if any(entries) and not stop.is_set():
            write_atomically(path, stored.render(shared, [*filter(None, entries)], path))
        return entries

    try:
        entries, interrupted = interruptibly(prove_all, stop)
    except InputError as error:
        # The answers must not be lost with the file.
        warnings.warn(str(error), ExtractRulesWarning, stacklevel=2)
        return nothing, False
    return nothing if interrupted else entries, interrupted
