"""Each folder uses only those before it, and only base/cluster/ knows MPI."""
import re

from driver import ROOT

FOLDERS = ["base", "partition", "store", "projection", "loader", "compute", "programs", "command",
           "server"]

# Within programs/traversal/. Of these only `gremlin` knows of steps.
STAGES = ["functions", "access", "logical", "gremlin", "optimizer", "runtime", "physical",
          "planner"]


def includes(folder):
    """Each file of a folder, beside each thing that it includes or imports."""
    return [(path.relative_to(ROOT).as_posix(), included)
            for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".h", ".proto")
            for included in re.findall(r'^\s*(?:#\s*include|import)\s*([<"].*?)[>"]',
                                       path.read_text(), re.MULTILINE)]


def test_a_folder_includes_only_itself_and_those_before_it():
    for place, folder in enumerate(FOLDERS):
        allowed = tuple(f'"{name}/' for name in ["shoal", *FOLDERS[:place + 1]])
        later = tuple(f"<{name}/" for name in FOLDERS[place + 1:])
        assert not [(path, included) for path, included in includes(folder)
                    if ".." in included or included.startswith(later)
                    or (included[0] == '"' and not included.startswith(allowed))]


def test_a_stage_of_a_traversal_includes_only_those_before_it():
    for place, stage in enumerate(STAGES):
        found = includes(f"programs/traversal/{stage}")
        barred = {*STAGES[place + 1:], *["gremlin"] * (stage != "gremlin")}
        for path, included in found:
            parts = included[1:].split("/")
            if parts[:2] == ["programs", "traversal"]:
                assert parts[2] not in barred, (path, included)
                assert stage == "gremlin" or parts[2] in STAGES, (path, included)
        assert found


def test_vectors_know_nothing_of_graphs():
    found = includes("compute/vector")
    assert found and not [(path, included) for path, included in found
                          if not included.startswith(("<", '"base/', '"compute/vector/'))]


def test_only_the_cluster_includes_mpi():
    assert [path for folder in FOLDERS for path, included in includes(folder)
            if included[1:] == "mpi.h"] == ["base/cluster/state.h"]
    assert {path.rpartition("/")[0] for folder in FOLDERS for path, included in includes(folder)
            if included[1:] == "base/cluster/state.h"} == {"base/cluster"}


def test_the_bindings_use_only_the_public_api():
    found = includes("bindings")
    assert found and not [(path, included) for path, included in found
                          if not included.startswith(("<", '"shoal/', '"bindings/'))]


def test_the_build_lists_the_same_folders():
    build = (ROOT / "CMakeLists.txt").read_text()
    assert f"set(FOLDERS {' '.join(FOLDERS[:-1])})" in build
    assert f"add_subdirectory({FOLDERS[-1]})" in build


def test_the_stages_of_a_load_are_private_to_it():
    users = {path for folder in FOLDERS for path, included in includes(folder)
             if included.startswith('"loader/load/') and not path.startswith("loader/load/")}
    assert users == {"loader/load.c"}
