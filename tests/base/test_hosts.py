"""Ranks on three hosts."""
import json
import subprocess

import pytest

from driver import TINY

SLOW, FAST = "--link-speed=1M", "--link-speed=100G"

SCRIPT = """
create().project("p", {nodes: {"*": []}, edges: {"*": ["*"]}, replace: true})
algo(wcc).params({project: "p"})
algo(sssp).params({project: "p", ids: 0, edge_property: "weight"})
algo(lpa).params({project: "p", loop_num: 2})
algo(triangle_counting)
algo(degree).write({db: {property: "degree"}})
g.V().has("degree", lt(4)).outE().inV().order().by("degree").by(id).limit(500).id()
g.V().out().out().count()
"""


def run(shoal, *words, script=SCRIPT, **how):
    """What is printed, the report, and the bytes that it says were sent."""
    printed = shoal.ok("run", "--format=csv", "--report=report.json", *words, "-e", script, **how)
    report = json.loads((shoal.folder / "report.json").read_text())
    return printed.stdout, report, sum(cost["bytes_sent"] for cost in report["statements"])


def test_three_hosts_give_the_answers_of_one_and_compress_only_on_a_slow_link(shoal, hosts):
    edges = shoal.generate("edges.txt", "--scale=14", "--weights")
    shoal.ok("import", edges, db="alone")
    expected, _, _ = run(shoal, db="alone")
    hosts.ok("import", SLOW, edges)

    sent, received = {}, {}
    for speed in (SLOW, FAST):
        before = hosts.received()
        printed, report, sent[speed] = run(hosts, speed)
        received[speed] = hosts.received() - before
        assert printed == expected and (report["ranks"], report["hosts"]) == (4, 3)
    print(f"bytes on the wires: {received}")
    assert sent[SLOW] < 0.75 * sent[FAST] and received[SLOW] < 0.75 * received[FAST]

    first, second, third, fourth = report["statements"][0]["memory_limit"]
    assert first == second == third // 2 == fourth // 2


def test_messages_of_many_frames_arrive_whole(shoal, hosts):
    shoal.ok("import", shoal.generate("edges.txt", "--scale=8", "--weights"))
    small = {"SHOAL_CHUNK_BYTES": TINY["SHOAL_CHUNK_BYTES"]}
    assert run(hosts, SLOW, env=small)[0] == run(shoal)[0]


def test_the_speed_of_the_slowest_link_is_measured(hosts):
    shaping = ["tc", "-n", f"{hosts.prefix}3", "qdisc"]
    limit = "add dev wire root tbf rate 20mbps burst 64kb latency 100ms"
    if subprocess.run([*shaping, *limit.split()], capture_output=True).returncode:
        pytest.skip("the kernel cannot limit the rate of a link")
    try:
        _, report, _ = run(hosts, script="g.addV()")
    finally:
        subprocess.run([*shaping, *"del dev wire root".split()], check=True)
    assert 0 < report["link_speed"] < 25e6


def test_nothing_is_compressed_within_a_host(shoal):
    shoal.ok("import", shoal.generate("edges.txt", "--scale=14"))
    slow, fast = (run(shoal, speed, script="g.V().in().count()", ranks=2, threads=1)
                  for speed in (SLOW, FAST))
    assert slow[2] == fast[2] > 1 << 16
    assert (slow[1]["hosts"], slow[1]["link_speed"]) == (1, 0)
