"""A formula, and what it claims about a target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.claims import broken
from extract_rules.logic.formulas import Formula
from extract_rules.logic.kinds import Kind
from extract_rules.logic.table import Table, holds
from extract_rules.trees.target import Target


class UnconfirmedError(Exception):
    """There are cases against the rule, but no real input could be found for any of them."""


@dataclass(frozen=True)
class Claim:
    formula: Formula
    kind: Kind
    target: Target

    def broken_on(self, rows: Table) -> NDArray[np.bool_]:
        return broken(self.kind, holds(self.formula, rows), self.target.mask(rows))
