"""After small commits, a process reads its old projection together with the changes."""
import json

import pytest
from driver import RANKS, plain

WRITES = [
    "g.addV('new').property(id, 'n').property('name', 'N').iterate()",
    "g.V('n').addE('likes').to(V(1)).property(id, 'e').property('w', 2).iterate()",
    "insert().into(@default).nodes([{_id: 'u'}])",
    "insert().into(@default).edges([{_from: 'u', _to: 'n'}, {_from: 2, _to: 'u'}])",
    "g.V('n', 1, 'u').property(list, 'tag', 'a').iterate()",
    "g.V('n').fail()",
    "g.V(1).property(list, 'tag', 'b').V(3).property('name', 'lost').fail()",
    "g.V('n').outE().property('w', 3).iterate()",
    "g.V(1).outE().where(inV().hasId(2)).drop()",
    "g.V('u', 1).property(list, 'tag', 'c').iterate()",
    "g.mergeV([name: 'N']).property('name', 'M').iterate()",
    "g.V('n').drop()",
    "g.addV('again').property(id, 'n').property('name', 'M').addE('to').to(V(3)).iterate()",
]
READS = [
    "V(1, 2, 'n', 'u').order().by(id).valueMap(true)",
    "V(1, 2, 'n', 'u').bothE().order().by(id).elementMap()",
    "V().has('name', 'M').both().id().order()",
    "V(3).in().in().id().order()",
]


def answers(shoal, source, **how):
    shoal.ok("import", shoal.write("e.txt", "1 2\n2 3\n3 1\n1 3\n4 3\n"), db=how["db"])
    reads = [f"{source}.{read}" for read in READS]
    script = [statement for write in WRITES for statement in (write, *reads)]
    replies = shoal.replies(["g.V(1).both().iterate()", *script, f"{reads[-1]}.explain()"], **how)
    return [plain(reply.get("result")) for reply in replies[:-1]], json.dumps(replies[-1])


@pytest.mark.parametrize("ranks", RANKS)
def test_reads_agree_with_a_new_projection(shoal, ranks):
    kept, plan = answers(shoal, "g", ranks=ranks, db="kept")
    projected, other_plan = answers(shoal, "g.with('rewrites', false)", ranks=ranks, db="projected")
    assert kept == projected
    assert "open changes" in plan and "open changes" not in other_plan


def test_a_traversal_that_may_touch_much_gets_a_new_projection(shoal):
    shoal.ok("import", shoal.write("e.txt", "1 2\n"))
    reads = {"V(1).out()": True, "V().has('k', 1).out()": True, "V().values('k')": True,
             "V().out()": False, "V(1).repeat(out())": False, "V(1).pageRank()": False}
    for read, uses_changes in reads.items():
        plan = shoal.replies(["g.V(1).both()", "g.addV()", f"g.{read}.explain()"])[-1]
        assert ("open changes" in json.dumps(plan)) == uses_changes, read


@pytest.mark.parametrize("ranks", [0, 3])
def test_added_elements_have_the_uuids_that_another_process_finds(shoal, ranks):
    shoal.ok("import", shoal.write("e.txt", "1 2\n2 3\n"))
    reads = ["find().nodes() as n return n._id, n._uuid",
             "find().edges() as e return e._id, e._uuid, e._from_uuid, e._to_uuid"]
    *_, vertices, edges = shoal.ask(["g.V(1).bothE().iterate()", *WRITES[:4], *reads], ranks=ranks)
    for kept, fresh in zip((vertices, edges), shoal.ask(reads)):
        assert sorted(kept, key=repr) == sorted(fresh, key=repr) and len(kept) == 5
