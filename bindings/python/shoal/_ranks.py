"""Keeps the ranks of a script in step.

Each call of Shoal is collective, but Python can fail, be interrupted or take another branch on one
rank alone. So before and after a call the ranks exchange their status, and then all go on
or all raise. A rank that closes the database says so without waiting for the others.
"""
import hashlib
import json
import struct
import sys
from typing import Any, NamedTuple

from shoal import _native
from shoal._errors import InvalidError

STATUS = struct.Struct("16s?32p256p")

# The communicators and last gathers of closed databases, which other ranks have yet to join.
closed_communicators: list[tuple[int, object]] = []
started_mpi = False


class RankStatus(NamedTuple):
    digest: bytes  # Of the arguments.
    is_interrupted: bool
    call: bytes
    failure: bytes


def choose_communicator(comm: Any) -> int | None:
    """Starts MPI if a launcher started this process. None is a lone rank without MPI."""
    global started_mpi
    if comm is False or (comm is None and not _native.is_launched()):
        return None
    if comm is not None and not hasattr(comm, "py2f"):
        raise TypeError(f"comm must be a communicator of mpi4py, or False, not {comm!r}")
    if comm is None and _native.mpi_state() == "unstarted":
        _native.share_symbols()
        _native.mpi_start()
        started_mpi = True
    problem = {"unstarted": "mpi4py has not started the MPI library that Shoal was built with",
               "ended": "MPI has been finalized",
               "for one thread": "Shoal needs MPI's thread level to be serialized or multiple",
               }.get(_native.mpi_state())
    if problem:
        raise InvalidError(problem)
    return _native.mpi_world() if comm is None else int(comm.py2f())


def free_communicators(waits: bool) -> None:
    for each in list(closed_communicators):
        if _native.mpi_end_gather(each[1], waits):
            closed_communicators.remove(each)
            _native.mpi_free(each[0])


def has_crashed() -> bool:
    """Whether the interpreter is ending for an uncaught exception."""
    return hasattr(sys, "last_value") and not sys.flags.inspect and not hasattr(sys, "ps1")


def end_job() -> None:
    """At exit. After an uncaught exception, mpi4py's MPI_Finalize would wait for ranks that wait
    for this one."""
    if _native.mpi_state() != "running":
        return
    if started_mpi:
        _native.mpi_end_at_exit([gather for _, gather in closed_communicators])
    elif closed_communicators and has_crashed():
        sys.stdout.flush()
        sys.stderr.flush()
        _native.mpi_abort()
    else:
        free_communicators(waits=True)


class Ranks:
    def __init__(self, communicator: int | None) -> None:
        self.communicator, self.rank, self.count = None, 0, 1
        self.mismatch = ""
        if communicator is not None:
            free_communicators(waits=False)
            self.communicator, self.rank, self.count = _native.mpi_duplicate(communicator)

    def gather(self, mine: bytes) -> list[bytes]:
        """The bytes of every rank. All must give the same number."""
        if self.communicator is None:
            return [mine]
        if self.mismatch or _native.mpi_state() == "ended":
            raise InvalidError(self.mismatch or "MPI has been finalized")
        gathered = _native.mpi_end_gather(_native.mpi_begin_gather(self.communicator, mine), True)
        return [gathered[start:start + len(mine)] for start in range(0, len(gathered), len(mine))]

    def share(self, value: Any) -> list[Any]:
        """Within a call. The value of each rank, as JSON conveys it."""
        mine = json.dumps(value).encode()
        size = max(map(int.from_bytes, self.gather(len(mine).to_bytes(8))))
        return [json.loads(each) for each in self.gather(mine.ljust(size))]

    def begin_call(self, call: str, arguments: object, failure: BaseException | None,
                   is_interrupted: bool) -> None:
        """Returns if all ranks make this call with these arguments, and none has failed to prepare
        it."""
        digest = hashlib.blake2b(ascii(arguments).encode()).digest() if self.count > 1 else b""
        cause = f"{type(failure).__name__}: {failure}" if failure else ""
        mine = STATUS.pack(digest, is_interrupted or isinstance(failure, KeyboardInterrupt),
                           call.encode(), cause.encode(errors="replace"))
        statuses = [RankStatus(*STATUS.unpack(each)) for each in self.gather(mine)]

        for rank, each in enumerate(statuses):
            if each.call != statuses[0].call:
                self.mismatch = (f"the ranks are out of step: rank 0 called "
                                 f"{statuses[0].call.decode()}, and rank {rank} "
                                 f"{each.call.decode()}; all must make the same calls")
                raise InvalidError(self.mismatch) from failure
        if failure:
            raise failure
        if any(each.is_interrupted for each in statuses):
            raise KeyboardInterrupt
        for rank, each in enumerate(statuses):
            if each.failure:
                raise InvalidError(f"on rank {rank}, {each.failure.decode(errors='replace')}")
        for rank, each in enumerate(statuses):
            if each.digest != statuses[0].digest:
                raise InvalidError(f"ranks 0 and {rank} called {call} with different arguments; "
                                   f"only their data frames may differ")

    def end_call(self, is_interrupted: bool) -> None:
        if bytes([True]) in self.gather(bytes([is_interrupted])):
            raise KeyboardInterrupt from None

    def leave(self) -> None:
        if self.communicator is not None and _native.mpi_state() == "running":
            if self.mismatch:
                _native.mpi_free(self.communicator)
            else:
                status = STATUS.pack(b"", False, b"close() or exit()", b"")
                gather = _native.mpi_begin_gather(self.communicator, status)
                closed_communicators.append((self.communicator, gather))
