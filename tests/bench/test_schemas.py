import re
import subprocess

from driver import BUILD, ENVIRONMENT, ROOT


def test_the_report_compares_each_job_for_labels_and_for_keys(tmp_path):
    flags = ["--work", tmp_path, "--build", BUILD, "--size", "200", "--rounds", "1"]
    done = subprocess.run([ROOT / "bench/schemas", *flags], env=ENVIRONMENT, capture_output=True,
                          text=True)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^\| (\w+): [^|]*\| (\w+) \|", done.stdout, re.MULTILINE) == [
        (graphs, job) for graphs in ("labels", "keys") for job in ("import", "project", "hop")]
