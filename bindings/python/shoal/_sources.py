"""What load() is given, as the arguments and tables of an import."""
import glob
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Sequence, TypeAlias, Union

from shoal._errors import InvalidError, require
from shoal._flags import flag_of, path_of, words_of_all
from shoal._parameters import is_of

# The flags that apply to the files which follow them.
DIRECTIONS = {"--undirected", "--directed"}
FILE_FLAGS = {"--format", "--encoding", "--label", "--id", "--from", "--to", "--holds", "--ignore",
              "--separator", "--escape", "--header", "--comments", "--ids", "--decimal", "--dates",
              *DIRECTIONS}


class Table(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = Union[Table, str, "os.PathLike[str]", "Source", Sequence["Data"],
                        Mapping[str, "Data"], None]


class Source:
    """Tables or files with flags of their own, such as Source(users, label="user", id="email")."""

    def __init__(self, data: Data, **flags: object) -> None:
        for key in flags:
            if flag_of(key) not in FILE_FLAGS:
                raise TypeError(f"{key} is no flag of a single table or file; if it is one of the "
                                f"whole import, pass it to load()")
        self.data = data
        self.flags = flags


class Input(NamedTuple):
    """One file or table. Those that several ranks name alike are the same."""
    role: str  # The keyword of load() that it was given by, or "".
    flags: tuple[str, ...]
    path: str  # Empty for a table.
    repeat: int = 0


def column_to_arrow(pyarrow: Any, values: Any) -> Any:
    """If the first object is a date, pyarrow drops the time of day from the others."""
    array = pyarrow.array(values, from_pandas=True)
    if array.type == pyarrow.date32() and values.dtype == object and any(
            isinstance(each, datetime) and each == each for each in values):
        return pyarrow.array([datetime.combine(each, time()) if type(each) is date else each
                              for each in values], from_pandas=True)
    return array


def pandas_to_arrow(frame: Any, id_column: object) -> Any:
    """An index is a column, unless it only numbers the rows."""
    pyarrow = require("pyarrow", "loading a pandas frame")
    columns = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        is_data = name is not None or values.dtype.kind not in "iu" or id_column == "index"
        if name is None:
            name = f"level_{level}" if frame.index.nlevels > 1 else "index"
        if is_data and name not in frame.columns:
            columns.append((name, values))
    columns += frame.items()

    arrays = []
    for name, values in columns:
        try:
            arrays.append(column_to_arrow(pyarrow, values))
        except (pyarrow.ArrowException, OverflowError) as error:
            raise InvalidError(f'column "{name}" has no one type that Arrow can hold ({error}); '
                               f"give it one with astype()") from None
    return pyarrow.table(arrays, names=[str(name) for name, _ in columns])


def stream_of(table: Any, flags: Mapping[str, object]) -> object:
    if is_of(table, "pandas", "DataFrame"):
        table = pandas_to_arrow(table, flags.get("id"))
    elif is_of(table, "polars", "LazyFrame"):
        table = table.collect()
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"cannot load an object of type {type(table).__name__}; make a table of "
                        f"rows or columns first, as by pandas.DataFrame(data), and load a graph "
                        f"with from_networkx()")
    return table.__arrow_c_stream__()


def matches_of(pattern: str) -> list[str]:
    """`**` matches a folder and also what it holds, which must not be loaded twice."""
    matches = {Path(each) for each in glob.glob(pattern, recursive=True)}
    return sorted(path_of(each) for each in matches if matches.isdisjoint(each.parents))


def flatten(data: Any, flags: Mapping[str, object]) -> Iterator[tuple[Any, Mapping[str, object]]]:
    if isinstance(data, Source):
        yield from flatten(data.data, {**flags, **data.flags})
    elif isinstance(data, Mapping):
        for label, each in data.items():
            yield from flatten(each, {**flags, "label": label})
    elif isinstance(data, (list, tuple)):
        for each in data:
            yield from flatten(each, flags)
    elif isinstance(data, (str, os.PathLike)):
        path = path_of(data)
        matches = [] if os.path.exists(path) else matches_of(path)
        yield from ((each, flags) for each in matches or [path])
    elif data is not None:
        yield data, flags


def flags_for(role: str, flags: Mapping[str, object], has_vertices: bool) -> dict[str, object]:
    """The file flags that apply to a role. Vertices have no ends or direction, and if there are
    vertices, `id` applies only to them."""
    others = {"vertices": {"--from", "--to", *DIRECTIONS},
              "edges": {"--id"} if has_vertices else set()}.get(role, set())
    own = {key: value for key, value in flags.items() if flag_of(key) in FILE_FLAGS - others}
    return {**own, "holds": role} if role in ("vertices", "edges") else own


class Load:
    """What one rank has to load."""

    def __init__(self, roles: Mapping[str, Data], flags: Mapping[str, object]) -> None:
        self.words = words_of_all({key: value for key, value in flags.items()
                                   if flag_of(key) not in FILE_FLAGS})
        self.inputs: dict[Input, object] = {}  # With the stream of a table.
        seen: Counter[Input] = Counter()
        for role, data in roles.items():
            common = flags_for(role, flags, roles["vertices"] is not None)
            for each, own in flatten(data, common):
                is_path = isinstance(each, str)
                key = Input(role, tuple(sorted(words_of_all(own))), each if is_path else "")
                seen[key] += 1
                self.inputs[key._replace(repeat=seen[key])] = (
                    None if is_path else stream_of(each, own))

    def arrange(self, shared: list[Any]) -> tuple[list[str], list[tuple[str, object]]]:
        """`shared` has the inputs of every rank. Returns the arguments for all of them, and each
        table's name and stream, which is None if this rank has no part of it."""
        inputs = dict.fromkeys(Input(role, tuple(flags), path, repeat)
                               for each in shared for role, flags, path, repeat in each)
        words = list(self.words)
        tables = []
        former: set[str] = set()
        names: Counter[str] = Counter()

        # An empty value takes a flag back. A direction has no value, so those with one come last.
        for each in sorted(inputs, key=lambda each: bool(DIRECTIONS & set(each.flags))):
            own = {word.partition("=")[0] for word in each.flags}
            words += [f"{flag}=" for flag in sorted(former - own - DIRECTIONS)] + list(each.flags)
            former = own
            name = each.path or table_name(each, names)
            words.append(f"--delete={name}" if each.role == "delete" else name)
            if not each.path:
                tables.append((name, self.inputs.get(each)))
        return words, tables


def table_name(table: Input, names: Counter[str]) -> str:
    """For messages, such as <edges bought>."""
    labels = [word.removeprefix("--label=") for word in table.flags if word.startswith("--label=")]
    name = " ".join([table.role or "table", *labels])
    names[name] += 1
    return f"<{name}>" if names[name] == 1 else f"<{name} #{names[name]}>"
