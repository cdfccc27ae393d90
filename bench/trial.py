"""One run of one workload by one engine: starting its processes, and measuring them."""

import contextlib
import mmap
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Protocol

import numpy as np

from bench import BenchmarkError
from bench.answers import Answer
from bench.graph import Graph


class TimedOut(BenchmarkError):
    """A process that was stopped at the time limit."""


class Measure(Enum):
    """The rows of a result table."""

    LOAD = "load, s"
    PROJECT = "project, s"
    READY = "load + project, s"
    REOPEN = "reopen, s"
    COMPUTE = "compute, s"
    WRITE = "write, s"
    WHOLE = "whole process, s"
    SECOND = "second job, to a file, s"
    SECOND_TOP = "second job, top ten, s"
    MEMORY = "peak RSS of all ranks, MB"
    EDGE_MEMORY = "peak RSS, bytes per edge"
    IMAGE = "image, bytes per edge and direction"


# A measure that an engine does not give is absent.
Sample = dict[Measure, float]


@dataclass(frozen=True)
class Layout:
    ranks: int
    threads: int

    def __str__(self) -> str:
        ranks = "rank" if self.ranks == 1 else "ranks"
        threads = "thread" if self.threads == 1 else "threads"
        return f"{self.ranks} {ranks} × {self.threads} {threads}"


@dataclass(frozen=True)
class Process:
    """A program that has ended well. `megabytes` is the sum of its ranks' peak resident sizes."""

    stdout: str
    stderr: str
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Trial:
    """`location` is the path given for the engine; `folder` is empty, and is where it runs."""

    location: Path
    graph: Graph
    layout: Layout
    folder: Path
    timeout: float
    touched_bytes: int = 0  # of free memory, before each process; see `_touch_free_memory`

    @property
    def shared(self) -> Path:
        """A folder that lasts for all trials on the graph."""
        return self.folder.parent

    def launch(self, *arguments: object) -> Process:
        """Runs a program on the layout, unpinned. A single rank needs no launcher."""
        # GNU time goes around each rank: mpirun's own usage would give only the largest of them.
        peaks = self.folder / "peak-kibibytes"
        peaks.write_text("")
        program = [str(argument) for argument in arguments]
        command = ["time", "--format=%M", "--append", f"--output={peaks}", *program]
        if self.layout.ranks > 1:
            launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
            command = [*launcher, "-np", str(self.layout.ranks), *command]

        if self.touched_bytes:
            _touch_free_memory(self.touched_bytes)
        start = time.perf_counter()
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | {"OMP_NUM_THREADS": str(self.layout.threads)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as child:
            try:
                stdout, stderr = child.communicate(timeout=self.timeout)
            except subprocess.TimeoutExpired:
                raise TimedOut(
                    f"`{shlex.join(program)}` did not end in {self.timeout:g} s; raise --timeout"
                ) from None
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGTERM)
        seconds = time.perf_counter() - start

        if child.returncode != 0:
            raise BenchmarkError(
                f"`{shlex.join(program)}` ended with status {child.returncode}:\n{stdout}{stderr}"
            )
        kibibytes = sum(int(peak) for peak in peaks.read_text().split())
        return Process(stdout, stderr, seconds, kibibytes * 1024 / 1e6)


class Job(Protocol):
    """How one engine does one workload."""

    def run(self, trial: Trial) -> tuple[Sample, Answer]:
        ...


def _touch_free_memory(size: int) -> None:
    """A virtual machine may hand free memory back to its host within seconds, and is then slow to
    use it again. That would favour whichever engine starts just after another has ended."""
    size = min(size, os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE // 2)
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        with contextlib.suppress(OSError):  # A kernel may have no huge pages.
            memory.madvise(mmap.MADV_HUGEPAGE)
        np.frombuffer(memory, np.uint8)[::mmap.PAGESIZE] = 1


def warm(*files: Path) -> None:
    """Brings files into the page cache, so that no engine waits for the disk to read them."""
    for path in files:
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def print_in_work_folder(program: str, work: Path, measure: Callable[[Path], str]) -> int:
    """Prints what `measure` finds in a temporary folder under `work`, and gives the exit status."""
    try:
        work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=work.resolve()) as folder:
            print(measure(Path(folder)))
    except (BenchmarkError, OSError) as error:
        print(f"{program}: {error}", file=sys.stderr)
        return 1
    return 0


def find_numbers(pattern: str, output: str) -> list[list[float]]:
    """The groups of each match of `pattern`, in which ^ and $ stand for the ends of a line."""
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if not matches:
        raise BenchmarkError(f"no line matches `{pattern}` in the output:\n{output}")
    return [[float(group) for group in match.groups()] for match in matches]


def find_number(pattern: str, output: str) -> float:
    """The one group of the first match."""
    return find_numbers(pattern, output)[0][0]
