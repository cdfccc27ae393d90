"""Transactions of sessions, as scripts and as drivers have them."""
import pytest
from served import ENDLESS, await_truth, serving

from bench.gremlin_client import bytecode, request

ADD = bytecode([["addV"]])
COMMIT, ROLLBACK = (bytecode([], [["tx", word]]) for word in ("commit", "rollback"))


def count(client, **arguments):
    return client.ask(bytecode([["V"], ["count"]]), **arguments)[0]["value"]


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_sessions_writes_are_its_own_until_it_commits(shoal, ranks):
    with serving(shoal, ranks=ranks) as server:
        one, other = server.connect(), server.connect()
        one.ask(ADD, session="s")
        assert (count(one, session="s"), count(one), count(other, session="s")) == (1, 0, 0)
        other.refuses(596, "transaction", "g.addV()")
        one.ask(COMMIT, session="s")
        assert count(other) == 1

        # Its first read is out of date by now.
        other.refuses(596, "changed since", ADD, session="s")
        other.refuses(500, "rolled the transaction back", ADD, session="s")
        other.refuses(500, "nothing was committed", COMMIT, session="s")

        for end in (lambda: one.ask(ROLLBACK, session="s"),
                    lambda: one.ask(None, op="close", session="s"), one.close):
            one.ask(ADD, session="s")
            server.await_metric("transactions", 1)
            end()
            server.await_metric("transactions", 0)
            assert count(other) == 1
        other.ask(ROLLBACK, session="s")
        other.ask(ADD, session="s", manageTransaction=True)
        assert count(other) == 2

        other.ask("gtx = g.tx().begin(); gtx.addV().iterate()", session="t")
        assert (other.ask("g.V().count()", session="t"), count(other)) == ([3], 2)
        other.ask("g.tx().commit()", session="t")
        other.ask("g.addV()", session="t")
        assert count(other) == 4
        other.ask(ADD, session="left open")
    assert shoal.ask(["g.V().count()"]) == [[4]]


def test_a_script_takes_effect_whole_or_not_at_all(shoal):
    with serving(shoal) as server:
        client = server.connect()
        for arguments in ({}, {"session": "s"}):
            client.refuses(595, "fail", "g.addV().iterate(); g.V().fail()", **arguments)
        client.refuses(597, "left its transaction open", "g.tx().begin(); g.addV()")
        client.ask("g.addV(); g.tx().rollback()")
        assert count(client) == 0
        assert client.ask(
            "v = g.addV().next(); g.addE('e').from(v).to(v).iterate(); g.E().count()") == [1]
        assert client.ask("g.tx().begin(); g.addV(); g.tx().commit(); g.V().count()") == [2]
        assert client.ask(
            "g.addV(); algo(wcc).write({db: {property: 'c'}}); g.V().has('c').count()") == [3]


def test_an_idle_transaction_is_rolled_back_and_its_rest_refused(shoal):
    with serving(shoal, "--idle-transaction", "100ms") as server:
        client = server.connect()
        client.ask(ADD, session="s")
        await_truth(lambda: client.submit(ADD)["code"] == 200)
        client.refuses(500, "--idle-transaction", ADD, session="s")
        client.refuses(500, "nothing was committed", COMMIT, session="s")
        assert count(client) == 1


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_request_that_is_refused_before_the_queue_fails_its_transaction(shoal, ranks):
    large = bytecode([["addV", "x" * 9000]])
    with serving(shoal, "--max-message", 8000, "--max-queue", 1, ranks=ranks) as server:
        client = server.connect()
        for writes_before in range(2):
            for _ in range(writes_before):
                client.ask(ADD, session="s")
            client.refuses(499, "--max-message", large, session="s")
            client.refuses(500, "rolled the transaction back", ADD, session="s")
            client.refuses(500, "nothing was committed", COMMIT, session="s")
        assert count(client) == 0

        client.ask("g.addV().addE('e')")
        client.ask("g.tx().begin(); g.addV()", session="s")
        busy = server.connect()
        server.await_metric("running_requests", 0)
        busy.send(request(ENDLESS))
        server.await_metric("running_requests", 1)
        busy.send(request("1"))
        server.await_metric("queued_requests", 1)
        client.refuses(429, "--max-queue", "g.addV()", session="s")
        busy.close()
        server.await_metric("queued_requests", 0)
        client.refuses(597, "nothing was committed", "g.tx().commit()", session="s")
        client.ask("g.addV()", session="s")
        assert count(client) == 2
