"""Reads and writes Parquet and Arrow IPC files for Shoal, by pyarrow; see shoal/arrow_files.h.

Shoal's threads call it and share out the work, so pyarrow's own stay unused.
"""
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import pyarrow
import pyarrow.parquet

from shoal import _native

BATCH_ROWS = 1 << 15
BUFFER_BYTES = 1 << 18
ROW_GROUP_ROWS = 1 << 18
IPC_READING = pyarrow.ipc.IpcReadOptions(use_threads=False)


class Batches:
    def __init__(self, schema: pyarrow.Schema, batches: Iterable[pyarrow.RecordBatch]) -> None:
        self.export_schema = schema.__arrow_c_schema__
        self.batches = iter(batches)

    def export_next(self) -> object:
        batch = next(self.batches, None)
        return None if batch is None else batch.__arrow_c_array__()[1]


def damaged(column: str, error: Exception) -> ValueError:
    return ValueError(f'column "{column}" is damaged: {error}')


def validated(batch: pyarrow.RecordBatch) -> pyarrow.RecordBatch:
    """The arrays of an IPC file are its bytes, so their offsets are checked before anyone follows
    one."""
    for name, column in zip(batch.schema.names, batch.columns):
        try:
            column.validate(full=True)
        except pyarrow.ArrowException as error:
            raise damaged(name, error) from None
    batch.validate()
    return batch


def fits_nanoseconds(seconds: pyarrow.Array) -> bool:
    kind = seconds.type
    if pyarrow.types.is_timestamp(kind):
        import pyarrow.compute as compute
        extremes = compute.min_max(seconds.view(pyarrow.int64())).as_py().values()
        return all(abs(each or 0) < 2**63 // 10**9 for each in extremes)
    if pyarrow.types.is_struct(kind):
        return all(map(fits_nanoseconds, seconds.flatten()))
    return not pyarrow.types.is_nested(kind) or fits_nanoseconds(seconds.values)


class ParquetFile:
    def __init__(self, source: pyarrow.NativeFile) -> None:
        self.source = source
        self.metadata: Any = None
        reader = self.reader()
        self.metadata = reader.metadata
        self.schema = reader.schema_arrow
        self.groups = reader.num_row_groups
        self.leaves = [reader.schema.column(index) for index in range(len(reader.schema))]

    def reader(self, int96_unit: str = "ns") -> pyarrow.parquet.ParquetFile:
        return pyarrow.parquet.ParquetFile(
            self.source, metadata=self.metadata, buffer_size=BUFFER_BYTES, pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit, page_checksum_verification=True,
            arrow_extensions_enabled=True)

    def batches(self, group: int, int96_unit: str, leaves: list[int] | None = None) -> Any:
        return self.reader(int96_unit).reader.iter_batches(BATCH_ROWS, [group], leaves, False)

    def int96_unit(self, group: int) -> str:
        """Nanoseconds wrap round outside the years 1678 to 2261, as for Spark's 9999-12-31."""
        leaves = [index for index, leaf in enumerate(self.leaves) if leaf.physical_type == "INT96"]
        fit = not leaves or all(fits_nanoseconds(column) for batch in
                                self.batches(group, "s", leaves) for column in batch.columns)
        return "ns" if fit else "us"

    @contextmanager
    def blaming_column(self, group: int) -> Iterator[None]:
        """The library's errors do not say which column is damaged, so this reads each alone."""
        try:
            yield
        except (pyarrow.ArrowException, OSError):
            for index, leaf in enumerate(self.leaves):
                try:
                    sum(map(len, self.batches(group, "ns", [index])))
                except (pyarrow.ArrowException, OSError) as error:
                    raise damaged(leaf.path, error) from None
            raise

    def count_rows(self, group: int) -> int:
        return int(self.metadata.row_group(group).num_rows)

    def checked_batches(self, group: int, int96_unit: str) -> Iterator[pyarrow.RecordBatch]:
        rows = 0
        with self.blaming_column(group):
            for batch in self.batches(group, int96_unit):
                batch.validate()
                rows += len(batch)
                yield batch
        if rows != self.count_rows(group):
            raise ValueError("a row group does not have the rows that the footer says")

    def read(self, group: int) -> Batches:
        with self.blaming_column(group):
            unit = self.int96_unit(group)
        return Batches(self.reader(unit).schema_arrow, self.checked_batches(group, unit))


class ArrowFile:
    def __init__(self, source: pyarrow.NativeFile) -> None:
        self.reader = pyarrow.ipc.open_file(source, options=IPC_READING)
        self.schema = self.reader.schema
        self.groups = self.reader.num_record_batches
        self.lock = threading.Lock()  # A reader serves one thread at a time.
        first = pyarrow.ipc.IpcReadOptions(use_threads=False,
                                           included_fields=[0] if self.schema else None)
        self.first_column = pyarrow.ipc.open_file(source, options=first)

    def count_rows(self, group: int) -> int:
        with self.lock:
            return len(self.first_column.get_batch(group))

    def read(self, group: int) -> Batches:
        with self.lock:
            batch = self.reader.get_batch(group)
        return Batches(self.schema, [validated(batch)])


class ArrowStream:
    groups = 1

    def __init__(self, source: pyarrow.NativeFile) -> None:
        self.reader = pyarrow.ipc.open_stream(source, options=IPC_READING)
        self.schema = self.reader.schema

    def read(self, group: int) -> Batches:
        return Batches(self.schema, map(validated, self.reader))


READERS: dict[int, Any] = {_native.PARQUET: ParquetFile, _native.ARROW_FILE: ArrowFile,
                           _native.ARROW_STREAM: ArrowStream}


def open_file(path: bytes, format: int) -> tuple[object, object, int]:
    file = READERS[format](pyarrow.OSFile(path))
    return file, file.schema.__arrow_c_schema__(), file.groups


class Writer:
    def __init__(self, path: bytes, format: int, schema: object) -> None:
        self.schema = pyarrow.schema(SimpleNamespace(__arrow_c_schema__=lambda: schema))
        self.sink = pyarrow.OSFile(path, "wb")
        self.waiting: list[pyarrow.RecordBatch] = []
        self.group_rows = ROW_GROUP_ROWS if format == _native.PARQUET else 0
        if format == _native.PARQUET:
            self.writer = pyarrow.parquet.ParquetWriter(self.sink, self.schema,
                                                        write_page_checksum=True)
        elif format == _native.ARROW_FILE:
            self.writer = pyarrow.ipc.new_file(self.sink, self.schema)
        else:
            self.writer = pyarrow.ipc.new_stream(self.sink, self.schema)

    def flush(self) -> None:
        """pyarrow ends a row group with each write."""
        if self.waiting:
            self.writer.write_table(pyarrow.Table.from_batches(self.waiting))
            self.waiting = []

    def append(self, array: object) -> None:
        capsules = self.schema.__arrow_c_schema__(), array
        self.waiting.append(
            pyarrow.record_batch(SimpleNamespace(__arrow_c_array__=lambda _=None: capsules)))
        if sum(map(len, self.waiting)) >= self.group_rows:
            self.flush()

    def finish(self) -> None:
        with self.sink, self.writer:
            self.flush()
