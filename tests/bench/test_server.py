"""The benchmark of the server runs, and so finds each answer of the right size."""
import subprocess

from driver import BUILD, ENVIRONMENT, ROOT


def test_a_small_run_prints_every_row(tmp_path):
    sizes = ["--scale", "7", "--requests", "100", "--rows", "100", "--rounds", "1"]
    done = subprocess.run([ROOT / "bench" / "server", "--work", tmp_path, "--build", BUILD, *sizes],
                          env=ENVIRONMENT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 9
