"""Gremlin over plain HTTP, and the pages for operators."""
import http.client
import json
import socket
from urllib.parse import quote

from driver import plain
from graphbinary import read_response
from served import ENDLESS, serving

from bench.gremlin_client import GRAPHBINARY, bytecode, request

UNTYPED = "application/vnd.gremlin-v3.0+json;types=false"
CHUNKED = {"Transfer-Encoding": "chunked"}


def data(response):
    assert response.status == 200, response.body
    return json.loads(response.body)["result"]["data"]


def test_post_and_get_answer_as_accept_asks(shoal):
    shoal.ask(['g.addV("a").property(id, 1).property("n", 2).addE("e").property(id, 5)'
               '.property("w", 0.5d)'])
    with serving(shoal) as server:
        def post(body, **headers):
            return server.http("POST", "/gremlin", body, headers)

        asked = {"gremlin": "g.V(x).values('n')", "bindings": {"x": 1}}
        two = {"@type": "g:Int32", "@value": 2}
        assert data(post(asked)) == {"@type": "g:List", "@value": [two]}
        assert data(post(asked, Accept="application/vnd.gremlin-v2.0+json")) == [two]
        assert data(post(asked, Accept=f"*/*, text/html, {UNTYPED.replace(';', '; ')}")) == [2]
        assert post(asked, Accept="application/json;q=0.5, text/plain").body == b"==>2\n"
        assert read_response(post(asked, Accept=GRAPHBINARY).body)["results"] == [two]
        assert data(post({"gremlin": "g.E()"}, Accept=UNTYPED)) == [{
            "id": 5, "label": "e", "type": "edge", "outV": 1, "outVLabel": "a", "inV": 1,
            "inVLabel": "a", "properties": {"w": 0.5}}]
        assert data(post({"gremlin": "g.V(9)"}, Accept=UNTYPED)) == []
        assert len(data(post({"gremlin": "g.inject(1..5000).unfold()"}, Accept=UNTYPED))) == 5000
        assert plain(data(post(request(bytecode([["V"], ["count"]]))))) == [{"bulk": 1, "value": 1}]
        script = quote('g.inject(x + "&=;/../é")')
        assert plain(data(server.http("GET", f"/?gremlin={script}&bindings.x=%22a+b"))) == [
            '"a b&=;/../é']

        # As Java's client asks.
        assert data(post(asked, Accept=UNTYPED, Upgrade="h2c", Connection="Upgrade, HTTP2-Settings",
                         **{"HTTP2-Settings": "AAEAAEAA"})) == [2]

        link = http.client.HTTPConnection("127.0.0.1", server.port)
        sockets = set()
        for number in range(3):
            link.request("POST", "/", json.dumps({"gremlin": f"{number} + 1"}), {"Accept": UNTYPED})
            sockets.add(link.sock)
            assert json.loads(link.getresponse().read())["result"]["data"] == [number + 1]
        assert len(sockets) == 1
        link.close()

        assert server.http("GET", "/health").body == b"ok\n"
        assert server.metric('requests_total{status="200"}') == 14
        assert server.metric('queue_wait_seconds_bucket{le="+Inf"}') >= 13


def test_a_body_may_come_in_chunks(shoal):
    body = json.dumps({"gremlin": "x.size()", "bindings": {"x": "a" * 200000}}).encode()
    with serving(shoal) as server:
        for size in (171, len(body)):
            pieces = (body[start:start + size] for start in range(0, len(body), size))
            assert plain(data(server.http("POST", "/", pieces))) == [200000]
        coded = b'A;note=1\r\n{"gremlin"\r\n05\r\n:"7"}\r\n0\r\nTrailer: 1\r\n\r\n'
        assert plain(data(server.http("POST", "/", (bytes([byte]) for byte in coded),
                                      CHUNKED))) == [7]


def test_mistakes_get_a_status_and_a_message(shoal):
    with serving(shoal, "--max-message", "4K", "--max-buffer", "64K") as server:
        for status, cause, *asked in [
                (500, "no step", "POST", "/", {"gremlin": "g.V().ou()"}),
                (500, "evaluationTimeout after 0.05 s", "POST", "/",
                 {"gremlin": ENDLESS, "evaluationTimeout": 50}),
                (500, "stream it by WebSocket", "POST", "/",
                 {"gremlin": "g.inject(1..9999).unfold()"}),
                (400, "not JSON", "POST", "/", "g.V()"), (400, "one JSON object", "POST", "/", ""),
                (400, "must be a script", "POST", "/", {"query": "g.V()"}),
                (400, "must be a script", "GET", "/"),
                (400, "no sessions", "POST", "/", {"gremlin": "1", "session": "s"}),
                (403, "send it by POST", "GET", "/?gremlin=g.addV()"),
                (404, "nothing at /sparql", "GET", "/sparql"), (405, "GET or POST", "DELETE", "/"),
                (406, "text/html", "POST", "/", {"gremlin": "1"}, {"Accept": "text/html"}),
                (411, "Content-Length", "POST", "/", None, {"Transfer-Encoding": "gzip"}),
                (411, "either", "POST", "/", "0\r\n\r\n", {**CHUNKED, "Content-Length": "5"}),
                *[(400, "malformed chunk", "POST", "/", body, CHUNKED)
                  for body in ("{}", "1\r\n{}\r\n", "\r\n", "2x\r\n", "f" * 17)],
                (400, "--max-message", "POST", "/", "1388\r\n" + " " * 5000, CHUNKED),
                (413, "--max-message", "POST", "/", " " * 5000)]:
            response = server.http(*asked)
            assert (response.status, cause in json.loads(response.body)["message"]) == (
                status, True), (asked, response.body)
        assert plain(data(server.http("GET", "/?gremlin=g.V().count()"))) == [0]


def test_a_client_that_leaves_cancels_and_one_that_pipelines_is_answered_once(shoal):
    def post(script):
        body = json.dumps({"gremlin": script})
        return f"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}"

    def get(script):
        return f"GET /?gremlin={quote(script)} HTTP/1.1\r\nHost: localhost\r\n\r\n"

    with serving(shoal) as server:
        for first in (post, get):
            with socket.create_connection(("127.0.0.1", server.port), 60) as link:
                link.sendall(first(ENDLESS).encode())
                server.await_metric("running_requests", 1)
            server.await_metric("running_requests", 0)

            with socket.create_connection(("127.0.0.1", server.port), 60) as link:
                link.sendall((first("1") + post("g.addV()") * 2).encode())
                answered = link.makefile("rb").read()
            assert answered.count(b"HTTP/1.1") == 1 and b"connection: close" in answered
        assert server.connect().ask("g.V().count()") == [0]
