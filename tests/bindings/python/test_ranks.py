"""Scripts under mpirun, whose ranks do not always do the same."""
import pytest
from packaged import run_script

PRELUDE = """
        import gc, os, signal, sys, threading, time, shoal
        from contextlib import contextmanager
        @contextmanager
        def raises(kind, cause=""):
            try:
                yield
            except kind as error:
                assert cause in str(error), error
            else:
                raise AssertionError(f"no {kind}")
"""


def test_all_ranks_go_on_or_all_raise(tmp_path):
    run_script(tmp_path, PRELUDE + """
        db = shoal.open()
        last = db.rank == 2
        assert db.ranks == 3
        db.run("g.inject(names).unfold().addV()", names={"a", "b", "c", "d"})

        with raises(TypeError if last else shoal.InvalidError, "cannot bind"):
            db.run("g.V(x)", x=b"" if last else 1)
        with raises(shoal.InvalidError, "different arguments"):
            db.run("g.V(x)", x=db.rank)
        if last:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        with raises(KeyboardInterrupt):
            db.run("algo(page_rank).params({loop_num: 2000000000})")
        with raises(KeyError), db.transaction():
            db.run("g.addV()")
            raise KeyError

        other = shoal.open()
        if last:
            del other
            gc.collect()
        assert db.run("g.V().count()").to_list() == [4]
        with shoal.open(comm=False) as own:
            assert own.ranks == 1 and own.run("g.inject(x)", x=db.rank).to_list() == [db.rank]

        if not last:
            with raises(shoal.InvalidError, "rank 0 called run(), and rank 2 close() or exit()"):
                db.run("g.V()")
            with raises(shoal.InvalidError, "out of step"):
                db.run("g.V()")""", ranks=3)
    assert not list(tmp_path.glob("tmp/shoal-*"))


def test_a_communicator_of_mpi4py_is_accepted(tmp_path):
    run_script(tmp_path, PRELUDE + """
        from mpi4py import MPI
        rank = MPI.COMM_WORLD.rank
        db = shoal.open(f"db{rank % 2}", comm=MPI.COMM_WORLD.Split(rank % 2))
        assert (db.rank, db.ranks) == (rank // 2, 2 - rank % 2)
        db.run("g.addV().property('part', part)", part=rank % 2)
        assert db.run("g.V().values()").to_list() == [rank % 2]
        with raises(shoal.InvalidError, "intracommunicator"):
            shoal.open(comm=MPI.COMM_NULL)

        whole = shoal.open()
        assert whole.ranks == 3
        MPI.Finalize()
        with raises(shoal.InvalidError, "finalized"):
            whole.run("g.V()")""", ranks=3)
    assert not list(tmp_path.glob("tmp/shoal-*"))


@pytest.mark.parametrize("start, failure, others", [
    ("", "KeyError", "db.run('g.V()')"),
    ("", "SystemExit", "db.close(); shoal.open()"),
    ("from mpi4py import MPI", "KeyError", "MPI.COMM_WORLD.barrier()")])
def test_an_uncaught_exception_on_one_rank_ends_the_job(tmp_path, start, failure, others):
    done = run_script(tmp_path, f"""
        import shoal
        {start}
        with shoal.open("db") as db, db.transaction():
            db.run("g.addV()")
            if db.rank == 1:
                raise {failure}("only here")
            {others}""", succeeds=False, ranks=2)
    assert "only here" in done.stderr
    run_script(tmp_path, "import shoal; assert not shoal.open('db').run('g.V()').to_list()")
