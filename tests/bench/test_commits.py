import subprocess

from driver import BUILD, ENVIRONMENT, ROOT

from bench.commit_driver import PAIRS, SMALL_COMMITS


def test_the_report_has_a_row_for_each_kind_of_write(tmp_path):
    flags = ["--work", tmp_path, "--build", BUILD, "--edges", "10000", "--commits", "200",
             "--pairs", "3", "--rounds", "1"]
    done = subprocess.run([ROOT / "bench/commits", *flags], env=ENVIRONMENT, capture_output=True,
                          text=True)
    assert done.returncode == 0, done.stderr
    assert all(f"| {name} |" in done.stdout for name in [*SMALL_COMMITS, *PAIRS, "delta ÷ whole"])
