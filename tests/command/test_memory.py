"""--memory, against the kernel's count of the pages that a rank has held."""
import json
import re

import pytest

from driver import Shoal
from memory import ALGORITHMS, MEGABYTE, assert_within, megabytes_needed
from scripted import project

FORESEEN = [project("all", replace=True), *(text.replace("SOURCE", "0") for text in ALGORITHMS)]
ON_NAMED = 'algo(wcc).params({project: "own", limit: 1})'
ALL_COLUMNS = 'g.with("rewrites", false).E().has("weight", 3).count()'

# Each holds something for every path of two or three hops, which is gigabytes.
# These end by holding what cannot spill.
HOARDING = [
    "g.V().out().out().path().fold().count(local)",
    'g.V().out().out().path().groupCount("all").cap("all").count(local)',
    "g.V().repeat(out().dedup().by(path())).times(3).count()",
    "g.V().out().out().group().by(label).by(path().fold())",
    'g.V().out().out().path().aggregate("all").cap("all").count(local)',
    "g.V().out().out().limit(3000000).tree()",
    'g.V().as("a").out().out().limit(3000000).addE("reaches").from("a").count()',
    'g.inject("x").repeat(concat(identity())).length()',
]


def generated(folder, scale):
    shoal = Shoal(folder)
    shoal.ok("import", shoal.generate("edges.txt", f"--scale={scale}", "--weights"))
    return shoal


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("memory"), 16)


def attempt(shoal, statements, megabytes, **how):
    """The replies of one process, which has stayed within its limit throughout."""
    replies = shoal.replies(statements, f"--memory={megabytes}M", "--report=report.json", **how)
    costs = json.loads((shoal.folder / "report.json").read_text())["statements"]
    assert len(costs) == len(statements)
    for cost in costs:
        assert_within(cost, megabytes)
    return replies


def assert_the_amounts_named_are_enough(shoal, statements, scarce, ranks):
    """Each runs in a quarter more than it says that it needs, and uses over half of that."""
    for text, reply in zip(statements, attempt(shoal, statements, scarce, ranks=ranks)):
        needed = megabytes_needed(reply["error"]["message"])
        [cost] = shoal.costs("run", f"--memory={needed * 5 // 4}M", "--output=out.csv", "--cache=0",
                             "-e", text, ranks=ranks)
        assert_within(cost, needed * 5 // 4)
        assert max(cost["peak_memory"]) > needed * MEGABYTE / 2, text


@pytest.mark.parametrize("ranks, statements", [(0, FORESEEN[:8:2]), (3, FORESEEN[7:9])])
def test_what_cannot_fit_names_an_amount_in_which_it_does(graph, ranks, statements):
    assert_the_amounts_named_are_enough(graph, statements, 6, ranks)


@pytest.mark.long
@pytest.mark.parametrize("ranks", [0, 2])
def test_every_algorithm_keeps_to_a_limit_far_above_the_allowance(tmp_path, ranks):
    assert_the_amounts_named_are_enough(generated(tmp_path, 19), FORESEEN, 16, ranks)


def test_a_traversal_names_what_its_projection_needs(graph):
    text = 'g.V().inE().has("weight", 3).count()'
    [reply] = attempt(graph, [text], 6)
    assert "the projection alone needs about" in reply["error"]["message"]
    enough = megabytes_needed(reply["error"]["message"]) * 5 // 4
    assert attempt(graph, [text], enough) == graph.replies([text])


@pytest.mark.parametrize("ranks, statements, limit", [
    (0, HOARDING, 40), (3, HOARDING[2:4], 24),
    pytest.param(0, HOARDING, 300, marks=pytest.mark.long),
    pytest.param(3, HOARDING, 100, marks=pytest.mark.long)])
def test_traversers_that_cannot_fit_are_an_error_and_the_next_statement_runs(
        graph, ranks, statements, limit):
    counting = "g.V().out().out().count()"
    [expected] = graph.replies([counting])
    *refused, counted = attempt(graph, [*statements, counting], limit, ranks=ranks)
    for text, reply in zip(statements, refused):
        figures = re.findall(r"(\d+) MB", reply["error"]["message"])
        projection, least, allowed = map(int, figures)
        assert projection < allowed == limit < least, text
    assert counted == expected


@pytest.mark.parametrize("ranks, statements, restarts", [
    (2, [ON_NAMED, "algo(triangle_counting)"], 0),
    (0, [ON_NAMED, "g.V().outE().dedup().count()"], 0),
    *((ranks, [ALL_COLUMNS, "algo(triangle_counting)"], 1) for ranks in (0, 2, 3))])
def test_what_earlier_statements_left_in_memory_makes_way(graph, ranks, statements, restarts):
    """Another projection is evicted. The columns of the one in use take a restart."""
    graph.ask([project("own", replace=True)], ranks=ranks)
    alone = [max(graph.costs("run", "-e", text, ranks=ranks)[0]["peak_memory"])
             for text in statements]
    words = ["-e", ";".join(statements)]
    done = graph.ok("run", f"--memory={max(alone) // MEGABYTE + 2}M", *words, ranks=ranks)
    assert done.stderr.count("memory is short") == restarts
    assert done.stdout == graph.ok("run", *words).stdout


def test_the_ranks_of_a_host_share_its_memory_by_default(shoal):
    with open("/proc/meminfo") as meminfo:
        installed = int(meminfo.readline().split()[1]) * 1024
    shoal.ask([])
    [alone], shared = (shoal.costs("run", "-e", "g.inject(1)", ranks=ranks)[0]["memory_limit"]
                       for ranks in (0, 3))
    assert 0 < alone <= 0.9 * installed and shared == [alone // 3] * 3
