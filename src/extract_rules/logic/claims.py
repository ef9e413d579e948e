"""What each kind of rule claims. Every check of a rule starts from this one statement."""

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.kinds import Kind

AGREES_WHERE: dict[Kind, tuple[bool, ...]] = {
    "right": (False,),
    "left": (True,),
    "strong": (False, True),
    "approximate": (False, True),
}
"""Where the target has one of these values, the formula has it too.

So a right rule is false outside its target, and a left rule true inside it. An approximate rule
claims as much as a strong one, but only for its recorded share of the rows.
"""


def broken(kind: Kind, selected: NDArray[np.bool_], wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that contradict a rule, given where its formula holds and where its target does."""
    return np.asarray((selected != wanted) & np.isin(wanted, AGREES_WHERE[kind]))
