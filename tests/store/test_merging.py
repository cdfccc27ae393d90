"""Small segments are merged as commits go on, and overwritten columns are dropped."""
import pytest
from driver import TINY


@pytest.mark.parametrize("ranks", [0, 3])
def test_many_commits_leave_few_segments(shoal, ranks):
    rows = "".join(f"{i},0,1\n" for i in range(50))
    shoal.ok("import", shoal.write("v.csv", "id,n,old\n" + rows))
    writes = [statement for i in range(50) for statement in (
        f"g.addV().property(id, {100 + i}).property('n', {i}).iterate()",
        f"g.V({i % 7}).property('n', {i}).iterate()",
        f"g.V({10 + i % 9}, {97 + i}).drop()" if i % 3 else f"g.V({i}).properties('old').drop()")]
    shoal.ask(writes, ranks=ranks, env=TINY)
    assert len(shoal.files("db/segments/*")) <= 14 * max(ranks, 1)
    shoal.ok("check")

    expected = {i: {"n": [0], "old": [1]} for i in range(50)}
    for i in range(50):
        expected[100 + i] = {"n": [i]}
        expected[i % 7]["n"] = [i]
        for vertex in (10 + i % 9, 97 + i) if i % 3 else ():
            expected.pop(vertex, None)
        if i % 3 == 0:
            expected.get(i, {}).pop("old", None)
    assert shoal.ask(["g.V().group().by(id).by(valueMap().fold().unfold())"]) == [[expected]]


def test_a_write_back_to_all_vertices_replaces_the_last(shoal):
    shoal.ok("import", shoal.write("e.txt", "".join(f"{i} {i + 1}\n" for i in range(999))))
    write = "algo({}).params().write({{db: {{property: 'score'}}}})"
    keys = shoal.ask([write.format("page_rank")] * 3 + [write.format("degree"),
                                                        "show().property()"])
    assert len(shoal.files("db/segments/*")) == 2 and keys[-1][0]["type"] == "long"
    assert shoal.ask(["g.V().values('score').sum()"]) == [[1998]]

    shoal.ok("run", "-e", "drop().node_property(@*.score)")
    assert len(shoal.files("db/segments/*")) == 1
