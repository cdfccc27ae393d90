"""Steps with thousands of children or keys give the right answer in little memory."""
import pytest
from driver import SANITIZED, TINY

SETUPS = [(0, None), (2, None), (3, TINY), (5, None)]
MEMORY = [] if SANITIZED else ["--memory=200M"]


def load_ring(shoal, size):
    """Vertex i has n = i, and an edge to the next."""
    vertices = "~id,~label,n:Int\n" + "".join(f"{i},v,{i}\n" for i in range(size))
    edges = "~from,~to,~label\n" + "".join(f"{i},{(i + 1) % size},e\n" for i in range(size))
    shoal.ok("import", "--shards", 8, shoal.write("v.csv", vertices), shoal.write("e.csv", edges))


@pytest.mark.parametrize("ranks, env", SETUPS)
def test_thousands_of_terms(shoal, ranks, env):
    size, terms = (12, 130) if env else (1500, 4200)
    load_ring(shoal, size)
    thirds = range(3 * (terms - 1), -1, -3)
    few = thirds[-130:]
    cases = {
        "find().nodes({%s}) as x return x.n" % " || ".join(f"n == {i}" for i in thirds):
            [{"x.n": i} for i in range(0, size, 3)],
        "find().edges({%s}) as x return count(x)" % " && ".join(f"_to != {i}" for i in few):
            [{"count(x)": len(set(range(size)) - set(few))}],
        "g.V().or(%s).id()" % ",".join(f"out().has('n', {i})" for i in few):
            [i for i in range(size) if (i + 1) % size in few],
        "g.V().or(%s).id()" % ",".join(f"has('n', gt({i})), hasId({-i}), has('v', 'n', {i}.0),"
                                       f"hasLabel('w').has('n', within({i + 1}))" for i in [9, 6]):
            list(range(6, size)),
        "find().nodes({_id == 7 || _id == 2 || _id == 7}) as x return x.n":
            [{"x.n": 2}, {"x.n": 7}],
        "g.V().not(and(%s)).id()" % ",".join(f"has('n', neq({i}))" for i in thirds):
            list(range(0, size, 3)),
    }
    for wanted, found in zip(cases.values(), shoal.ask(list(cases), *MEMORY, ranks=ranks, env=env)):
        assert sorted(found, key=repr) == sorted(wanted, key=repr)


@pytest.mark.parametrize("ranks, env", SETUPS)
def test_thousands_of_keys(shoal, ranks, env):
    size = 7
    load_ring(shoal, size)
    cases = {}
    for count, far in ((9, True), (70, True), (600, True), (1500 if env else 20_000, False)):
        keys = ",".join(f"'k{i}'" for i in range(count))
        third = "out().values('n')" if far else "constant('text')"
        cases[f"g.V().order().by('n', desc).project({keys}).by('n').by('none').by({third})"] = [
            [(f"k{i}", v if i % 3 == 0 else (v + 1) % size if far else "text")
             for i in range(count) if i % 3 != 1] for v in reversed(range(size))]
    for wanted, found in zip(cases.values(), shoal.ask(list(cases), *MEMORY, ranks=ranks, env=env)):
        assert [list(each.items()) for each in found] == wanted


@pytest.mark.parametrize("ranks", [0, 3])
def test_wide_maps_of_many_rows_are_not_all_held_at_once(shoal, ranks):
    load_ring(shoal, 600)
    keys = ",".join(f"'k{i}'" for i in range(10_000))
    text = f"g.V().project({keys}).by('n').select('k9999').sum()"
    assert shoal.ask([text], *MEMORY, ranks=ranks) == [[sum(range(600))]]
