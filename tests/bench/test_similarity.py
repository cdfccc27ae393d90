import os
import subprocess
import sys

import numpy as np
import pytest
from driver import BUILD, ENVIRONMENT, ROOT

from bench import BenchmarkError
from bench.similarity_driver import check

DUCKDB = os.environ.get("SHOAL_PYTHON")


def test_the_peers_agree_with_shoal_and_get_a_row(tmp_path):
    peers = ["--scipy", sys.executable, *(["--duckdb", DUCKDB] if DUCKDB else [])]
    done = subprocess.run([ROOT / "bench/similarity", "--work", tmp_path, "--build", BUILD,
                           "--scale", "0.005", "--rounds", "1", *peers],
                          env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    engines = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("|")][2:]
    assert engines == ["Shoal,", "Shoal,", *["DuckDB"] * bool(DUCKDB), "SciPy"]


@pytest.mark.parametrize("found", [[[1, 2, 0.5]], [[1, 2, 0.5], [2, 3, 0.5]],
                                   [[1, 2, 0.5], [2, 1, 0.5000001]]])
def test_any_difference_ends_the_run(found):
    with pytest.raises(BenchmarkError, match="SciPy gave"):
        check(np.array(found), np.array([[1, 2, 0.5], [2, 1, 0.5]]), "SciPy")
