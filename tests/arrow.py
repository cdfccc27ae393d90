"""For tests that need pyarrow, DuckDB or the Parquet module, all of which are optional."""
import os
import subprocess
import textwrap

import pytest
from driver import ENVIRONMENT, ROOT

PYTHON = os.environ.get("SHOAL_PYTHON")

# The sanitized program has no module of its own.
MODULE = ENVIRONMENT.setdefault("SHOAL_PARQUET", str(ROOT / "build" / "shoal-parquet.so"))

needs_arrow = pytest.mark.skipif(
    not PYTHON or not os.path.exists(MODULE),
    reason="needs scripts/add_parquet, and SHOAL_PYTHON with pyarrow and DuckDB")


def run_python(folder, code):
    """Runs code in the Python that has pyarrow, and gives what it printed."""
    done = subprocess.run([PYTHON, "-c", textwrap.dedent(code)], cwd=folder, text=True,
                          capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
