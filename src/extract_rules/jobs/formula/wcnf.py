"""The search for the smallest strong DNF on rows, as a WCNF file for any MaxSAT solver."""

from collections.abc import Iterator

from extract_rules.errors import InputError
from extract_rules.logic.syntax.writing import formula_source
from extract_rules.problem.setting import Setting
from extract_rules.search.binning import RowProblem, bin_rows
from extract_rules.trees.target import Target
from extract_rules.wording import value_text
from rule_solvers.clock import Clock
from rule_solvers.sat.clauses import MAX_LITERALS, TooLargeError
from rule_solvers.sat.direct import SlotEncoding, whole_encoding


def class_wcnf(setting: Setting, target: Target, clock: Clock, *, count_terms: bool) -> str:
    """In the classic format, with a `p wcnf` line. The optimum's cost is the rule's size."""
    problem = bin_rows(setting.grid, setting.letters, setting.cells, setting.mask(target))
    try:
        encoding = whole_encoding(problem.boxes, clock, count_terms=count_terms)
    except TooLargeError:
        raise InputError(
            f"the WCNF for {len(problem.boxes.wanted):,} distinct rows would pass the limit of "
            f"{MAX_LITERALS:,} literals: use fewer rows, or extract the rule directly"
        ) from None
    cnf, hard = encoding.cnf, len(encoding.costly) + 1
    lines = [
        f"c The smallest DNF for the rows of class {value_text(target.label)}.",
        f"c The cost is its number of {'terms' if count_terms else 'literals'}.",
        "c A used term is the conjunction of the literals whose variables are true. Where several",
        "c bound a feature from the same side, the first listed implies the rest and counts alone.",
        *_table(problem, encoding),
        f"p wcnf {cnf.top} {len(cnf) + len(encoding.costly)} {hard}",
        *(f"1 {-literal} 0" for literal in encoding.costly),
        *(f"{hard} {' '.join(map(str, clause))} 0" for clause in cnf.since(0, clock)),
    ]
    return "\n".join(lines) + "\n"


def _table(problem: RowProblem, encoding: SlotEncoding) -> Iterator[str]:
    texts = [list(map(formula_source, direction.literals)) for direction in problem.directions]
    for slot, used in enumerate(encoding.used):
        yield f"c {used} term {slot} is used"
        for direction, chain in enumerate(texts):
            for level, text in enumerate(chain):
                yield f"c {encoding.shuts_out(slot, direction, level)} term {slot} has {text}"
