import fcntl
import json
import signal
import time

import pytest
from scripted import by_id, columns, degree, project

GRAPH = ["insert().into(@default).nodes([{_id: 1}, {_id: 2}])",
         "insert().into(@default).edges({_from: 1, _to: 2})"]
ENDLESS = "algo(page_rank).params({loop_num: 1000000000000})"
WRITING = ENDLESS + '.write({db: {property: "rank"}, file: {filename: "ranks.csv"}})'


@pytest.fixture
def ready(shoal):
    """A database that the test must leave as it is, with no file beside it."""
    shoal.ask(GRAPH)
    before = shoal.stored()
    yield shoal
    assert shoal.stored() == before
    assert {path.name for path in shoal.files("*")} <= {"db", "statements.uql"}


def jobs(shoal):
    return shoal.ask(["show().job()"])[0]


def await_job(shoal, number=1, key="status", words="RUNNING"):
    for _ in range(1000):
        listed = jobs(shoal)
        if len(listed) >= number and words in (listed[number - 1][key] or ""):
            return
        time.sleep(0.02)
    pytest.fail(f"job {number} never had {words}: {listed}")


def test_jobs_are_listed_and_cleared_and_their_ids_are_not_reused(shoal):
    shoal.ok("import", shoal.write("edges.txt", "1 2\n"))
    shoal.replies([project("p"), degree(project="q"), "clear().job(1)", degree()], ranks=2)
    listed = jobs(shoal)
    assert columns(listed, "job_id", "type", "status", "progress") == [
        (2, "project", "FINISHED", "100%"), (3, "algorithm", "FAILED", None),
        (4, "algorithm", "FINISHED", "100%")]
    assert listed[0]["query"] == project("p") and listed[0]["result"] == "2 vertices and 1 edges"
    assert 'no projection "q"' in listed[1]["err_msg"]
    assert shoal.ask(["show().job(3)"], ranks=2) == [listed[1:2]]
    shoal.refuses({"show().job(1)": "there is no job 1", "clear().job(9)": "there is no job 9",
                   "stop().job(2)": "it is FINISHED", "stop().job('2')": "the number of a job",
                   "clear().job()": "takes 1 argument"}, ranks=2)


@pytest.mark.parametrize("ranks, number", [(0, signal.SIGINT), (0, signal.SIGTERM),
                                           (2, signal.SIGTERM)])
def test_a_signal_stops_the_job_and_the_run(ready, ranks, number):
    script = f'{WRITING}; create().node_schema("later")'
    with ready.running("run", "--keep-going", "--output", "out.csv", "-e", script, ranks=ranks,
                       env={"OMPI_MCA_odls_base_sigkill_timeout": "1"}) as process:
        await_job(ready)
        process.send_signal(number)
        assert process.wait(20) != 0
        assert ranks or process.stderr.read() == f"error: stopped by {number.name}\n"
    assert columns(jobs(ready), "status", "err_msg") == [("STOPPED", f"stopped by {number.name}")]


@pytest.mark.parametrize("ranks", [0, 3])
def test_another_process_sees_the_progress_of_a_job_and_stops_it(ready, ranks):
    with ready.running("run", "-e", WRITING, ranks=ranks) as process:
        await_job(ready, key="progress", words="superstep")
        assert "still running" in ready.error("run", "-e", "clear().job(1)")
        assert ready.ask(["stop().job(1)", "show().job(1)"])[1][0]["status"] == "STOPPED"
        assert process.wait(20) == 1
        assert process.stderr.read().count("error: stopped by stop().job(1)") == 1
    assert [path.name for path in ready.files("db/jobs/*")] == ["000000000001", "LAST"]


@pytest.mark.parametrize("ranks", [0, 3])
def test_each_statement_has_the_whole_timeout(ready, ranks):
    stopped, answered = ready.replies([WRITING, "show().job()"], "--timeout", "700ms", ranks=ranks)
    assert stopped["error"] == {"kind": "limit", "message": "stopped by --timeout after 0.7 s"}
    assert "error" not in answered and "STOPPED" in str(answered)


def test_with_keep_going_and_a_pipe_an_interrupt_cancels_only_the_statement(ready):
    with ready.running("run", "--format", "graphson", "--keep-going", "-") as process:
        print(WRITING, ";", file=process.stdin, flush=True)
        await_job(ready)
        process.send_signal(signal.SIGINT)
        assert "SIGINT" in json.loads(process.stdout.readline())["error"]["message"]
        process.send_signal(signal.SIGINT)
        print(degree(), ";", file=process.stdin, flush=True)
        assert "error" not in json.loads(process.stdout.readline())
        process.terminate()
        assert process.wait(20) == 1


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("timeout", ["0.3ms", "1ms", "3ms", "10ms"])
def test_wherever_a_statement_is_stopped_it_has_happened_exactly_if_it_says_so(
        shoal, ranks, timeout):
    shoal.ask(GRAPH)
    rounds = [[f"insert().into(@default).nodes({{_id: 'v{i}'}})", project(f"p{i}"),
               degree() + f'.write({{file: {{filename: "{i}.csv"}}}})', "compact().graph()"]
              for i in range(8)]
    replies = shoal.replies(sum(rounds, []), "--timeout", timeout, ranks=ranks, threads=1)
    assert all("--timeout" in reply["error"]["message"] for reply in replies if "error" in reply)
    inserted, projected, written = ([i for i in range(8) if "error" not in replies[4 * i + step]]
                                    for step in range(3))
    vertices, projections = shoal.ask([degree(), "show().project()"])
    assert set(by_id(vertices)) == {1, 2, *(f"v{i}" for i in inserted)}
    assert columns(projections, "name") == [(f"p{i}",) for i in projected]
    assert [path.name for path in shoal.files("*.csv") + shoal.files(".*")] == [
        f"{i}.csv" for i in written]
    assert {job["status"] for job in jobs(shoal)} <= {"FINISHED", "STOPPED"}
    shoal.ok("check")


def test_an_import_is_stopped_while_it_waits_for_its_input(ready):
    with ready.running("import", "-") as process:
        print("3 4", file=process.stdin, flush=True)
        await_job(ready)
        ready.ask(["stop().job(1)"])
        assert process.wait(20) == 1
    assert columns(jobs(ready), "type", "status") == [("import", "STOPPED")]


def test_a_writer_is_stopped_while_it_waits_for_the_lock(ready):
    with open(ready.folder / "db/LOCK") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        message = ready.error("run", "--timeout=0.2", "-e", "compact().graph()", ranks=2)
    assert "--timeout" in message


def test_a_job_whose_process_was_killed_has_failed(ready):
    with ready.running("run", "-e", ENDLESS) as process:
        await_job(ready)
        process.kill()
    assert columns(jobs(ready), "status") == [("FAILED",)]
    assert ready.ask(["clear().job(1)", "show().job()"]) == [[], []]
