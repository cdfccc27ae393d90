"""What a job leaves in the disk cache, and what later jobs make of it."""
import os
import random
import shutil

import networkx
import pytest

from driver import CACHED, TINY, flip_byte

ZSTD_MAGIC = bytes.fromhex("28b52ffd")
SECRET = "vertex-to-be-forgotten"
PROJECT = 'create().project("p", {nodes: {"*": []}, edges: {"*": ["weight"]}%s})'
COMPONENTS = "algo(wcc)"
WEIGHED = 'algo(sssp).params({ids: "v0", edge_property: "weight"})'


def algorithms(project=""):
    calls = [("page_rank", 'direction: "both"'), ("page_rank", 'edge_property: "weight"'),
             ("wcc", ""), ("bfs", 'ids: "v0"'), ("sssp", 'ids: "v0", edge_property: "weight"'),
             ("triangle_counting", ""), ("clustering_coefficient", ""), ("k_core", ""),
             ("lpa", "loop_num: 3"), ("scc", ""), ("betweenness_centrality", "")]
    return [f"algo({name}).params({{{', '.join(filter(None, [project, parameters]))}}})"
            for name, parameters in calls]


QUESTIONS = [*algorithms(), *algorithms('project: "p"'), "g.V().count()",
             'g.V().order().by(id).map(inE().values("weight").order().fold())',
             'g.E().groupCount().by("weight")']


def load(shoal, edges=90, seed=1):
    """Returns the graph for NetworkX."""
    draw = random.Random(seed)
    names = [SECRET, *(f"v{number}" for number in range(30))]
    graph = networkx.MultiGraph()
    rows = [("v0", SECRET, 7),
            *((*draw.sample(names, 2), draw.randint(1, 9)) for _ in range(edges))]
    graph.add_weighted_edges_from(rows)
    text = "_from,_to,weight\n" + "".join(f"{a},{b},{weight}\n" for a, b, weight in rows)
    shoal.ok("import", "--shards", 4, "--dangling", "create", shoal.write("edges.csv", text),
             env={"SHOAL_SMALL_BYTES": "1"})
    return graph


def cached(shoal, folder="db"):
    """Each file with what tells it from a later one of its name."""
    return {path: path.stat().st_ino for path in shoal.files(f"{folder}/**/cache/*")}


def distances(shoal, *words, **how):
    [rows] = shoal.ask([WEIGHED], *words, env=CACHED, **how)
    return {row["_id"]: row["distance"] for row in rows}


def expected_distances(graph):
    return networkx.single_source_dijkstra_path_length(graph, "v0")


def ruin_blocks(shoal):
    """After this, only a job that reads no block of a segment can succeed."""
    for segment in shoal.files("db/segments/*"):
        segment.write_bytes(segment.read_bytes().replace(ZSTD_MAGIC, b"void"))


@pytest.mark.parametrize("ranks, edges", [(0, 90), (0, 40), (2, 40), (3, 90), (5, 90)])
def test_later_jobs_build_nothing_and_answer_as_the_first(shoal, ranks, edges):
    graph = load(shoal, edges)
    how = {"ranks": ranks, "threads": 1, "env": {**CACHED, **(TINY if ranks == 0 else {})}}
    _, *first = shoal.ask([PROJECT % "", *QUESTIONS], **how)
    assert {row["_id"]: row["distance"] for row in first[4]} == expected_distances(graph)
    files = cached(shoal)
    kinds = {path.name.split(".")[2].split("-")[0] for path in files}
    assert kinds >= {"graph", "in", "orientation", "simple", "keys", "tiles", "weights", "columns"}

    # In the opposite order, so that none finds in memory what it needed to be built.
    assert shoal.ask(QUESTIONS[::-1], **how)[::-1] == first
    assert cached(shoal).items() >= files.items()
    assert shoal.ask(QUESTIONS, "--cache", 0, **how) == first


def test_a_second_job_reads_no_block_of_a_segment(shoal):
    load(shoal)
    statements = [*algorithms(), 'g.V().inE().values("weight").sum()']
    first = [shoal.ask([statement], env=CACHED, threads=1)[0] for statement in statements]
    ruin_blocks(shoal)
    assert "damaged" in shoal.error("run", "--cache", 0, "-e", COMPONENTS)
    for statement, answer in zip(statements, first):
        assert shoal.ask([statement], env=CACHED, threads=1) == [answer], statement


def test_a_small_graph_leaves_nothing(shoal):
    load(shoal)
    shoal.ask(algorithms())
    assert not shoal.files("db/cache")


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_damaged_cut_or_misplaced_file_is_rebuilt(shoal, ranks):
    expected = expected_distances(load(shoal))
    assert distances(shoal, ranks=ranks) == expected
    whole = {path: path.read_bytes() for path in cached(shoal)}
    paths = sorted(whole)
    harms = [lambda path, other: flip_byte(path, 1),
             lambda path, other: path.write_bytes(whole[path][:-20]),
             lambda path, other: path.write_bytes(whole[other]),
             lambda path, other: path.unlink()]
    for number, (path, other) in enumerate(zip(paths, paths[1:] + paths)):
        for harm in [harms[number % len(harms)]] if ranks else harms:
            harm(path, other)
            assert distances(shoal, ranks=ranks) == expected
            assert {path: path.read_bytes() for path in cached(shoal)} == whole

    flip_byte(paths[-1], 1)
    assert paths[-1].name in shoal.error("check")
    assert paths[-1].name in shoal.ok("run", "-e", WEIGHED, env=CACHED, ranks=ranks).stderr
    assert f"images: {len(paths)}" in shoal.ok("check").stderr


def test_a_new_version_keeps_only_what_it_did_not_change(shoal):
    graph = load(shoal)
    distances(shoal)
    before = cached(shoal)
    shoal.ask(['g.E().property("weight", 1).iterate()'])
    kept = cached(shoal)
    assert kept == {path: inode for path, inode in before.items() if "weights" not in path.name}
    assert distances(shoal) == networkx.single_source_shortest_path_length(graph, "v0")
    assert cached(shoal).items() >= kept.items()

    shoal.ask(['g.V("v1").drop()'])
    graph.remove_node("v1")
    assert not cached(shoal)
    assert distances(shoal) == networkx.single_source_shortest_path_length(graph, "v0")


def test_what_a_transaction_has_not_committed_is_not_saved(shoal):
    expected = expected_distances(load(shoal))
    shoal.ask(["g.V().id()", WEIGHED], env=CACHED)
    before = cached(shoal)
    *_, inside, _, after = shoal.ask(
        ["g.tx().begin()", f'g.V("{SECRET}").drop()', WEIGHED, "g.tx().rollback()", WEIGHED],
        env=CACHED)
    assert SECRET not in str(inside) and len(after) == len(expected)
    assert cached(shoal) == before


@pytest.mark.parametrize("words", [[], ["--local", "disk"]])
def test_deleted_data_leaves_no_trace_after_compact(shoal, words):
    def traces():
        return [path for path in shoal.files("*/**/*.image")
                if SECRET.encode() in path.read_bytes()]

    load(shoal)
    how = {"env": CACHED, "ranks": 2}
    shoal.ask([PROJECT % "", COMPONENTS, 'algo(wcc).params({project: "p"})'], *words, **how)
    assert len(traces()) >= 4
    shoal.ask(['drop().project("p")', COMPONENTS, f'g.V("{SECRET}").drop()', "compact().graph()"],
              *words, **how)
    assert not traces()


def test_a_local_file_of_a_database_that_was_replaced_is_not_used(shoal):
    load(shoal)
    distances(shoal, "--local", "disk")
    former = cached(shoal, "disk")
    shutil.rmtree(shoal.folder / "db")
    expected = expected_distances(load(shoal, seed=2))
    assert distances(shoal, "--local", "disk") == expected
    assert len(cached(shoal, "disk")) == len(former) and not cached(shoal, "disk").keys() & former


def test_with_a_local_folder_no_image_lies_in_the_database(shoal):
    load(shoal)
    how = {"env": CACHED, "ranks": 3, "threads": 1}
    questions = [WEIGHED, *algorithms('project: "p"')[:5]]
    _, *first = shoal.ask([PROJECT % "", *questions], "--local", "disk", **how)
    assert not shoal.files("db/**/*.image")
    images = sorted(cached(shoal, "disk"))
    flip_byte(images[0], 1)
    images[-1].unlink()
    assert images[0].name in shoal.error("check", "--local", "disk")
    assert shoal.ask(questions, "--local", "disk", **how) == first
    ruin_blocks(shoal)
    assert shoal.ask(questions, "--local", "disk", **how) == first


def test_the_budget_holds_and_the_least_recently_used_go(shoal):
    def size():
        return sum(path.stat().st_size for path in cached(shoal))

    expected = expected_distances(load(shoal))
    distances(shoal)
    one_rank = size()
    limit = one_rank * 2
    assert distances(shoal, "--cache", limit, ranks=2) == expected
    assert size() <= limit and any(".of-2." in path.name for path in cached(shoal))

    shutil.rmtree(shoal.folder / "db/cache")
    assert distances(shoal, "--cache", one_rank * 2 // 3) == expected
    partly = cached(shoal)
    assert 0 < size() <= one_rank * 2 // 3
    assert distances(shoal, "--cache", one_rank * 2 // 3) == expected and cached(shoal) == partly


def test_a_cache_that_cannot_be_written_is_done_without(shoal):
    expected = expected_distances(load(shoal))
    shoal.write("db/cache", "not a folder")
    assert distances(shoal) == expected
    assert distances(shoal, "--local", "db/cache/below") == expected
    assert distances(shoal, "--local", "disk", "--cache", 1) == expected
    assert not cached(shoal, "disk")


@pytest.mark.parametrize("mode", [0o700, 0o2770])
def test_folders_that_jobs_add_are_as_private_or_as_shared_as_the_segments(shoal, mode):
    def access(name):
        status = (shoal.folder / "db" / name).stat()
        return status.st_mode, status.st_uid, status.st_gid

    load(shoal)
    if os.geteuid() == 0:
        os.chown(shoal.folder / "db/segments", 1234, 5678)
    (shoal.folder / "db/segments").chmod(mode)
    shoal.ask(['create().snapshot("s")', "algo(page_rank)"], "--checkpoint-every=0.001ms",
              env=CACHED)
    for name in ["cache", "checkpoints", "snapshots"]:
        assert access(name) == access("segments"), name


def test_jobs_that_save_at_once_leave_sound_files(shoal):
    expected = expected_distances(load(shoal))
    shoal.write("db/cache/0123.of-1.graph.0.image.0123.tmp", "of a dead job")
    with shoal.running("run", "-e", WEIGHED, env=CACHED) as one, \
            shoal.running("run", "-e", WEIGHED, env=CACHED, threads=1) as other:
        assert one.communicate()[0] == other.communicate()[0]
    assert distances(shoal) == expected
    assert all(name.endswith(".image") for name in os.listdir(shoal.folder / "db/cache"))
    shoal.ok("check")
