"""Each call that changes a database is made to fail, or is the death of its rank."""
import re
import shutil

import pytest
from scripted import project
from shop import FILES, FILTERED, assert_tidy, contents, stock
from spoiler import Spoiler

WRITES = {
    "first import": ["import", "sample.json"],
    "import": ["import", *FILES],
    "replacing import": ["import", "--replace", "--dangling", "create", *FILES],
    "write-back": ["run", "-e", 'algo(degree).write({db: {property: "degree"}})'],
    "pairs": ["run", "-e", 'algo(similarity).write({db: {edge: "knows", property: "score"}})'],
    "gremlin": ["run", "-e", 'g.V().hasLabel("book").as("b").addV("copy").addE("of").to("b").'
                             'V(3).sideEffect(outE().drop()).property("age", 42).iterate()'],
    "projection": ["run", "-e", project("q")],
    "replacing projection": ["run", "-e", FILTERED.format("p")],
    "drop projection": ["run", "-e", 'drop().project("p")'],
    "compact": ["run", "-e", "compact().graph()"],
    "transaction": ["run", "-e", 'g.tx().begin(); g.V(1).drop(); g.addV("late").property(id, 9);'
                                 'algo(degree).write({db: {property: "degree"}});'
                                 'create().snapshot("s"); g.tx().commit()'],
    "deleting import": ["import", "--incremental", "--delete", "gone.csv", *FILES],
    "merging": ["run", "-e", 'g.V(2).property("age", 9)'],
    "restoring": ["run", "-e", 'restore().snapshot("s")'],
}
PREPARATIONS = {
    "merging": [f'g.V(2).property("age", {age})' for age in range(5)],
    "restoring": ['create().snapshot("s")', "g.V(1).drop()", "compact().graph()"],
}
ADMISSION = "the database has been changed nonetheless"


class Trial(Spoiler):
    """One write, and what the database holds before and after it."""

    def __init__(self, shoal, write, ranks=0, rank=0):
        stock(shoal)
        shoal.write("gone.csv", "id\n3\n")
        shoal.ask(PREPARATIONS.get(write, []))
        if write == "first import":
            shutil.rmtree(shoal.folder / "db")
        super().__init__(shoal, WRITES[write], ranks, rank)
        self.old = contents(shoal)
        self.restore()
        assert self.run().returncode == 0
        self.calls = self.logged()
        self.new = contents(shoal)
        assert (self.old == self.new) == (write == "compact")
        assert write != "merging" or sum("create" in call and "/segments/" in call
                                         for call in self.calls) >= (rank == 0) + 1

    def strike(self, kind, call):
        """False if there are not so many calls."""
        self.restore()
        done = self.run(kind=kind, call=call)
        struck = [line for line in self.logged() if line.endswith("STRUCK")]
        story = (kind, call, struck[:1], done.stderr)
        errors = re.findall("^error: (.*)", done.stderr, re.MULTILINE)
        now = contents(self.shoal)
        self.shoal.ok("check")
        if kind == "kill" and struck:
            assert done.returncode != 0 and now in (self.old, self.new), story
        elif done.returncode == 0:
            assert now == self.new, story
        else:
            assert done.returncode == 1 and len(errors) == 1 and str(self.db) in errors[0], story
            assert now == (self.new if ADMISSION in errors[0] else self.old), story

        if now != self.new:
            self.shoal.ok(*self.words)
            assert contents(self.shoal) == self.new, story
        _, jobs = self.shoal.ask(['create().node_schema("next")', "show().job()"])
        assert "RUNNING" not in [job["status"] for job in jobs], story
        assert_tidy(self.shoal)
        return bool(struck)

    def turning_point(self):
        """The number of the call that makes the change visible."""
        return max(number for number, line in enumerate(self.calls, 1)
                   if re.fullmatch(r"(rename|delete) .*(MANIFEST|\.entry)", line))


@pytest.mark.parametrize("write", WRITES)
def test_a_fault_on_either_side_of_the_commit_leaves_a_whole_version(shoal, write):
    trial = Trial(shoal, write)
    turn = trial.turning_point()
    for kind, call in [("kill", turn), ("kill", turn + 1), ("full", turn // 2 + 1),
                       ("fail", turn + 1)]:
        assert trial.strike(kind, call)


@pytest.mark.parametrize("write, kind", [("import", "kill"), ("projection", "fail")])
def test_a_fault_on_another_rank_leaves_the_old_version(shoal, write, kind):
    trial = Trial(shoal, write, ranks=2, rank=1)
    assert trial.strike(kind, len(trial.calls))


@pytest.mark.long
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("ranks, rank, kinds", [
    (0, 0, "fail full kill"), (2, 0, "fail kill"), (2, 1, "fail kill")])
def test_a_fault_at_any_call_leaves_a_whole_version(shoal, write, ranks, rank, kinds,
                                                    record_property):
    trial = Trial(shoal, write, ranks, rank)
    points = 0
    for kind in kinds.split():
        call = 1
        while trial.strike(kind, call):
            call += 1
            points += 1
    record_property("fault points", points)


@pytest.mark.parametrize("write", ["first import", "compact", "replacing projection",
                                   "transaction", "merging"])
def test_all_that_a_change_needs_is_synced_before_it_and_it_is_synced_before_files_go(shoal, write):
    trial = Trial(shoal, write)
    calls = [line.split(" ", 1) for line in trial.calls]
    unsynced = set()
    for number, (call, path) in enumerate(calls, 1):
        folder, name = path.rsplit("/", 1)
        if (folder.endswith(("/jobs", "/retired")) or ".image" in name
                or name.endswith(("LOCK", ".creating"))):
            continue
        if number == trial.turning_point():
            assert unsynced <= {folder}
        if call == "delete" and folder.endswith("/segments"):
            assert not unsynced
        if call in ("create", "rename"):
            unsynced.add(folder)
        elif call == "write":
            unsynced.add(path)
        elif call == "sync":
            unsynced.discard(path)
    assert not unsynced


def overtake(trial, call):
    """Reads, and starts another writer, while the first stands still at a call."""
    shoal = trial.shoal
    with trial.paused(call) as first:
        assert contents(shoal) in (trial.old, trial.new)
        shoal.ok("check")
        with shoal.running("run", "-e", 'create().node_schema("second")') as second:
            waits = "waiting for another job" in second.stderr.readline()
            trial.resume()
            assert (first.wait(60), second.wait(60)) == (0, 0), first.stderr.read()
    assert contents(shoal) == trial.new
    # A restore that comes after the second writer undoes that.
    shoal.ask(["drop().node_schema(@second)" if waits or "restore" not in trial.words[-1]
               else 'create().node_schema("next")'])
    assert_tidy(shoal)
    return waits


@pytest.mark.parametrize("write", ["gremlin", "compact", "transaction"])
def test_in_the_middle_of_a_commit_readers_go_on_and_a_writer_waits(shoal, write):
    trial = Trial(shoal, write)
    assert overtake(trial, trial.turning_point()) and overtake(trial, trial.turning_point() + 1)


@pytest.mark.long
@pytest.mark.parametrize("write", [name for name in WRITES if name not in
                                   ("first import", "replacing import")])
def test_other_jobs_may_come_at_any_call(shoal, write, record_property):
    trial = Trial(shoal, write)
    for call in range(1, len(trial.calls) + 1):
        overtake(trial, call)
    record_property("fault points", len(trial.calls))


def test_the_image_of_a_job_that_died_while_rebuilding_it_is_cleared(shoal):
    trial = Trial(shoal, "compact")
    shoal.files("db/projections/*.image")[0].unlink()
    trial.words = ["run", "-e", 'g.with("project", "p").V().out()']
    assert trial.run(kind="kill", call=2).returncode != 0
    assert shoal.files("db/projections/*.image.*.tmp")
    assert contents(shoal) == trial.new
    assert_tidy(shoal)
