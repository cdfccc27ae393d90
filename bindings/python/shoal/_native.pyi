"""The extension; see native/. Databases, results, cursors, streams and gathers are capsules."""
from collections.abc import Callable
from typing import Any

VERSION: str

OBJECT_NULL: int
OBJECT_BOOL: int
OBJECT_INTEGER: int
OBJECT_REAL: int
OBJECT_DATETIME: int
OBJECT_LOCAL_DATETIME: int
OBJECT_DATE: int
OBJECT_TEXT: int
OBJECT_BIG_INTEGER: int
OBJECT_DECIMAL: int
OBJECT_UUID: int
OBJECT_TOKEN: int
OBJECT_GRAPHSON: int
OBJECT_LIST: int
OBJECT_SET: int
OBJECT_MAP: int
OBJECT_ENTRY: int
OBJECT_PATH: int
OBJECT_VERTEX: int
OBJECT_EDGE: int
OBJECT_VERTEX_PROPERTY: int
OBJECT_PROPERTY: int
OBJECT_GRAPH: int

ON_ALL_RANKS: int
ON_RANK_0: int
SPREAD: int

PROGRESS: int
NOTICE: int
WARNING: int

PARQUET: int
ARROW_FILE: int
ARROW_STREAM: int

# These release the GIL. One thread at a time may call them for a database.
def open(communicator: int | None, path: bytes, threads: int, memory: int, timeout: float,
         is_temporary: bool, is_whole_job: bool, uses_pyarrow: bool,
         listener: Callable[[int, bytes], None], /) -> object: ...
def query(database: object, script: str, parameters: list[tuple[str, tuple[int, Any]]],
          placement: int, /) -> tuple[object, dict[str, float]]: ...
def load(database: object, arguments: list[bytes], tables: list[tuple[str, object]],
         may_be_copies: bool, /) -> list[dict[str, Any]]: ...
def export(database: object, arguments: list[bytes], /) -> None: ...
def add_plugin(database: object, path: bytes, /) -> None: ...
def roll_back(database: object, /) -> None: ...
def close(database: object, /) -> None: ...
def main(arguments: list[bytes], uses_pyarrow: bool, /) -> int: ...

# For any thread, and for a database that is closed or None.
def cancel(database: object, /) -> None: ...

def count_rows(result: object, /) -> int: ...
def open_stream(result: object, /) -> object: ...
def open_cursor(result: object, /) -> object: ...
def fetch(cursor: object, most: int, makers: tuple[object, ...], /) -> list[Any]: ...

def share_symbols() -> None: ...
def is_launched() -> bool: ...
def mpi_state() -> str: ...
def mpi_start() -> None: ...
def mpi_end_at_exit(incomplete_gathers: list[object], /) -> None: ...
def mpi_abort() -> None: ...
def mpi_world() -> int: ...
def mpi_duplicate(communicator: int, /) -> tuple[int, int, int]: ...  # With the rank and the size.
def mpi_free(communicator: int, /) -> None: ...
def mpi_begin_gather(communicator: int, mine: bytes, /) -> object: ...
def mpi_end_gather(gather: object, waits: bool, /) -> bytes: ...  # Empty until it is complete.
