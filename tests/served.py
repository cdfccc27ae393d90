"""Starts `shoal serve` on a port of loopback that the system picks, and talks to it."""
import contextlib
import http.client
import json
import os
import re
import signal
import tempfile
import time

from driver import assert_sane, leak_check, plain
from graphbinary import read_response

from bench.gremlin_client import PARTIAL_CONTENT, WebSocket, request

ENDLESS = "g.inject(1).repeat(identity()).count()"


class Client(WebSocket):
    def responses(self):
        """Those to one request."""
        responses = [read_response(self.receive())]
        while responses[-1]["code"] == PARTIAL_CONTENT:
            responses.append(read_response(self.receive()))
        return responses

    def answer(self):
        """The last response to one request, with the results of all."""
        responses = self.responses()
        return {**responses[-1], "results": [row for each in responses for row in each["results"]]}

    def submit(self, gremlin, op=None, **arguments):
        self.send(request(gremlin, arguments, op))
        return self.answer()

    def ask(self, gremlin, **arguments):
        answer = self.submit(gremlin, **arguments)
        assert answer["code"] in (200, 204), (gremlin, answer)
        return plain(answer["results"])

    def refuses(self, code, cause, gremlin, **arguments):
        answer = self.submit(gremlin, **arguments)
        assert (answer["code"], cause in answer["message"]) == (code, True), (gremlin, answer)


class Server:
    def __init__(self, process, port, leader):
        self.process, self.port, self.leader = process, port, leader
        self.clients = []
        self.is_stopping = False

    def connect(self, **headers):
        self.clients.append(Client(self.port, headers, timeout=60))
        return self.clients[-1]

    def http(self, method, path, body=None, headers={}):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as link:
            body = json.dumps(body) if isinstance(body, dict) else body
            link.request(method, path, body, headers)
            response = link.getresponse()
            response.body = response.read()
            return response

    def metric(self, name):
        page = self.http("GET", "/metrics").body.decode()
        found = re.search(rf"^shoal_{re.escape(name)} (.*)", page, re.M)
        return float(found[1]) if found else 0

    def await_metric(self, name, value):
        await_truth(lambda: self.metric(name) == value)

    def stop(self):
        self.is_stopping = True
        os.kill(self.leader, signal.SIGTERM)


def await_truth(ask):
    deadline = time.monotonic() + 60
    while not (truth := ask()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return truth


@contextlib.contextmanager
def serving(shoal, *flags, env={}, **how):
    """At the end, SIGTERM must have it exit with 0."""
    with tempfile.TemporaryFile("a+") as log, shoal.running(
            "serve", "--listen", "127.0.0.1:0", *flags, stderr=log,
            env={**({} if how.get("ranks") else leak_check(0)), **env}, **how) as process:
        try:
            found = re.search(r":(\d+)/gremlin.* process (\d+)", process.stdout.readline())
            server = Server(process, int(found[1]), int(found[2]))
            try:
                yield server
            finally:
                for client in server.clients:
                    client.close()
                if not server.is_stopping:
                    server.stop()
            assert process.wait(60) == 0
        finally:
            log.seek(0)
            print(printed := log.read())
        assert_sane(printed)
