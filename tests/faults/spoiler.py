"""Runs commands with disk_faults.c preloaded, on fresh copies of a database."""
import contextlib
import os
import shutil
import time

from driver import BUILD


def faults(**settings):
    """The environment for what disk_faults.c describes."""
    return {"LD_PRELOAD": str(BUILD / "libdisk_faults.so"),
            **{f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}}


def leave_checkpoint(shoal, statement, *words, env={}, **how):
    """Fills the shared disk after a few checkpoints."""
    db = shoal.folder / "db"
    full = faults(folder=db / "checkpoints", log=os.devnull, kind="full", call=50)
    assert "No space left" in shoal.error("run", "--checkpoint-every=0.001ms", *words,
                                          "-e", statement, db=db, env=env | full, **how)
    assert shoal.files("db/checkpoints/*.header")


class Spoiler:
    def __init__(self, shoal, words, ranks=0, rank=0):
        """Takes the database, if there is one, as the original."""
        self.shoal, self.words, self.ranks, self.rank = shoal, words, ranks, rank
        self.db, self.log = shoal.folder.resolve() / "db", shoal.folder.resolve() / "calls"
        self.original = shoal.folder / "original"
        self.db.mkdir(exist_ok=True)
        shutil.copytree(self.db, self.original)

    def restore(self):
        self.log.unlink(missing_ok=True)
        shutil.rmtree(self.db, ignore_errors=True)
        shutil.copytree(self.original, self.db)

    def how(self, **fault):
        settings = {"folder": self.db, "log": self.log, "rank": self.rank, **fault}
        return {"env": faults(**settings), "db": self.db, "ranks": self.ranks, "threads": 1}

    def run(self, **fault):
        return self.shoal.call(*self.words, **self.how(**fault))

    def logged(self):
        return self.log.read_text().splitlines() if self.log.exists() else []

    @contextlib.contextmanager
    def paused(self, call, **fault):
        """The process, standing still before that call until `resume`."""
        self.restore()
        with self.shoal.running(*self.words, **self.how(kind="pause", call=call, **fault)) as job:
            while job.poll() is None and not any("STRUCK" in line for line in self.logged()):
                time.sleep(0.002)
            yield job

    def resume(self):
        self.log.unlink()
