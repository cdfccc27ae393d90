"""Runs programs that use the Python package of the build folder."""
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from driver import BUILD, ENVIRONMENT, ROOT, SANITIZED, assert_sane

# A Python with pyarrow, pandas 2 or later, Polars and DuckDB.
WITH_ARROW = os.environ.get("SHOAL_PYTHON")

needs_arrow = pytest.mark.skipif(not WITH_ARROW, reason="SHOAL_PYTHON is not set")


def preloaded(python):
    """ASan must come first in the process, and finds C++'s exceptions only if they are there."""
    if not SANITIZED:
        return ""
    asan = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    own = Path(python).parent.parent / "lib/libstdc++.so.6"
    return f"{asan} {own if own.exists() else own.name}"


def start(folder, words, python=sys.executable, ranks=0, env=None):
    (folder / "tmp").mkdir(exist_ok=True)
    launcher = ["mpirun", "-np", str(ranks)] if ranks else []
    environment = {**ENVIRONMENT, "PYTHONPATH": str(BUILD / "python"),
                   "TMPDIR": str(folder / "tmp"), **(env or {})}
    # A shell starts a background job with SIGINT ignored, and Python would then leave it so.
    settings = ["env", "--default-signal=INT", f"LD_PRELOAD={preloaded(python)}"]
    return subprocess.run([*launcher, *settings, python, *words],
                          cwd=folder, env=environment, capture_output=True, text=True, timeout=100)


def run_script(folder, script, succeeds=True, **how):
    (folder / "job.py").write_text(textwrap.dedent(script))
    done = start(folder, ["job.py"], **how)
    assert_sane(done.stderr)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def run_cases(folder, name, **how):
    """A file of tests for pytest, which must all pass on every rank."""
    done = start(folder, ["-m", "pytest", "-qx", "--color=no", "--tb=short",
                          "--noconftest", "-c", "/dev/null", "-W", "error",
                          "-p", "no:cacheprovider", ROOT / "tests/bindings/python" / name],
                 env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "BUILD": str(BUILD)}, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
    assert not list(folder.glob("tmp/shoal-temporary-*"))
