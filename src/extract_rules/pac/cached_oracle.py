"""An oracle for one run: its questions are batched, counted, and never asked twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table
from extract_rules.models.black_boxes.oracles import Oracle, row_keys
from extract_rules.models.black_boxes.repeatable import check_same_answers
from extract_rules.pac.distributions import distinct
from extract_rules.pac.growth import Sample
from extract_rules.pac.holdout import concatenate

_MOST_CLASSES = 1000


class CachedOracle:
    """Remembers every answer. `frame` turns rows into what the oracle takes."""

    def __init__(
        self,
        oracle: Oracle,
        frame: Callable[[Table], pd.DataFrame],
        n_jobs: int | None = None,
    ) -> None:
        self.oracle, self.n_jobs = oracle, n_jobs
        self._frame = frame
        self._answers: dict[tuple[Any, ...], Value] = {}
        self._asked: list[tuple[Table, list[Value]]] = []

    @property
    def queries(self) -> int:
        return len(self._answers)

    @property
    def classes(self) -> tuple[Value, ...]:
        """The oracle's classes, or else those seen so far. A new one never reorders the others."""
        if self.oracle.classes is not None:
            return self.oracle.classes
        seen = set(self._answers.values())
        if all(isinstance(label, bool) for label in seen):
            return (False, True)
        if len(seen) > _MOST_CLASSES:
            raise InputError(
                f"the black box has given {len(seen):,} different answers: it must be a "
                f"classifier, with at most {_MOST_CLASSES:,} classes"
            )
        return tuple(sorted(seen, key=lambda label: (isinstance(label, str), label)))

    @property
    def knows_classes(self) -> bool:
        """Whether `classes` is complete, whatever the sample holds."""
        answers = self._answers.values()
        return self.oracle.classes is not None or all(isinstance(x, bool) for x in answers)

    def ask(self, rows: Table) -> NDArray[np.intp]:
        """The answer for each row, as an index into `classes` as it now stands."""
        keys = row_keys(rows)
        new = {key: row for row, key in enumerate(keys) if key not in self._answers}
        if new:
            unasked = rows.take(np.fromiter(new.values(), np.intp))
            try:
                self._query(unasked, list(new))
            except KeyboardInterrupt:
                self.ask(unasked.take(self.oracle._already_answered(self._frame(unasked))))
                raise
        return self._indices(self._answers[key] for key in keys)

    def sample(self, rows: Table, weights: NDArray[np.float64] | None = None) -> Sample:
        """Labelled examples. Without weights, a row counts each time that it occurs."""
        if weights is None:
            rows, weights = distinct(rows)
        return Sample(rows, self.ask(rows), weights, self.classes)

    def check_repeatable(self, rows: Table) -> None:
        """Ask about some of the rows again, in the other order."""
        some = rows.take(np.arange(len(rows))[:: -(len(rows) // self.oracle.batch_size + 1)])
        first = np.array(self.classes, dtype=object)[self.ask(some)]
        check_same_answers(first, np.array(self.oracle.predict(self._frame(some)), dtype=object))

    def answered(self) -> tuple[Table, NDArray[np.intp]]:
        """Every input that was asked about, once, and its answer."""
        labels = (label for _, answers in self._asked for label in answers)
        return concatenate([rows for rows, _ in self._asked]), self._indices(labels)

    def places(self, rows: Table) -> tuple[int, ...]:
        """Where each of these rows is among those that were answered."""
        place = {key: index for index, key in enumerate(self._answers)}
        return tuple(place[key] for key in row_keys(rows))

    def _indices(self, labels: Iterable[Value]) -> NDArray[np.intp]:
        index = {label: position for position, label in enumerate(self.classes)}
        return np.fromiter(map(index.__getitem__, labels), np.intp)

    def _query(self, rows: Table, keys: Sequence[tuple[Any, ...]]) -> None:
        """Each batch's answers are kept as they come, so that Ctrl-C loses few."""
        frame, size = self._frame(rows), self.oracle.batch_size
        starts = range(0, len(rows), size)
        batches = [frame.iloc[i : i + size].reset_index(drop=True) for i in starts]
        answered = in_parallel(self.oracle.predict, batches, self.n_jobs)
        for start, answers in zip(starts, answered, strict=True):
            end = start + len(answers)
            self._answers.update(zip(keys[start:end], answers, strict=True))
            self._asked.append((rows.take(np.arange(start, end)), answers))


def in_parallel(work: Callable[[Any], Any], items: Sequence[Any], n_jobs: int | None) -> Any:
    """The results in order, from whichever joblib back end is active. One item stays here."""
    if len(items) == 1 or joblib.effective_n_jobs(n_jobs) == 1:
        return map(work, items)
    workers = min(joblib.effective_n_jobs(n_jobs), len(items))
    return joblib.Parallel(n_jobs=workers)(joblib.delayed(work)(item) for item in items)
