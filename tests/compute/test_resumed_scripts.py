"""Which statements --resume passes over, and what it prints for them."""
import pytest
from driver import TINY

FLAGS = ["--checkpoint-every=0.001ms", "--resume"]
WRITE = "g.addV('night').iterate();"
RANKING = "algo(page_rank).params({loop_num: 20000, limit: 0%s});"
RANK = RANKING % ""
COUNT = "g.V().hasLabel('night').count();"
PROJECT = 'create().project("p", {nodes: {"*": []}, edges: {"*": []}, replace: true});'


@pytest.fixture
def graph(shoal):
    shoal.ok("import", shoal.write("e.txt", "1 2\n2 3\n3 1\n"))
    return shoal


def headers(shoal):
    return shoal.files("db/checkpoints/*.header")


def interrupt(shoal, script, *words, **how):
    """Stops the script at the first checkpoint of its algorithm."""
    with shoal.running("run", *FLAGS, "--format=csv", *words, **how) as process:
        process.stdin.write(script)
        process.stdin.close()
        while not headers(shoal):
            assert process.poll() is None, process.stderr.read()
        (process.terminate if how.get("ranks") else process.kill)()
        assert process.wait(60) != 0 and headers(shoal)


def interrupt_text(shoal, script, *words, **how):
    interrupt(shoal, "", *words, "-e", script, **how)


def resume(shoal, script, *words, **how):
    return shoal.ok("run", "--resume", "--format=csv", *words, "-e", script, **how)


def nights(shoal):
    return shoal.ask([COUNT[:-1]])[0][0]


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("words", [[], ["--output=out.csv"]])
def test_a_resumed_script_prints_what_an_unbroken_one_does(graph, ranks, words):
    script = COUNT + "g.V().id().order();g.addV('night').label();" + COUNT + RANK + COUNT
    interrupt_text(graph, script, *words, ranks=ranks, env=TINY)
    done = resume(graph, script, *words, ranks=ranks)
    printed = (graph.folder / "out.csv").read_text() if words else done.stdout
    assert printed.split() == ["0", "1", "2", "3", "night", "1", "_id,rank", "1"]
    assert "resuming after superstep" in done.stderr and graph.files("db/checkpoints/*") == []


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_resumed_script_has_the_variables_of_the_statements_that_it_skips(graph, ranks):
    script = "n = 1;[]\nv = g.addV('night').next();[]\nn += 1;[]\n" + RANK + "g.V(v).constant(n)"
    interrupt_text(graph, script, ranks=ranks)
    done = resume(graph, script, ranks=ranks)
    assert done.stdout.split() == ["_id,rank", "2"] and nights(graph) == 1
    assert "resuming after superstep" in done.stderr


def test_a_statement_is_not_run_again_on_what_later_ones_have_changed(graph):
    script = PROJECT + 'algo(degree).params({project: "p"}).write({file: {filename: "d.csv"}});' \
        'drop().project("p");' + WRITE + RANK
    interrupt_text(graph, script)
    assert resume(graph, script).stderr.count("took effect") == 4
    assert nights(graph) == 1 and len((graph.folder / "d.csv").read_text().split()) == 4


@pytest.mark.parametrize("other", [WRITE + RANKING % ", damping: 0.5", WRITE + RANK + COUNT, WRITE])
def test_the_checkpoint_of_another_script_skips_nothing_and_goes_once_it_is_outdated(graph, other):
    interrupt_text(graph, WRITE + RANK)
    assert "took effect" not in resume(graph, other).stderr
    assert nights(graph) == 2 and graph.files("db/checkpoints/*") == []


def test_a_script_that_only_reads_leaves_the_checkpoint_of_another(graph):
    interrupt_text(graph, WRITE + RANK)
    resume(graph, RANKING % ", damping: 0.5")
    assert "resuming" in resume(graph, WRITE + RANK).stderr and nights(graph) == 1


@pytest.mark.parametrize("ranks", [0, 2])
def test_nothing_is_skipped_once_the_graph_has_been_replaced(graph, ranks):
    script = WRITE + PROJECT + RANKING % ', project: "p"' + 'g.with("project", "p").V().count()'
    interrupt_text(graph, script, ranks=ranks)
    graph.ok("import", "--replace", graph.write("e.txt", "7 8\n"))
    done = resume(graph, script, ranks=ranks)
    assert "is deleted: it is of another version of the graph" in done.stderr
    assert done.stdout.split()[-1] == "3" and nights(graph) == 1


def test_nothing_is_skipped_once_a_projection_of_the_script_has_been_replaced(graph):
    script = PROJECT + RANKING % ', project: "p"' + 'g.with("project", "p").E().count()'
    interrupt_text(graph, script)
    graph.ask(['create().project("p", {nodes: {"*": []}, replace: true})'])
    done = resume(graph, script)
    assert "dropped or replaced" in done.stderr and done.stdout.split()[-1] == "3"


def test_the_writes_of_a_script_from_stdin_are_never_skipped(graph):
    interrupt(graph, WRITE + RANK, "-")
    assert "came from stdin" in graph.ok("run", "--resume", "-", stdin=WRITE).stderr
    assert nights(graph) == 2 and headers(graph) == []


def test_a_failure_before_the_checkpoint_still_fails_the_run(graph):
    script = "g.V().fail('no');" + WRITE + RANK
    interrupt_text(graph, script, "--keep-going")
    done = graph.call("run", "--resume", "--keep-going", "--format=csv", "-e", script)
    assert done.returncode == 1 and "1 of the statements before" in done.stderr
    assert nights(graph) == 1


@pytest.mark.parametrize("ranks, script, written", [
    (0, f"g.tx().begin();{WRITE}{RANK}{WRITE}g.tx().commit()", 2),
    (2, f"{WRITE}tx = g.tx();tx.begin();{WRITE}{PROJECT}{RANK}tx.commit()", 2),
    (0, f"{WRITE}g.tx().begin();{WRITE}{RANK}g.tx().rollback()", 1),
    (0, f"g.tx().begin();{WRITE}{PROJECT}g.tx().commit();{RANK}", 1),
    (0, f"g.tx().begin();{WRITE}g.tx().rollback();{WRITE}{RANK}", 1)])
def test_a_transaction_is_skipped_or_run_again_as_a_whole(graph, ranks, script, written):
    interrupt_text(graph, script, ranks=ranks)
    resume(graph, script, ranks=ranks)
    assert nights(graph) == written and graph.files("db/checkpoints/*") == []
