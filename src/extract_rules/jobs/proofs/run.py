"""Check a proof file."""

from __future__ import annotations

import os
from typing import Any

from extract_rules.check import checker
from extract_rules.errors import InputError
from extract_rules.jobs.proofs.options import CHECKING, CheckProofArguments
from extract_rules.jobs.proofs.result import ProofCheck
from extract_rules.options import takes
from extract_rules.wording import quoted


@takes(CheckProofArguments, CHECKING)
def check_proof(
    path: str | os.PathLike[str], model: Any = None, data: Any = None, **options: Any
) -> ProofCheck:
    """Replay a file that `proof` wrote. With `model` and `data`, also compare it with those.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from extract_rules import extract
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["low", "low", "high", "high"])
    >>> rules = extract(tree, rows, proof="proof.json")
    >>> check_proof("proof.json", tree, rows)
    <ProofCheck: accepted>
    """
    try:
        document = checker.read(os.fspath(path))
        checked, given = checker.check(document)
        tied = {name for name, x in (("model", model), ("data", data)) if x is not None}
        words = []
        if tied:
            # The libraries that read a model are slow to load, and the proof alone needs none.
            from extract_rules.jobs.proofs.comparison import compare_with_inputs

            words = compare_with_inputs(document, model, data, options)
    except checker.RejectedError as error:
        return ProofCheck(accepted=False, reason=str(error))
    except checker.UnreadableError as error:
        raise InputError(
            f"cannot read {quoted(path)} as a proof, since {error}: name a file that was "
            "written by `proof`"
        ) from None
    if tied:
        # Without a model, the table holds its answers.
        tied.add("model")
    return ProofCheck(
        accepted=True,
        checked=tuple(checked),
        compared=(*(line for line, source in given.items() if source in tied), *words),
        given=tuple(line for line, source in given.items() if source not in tied),
    )
