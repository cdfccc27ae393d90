"""The copies of checkpoints that --local keeps."""
import os
import shutil

import pytest
from driver import flip_byte
from spoiler import faults, leave_checkpoint

PAGE_RANK = "algo(page_rank).params({loop_num: 20})"
LOCAL = "--local=disk"
SMALL_FRAMES = {"SHOAL_PIECE_BYTES": "500"}


@pytest.fixture
def expected(shoal):
    shoal.ok("import", shoal.generate("edges.txt", "--scale=8"))
    return lambda **how: shoal.ok("run", "-e", PAGE_RANK, **how).stdout


def copies(shoal):
    return shoal.files("disk/*/checkpoints/*")


def resume(shoal, **how):
    done = shoal.ok("run", LOCAL, "--resume", "-e", PAGE_RANK, **how)
    assert "resuming after superstep" in done.stderr and "warning" not in done.stderr
    assert copies(shoal) == shoal.files("db/checkpoints/*") == []
    return done.stdout


@pytest.mark.parametrize("ranks", [0, 3])
def test_each_frame_comes_from_the_copy_or_else_from_the_database(shoal, expected, ranks):
    leave_checkpoint(shoal, PAGE_RANK, LOCAL, ranks=ranks, env=SMALL_FRAMES)
    assert max(ranks, 1) <= len(copies(shoal)) <= 2 * max(ranks, 1)
    for copy in copies(shoal):
        if copy.stat().st_size:
            flip_byte(copy, 0)
            flip_byte(shoal.folder / "db/checkpoints" / copy.name, -1)
    assert ".state" in shoal.error("check", LOCAL)
    assert resume(shoal, ranks=ranks) == expected(ranks=ranks)


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 10),
                                  lambda path: shutil.rmtree(path.parent, ignore_errors=True)])
def test_a_copy_that_is_lost_or_cut_is_passed_over(shoal, expected, harm):
    leave_checkpoint(shoal, PAGE_RANK, LOCAL)
    for copy in copies(shoal):
        harm(copy)
    assert resume(shoal) == expected()


def test_copies_go_with_their_originals(shoal, expected):
    leave_checkpoint(shoal, PAGE_RANK, LOCAL)
    kept = copies(shoal)
    shoal.ask(["g.V().count()"], LOCAL)
    assert copies(shoal) == kept != []
    assert shoal.ok("run", "--resume", "-e", PAGE_RANK).stdout == expected()
    shoal.ask(["g.V().count()"], LOCAL)
    assert copies(shoal) == []


def test_a_full_local_disk_fails_nothing(shoal, expected):
    full = faults(folder=shoal.folder / "disk", log=shoal.folder / "calls", kind="full", call=5)
    done = shoal.ok("run", f"--local={shoal.folder}/disk", "--checkpoint-every=0.001ms",
                    "-e", PAGE_RANK, env=full)
    assert ".state STRUCK" in (shoal.folder / "calls").read_text()
    assert done.stdout == expected() and copies(shoal) == []
