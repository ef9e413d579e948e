"""Compile or load the kernels that a search needs, before a clock starts."""

import gc
import math
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL
from typing import Any, Literal, TypeAlias

import numpy as np
from numba.core import event

from rule_solvers.clock import Clock
from rule_solvers.cover.box_kernels import loosened, membership
from rule_solvers.cover.column_local_search import ColumnLocalSearch
from rule_solvers.cover.layout import Arrangement
from rule_solvers.cover.local_search import LocalSearch
from rule_solvers.cover.partition import partition_cover
from rule_solvers.cover.pricing import BoxSearch
from rule_solvers.cover.set_cover import SetCoverSearch
from rule_solvers.evidence.terms import TreeWriter
from rule_solvers.kernels.block_totals import Sweeper
from rule_solvers.kernels.forest import PackedForest
from rule_solvers.lists.annealing import ListAnnealer
from rule_solvers.lists.problem import ListProblem
from rule_solvers.problem import BoxProblem
from rule_solvers.reach.cells import Threshold, flattened, laid_out
from rule_solvers.reach.point_finder import PointFinder
from rule_solvers.reach.sum_search import Inputs
from rule_solvers.reach.sums import AtLeast, Forest
from rule_solvers.terms.estimates import Estimator
from rule_solvers.terms.language import TermLanguage
from rule_solvers.terms.length_bound import PinSearch
from rule_solvers.terms.wide_terms import WideTerms
from rule_solvers.tradeoff.exhaustive import Exhaustive
from rule_solvers.tradeoff.gains import Scorer

Part: TypeAlias = Literal[
    "forest", "selection", "cover", "tradeoff", "reach", "terms", "evidence", "sweep", "lists"
]

_ready: set[str] = set()


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[], None]) -> None:
        self._pending = [announce]

    def on_start(self, _: Any) -> None:
        if self._pending:
            self._pending.pop()()

    def on_end(self, _: Any) -> None:
        pass


def warm_up(announce: Callable[[], None], parts: Collection[Part] | None = None) -> None:
    """Run the parts' kernels once. `announce` is called first if any has to be compiled."""
    needed = [
        name
        for name, (_, users) in _STEPS.items()
        if name not in _ready and (parts is None or {"forest", *parts} & users)
    ]
    with ExitStack() as stack:

        def on_compiling() -> None:
            announce()
            if len(needed) > 1 and (os.cpu_count() or 1) > 1:
                stack.enter_context(_compiling_beside(needed[1:]))

        stack.enter_context(event.install_listener("numba:compile", _Announcer(on_compiling)))
        _run([*needed[:1], *reversed(needed[1:])])


def _run(steps: Sequence[str]) -> None:
    collecting = gc.isenabled()
    # The compiler makes so many objects that collecting them takes a sixth of its time.
    gc.disable()
    try:
        for name in steps:
            _STEPS[name][0]()
            _ready.add(name)
    finally:
        if collecting:
            gc.enable()


@contextmanager
def _compiling_beside(steps: Sequence[str]) -> Iterator[None]:
    """A second process fills the cache. Nothing waits for it, or depends on its success."""
    command = [sys.executable, "-P", "-m", __name__, *steps]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with ExitStack() as stack:
        with suppress(OSError):
            process = subprocess.Popen(
                command, env=environment, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        yield


def _two_rows() -> BoxProblem:
    ranks = np.array([[0, 1], [1, 0]], dtype=np.int16)
    return BoxProblem(ranks, np.ones(2, np.int32), np.array([True, False]), np.ones(2, np.int64))


def _one_leaf() -> PackedForest:
    leaf, tests = np.full((1, 3), -1, dtype=np.int32), np.zeros((1, 5), np.int32)
    return PackedForest(np.zeros(1, np.int32), leaf, np.ones((1, 1)), tests, np.zeros(1, bool))


def _forest() -> None:
    _one_leaf().totals(np.zeros((2, 2), np.int32), np.zeros(1))


def _sweep() -> None:
    Sweeper(_one_leaf()).totals(np.zeros((2, 2), np.int32), np.zeros(1), single_precision=False)


def _selection() -> None:
    SetCoverSearch(np.ones((1, 1), bool), np.ones(1, np.int64), 1, np.ones(1)).advance(0)


def _boxes() -> None:
    layout = Arrangement(_two_rows(), 0).layout
    cover = loosened(layout, partition_cover(layout, np.zeros(1, np.int32)))
    membership(layout.by_direction, cover, 1)


def _column_search() -> None:
    ColumnLocalSearch(np.ones((1, 1), bool), np.ones(1, np.int64), np.ones(1), 0).advance(0)


def _local_search() -> None:
    searcher = BoxSearch(Arrangement(_two_rows(), 0).layout, 0)
    searcher.search(np.ones(1, np.int32), price=0, threshold=0, work=1)
    LocalSearch(searcher, 3, count_terms=False).advance(0)


def _tradeoff() -> None:
    problem = _two_rows()
    layout = Arrangement(problem, 0).layout
    box = partition_cover(layout, np.zeros(1, np.int32))[0]
    scorer = Scorer(layout, problem.counts)
    scorer.held(box, scorer.all_rows)
    scorer.drop_changes(box, scorer.all_rows, 1.0)
    scorer.best_bounds(box, scorer.all_rows, 1.0, scorer.no_floor)
    list(Exhaustive(Arrangement(problem, 0), "both", Clock(math.inf)).best_at_each_size(10**5))


def _lists() -> None:
    rows, ones = _two_rows(), np.ones(2)
    ListAnnealer(ListProblem(rows.ranks, rows.levels, ones, ones, ones, 2), 1, 0).advance(1, 1.0, 0)


def _evidence() -> None:
    row = np.zeros(1, np.int64)
    TreeWriter(Arrangement(_two_rows(), 0).layout, 1, 4, 1).tree(row, row, row[:0], 0, 4)


def _stump() -> PointFinder:
    """It seeks the second cell of a single column."""
    cells, _ = laid_out([3], [Threshold(0, 0, passes_final=False)])
    stump = Forest(*(np.array(x, np.int32) for x in ([0], [0, -1, -1], [1, 0, 0], [2, 0, 0])))
    inputs = Inputs(cells, np.array([True, True, False]), (), stump)
    return PointFinder(inputs, [[AtLeast(np.array([0, 0, 1]), 1)]], None, 0, Clock(math.inf))


def _branch_and_bound() -> None:
    (group,) = _stump().groups
    group.search.find(np.array([True, False, False]), flattened([]), Clock(math.inf), math.inf)


def _hill_climbing() -> None:
    _stump().profile(np.array([True, False, False]))


def _terms() -> None:
    finder = _stump()
    cells, possible = finder.inputs.cells, finder.inputs.possible
    language = TermLanguage(
        cells.starts, possible, np.zeros(1, np.intp), [(0, np.array([0, 1, 1]), 1)]
    )
    rows = language.ranks(np.zeros((1, 1), np.int32))
    wide = WideTerms(Estimator(language, finder), rows, 0 * language.free, 1)
    wide.search(Clock(math.inf), 1)
    PinSearch(language, finder, finder).sound_term(0, Clock(math.inf), math.inf)


_STEPS: dict[str, tuple[Callable[[], None], set[Part]]] = {
    "local_search": (_local_search, {"cover"}),
    "branch_and_bound": (_branch_and_bound, {"reach"}),
    "hill_climbing": (_hill_climbing, {"reach"}),
    "lists": (_lists, {"lists"}),
    "selection": (_selection, {"selection", "cover"}),
    "terms": (_terms, {"terms"}),
    "tradeoff": (_tradeoff, {"tradeoff"}),
    "evidence": (_evidence, {"evidence"}),
    "boxes": (_boxes, {"cover"}),
    "column_search": (_column_search, {"cover"}),
    "sweep": (_sweep, {"sweep"}),
    "forest": (_forest, {"forest"}),
}
"""With the parts that need each. The slowest are first, so that two processes end together."""

if __name__ == "__main__":
    _run(sys.argv[1:])
