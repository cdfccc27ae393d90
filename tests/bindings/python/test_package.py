"""The package's own cases, and what shows only in a whole process."""
import pytest
from packaged import WITH_ARROW, needs_arrow, run_cases, run_script, start


def test_the_cases_that_need_no_other_package(tmp_path):
    run_cases(tmp_path, "cases_plain.py")


@needs_arrow
@pytest.mark.parametrize("ranks", [0, 3, pytest.param(2, marks=pytest.mark.long),
                                   pytest.param(5, marks=pytest.mark.long)])
def test_the_cases_of_data_frames(tmp_path, ranks):
    run_cases(tmp_path, "cases_frames.py", python=WITH_ARROW, ranks=ranks)


def test_importing_and_opening_start_no_mpi_and_set_no_handler(tmp_path):
    run_script(tmp_path, """
        import re, sys, threading
        threading.Thread().start()  # The C library then sets handlers of its own.
        def handlers():
            return re.findall(r"Sig(?:Cgt|Ign).*", open("/proc/self/status").read())
        before = handlers()
        import shoal
        db = shoal.open()
        repr(db.run("g.addV()"))
        assert handlers() == before and shoal._native.mpi_state() == "unstarted"
        assert not {"numpy", "pandas", "pyarrow"} & set(sys.modules)""")
    assert not list(tmp_path.glob("tmp/*"))


def test_a_forked_child_leaves_the_database_alone_and_can_open_its_own(tmp_path):
    run_script(tmp_path, """
        import os, sys, shoal
        db = shoal.open(threads=2, timeout=60)
        db.run("g.inject(xs).unfold().addV().iterate(); algo(wcc)", xs=range(10000))
        reading, writing = os.pipe()
        with db.transaction():
            db.run("g.addV()")
            if (child := os.fork()) == 0:
                os.read(reading, 1)
                try:
                    db.run("g.V()")
                except shoal.InvalidError as error:
                    own = shoal.open(db.path, threads=2)
                    sys.exit("forked" not in str(error) or own.run("algo(wcc)").num_rows != 10002)
        db.run("g.addV()")
        os.write(writing, b"x")
        assert os.waitpid(child, 0)[1] == 0
        assert db.run("g.V().count()").to_list() == [10002]""")


def test_a_program_ends_while_a_thread_runs_a_statement(tmp_path):
    run_script(tmp_path, """
        import shoal, threading, time
        db = shoal.open()
        db.run("g.addV()")
        threading.excepthook = lambda _: None
        threading.Thread(target=db.run, args=["algo(page_rank).params({loop_num: 2000000000})"],
                         daemon=True).start()
        time.sleep(0.05)""")
    assert not list(tmp_path.glob("tmp/*"))


def test_what_a_killed_process_leaves_is_removed_by_the_next(tmp_path):
    run_script(tmp_path, "import os, shoal; db = shoal.open(); os.kill(os.getpid(), 9)", False)
    assert list(tmp_path.glob("tmp/*"))
    run_script(tmp_path, "import shoal; a = shoal.open(); shoal.open(); a.run('g.addV()')")
    assert not list(tmp_path.glob("tmp/*"))


@needs_arrow
def test_the_command_reads_and_writes_parquet_through_pyarrow(tmp_path):
    def shoal(*words, status=0, **how):
        done = start(tmp_path, ["-m", "shoal", *words], python=WITH_ARROW, **how,
                     env={"SHOAL_PARQUET": ""})
        assert done.returncode == status, done.stderr
        return done.stdout

    shoal("run", "--db=a", "--output=e.parquet", "-e",
          "g.addV().iterate(); g.inject([source: 1, target: 2], [source: 2, target: 3])")
    shoal("import", "--db=b", "e.parquet", ranks=2)
    assert shoal("run", "--db=b", "-e", "g.E().count()") == "2\n"
    assert "--listen" in shoal("serve", "--help")
    shoal("import", "--db=b", status=2)
