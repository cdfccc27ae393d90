""".estimate() against the peak that --report measures."""
import random

import pytest

from driver import Shoal
from memory import ALGORITHMS, MEGABYTE
from scripted import project

TOLERANCE = 0.25


def write_shop(shoal, count):
    """Text ids, several labels, and properties of several types."""
    draw = random.Random(3)
    ids = [f"customer-{number * 7919:x}" for number in range(count)]
    people = "".join(f"{id_},{draw.choice('abc')},{draw.getrandbits(80):x}x,{draw.randrange(99)}\n"
                     for id_ in ids)
    links = "".join(f"{draw.choice(ids)},{ids[int(count * draw.random() ** 3)]},"
                    f"{draw.choice('xy')},{draw.randrange(1, 99) / 4}\n" for _ in range(5 * count))
    return [shoal.write("people.csv", "~id,~label,name,age\n" + people),
            shoal.write("links.csv", "~from,~to,~label,weight\n" + links)]


def load(shoal, kind, scale):
    """Imports a graph, and gives the id of one of its vertices."""
    if kind == "shop":
        shoal.ok("import", *write_shop(shoal, 1 << scale))
        return '"customer-0"'
    shoal.ok("import", shoal.generate("edges.txt", f"--kind={kind}", f"--scale={scale}",
                                      "--weights"))
    return "0"


def errors(shoal, statements, ranks):
    """For each statement, the estimate's largest relative error on any rank."""
    estimates = shoal.ask([f"{text}.estimate()" for text in statements], ranks=ranks)
    found = {}
    for text, rows in zip(statements, estimates):
        [cost] = shoal.costs("run", "--cache=0", "--output=out.csv", "-e", text, ranks=ranks)
        found[text] = max((row["peak_memory"] / peak - 1
                           for row, peak in zip(rows, cost["peak_memory"], strict=True)), key=abs)
    return found


def assert_close(shoal, statements, ranks):
    found = errors(shoal, statements, ranks)
    print(*(f"{error:+.0%} {text}" for text, error in found.items()), sep="\n")
    assert not {text: error for text, error in found.items() if abs(error) > TOLERANCE}


def algorithms(source):
    return [text.replace("SOURCE", source) for text in ALGORITHMS]


@pytest.fixture(scope="module")
def kronecker(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("estimate"))
    load(shoal, "kronecker", 16)
    return shoal


def test_every_algorithm_is_foreseen(kronecker):
    [listed] = kronecker.ask(["show().algo()"])
    assert {row["name"] for row in listed} == {text[5:text.index(")")] for text in ALGORITHMS}
    assert_close(kronecker, algorithms("0"), 0)


def test_projections_are_foreseen_on_each_rank(kronecker):
    assert_close(kronecker, [project("all"), project("out", keys=[], direction="out")], 3)
    assert_close(kronecker, ['algo(wcc).params({project: "all"})'], 3)
    assert_close(kronecker, ['algo(wcc).params({project: "all"})'], 2)


@pytest.mark.long
@pytest.mark.parametrize("kind, scale, ranks", [("kronecker", 18, 3), ("uniform", 18, 2),
                                                ("grid", 18, 0), ("shop", 18, 0), ("shop", 18, 3)])
def test_graphs_of_other_shapes_are_foreseen(shoal, kind, scale, ranks):
    source = load(shoal, kind, scale)
    assert_close(shoal, [project("all"), project("in", keys=[], direction="in"),
                         *algorithms(source)], ranks)
    assert_close(shoal, ['algo(page_rank).params({project: "all", limit: 10})',
                         'algo(wcc).params({project: "all"}).write({db: {property: "c"}})'], ranks)


@pytest.mark.parametrize("ranks", [0, 5])
def test_an_estimate_counts_exactly_and_runs_nothing(shoal, ranks):
    shoal.ok("import", *write_shop(shoal, 40))
    before = shoal.stored()
    text = project("p", nodes="ab", edges="x")
    endless = 'algo(page_rank).params({loop_num: 1000000000000}).write({file: {filename: "r"}})'
    rows, _, jobs = shoal.ask([f"{text}.estimate()", f"{endless}.estimate()", "show().job()"],
                              "--memory=1G", ranks=ranks)
    assert shoal.stored() == before and len(jobs) == 1 and not shoal.files("r")
    assert {row["memory_limit"] for row in rows} == {1024 * MEGABYTE}

    _, [made] = shoal.ask([text, "show().project()"], ranks=ranks)
    keys = ["node_count", "edge_out_count", "edge_in_count"]
    assert [[row[key] for key in keys] for row in rows] == [
        [holder[key] for key in keys] for holder in made["stats"]]


def test_an_estimate_checks_its_statement(shoal):
    shoal.ok("import", shoal.write("edges.txt", "1 2\n"))
    shoal.refuses({"algo(wcc).estimate(1)": "takes 0 arguments",
                   "algo(wcc).params({loops: 1}).estimate()": "loops",
                   'algo(wcc).params({project: "p"}).estimate()': 'no projection "p"',
                   'algo(degree).params({edge_property: "w"}).estimate()': '"w"',
                   project("p", nodes=["nothing"]) + ".estimate()": "nothing",
                   "create().project().estimate()": "takes 2 arguments",
                   "show().job().estimate()": "cannot follow",
                   "g.estimate()": "expected a traversal"}, ranks=2)


def test_of_a_traversal_or_a_list_of_triangles_only_the_projection_is_foreseen(kronecker):
    text = 'g.V().inE().has("weight", 3).skip(1).count()'  # A plan's copies are optional.
    listing = "algo(triangle_counting).params({result_type: 2})"
    done = kronecker.ok("run", "-e", f"{text}.estimate(); {listing}.estimate()")
    assert done.stderr.count("the projection alone") == 2
    assert_close(kronecker, [text], 0)
