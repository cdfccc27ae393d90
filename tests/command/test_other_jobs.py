"""What a job sees and writes while others change or replace its database."""
import contextlib
import fcntl
import json
import shutil

import pytest
from driver import plain

DRIVEN = ["run", "--format", "graphson", "--keep-going", "-"]


def ask(process, text):
    print(text + ";", file=process.stdin, flush=True)
    return plain(json.loads(process.stdout.readline())["result"])


def import_anew(shoal, edges):
    shutil.rmtree(shoal.folder / "db", ignore_errors=True)
    shoal.ok("import", shoal.write("e.txt", edges))


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_session_follows_a_database_that_is_imported_again(shoal, ranks):
    import_anew(shoal, "1 2\n")
    with shoal.running(*DRIVEN, ranks=ranks) as process:
        assert ask(process, "g.V(1).out().id()") == [2]
        import_anew(shoal, "2 1\n")  # The same version, vertices and counts.
        assert ask(process, "g.V(1).out().id()") == []
        assert ask(process, "g.V(2).out().id()") == [1]


def test_a_session_follows_a_database_that_is_restored_and_changed(shoal):
    import_anew(shoal, "1 2\n")
    shutil.copytree(shoal.folder / "db", shoal.folder / "backup")
    with shoal.running(*DRIVEN) as process:
        ask(process, "g.V(1).addE('e').to(V(1)).iterate()")
        assert ask(process, "g.V(1).out('e').id()") == [1]
        shutil.rmtree(shoal.folder / "db")
        shutil.copytree(shoal.folder / "backup", shoal.folder / "db")
        shoal.ask(["g.V(1).addE('e').to(V(2))"])
        assert ask(process, "g.V(1).out('e').id()") == [2]


@contextlib.contextmanager
def waiting_for_the_lock(shoal, *scripts, **how):
    """Jobs that have got as far as the writer's lock, and the file that holds it."""
    with open(shoal.folder / "db/LOCK") as lock, contextlib.ExitStack() as stack:
        fcntl.flock(lock, fcntl.LOCK_EX)
        jobs = [stack.enter_context(shoal.running("run", "-e", text, **how)) for text in scripts]
        for job in jobs:
            assert any("waiting for another job" in line for line in job.stderr)
        yield jobs, lock


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_value_is_read_under_the_lock_of_the_statement_that_writes_it(shoal, ranks):
    shoal.ask(["g.addV().property('n', 0)"])
    script = "g.V().property('n', g.V().values('n').math('_ + 1').next()).iterate();" * 10
    with waiting_for_the_lock(shoal, script, script, ranks=ranks) as (jobs, lock):
        lock.close()
        assert [job.wait(60) for job in jobs] == [0, 0]
    assert shoal.ask(["g.V().values('n')"]) == [[20]]


def test_results_are_not_written_back_to_another_database_at_the_same_path(shoal):
    import_anew(shoal, "1 2\n1 3\n")
    script = "algo(degree).write({db: {property: 'd'}})"
    with waiting_for_the_lock(shoal, script) as ([job], lock):
        import_anew(shoal, "2 1\n2 3\n")
        lock.close()
        assert job.wait(60) == 1 and "deleted and created again" in job.stderr.read()
    assert shoal.ask(["g.V().has('d').count()"]) == [[0]]


def test_a_writer_whose_lock_was_deleted_does_not_undo_the_commit_of_another(shoal):
    import_anew(shoal, "1 2\n")
    script = f"g.V().property('n', 1).constant('{'x' * 2000}').repeat(union(identity(), " \
        "identity())).times(11)"
    with shoal.running("run", "--format=jsonl", "-e", script) as first:
        first.stdout.readline()  # It holds the lock until the rest has been read.
        (shoal.folder / "db/LOCK").unlink()
        shoal.ask(["g.addV('second')"])
        first.stdout.read()
        assert first.wait(60) == 1 and "do not delete LOCK" in first.stderr.read()
    assert shoal.ask(["g.V().hasLabel('second').count()", "g.V().has('n').count()"]) == [[1], [0]]
    shoal.ok("check")
