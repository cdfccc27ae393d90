"""A file of results whose rows are written while the next are formatted."""
import pytest
from spoiler import faults


@pytest.mark.parametrize("ranks, rank", [(0, 0), (3, 2)])
def test_a_write_that_fails_once_leaves_the_old_file_though_the_run_goes_on(shoal, ranks, rank):
    shoal.ok("import", shoal.write("g.el", "".join(f"{i} {i + 1}\n" for i in range(300))))
    path = shoal.folder.resolve() / shoal.write("out/rows.csv", "old")
    log = shoal.folder / "calls"
    fault = faults(folder=path.parent, log=log, rank=rank, kind="fail", call=5)
    done = shoal.call("run", "--keep-going", "--output", path, "-e", "algo(degree); algo(wcc)",
                      ranks=ranks, env={"SHOAL_BATCH_ROWS": "2", **fault})

    [struck] = [line for line in log.read_text().splitlines() if line.endswith("STRUCK")]
    assert struck.startswith("write")
    assert done.returncode == 1 and f"cannot write {path}: Input/output error" in done.stderr
    assert shoal.files("out/*") == [path] and path.read_text() == "old"
