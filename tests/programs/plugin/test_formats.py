"""Formats that plugins add to an import."""
import csv
import gzip
import random

import pytest
from driver import BUILD, ROOT, TINY
from imported import in_order, load, read_back, refusal

ADJACENCY = ["--plugin", BUILD / "shoal-adjacency.so"]
PROBE = ["--plugin", BUILD / "test-formats.so"]


def rejects(shoal):
    with open(shoal.folder / "rejects.csv", newline="", errors="replace") as file:
        return list(csv.reader(file))[1:]


@pytest.mark.parametrize("ranks", [0, 2, 3, 5])
def test_lines_are_read_on_all_ranks_and_a_bad_one_is_set_aside_whole(shoal, ranks):
    draw = random.Random(ranks)
    ids = [*range(40), "ada", "007"]
    edges = [(draw.choice(ids), draw.choice(ids), "knows", {"weight": n / 2} if n % 4 else {})
             for n in range(150)]
    lines = [f"{at},person,Zoë, the {at}\t" + "|".join(
        f"{label},{target},{held.get('weight', '')}" for source, target, label, held in edges
        if source == at) for at in ids]
    bad = "99,person,x\tknows,1,0.5|knows,2,heavy"
    shoal.write("parts/a.ADJ", "\r\n".join([*lines[:9], " ", bad, *lines[9:20]]))
    shoal.write("parts/b.adj.gz", gzip.compress("\n".join([*lines[20:], "7"]).encode("utf-16")))
    shoal.ok("import", "--rejects", "rejects.csv", "parts", *ADJACENCY, ranks=ranks, env=TINY)
    graph = read_back(shoal)
    assert graph.vertices == {at: ("person", {"name": f"Zoë, the {at}"}) for at in ids}
    assert graph.edges == in_order(edges)
    assert rejects(shoal) == [
        ["parts/a.ADJ", "11", '"heavy" is not a number', bad],
        ["parts/b.adj.gz", "23", "expected id,label,name, and a tab before any edges", "7"]]


def test_a_format_is_chosen_by_name_or_ending(shoal):
    text = (ROOT / "examples" / "crew.adj").read_text()
    named = load(shoal, "g.txt", "id,label,name\n" + text, *ADJACENCY, *PROBE,
                 "--format", "adjacency", "--header", "yes")
    assert named[:2] == load(shoal, "g.adj", text, *ADJACENCY)[:2] and len(named.edges) == 3
    assert "put --format adjacency before" in refusal(shoal, "g.txt", text, *ADJACENCY, status=2)
    assert "those of a --plugin" in refusal(shoal, "g.txt", text, "--format=adjacency", status=2)
    assert "that of another format" in refusal(shoal, "g.adj", text, *ADJACENCY, *ADJACENCY)
    assert "has no formats" in refusal(shoal, "g.adj", text, "--plugin", BUILD / "shoal-islands.so")
    assert refusal(shoal, "g.adj", text + "4,x,y\tknows", "--replace", *ADJACENCY).startswith(
        "g.adj:4: expected an edge as label,target,weight")


def test_a_misused_function_rejects_the_line(shoal):
    causes = {"early": "before any vertex", "real": "no integer or text", "bytes": "no bool",
              "loose": "no target", "twice": "key", "\udcff": "not valid UTF-8", "a\0": "zero byte"}
    text = "\n".join(["all", *causes]).encode(errors="surrogateescape")
    graph = load(shoal, "g", text, *PROBE, "--format=probe", "--label=thing",
                 "--rejects=rejects.csv")
    assert graph.vertices[1] == ("thing", {"path": "g", "key": (True, -7)})
    assert graph.edge_ids == [(1, 1, "e")]
    assert len(rejects(shoal)) == len(causes)
    for cause, row in zip(causes.values(), rejects(shoal)):
        assert cause in row[2]
