"""g.tx(): several statements as one commit."""
import json
import signal

import pytest
from driver import RANKS, plain

NIGHT = [
    "g.tx().begin()",
    "create().node_schema('user').node_property(@user, 'age', int32)",
    "insert().into(@user).nodes([{_id: 'x', age: 7}])",
    "g.V('x').addE('knows').to(V('a')).iterate()",
    "g.V('c').drop()",
    "algo(degree).params().write({db: {property: 'degree'}})",
    "create().snapshot('inside')",
    "create().projection('p', {nodes: {'*': ['degree']}, edges: {'*': []}})",
    "compact().graph()",
    "g.with('project', 'p').V().order().by(id).values('degree')",
]
STATE = ["g.V().order().by(id).project('id', 'degree').by(id).by(values('degree').fold())",
         "g.E().count()", "show().snapshot()", "show().project()"]


@pytest.fixture
def graph(shoal):
    shoal.ok("import", shoal.write("e.txt", "a b\nb c\nc a\n"))
    return shoal


def converse(process, statement):
    process.stdin.write(statement + ";\n")
    process.stdin.flush()
    reply = json.loads(process.stdout.readline())
    assert "error" not in reply, reply
    return plain(reply["result"])


@pytest.mark.parametrize("ranks", RANKS)
def test_statements_see_their_own_writes_and_commit_together(graph, ranks):
    assert graph.ask([*NIGHT, "g.tx().commit()"], ranks=ranks)[-2] == [2, 1, 1]
    vertices, edges, snapshots, projections = graph.ask(STATE)
    assert vertices == [{"id": "a", "degree": [2]}, {"id": "b", "degree": [1]},
                        {"id": "x", "degree": [1]}]
    assert (edges, len(snapshots), projections[0]["status"]) == ([2], 1, "DONE")
    graph.ok("check")


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("ending, cause", [("g.tx().rollback()", None),
                                           ("g.V().fail('stop'); g.tx().commit()", "stop"),
                                           ("", "ended with a transaction open")])
def test_a_rollback_an_error_or_the_end_leaves_no_trace(graph, ranks, ending, cause):
    before = graph.stored()
    done = graph.call("run", "-e", "; ".join([*NIGHT, ending]), ranks=ranks)
    assert done.returncode == (1 if cause else 0) and (cause or "") in done.stderr
    assert "nonetheless" not in done.stderr
    assert graph.stored() == before


def test_a_process_reads_the_old_graph_again_after_a_rollback(graph):
    before = graph.ask(STATE)
    other = ["g.addV().property(id, 'y').iterate()", "g.V('x', 'y', 'c').id()"]
    answers = graph.ask([*STATE, *NIGHT, "g.tx().rollback()", *STATE, *other], ranks=2)
    assert answers[-6:-2] == before and sorted(answers[-1]) == ["c", "y"]


def test_others_see_nothing_until_the_commit_and_a_kill_rolls_back(graph):
    for commits in (False, True):
        with graph.running("run", "--format", "graphson", "-") as process:
            for statement in NIGHT:
                converse(process, statement)
            assert graph.ask(["g.V().order().by(id).id()", "show().snapshot()"]) == [
                ["a", "b", "c"], []]
            assert graph.ask(["show().project()"]) == [[]]
            for use in "g.with('project', 'p').V()", "drop().project('p')":
                assert 'no projection "p"' in graph.error("run", "-e", use)
            assert "has taken the name" in graph.error(
                "run", "-e", "create().project('p', {nodes: {'*': []}, edges: {'*': []}})")
            assert "time" in graph.error("run", "--timeout", "0.2", "-e", "g.addV()")
            if commits:
                converse(process, "g.tx().commit()")
            process.send_signal(signal.SIGKILL)
        assert graph.ask(["g.V().order().by(id).id()"]) == [["a", "b", "x" if commits else "c"]]
        assert len(graph.files("db/projections/*.entry")) == commits
        graph.ok("check")


@pytest.mark.parametrize("ranks", [0, 3])
def test_ids_and_uuids_of_a_rolled_back_transaction_are_not_given_again(graph, ranks):
    adds = ["g.addV('new').as('v').addE('e').to('v').project('v', 'e').by(outV().id()).by(id)",
            "insert().into(@default).nodes([{}])", "find().nodes({@default}) as n return n._uuid"]
    with graph.running("run", "--format", "graphson", "-") as process:
        rounds = [[converse(process, text) for text in ["g.tx().begin()", *adds]][1:]]
        process.send_signal(signal.SIGKILL)
    answers = graph.ask(["g.tx().begin()", *adds, "v = g.V().hasLabel('new').next()",
                         "g.tx().rollback()", *adds, "g.V(v).count()",
                         "g.V().hasLabel('new').project('v', 'e').by(id).by(outE().id())"],
                        ranks=ranks)
    rounds += [answers[1:4], answers[6:9]]

    assert answers[-2:] == [[0], answers[6]]
    for key in "ve":
        assert len({added[0][key] for added, _, _ in rounds}) == 3
    uuids = [{json.dumps(row) for row in rows} for _, _, rows in rounds]
    assert all(len(one - other) == 1 for one in uuids for other in uuids if one is not other)
    graph.ok("check")


def test_what_follows_an_error_does_not_take_effect_on_its_own(graph):
    replies = graph.replies(["g.tx().begin()", "g.V('a').drop()", "g.V().nonsense()",
                             "g.V('b').drop()", "g.tx().begin()", "g.tx().commit()",
                             "g.V().count()"], ranks=2)
    messages = [reply.get("error", {}).get("message", "") for reply in replies]
    assert "rolled the transaction back" in messages[3] and "do not nest" in messages[4]
    assert "nothing was committed" in messages[5]
    assert plain(replies[6]["result"]) == [3]


def test_a_failed_transaction_is_ended_through_a_variable(graph):
    replies = graph.replies(["g.tx().begin()", "g.V().nonsense()",
                             "t = g.with('a', g.addV().next()).tx()", "tx = g.tx()",
                             "open = tx.isOpen()", "done = tx.rollback()", "g.V().count()"])
    assert ["error" in reply for reply in replies] == [False, True, True] + [False] * 4
    assert plain(replies[-1]["result"]) == [3]


def test_projections_are_replaced_and_dropped_with_the_commit(graph):
    create = "create().projection('{}', {{nodes: {{'*': []}}, edges: {{'*': []}}, replace: true}})"
    changes = ["g.tx().begin()", "g.V('a').drop()", create.format("p"), "drop().projection('q')",
               create.format("r"), "drop().projection('r')", "show().project()"]
    count = "g.with('project', 'p').V().count()"
    answers = graph.ask([create.format("p"), create.format("q"), *changes, count,
                         "g.tx().rollback()", count, "show().project()"])
    assert [row["name"] for row in answers[-5]] == ["p"] and answers[-4] == [2]
    assert answers[-2] == [3] and [row["name"] for row in answers[-1]] == ["p", "q"]

    graph.ask([*changes, "g.tx().commit()"], ranks=2)
    answers = graph.ask([count, "show().project()"])
    assert answers[0] == [2] and [row["name"] for row in answers[1]] == ["p"]
    assert len(graph.files("db/pins/*")) == 1


def test_misuse_is_refused(graph):
    graph.refuses({"g.tx().rollback()": "no transaction is open",
                   "g.tx()": "expected g.tx().begin()",
                   "g.tx().begin(1)": "takes 0 arguments",
                   "g.with('a', 1).tx()": "expected g.tx().begin()"})
    graph.ok("run", "-e", "g.addV(); g.tx().commit()")
