"""format1-release.tar.gz holds a database of release 0.1.0, with every type of value, patches,
deletions, three projections and their images, jobs, and the checkpoint of an interrupted script.
Beside it are that release's exports and answers, and make.py, which made them. Every release must
read it, so it is never made again."""
import gzip
import json
import shutil

import pytest
from driver import ROOT, TINY

ARCHIVE = ROOT / "tests" / "store" / "format1-release.tar.gz"


@pytest.fixture
def old(shoal):
    shutil.unpack_archive(ARCHIVE, shoal.folder)
    return shoal


def vertices(path):
    """Those of an export, whose order and that of their edges depend on the ranks."""
    found = {}
    for vertex in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        for side in ("inE", "outE"):
            for edges in vertex.get(side, {}).values():
                edges.sort(key=lambda edge: str(edge["id"]))
        found[str(vertex["id"])] = vertex
    return found


def assert_whole(shoal, name, **how):
    words = [] if name == "graph" else ["--project", name]
    shoal.ok("export", *words, "now.json.gz", **how)
    expected = vertices(shoal.folder / "expected" / f"{name}.json.gz")
    assert len(expected) > 200 and vertices(shoal.folder / "now.json.gz") == expected


def assert_answers(shoal, *beginnings, **how):
    answers = json.loads((shoal.folder / "expected" / "answers.json").read_text())
    asked = [text for text in answers if any(part in text for part in beginnings)]
    assert asked and shoal.replies(asked, **how) == [answers[text] for text in asked]


@pytest.mark.parametrize("ranks", [0, 2, 3, 5])
def test_it_is_read_whole_and_reading_leaves_its_graph_unchanged(old, ranks):
    def graph_files():
        return {path: content for path, content in old.stored().items() if path.suffix != ".image"}

    before = graph_files()
    assert "warning" not in old.ok("check", ranks=ranks).stderr
    for name in ("graph", "all", "young"):
        assert_whole(old, name, ranks=ranks)
    assert_answers(old, "algo(", "show().project", "show().schema", "show().property", ranks=ranks)
    assert graph_files() == before
    old.ok("check")


def test_its_jobs_are_listed_and_their_ids_go_on(old):
    answers = json.loads((old.folder / "expected" / "answers.json").read_text())
    [listed] = old.replies(["show().job()"])
    assert listed["result"][:8] == answers["show().job()"]["result"]
    last = len(listed["result"])
    *_, jobs = old.ask(["clear().job(7)", "algo(wcc)", "show().job()"])
    assert [job["job_id"] for job in jobs] == [*range(1, 7), *range(8, last + 2)]


@pytest.mark.parametrize("ranks, env", [(0, None), (3, TINY)])
def test_it_takes_writes_and_is_compacted_without_a_loss(old, ranks, env):
    how = {"ranks": ranks, "env": env}
    old.ok("import", "--label=extra", old.write("e.txt", "1 new\nnew other\n"), **how)
    old.ask(["g.V().hasLabel('user', 'shop').property('mark', true)"], **how)
    assert old.ask(["g.V(1).out('extra').out('extra').id()",
                    "g.V(1).values('name', 'mark').count()"]) == [["other"], [2]]
    old.ask(["g.V('other').drop()", "drop().edge_schema(@extra)",
             "g.V().properties('mark').drop()"], **how)
    for _ in range(2):  # Segments of both formats, and then only new ones.
        old.ok("check", **how)
        for name in ("graph", "all", "young"):
            assert_whole(old, name, **how)
        assert_answers(old, "algo(", **how)
        old.ask(["compact().graph()"], **how)

    old.ask([f'drop().project("{name}")' for name in ("all", "young", "bare")]
            + ["compact().graph()"])
    assert len(old.files("db/segments/*")) == 1
    assert_whole(old, "graph")


def test_a_result_of_its_projection_is_written_back(old):
    *_, written, members = old.ask([
        'algo(wcc).params({project: "all"}).write({db: {property: "part"}})',
        'g.V().has("part").id()', 'g.with("project", "all").V().id()'], ranks=2)
    [present] = old.ask(["g.V().id()"])
    assert len(written) > 800 and set(written) == set(members) & set(present)


def test_its_checkpoint_gives_way_to_a_run_from_the_beginning(old):
    done = old.ok("run", "--resume", "nightly.uql", ranks=2)
    assert "is deleted: it is of another release" in done.stderr
    assert "page_rank: 20000 supersteps" in done.stderr and old.files("db/checkpoints/*") == []


def test_its_images_answer_as_projections_that_are_built_anew_do(old):
    source = 'g.with("project", "all")'
    questions = [f"{source}.V().order().by(id).valueMap(true)",
                 f"{source}.V().properties().properties().value().order()",
                 f"{source}.V().order().by(id).map(inE().order().by(id).elementMap().fold())"]
    mapped = old.replies(questions, ranks=2)
    for image in old.files("db/projections/*.image"):
        image.unlink()
    assert all(reply["result"] for reply in mapped) and old.replies(questions, ranks=2) == mapped
