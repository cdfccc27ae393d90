"""A database: opening it, loading, statements and transactions."""
import logging
import os
import re
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

from shoal import _native, _networkx
from shoal._errors import InvalidError
from shoal._flags import path_of, words_of_all
from shoal._parameters import encode_all
from shoal._ranks import choose_communicator
from shoal._result import Result
from shoal._session import Session
from shoal._sources import Data, Load
from shoal._temporary import TemporaryFolder

if TYPE_CHECKING:
    import networkx

Account = list[dict[str, Any]]

PLACEMENTS = {"all": _native.ON_ALL_RANKS, "first": _native.ON_RANK_0, "spread": _native.SPREAD}


def bytes_of(size: int | str) -> int:
    found = re.fullmatch(r"(\d+\.?\d*) *(?:([KMGT])I?)?B?", str(size).upper())
    if not found:
        raise ValueError(f'memory must be a number of bytes or a size such as "8G", not {size!r}')
    return int(float(found[1]) * (1 << 10 * " KMGT".index(found[2] or " ")))


class Database:
    """What shoal.open() returns. Under mpirun, all ranks make the same calls of it."""

    def __init__(self, session: Session, path: str) -> None:
        self._session = session
        self.path = path
        self.rank = session.ranks.rank
        self.ranks = session.ranks.count

        # Ranks collect their garbage at different times, so only a database without MPI is closed
        # when it is collected.
        if session.ranks.communicator is None:
            setattr(weakref.finalize(self, session.close), "atexit", False)

    def load(self, *sources: Data, vertices: Data = None, edges: Data = None, delete: Data = None,
             own_parts: bool = False, **flags: object) -> Account:
        """Imports tables, files and folders as one commit, and returns the account by label.

        A dict gives each of its values a label. The flags are those of `shoal import`, as in
        dangling="create" or incremental=True. Under mpirun each rank passes its part of a table. A
        table that is the same on all ranks is loaded once, unless `own_parts` is true.
        """
        session = self._session
        with session.preparing("load()"):
            roles = {"vertices": vertices, "edges": edges, "": sources, "delete": delete}
            load = Load(roles, flags)
            if "plugin" in flags:
                _native.share_symbols()

        def work() -> Account:
            words, tables = load.arrange(session.ranks.share(list(load.inputs)))
            arguments = list(map(os.fsencode, words))
            return _native.load(session.handle, arguments, tables, not own_parts)

        # An import's notices tell what it has assumed, such as which columns are the ends.
        return session.call("load()", (load.words, own_parts), work, notice_level=logging.WARNING)

    def run(self, script: str, parameters: Mapping[str, object] | None = None, /,
            **named: object) -> Result:
        """Runs statements to their end, and returns the result of the last.

        A parameter stands wherever a literal may. It is bound as a value, for this call only.
        """
        return self.query(script, {**(parameters or {}), **named})

    def query(self, script: str, parameters: Mapping[str, object] | None = None, *,
              ranks: Literal["all", "first", "spread"] = "all") -> Result:
        """Like run(). Under mpirun, `ranks` says who gets the rows: each rank all of them, only
        rank 0, or each those that it made."""
        session = self._session
        with session.preparing("run()"):
            if not isinstance(script, str):
                raise TypeError(f"a script must be a str, not {type(script).__name__}")
            if ranks not in PLACEMENTS:
                raise ValueError(f'ranks must be "all", "first" or "spread", not {ranks!r}')
            arguments = script, encode_all(parameters or {}), PLACEMENTS[ranks]
        return session.call("run()", arguments,
                            lambda: Result(*_native.query(session.handle, *arguments)))

    def export(self, path: str | os.PathLike[str], **flags: object) -> None:
        """Writes the graph to a file or a folder. The flags are those of `shoal export`."""
        session = self._session
        with session.preparing("export()"):
            words = [os.fsencode(word) for word in [*words_of_all(flags), path_of(path)]]
        session.call("export()", words, lambda: _native.export(session.handle, words))

    def add_plugin(self, path: str | os.PathLike[str]) -> None:
        """Makes the vertex programs of a shared object available to algo() and program()."""
        session = self._session
        with session.preparing("add_plugin()"):
            encoded = os.fsencode(path_of(path))
            _native.share_symbols()
        session.call("add_plugin()", encoded, lambda: _native.add_plugin(session.handle, encoded))

    @contextmanager
    def transaction(self) -> Iterator["Database"]:
        """Makes the statements and loads of a `with` block one commit. An exception undoes them.
        Other threads wait until the block has ended."""
        with self._session.turn():
            if self.run("g.tx().isOpen()").to_list()[0]["open"]:
                raise InvalidError("transactions do not nest")
            try:
                self.run("g.tx().begin()")
                yield self
                self.run("g.tx().commit()")
            except BaseException:
                self._session.roll_back()
                raise

    def from_networkx(self, graph: "networkx.Graph[Any]", **flags: Any) -> Account:
        """Loads a graph of NetworkX. An attribute `label` that is text is the element's label."""
        with self._session.preparing("load()"):
            vertices, edges = _networkx.tables_of(graph)
        return self.load(vertices=vertices, edges=edges, **flags)

    def to_networkx(self, script: str = "g.V()", /, **parameters: object) -> "networkx.Graph[Any]":
        """The elements in a script's result, with their labels and properties. If there are only
        vertices, the edges between them come too."""
        return _networkx.graph_of(self.run, self.query(script, parameters))

    def interrupt(self) -> None:
        """From any thread. Stops the call that is running, which raises LimitError."""
        self._session.cancel()

    def close(self) -> None:
        """Rolls back an open transaction, and removes a temporary database. Results stay usable."""
        self._session.close()

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<shoal.Database {self.path!r}{', closed' * self._session.worker.is_stopping}>"

    def __reduce__(self) -> str:
        raise TypeError("a database cannot be copied or pickled; pass its path, and open that")


def open(path: str | os.PathLike[str] | None = None, *, threads: int | None = None,
         memory: int | str | None = None, timeout: float | None = None,
         progress: bool | Callable[[str], object] = True, comm: Any = None) -> Database:
    """Opens a database, or creates it. Without a path it is a temporary one.

    `threads` and `memory` are for each rank, and by default its share of the host. `timeout` is in
    seconds, for each statement. `progress` may be a function that takes a line of text. `comm` is a
    communicator of mpi4py, or False for this process alone; by default it is all that mpirun has
    started.
    """
    session = Session(choose_communicator(comm), progress)
    try:
        with session.preparing("open()"):
            options = threads or 0, bytes_of(memory or 0), timeout or 0
            full = (None if path is None or path == ":memory:"
                    else os.path.join(os.getcwd(), path_of(path)))
            if full is None and session.ranks.rank == 0:
                session.temporary = TemporaryFolder()
        return Database(session, session.call("open()", (full, timeout),
                                              lambda: session.open(full, options, comm is None)))
    except BaseException:
        session.close()
        raise


def from_networkx(graph: "networkx.Graph[Any]") -> Database:
    """A temporary database with that graph."""
    database = open()
    database.from_networkx(graph)
    return database
