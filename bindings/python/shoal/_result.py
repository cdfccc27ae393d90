"""The result of a statement."""
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from shoal import _display, _native
from shoal._errors import require
from shoal._values import MAKERS

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

FETCHED_AT_ONCE = 1024


class Result:
    """The rows of a statement that has ended. They can be read any number of times, from any
    thread, and after the database has been closed. Those that do not fit in memory wait in a file.
    """

    def __init__(self, handle: object, seconds: dict[str, float]) -> None:
        self._handle = handle
        self.seconds = seconds
        """What this rank spent in each phase: load, project, compute and write."""

    @property
    def num_rows(self) -> int:
        """The number of rows in the table that to_arrow() gives."""
        return _native.count_rows(self._handle)

    def __iter__(self) -> Iterator[Any]:
        """The values of a traversal, or a dict for each row of a table."""
        cursor = _native.open_cursor(self._handle)
        while values := _native.fetch(cursor, FETCHED_AT_ONCE, MAKERS):
            yield from values

    def to_list(self) -> list[Any]:
        """All that iteration gives."""
        return list(self)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.open_stream(self._handle)

    def batches(self) -> "pyarrow.RecordBatchReader":
        """The rows in Arrow batches, of which only the current one need be in memory."""
        return require("pyarrow", "batches()").RecordBatchReader.from_stream(self)

    def to_arrow(self) -> "pyarrow.Table":
        return require("pyarrow", "to_arrow()").table(self)

    def to_polars(self) -> "polars.DataFrame":
        frame: polars.DataFrame = require("polars", "to_polars()").DataFrame(self)
        return frame

    def to_pandas(self) -> "pandas.DataFrame":
        """Integers with missing values stay integers, and a column of mixed types has objects."""
        pandas = require("pandas", "to_pandas()")
        pyarrow = require("pyarrow", "to_pandas()")
        table = pyarrow.table(self)
        frame = table.to_pandas(integer_object_nulls=True)
        for name, column in zip(table.column_names, table.columns):
            if column.type == pyarrow.json_():
                values = [text and json.loads(text) for text in column.to_pylist()]
                frame[name] = pandas.Series(values, dtype=object)
            elif column.type == pyarrow.uuid():
                frame[name] = pandas.Series(column.to_pylist(), dtype=object)
            elif column.null_count and pyarrow.types.is_integer(column.type):
                nullable = str(column.type).replace("int", "Int").replace("u", "U")
                frame[name] = frame[name].astype(nullable)
        return frame

    def __repr__(self) -> str:
        return _display.Table(self, self.num_rows).text()

    def _repr_html_(self) -> str:
        return _display.Table(self, self.num_rows).html()
