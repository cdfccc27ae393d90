"""What a job derives from the segments is readable only by those who may read all of them."""
import os

import pytest

from driver import CACHED

FOLDERS = ["cache", "checkpoints"]


@pytest.fixture
def segments(shoal):
    """The files of two commits, in a database that everybody may read."""
    former = os.umask(0o022)
    for name, text in [("one.csv", "_from,_to\na,b\nb,c\n"), ("two.csv", "_from,_to\nc,a\n")]:
        shoal.ok("import", "--dangling", "create", shoal.write(name, text))
    yield shoal.files("db/segments/*")
    os.umask(former)


def derive(shoal):
    shoal.ask(["algo(page_rank)"], "--checkpoint-every=0.001ms", env=CACHED)


def mode_of(shoal, name):
    return (shoal.folder / "db" / name).stat().st_mode & 0o777


@pytest.mark.parametrize("mode, expected", [(0o644, 0o755), (0o640, 0o750), (0o600, 0o700)])
def test_the_most_private_segment_limits_new_folders(shoal, segments, mode, expected):
    assert len(segments) == 2
    segments[0].chmod(mode)
    derive(shoal)
    assert shoal.files("db/cache/*")
    assert [mode_of(shoal, name) for name in FOLDERS] == [expected] * len(FOLDERS)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can choose any group")
def test_a_segment_of_another_group_closes_the_folders_to_their_own(shoal, segments):
    os.chown(segments[0], -1, 5678)
    segments[0].chmod(0o640)
    derive(shoal)
    assert [mode_of(shoal, name) for name in FOLDERS] == [0o700] * len(FOLDERS)


@pytest.mark.parametrize("whole_folder", [False, True])
def test_the_next_job_closes_a_cache_that_is_older_than_the_restriction(shoal, segments,
                                                                        whole_folder):
    derive(shoal)
    (segments[0].parent if whole_folder else segments[0]).chmod(0o700)
    shoal.ask(["show().schema()"])
    assert mode_of(shoal, "cache") == 0o700


def test_nothing_is_saved_in_a_folder_that_cannot_be_closed(shoal, segments):
    """The mode of a folder behind a link is never changed."""
    for name in FOLDERS:
        (shoal.folder / name).mkdir()
        (shoal.folder / "db" / name).symlink_to(shoal.folder / name)
    segments[0].chmod(0o600)
    shoal.ask(["algo(page_rank)"], env=CACHED)
    assert "may not read the segments" in shoal.error("run", "--checkpoint-every=0.001ms", "-e",
                                                      "algo(page_rank)")
    assert not shoal.files("cache/*") and not shoal.files("checkpoints/*")
    assert [mode_of(shoal, name) for name in FOLDERS] == [0o755] * len(FOLDERS)


@pytest.mark.parametrize("mode", [0o644, 0o640, 0o600])
def test_the_image_of_a_named_projection_is_as_private_as_the_segments(shoal, segments, mode):
    segments[0].chmod(mode)
    shoal.ask(['create().project("p", {nodes: {"*": []}, edges: {"*": []}})'])
    assert {path.stat().st_mode & 0o777 for path in shoal.files("db/projections/*.image")} == {mode}
