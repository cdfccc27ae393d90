"""The folders of temporary databases."""
import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

PREFIX = "shoal-temporary-"


def remove_abandoned() -> None:
    """Removes what this user's killed processes left, as when a notebook's kernel is restarted."""
    for lock in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/owner"):
        with suppress(OSError):
            if lock.parent.lstat().st_uid == os.getuid():
                with lock.open("rb+") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(lock.parent)


class TemporaryFolder:
    """A folder that counts as abandoned once its file `owner` is unlocked. That file is locked
    before it gets the name."""

    def __init__(self) -> None:
        remove_abandoned()
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX)).absolute()
        self.database = str(self.folder / "db")
        self.lock = (self.folder / "new").open("wb")
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        (self.folder / "new").rename(self.folder / "owner")

    def remove(self) -> None:
        self.lock.close()
        shutil.rmtree(self.folder, ignore_errors=True)
