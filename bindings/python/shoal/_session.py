"""An open database: who may call it, on which thread, and how a call is stopped."""
import atexit
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TypeVar

from shoal import _native, _ranks
from shoal._errors import Error, InvalidError
from shoal._messages import Messages
from shoal._temporary import TemporaryFolder
from shoal._worker import Job, Worker

TICK_SECONDS = 0.05

T = TypeVar("T")

open_sessions: set["Session"] = set()


@dataclass
class Call:
    messages: Messages
    is_interrupted: bool = False  # By an exception in the thread that waits.
    is_cancelled: bool = False


class Session:
    def __init__(self, communicator: int | None, progress: bool | Callable[[str], object]) -> None:
        self.process = os.getpid()
        self.progress = progress
        self.ranks = _ranks.Ranks(communicator)
        self.worker = Worker()
        self.handle: object = None
        self.temporary: TemporaryFolder | None = None
        self.current: Call | None = None
        self.turns = threading.RLock()
        self.rollbacks = 0
        open_sessions.add(self)

    def open(self, path: str | None, options: tuple[int, int, float], is_whole_job: bool) -> str:
        """On the worker. Returns the path."""
        is_temporary = path is None
        path = path or self.ranks.share(self.temporary and self.temporary.database)[0]
        self.handle = _native.open(self.ranks.communicator, os.fsencode(path), *options,
                                   is_temporary, is_whole_job, bool(find_spec("pyarrow")),
                                   self.take_message)
        return path

    def take_message(self, kind: int, text: bytes) -> None:
        if self.current:
            self.current.messages.inbox.append((kind, text))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keeps the calls of other threads waiting."""
        if os.getpid() != self.process:
            raise InvalidError("the database was opened before this process was forked; open it "
                               "again with shoal.open()")
        if self.current and self.worker.is_current():
            raise InvalidError("a table that is being loaded cannot use the same database")
        with self.turns:
            yield

    @contextmanager
    def preparing(self, name: str) -> Iterator[None]:
        """For what precedes a call. If that fails on this rank, the call fails on the others."""
        try:
            yield
        except BaseException as failure:
            if self.ranks.count > 1:
                self.call(name, None, lambda: None, failure)
            raise

    def call(self, name: str, arguments: object, work: Callable[[], T],
             failure: BaseException | None = None, notice_level: int = logging.INFO) -> T:
        """Has the worker do something collective, whose `arguments` must be the same on all ranks.
        """
        call = Call(Messages(self.progress, notice_level))

        def in_step() -> T:
            self.current = call
            try:
                self.ranks.begin_call(name, (self.rollbacks, arguments), failure,
                                      call.is_interrupted)
                try:
                    return work()
                finally:
                    self.ranks.end_call(call.is_interrupted)
            finally:
                self.current = None

        job = Job(in_step)
        with self.turn():
            self.wait(job, call)
        call.messages.end(job.error)
        if job.error:
            # The worker's frames say nothing to a user whose statement was wrong.
            raise job.error.with_traceback(None) if isinstance(job.error, Error) else job.error
        value: T = job.value
        return value

    def wait(self, job: Job, call: Call) -> None:
        """Runs a job on the worker, and shows its messages meanwhile. A request to stop is
        repeated, since it may come between two statements."""
        try:
            if not self.worker.submit(job):
                job.error, job.has_ended = InvalidError("the database is closed"), True
            while not job.wait(TICK_SECONDS):
                call.messages.deliver()
                if call.is_cancelled:
                    _native.cancel(self.handle)
        except BaseException as interruption:
            call.is_interrupted = True
            while self.current is call:
                _native.cancel(self.handle)
                job.wait(TICK_SECONDS / 10)
            call.messages.end(interruption)
            raise

    def cancel(self) -> None:
        if call := self.current:
            call.is_cancelled = True
            _native.cancel(self.handle)

    def roll_back(self) -> None:
        """Waits for no other rank, since an exception may have been raised on this one alone."""
        def work() -> None:
            self.rollbacks += 1
            _native.roll_back(self.handle)

        job = Job(work)
        if os.getpid() == self.process and self.worker.submit(job):
            job.wait(-1)

    def close(self) -> None:
        """Like roll_back(), waits for no other rank."""
        def work() -> None:
            if self.handle:
                _native.close(self.handle)
            if self.temporary:
                self.temporary.remove()
            self.ranks.leave()
            open_sessions.discard(self)

        if os.getpid() == self.process:
            self.worker.stop(Job(work))


@atexit.register
def close_all(process: int = os.getpid()) -> None:
    for session in list(open_sessions):
        if session.process == os.getpid():
            session.cancel()
            session.close()
    if os.getpid() == process:
        _ranks.end_job()
