"""Progress on standard error, drawn only in a terminal."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from extract_rules.logic.literals import Value
from extract_rules.wording import value_text

_REDRAW_SECONDS = 0.2


@contextmanager
def search_progress(measure: str) -> Iterator[Callable[[Value, int | None, int | None], None]]:
    """Gives a function to tell a class, the best value of its objective, and the proved bound."""

    def tell(label: Value, value: int | None, bound: int | None) -> None:
        best = "searching" if value is None else f"best so far {value:,} {measure}"
        proved = "" if bound is None else f", proved bound {bound:,}"
        line.set_description_str(f"{value_text(label)}: {best}{proved}", refresh=False)

    with _redrawn("{desc}") as line:
        yield tell


@contextmanager
def rows_progress() -> Iterator[Callable[[int, int], None]]:
    """Gives a function to tell how many rows are finished, and how many there are."""

    def tell(done: int, rows: int) -> None:
        line.n, line.total = done, rows
        line.set_description_str(f"{done:,} of {rows:,} rows", refresh=False)

    with _redrawn("[{bar:20}] {desc}") as line:
        yield tell


@contextmanager
def _redrawn(news: str) -> Iterator[Any]:
    """The time keeps moving while a search has no news. Nothing shows before the first."""
    done, size = threading.Event(), shutil.get_terminal_size()
    line = tqdm(
        bar_format="{elapsed_s:3.0f} s  " + news + "  (Ctrl-C stops here)",
        disable=not sys.stderr.isatty() or os.environ.get("TERM") == "dumb",
        ascii=".#",
        # A terminal may report a size of 0, on which tqdm would draw nothing.
        ncols=size.columns - 1,
        nrows=size.lines,
        leave=False,
        delay=_REDRAW_SECONDS,
    )

    def keep_drawing() -> None:
        while not done.wait(_REDRAW_SECONDS):
            if not line.disable and line.desc:
                line.update(0)

    painter = threading.Thread(target=keep_drawing, daemon=True)
    painter.start()
    try:
        yield line
    finally:
        done.set()
        painter.join()
        line.close()
