"""--local on three hosts, with the kernel's record of what the ranks read."""
import os
import re
import shutil

import pytest
from driver import flip_byte
from scripted import project
from spoiler import leave_checkpoint

# Starts a rank with its host's disk.
RANK = """#!/bin/sh
exec strace --seccomp-bpf -ff -y -s 0 -e trace=read,pread64,mmap -o calls/thread \\
    "$@" --local "disk-$(ip netns identify)"
"""
READ = re.compile(r"^p?read(?:64)?\(\d+<(?P<path>[^>]*)>.* = (?P<size>\d+)$", re.M)
MAPPED = re.compile(r"^mmap\(\w+, (?P<size>\d+), .*, \d+<(?P<path>[^>]*)>", re.M)

SMALL_GRAPHS_TOO = {"SHOAL_CACHED_ELEMENTS": "1"}


@pytest.fixture
def hosts(hosts):
    (hosts.folder / "calls").mkdir()
    hosts.wrapper = [hosts.folder / hosts.write("rank", RANK)]
    hosts.wrapper[0].chmod(0o755)
    return hosts


def run(hosts, script, *words):
    """The finished job, and how many bytes it read or mapped of the shared directory."""
    for path in hosts.files("calls/*"):
        path.unlink()
    done = hosts.ok("run", "--format=csv", *words, "-e", script, env=SMALL_GRAPHS_TOO)
    calls = "".join(path.read_text() for path in hosts.files("calls/*"))
    shared = sum(int(call["size"]) for kind in (READ, MAPPED) for call in kind.finditer(calls)
                 if call["path"].startswith(f"{hosts.folder}/db/"))
    print(f"{shared} bytes from the shared directory")
    return done, shared


def test_a_second_job_reads_its_images_from_its_hosts_and_rebuilds_those_that_fail(shoal, hosts):
    shoal.ok("import", "--shards=4", shoal.generate("edges.txt", "--scale=14"))
    shoal.ask([project("p")])
    script = 'algo(wcc).params({project: "p"}); algo(degree).params({direction: "out"})'
    expected = shoal.ok("run", "--format=csv", "-e", script).stdout

    def cost():
        done, shared = run(hosts, script)
        assert done.stdout == expected
        return shared

    first = cost()
    assert len({path.parents[2] for path in shoal.files("disk-*/*/cache/*")}) == 3
    assert cost() < first / 20

    lost, damaged, cut = shoal.files("disk-*")
    shutil.rmtree(lost)
    for path in damaged.glob("*/cache/*"):
        flip_byte(path, path.stat().st_size // 2)
    for path in cut.glob("*/cache/*"):
        os.truncate(path, 100)
    assert cost() > first / 20 > cost()

    shoal.ask(["g.V(0).addE('new').to(V(1))"])
    expected = shoal.ok("run", "--format=csv", "-e", script).stdout
    assert cost() > first / 20


def test_a_job_resumes_from_its_hosts(shoal, hosts):
    shoal.ok("import", "--shards=4", shoal.generate("edges.txt", "--scale=16", "--kind=uniform"))
    script = "algo(lpa).params({loop_num: 6})"
    expected, _ = run(hosts, script)

    leave_checkpoint(hosts, script, env=SMALL_GRAPHS_TOO)
    assert len({path.parents[2] for path in shoal.files("disk-*/*/checkpoints/*")}) == 3
    shutil.copytree(shoal.folder / "db/checkpoints", shoal.folder / "saved")
    with_copies, little = run(hosts, script, "--resume")
    assert shoal.files("disk-*/*/checkpoints/*") == []

    shutil.copytree(shoal.folder / "saved", shoal.folder / "db/checkpoints", dirs_exist_ok=True)
    without_copies, much = run(hosts, script, "--resume")
    for done in (with_copies, without_copies):
        assert "resuming after superstep" in done.stderr and done.stdout == expected.stdout
    assert little < much / 5
