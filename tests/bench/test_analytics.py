import os
import re
import subprocess

import pytest
from driver import BUILD, ENVIRONMENT, ROOT

from bench import BenchmarkError, literature
from bench.analytics_driver import Times, check, tables
from bench.questions import QUESTIONS, Shape

DUCKDB = os.environ.get("SHOAL_PYTHON")


def analytics(folder, duckdb, *flags):
    common = ["--work", folder, "--build", BUILD, "--duckdb", duckdb, "--scale", "0.005"]
    return subprocess.run([ROOT / "bench/analytics", *common, "--rounds", "1", *flags],
                          env=ENVIRONMENT, capture_output=True, text=True)


@pytest.mark.skipif(not DUCKDB, reason="set SHOAL_PYTHON to a Python that has DuckDB")
@pytest.mark.parametrize("ranks", [1, 3])
def test_every_spelling_agrees_with_duckdb_and_gets_a_row(tmp_path, ranks):
    done = analytics(tmp_path, DUCKDB, "--ranks", str(ranks))
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^\| `(\w+)` \| [^|]* \| ([^|]*) \|", done.stdout, re.MULTILINE) == [
        (name, spelling) for name, question in QUESTIONS.items() for spelling in question.spellings]
    assert not list(tmp_path.iterdir())


def test_a_missing_python_is_named(tmp_path):
    done = analytics(tmp_path, tmp_path / "no-python")
    assert (done.returncode, done.stdout) == (1, "")
    assert "no-python" in done.stderr and "Traceback" not in done.stderr


def test_the_data_depends_on_the_seed_alone(tmp_path):
    def files(seed):
        return [(tmp_path / f"{label}.csv").read_text()
                for label in literature.write(tmp_path, 0.001, seed)]

    assert files(1) == files(1) != files(2)


@pytest.mark.parametrize("found, shape", [
    ([["a", 1.0]], Shape.ROWS),
    ([["a", 1.0], ["b", 2.001]], Shape.GROUPS),
    ([["a", 1.0], ["b"]], Shape.ROWS),
    ([["b", 2.0], ["a", 1.0]], Shape.RANKING),
])
def test_a_different_answer_is_refused(found, shape):
    expected = [["a", 1.0], ["b", 2.0]]
    check("question", [["b", 2.0 + 1e-12], ["a", 1.0]], expected, Shape.ROWS)
    with pytest.raises(BenchmarkError, match="question: Shoal gave"):
        check("question", found, expected, shape)


def test_questions_weigh_the_same_however_many_spellings_they_have():
    first, second = list(QUESTIONS)[:2]
    text = tables({first: Times(4, {"a": 1, "b": 16}), second: Times(9, {"a": 1})})
    assert text.endswith("| 3 | 0.25 | 16 |")
