import subprocess

import pytest
from driver import BUILD, ENVIRONMENT, ROOT
from packaged import WITH_ARROW, needs_arrow


@needs_arrow
@pytest.mark.parametrize("parts, rows", [
    (["rows"], 1), pytest.param(["import", "ranks"], 8, marks=pytest.mark.long)])
def test_the_answers_are_right_and_each_engine_gets_a_row(tmp_path, parts, rows):
    done = subprocess.run([ROOT / "bench/tables", "--work", tmp_path, "--build", BUILD, "--python",
                           WITH_ARROW, "--edges", "20000", "--rounds", "1", "--parts", *parts],
                          env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 2 + rows
