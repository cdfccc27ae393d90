"""Clients that wait, leave or stop reading; limits; jobs; and the end of a server."""
import pytest
from driver import plain
from served import ENDLESS, await_truth, serving

from bench.gremlin_client import bytecode, request

FLOOD = 'g.inject(1..1000).unfold().as("a").constant(1..1000).unfold().constant("%s")' % ("x" * 999)


def occupy(server):
    client = server.connect()
    client.send(request(ENDLESS))
    server.await_metric("running_requests", 1)
    return client


def memory_at_rest(server):
    server.await_metric("running_requests", 0)
    return server.metric("memory_bytes")


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_statement_ends_by_its_timeout_its_client_leaving_or_stop(shoal, ranks):
    shoal.ask(["g.addV().addE('e')"])
    with serving(shoal, ranks=ranks) as server:
        other = server.connect()
        assert other.ask("g.V().out().count()") == [1]
        warm = memory_at_rest(server)
        other.refuses(598, "evaluationTimeout after 0.05 s", ENDLESS, evaluationTimeout=50)
        other.refuses(598, "evaluationTimeout after 0.05 s",
                      ENDLESS.replace("g.", 'g.with("evaluationTimeout", 50).'))
        assert memory_at_rest(server) >= warm

        busy = occupy(server)
        busy.send(request("g.addV()"))
        other.refuses(598, "waiting for other requests", "g.addV()", evaluationTimeout=1)
        busy.close()
        assert other.ask("g.V().count()") == [1]

        busy = occupy(server)
        [job] = await_truth(lambda: [job for job in other.ask("show().job()")
                                     if job["status"] == "RUNNING"])
        assert job["query"] == ENDLESS
        other.ask("stop().job(n)", bindings={"n": job["job_id"]})
        assert "stopped by stop().job" in busy.answer()["message"]

        shoal.ask(["g.addV()"])
        assert other.ask("g.V().count()") == [2]


def test_a_request_cannot_outlast_the_servers_timeout(shoal):
    with serving(shoal, "--timeout", "200ms") as server:
        server.connect().refuses(598, "--timeout after 0.2 s", ENDLESS, evaluationTimeout=10**6)


def test_a_client_that_stops_reading_is_given_up_only_when_others_wait(shoal):
    with serving(shoal, "--max-buffer", "1M") as server:
        slow = server.connect()
        slow.send(request(FLOOD + ".limit(30000)"))
        await_truth(lambda: server.metric("buffered_bytes") >= 1 << 20)
        assert len(slow.answer()["results"]) == 30000

        slow.send(request(FLOOD))
        await_truth(lambda: server.metric("buffered_bytes") >= 1 << 20)
        assert server.connect().ask("1") == [1]
        assert server.metric("buffered_bytes") < 2 << 20
        answer = slow.answer()
        assert answer["code"] == 598 and "does not keep up" in answer["message"]
        assert slow.ask("2") == [2]


def test_limits_refuse_at_once_and_free_their_places(shoal):
    with serving(shoal, "--max-queue", 2, "--max-sessions", 2, "--max-connections", 4) as server:
        client = server.connect()
        for name in "ab":
            client.ask(f"x = '{name}'", session=name)
        client.refuses(429, "--max-sessions", "1", session="c")
        assert client.submit(None, "close", session="a")["code"] == 204
        client.refuses(597, "no variable", "x", session="a")
        assert client.ask("x", session="b") == ["b"]

        busy = occupy(server)
        for number in range(3):
            client.send(request(str(number)))
        assert client.answer()["code"] == 429
        server.await_metric("connections", 3)
        others = [server.connect() for _ in range(3)]
        assert others[-1].status == 503
        busy.close()
        assert [plain(client.answer()["results"]) for _ in range(2)] == [[0], [1]]

        for each in (client, *others):
            each.close()
        await_truth(lambda: server.http("GET", "/health").status == 200)
        server.await_metric("sessions", 0)
        server.connect().refuses(597, "no variable", "x", session="b")


def test_memory_does_not_grow_with_requests(shoal):
    shoal.ask(["g.addV().property(id, 1).property('a', 1).addE('e')"])
    with serving(shoal) as server:
        client = server.connect()
        used = []
        for _ in range(3):
            for _ in range(20):
                client.ask(bytecode([["V", 1], ["out"]]))
                client.ask("y = g.V(x).outE().toList()", bindings={"x": 1}, session="s")
                client.submit(None, "close", session="s")
                client.refuses(595, "fail", "g.V().fail()")
            used.append(memory_at_rest(server))
        assert used[1] == used[2]


@pytest.mark.parametrize("ranks", [0, 2])
def test_sigterm_lets_requests_finish_and_refuses_new_ones(shoal, ranks):
    with serving(shoal, ranks=ranks) as server:
        waiting, late = server.connect(), server.connect()
        busy = occupy(server)
        waiting.send(request("g.addV().count()"))
        server.await_metric("queued_requests", 1)
        server.stop()
        await_truth(lambda: server.http("GET", "/health").status == 503)
        late.refuses(596, "stopping", "g.addV()")
        busy.close()
        assert plain(waiting.answer()["results"]) == [1]
        assert waiting.receive() == late.receive() == b""
    assert shoal.ask(["g.V().count()"]) == [[1]]


def test_what_outlasts_the_drain_is_cancelled(shoal):
    with serving(shoal, "--drain", "100ms") as server:
        busy = occupy(server)
        busy.send(request("g.addV()"))
        server.await_metric("queued_requests", 1)
        server.stop()
        assert sorted(busy.answer()["code"] for _ in range(2)) == [596, 598]
