"""A short condition under which a claim that fails is proved.

The condition is fitted to rows and to the inputs that are known to break the claim. Made-up inputs
inside it, and then the pair search, find more of those, until the search proves that none is left.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.audit.changed_rows import ChangedRows
from extract_rules.jobs.audit.outcomes import Outcome
from extract_rules.jobs.audit.pair_check import prove
from extract_rules.jobs.audit.record import AuditCheck, Condition
from extract_rules.jobs.rules.marked import rule_for
from extract_rules.logic.formulas import map_literals
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table, holds
from extract_rules.logic.theory import Statement
from extract_rules.pac.holdout import concatenate
from extract_rules.problem.input_space import narrowed
from extract_rules.search.finish import printer
from extract_rules.search.question import Question
from extract_rules.search.space.cell_space import Space
from rule_solvers.clock import Clock

_LONGEST, _MOST_ROUNDS = 3, 8
_ROWS, _MADE_UP_ROWS, _KEPT = 1500, 3000, 300
_LEAST_SHARE = 0.02


def proved_condition(
    check: AuditCheck,
    outcome: Outcome,
    columns: tuple[str, ...],
    trend: int,
    rows: Table,
    affected: NDArray[np.bool_],
    clock: Clock,
) -> Condition | None:
    """`rows` are real or drawn. The condition does not test the audited columns."""
    whole, random = outcome.setting, np.random.default_rng(0)
    if len(columns) == len(whole.features):
        return None
    setting = replace(whole.under(whole.assumptions.opened), rows=None)
    rows = Table({x.name: rows.columns[x.name] for x in whole.features}, len(rows))
    known = [
        rows.take(random.permutation(np.flatnonzero(x))[:_ROWS]) for x in (~affected, affected)
    ]
    printed = printer(setting, Question(weak="right", scope="space"), exact_values=True)

    def at_a_split(test: Literal) -> Literal:
        """A threshold that was rounded to suit the rows may take in a sliver of another cell."""
        if not test.is_threshold:
            return test
        cuts = setting.grid.axis(test).cuts
        values = np.sort(table.values(test.feature))
        alike = values.searchsorted(cuts, "right") == values.searchsorted(test.threshold, "right")
        tightest = cuts[alike][[0 if test.op == "<=" else -1]] if alike.any() else [test.threshold]
        return printed(replace(test, value=float(tightest[0])))

    for _ in range(_MOST_ROUNDS):
        table = concatenate(known)
        marked = np.arange(len(table)) < len(known[0])
        rule = rule_for(
            replace(setting, rows=table),
            marked,
            "",
            clock.share(0.3),
            budget=_LONGEST,
            penalty=10 * len(table),
            exclude=columns,
        )
        if rule is None or rule.formula is None:
            return None
        formula = map_literals(rule.formula, at_a_split)
        if (share := float(holds(formula, rows).mean())) < _LEAST_SHARE:
            return None
        inside = outcome.under(narrowed(setting, Statement("", formula)))
        changed = ChangedRows(
            inside, Space(setting.ensemble, inside.setting.assumptions), columns, trend
        )
        tried = changed.made_up(_MADE_UP_ROWS)
        breaking: Table | None = tried.take(
            np.flatnonzero(changed.affected(tried, clock)[0])[:_KEPT]
        )
        if not breaking:
            found, breaking = prove(replace(check, status="unknown"), inside, columns, trend, clock)
            if found.status == "holds" and not setting.assumptions.unnamed:
                return Condition(formula, share)
        if not breaking or clock.expired:
            return None
        known.append(breaking)
    return None
