"""The thread on which a database does all its work.

Python handles signals only on its main thread, between bytecodes. So that thread only waits, and is
free to take Ctrl-C and to show progress, and Shoal needs no signal handler. A database also gets
one team of OpenMP threads, however many threads of Python use it.
"""
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

STACK_BYTES = 64 << 20  # The default may be 2 MB, which is too little for a long traversal.
THREAD_NAME = Path("/proc/thread-self/comm")  # A thread inherits that of the one that starts it.


class Job:
    def __init__(self, work: Callable[[], Any]) -> None:
        self.work = work
        self.value: Any = None
        self.error: BaseException | None = None
        self.has_ended = False

        # Unlike an Event, a plain lock is not left broken by a KeyboardInterrupt.
        self.running = threading.Lock()
        self.running.acquire()

    def run(self) -> None:
        try:
            self.value = self.work()
        except BaseException as error:
            self.error = error
        del self.work
        self.has_ended = True
        self.running.release()

    def wait(self, seconds: float) -> bool:
        return self.has_ended or self.running.acquire(timeout=seconds)


class Worker:
    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self.lock = threading.RLock()
        self.is_stopping = False
        self.thread = threading.Thread(target=self.serve, name="shoal", daemon=True)
        former = threading.stack_size(STACK_BYTES)
        try:
            self.thread.start()
        finally:
            threading.stack_size(former)

    def serve(self) -> None:
        with suppress(OSError):
            THREAD_NAME.write_text(f"shoal {self.thread.native_id}")
        while job := self.jobs.get():
            job.run()
            del job

    def is_current(self) -> bool:
        """Whether the caller is the worker, or one of its team."""
        return THREAD_NAME.read_bytes() == f"shoal {self.thread.native_id}\n".encode()

    def submit(self, job: Job) -> bool:
        """Queues a job. False once the worker is stopping."""
        with self.lock:
            if not self.is_stopping:
                self.jobs.put(job)
            return not self.is_stopping

    def stop(self, last: Job) -> None:
        """Runs the queued jobs and then `last`, and ends the thread."""
        with self.lock:
            if self.submit(last):
                self.is_stopping = True
                self.jobs.put(None)
        if not self.is_current():
            self.thread.join()
