"""Jobs on several hosts share a folder through nfs_client.c, whose caches never time out."""
import json
import time

import pytest
from driver import BUILD, TINY
from scripted import project
from shop import assert_tidy, contents, stock
from spoiler import Spoiler

LAYER = str(BUILD / "libnfs_client.so")


def on(shoal, host, **how):
    """Runs a job on the hosts of that name, one for each rank."""
    mount = shoal.folder.resolve()
    cache = mount.with_name(f"cache-of-{mount.name}") / host
    cache.mkdir(parents=True, exist_ok=True)
    env = {"LD_PRELOAD": LAYER, "NFS_FOLDER": str(mount), "NFS_CACHE": str(cache)}
    return {"db": mount / "db", **how, "env": {**env, **how.get("env", {})}}


def answer(job, statement):
    job.stdin.write(statement + ";\n")
    job.stdin.flush()
    return json.loads(job.stdout.readline())


def reader(shoal, host):
    return shoal.running("run", "--format", "jsonl", "-", **on(shoal, host))


def test_a_writer_follows_the_commit_of_another_host_while_the_old_version_is_leased(shoal):
    shoal.ask(['g.addV("first")'])
    with reader(shoal, "c") as leasing:
        assert answer(leasing, "g.V().label()") == "first"
        shoal.ask(["g.V().count()"], **on(shoal, "a"))
        shoal.ask(['g.addV("second")'], **on(shoal, "b"))
        shoal.ask(['g.addV("third")'], **on(shoal, "a"))
        assert answer(leasing, "g.V().count()") == 3
    assert shoal.ask(["g.V().label().order()"]) == [["first", "second", "third"]]


def test_a_host_finds_the_database_and_the_projection_that_it_has_missed_before(shoal):
    counting = 'g.with("project", "p").V().count()'
    assert "no database" in shoal.error("check", **on(shoal, "a"))
    shoal.ask(["g.addV()"], **on(shoal, "b"))
    shoal.ok("check", **on(shoal, "a"))
    with reader(shoal, "a") as job:
        assert "no projection" in shoal.error("run", "-e", counting, **on(shoal, "a"))
        shoal.ask([project("p")], **on(shoal, "b"))
        assert answer(job, counting) == 1


def test_a_projection_is_read_from_its_image_without_a_mapping(shoal):
    stock(shoal)
    done = shoal.ok("run", "-e", 'g.with("project", "p").V().out().count()', **on(shoal, "a"))
    assert "warning" not in done.stderr
    assert contents(shoal, **on(shoal, "a")) == contents(shoal)


def test_a_request_to_stop_reaches_a_host_that_has_looked_for_it(shoal):
    shoal.ok("import", shoal.write("ring.txt", "1 2\n2 3\n3 1\n3 4\n"))
    endless = "g.V(1).repeat(both().limit(1)).until(has('none'))"
    with shoal.running("run", "-e", endless, **on(shoal, "a")) as job:
        while not shoal.files("db/jobs/*.running"):
            assert job.poll() is None
            time.sleep(0.01)
        time.sleep(0.3)
        number = int(shoal.files("db/jobs/*.running")[0].stem)
        done = shoal.ok("run", "-e", f"stop().job({number})", **on(shoal, "b"))
        assert "still running" not in done.stderr
        assert job.wait(60) == 1 and "stopped by" in job.stderr.read()


def test_a_reader_takes_the_next_version_if_its_manifest_goes_before_the_lease(shoal):
    shoal.ask(["g.addV()"])
    spoiler = Spoiler(shoal, ["run", "--format", "jsonl", "-e", "g.V().count()"])
    local = spoiler.how

    def mounted(**fault):
        how = local(**fault)
        how["env"]["LD_PRELOAD"] += ":" + LAYER
        return on(shoal, "a", **how)

    spoiler.how = mounted
    spoiler.run(reads=1)
    leases = [number for number, call in enumerate(spoiler.logged(), 1) if call.startswith("lease")]
    with spoiler.paused(leases[0], reads=1) as job:
        shoal.ask(["g.addV()"], **on(shoal, "b"))
        spoiler.resume()
        assert (job.stdout.read(), job.wait(60)) == ("2\n", 0), job.stderr.read()


def test_an_import_reads_the_file_that_has_the_name_now(shoal):
    path = shoal.folder.resolve() / shoal.write("today.txt", "1 2\n")
    shoal.ok("import", path, **on(shoal, "a"))
    path.rename(path.with_name("yesterday.txt"))
    shoal.write("today.txt", "3 4\n4 5\n")
    shoal.ok("import", "--replace", path, **on(shoal, "a"))
    assert shoal.ask(["g.V().id().order()"]) == [[3, 4, 5]]


@pytest.mark.parametrize("ranks", [2, 3, 5])
def test_hosts_that_write_one_file_keep_each_other_s_bytes(shoal, ranks):
    edges = [(i, (7 * i + 1) % 300) for i in range(300)]
    hosts = on(shoal, "a", ranks=ranks, threads=1, env={"SHOAL_BATCH_ROWS": "16"})
    mount = shoal.folder.resolve()
    shoal.ok("import", "--shards", 5, shoal.write("e.txt", "".join(f"{a} {b}\n" for a, b in edges)))
    shoal.ok("run", "--output", mount / "ids.jsonl", "-e", "g.V().id()", **hosts)
    assert sorted(map(int, (mount / "ids.jsonl").read_text().splitlines())) == list(range(300))
    shoal.ok("export", "--format", "edges", mount / "out.txt", **hosts)
    lines = (mount / "out.txt").read_text().splitlines()
    assert sorted(tuple(map(int, line.split())) for line in lines) == edges


def test_every_kind_of_write_takes_its_locks_and_leaves_a_sound_database(shoal):
    stock(shoal)
    statements = [project("q"), 'algo(page_rank).write({db: {property: "rank"}})',
                  'drop().project("p")', "compact().graph()", "show().job()", "clear().job(1)"]
    shoal.ask(statements, "--checkpoint-every", "0.000001s", **on(shoal, "a", ranks=2, env=TINY))
    assert contents(shoal, **on(shoal, "b")) == contents(shoal)
    assert_tidy(shoal)


def test_a_deleted_file_that_is_still_open_somewhere_is_passed_over(shoal):
    stock(shoal)
    shoal.write("db/pins/.nfs00000000001a2b3c00000001", "")
    assert "warning" not in shoal.ok("run", "-e", "compact().graph()").stderr
