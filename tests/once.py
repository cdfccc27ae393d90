"""Spares the repetition of slow oracles."""
import fcntl
import functools
import hashlib
import os
import pickle
from pathlib import Path


def once(oracle):
    """As functools.cache, for arguments that their repr() tells apart. Workers and runs of one
    checkout also share the answers, if SHOAL_ORACLES names a folder that began empty."""
    @functools.cache
    def recall(*arguments):
        if "SHOAL_ORACLES" not in os.environ:
            return oracle(*arguments)
        call = f"{oracle.__module__}.{oracle.__qualname__}{arguments!r}"
        path = Path(os.environ["SHOAL_ORACLES"], hashlib.sha256(call.encode()).hexdigest())
        with path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if path.stat().st_size == 0:
                file.write(pickle.dumps(oracle(*arguments)))
        return pickle.loads(path.read_bytes())
    return recall
