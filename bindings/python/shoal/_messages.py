"""Progress, notices and warnings. Shoal's threads leave them here for the thread that waits."""
import logging
import shutil
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable

from shoal import _native
from shoal._errors import ShoalWarning

FIRST_LINE_SECONDS = 10
LONGEST_SILENCE_SECONDS = 300


class StderrProgress:
    """One line that is redrawn, on a terminal or in a notebook. A log gets a line now and then."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self.next_line = float(FIRST_LINE_SECONDS)
        self.width = 0

    def __call__(self, text: str) -> None:
        if sys.stderr is None:
            return
        seconds = time.monotonic() - self.began
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            text = text[:shutil.get_terminal_size().columns - 1]
            print(text.ljust(self.width), end="\r", file=sys.stderr, flush=True)
            self.width = len(text)
        elif text and seconds >= self.next_line:
            print(text, file=sys.stderr, flush=True)
            self.next_line = seconds + min(seconds, LONGEST_SILENCE_SECONDS)


def callers_level() -> int:
    """The stack level of the first frame outside this package, as seen from the caller."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == "shoal":
        level, frame = level + 1, frame.f_back
    return level


class Messages:
    """The messages of one call."""

    def __init__(self, progress: bool | Callable[[str], object], notice_level: int) -> None:
        self.notice_level = notice_level
        self.inbox: deque[tuple[int, bytes]] = deque()
        self.warnings: list[str] = []
        self.progress = StderrProgress() if progress is True else progress
        self.is_showing = False

    def show_progress(self, text: str) -> None:
        if self.progress and (text or self.is_showing):
            self.is_showing = bool(text)
            self.progress(text)

    def deliver(self) -> None:
        while self.inbox:
            kind, encoded = self.inbox.popleft()
            text = encoded.decode(errors="replace")
            if kind == _native.PROGRESS:
                self.show_progress(text)
            elif kind == _native.NOTICE:
                self.show_progress("")
                logging.getLogger("shoal").log(self.notice_level, "%s", text)
            else:
                self.warnings.append(text)

    def end(self, error: BaseException | None) -> None:
        """Warnings wait until now, since a filter may turn them into exceptions."""
        self.deliver()
        self.show_progress("")
        for text in self.warnings:
            if error:
                error.add_note(text)
            else:
                warnings.warn(text, ShoalWarning, callers_level())
