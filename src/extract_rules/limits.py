"""Limits on inputs, far above real use, past which they are refused before they fill the memory."""

from extract_rules.errors import InputError

FILE_BYTES = 2 * 1024**3
"""The size of any file, once decompressed."""
JSON_DEPTH = 200
JSON_LISTS = 10_000_000
"""Lists and objects, each of which takes some thirty times its text in memory."""
JSON_VALUES = 200_000_000
NODES = 20_000_000
TREE_DEPTH = 10_000
LEAF_SCORES = 500_000_000
"""Nodes times classes."""
ROWS = 20_000_000
COLUMNS = 100_000
CELLS = 500_000_000


def at_most(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,}, where the limit is {limit:,}: {remedy}")


def check_table_size(rows: int, columns: int) -> None:
    at_most(rows, ROWS, "too many rows", "use a sample of them")
    at_most(columns, COLUMNS, "too many columns", "keep those that the model reads")
    at_most(rows * columns, CELLS, "too many cells in the table", "use a sample of the rows")
