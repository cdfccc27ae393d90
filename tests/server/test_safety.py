"""What a server refuses unless it is told otherwise."""
import base64
import json
import stat

import pytest
from served import serving

from bench.gremlin_client import bytecode, request


def basic(secret):
    return {"Authorization": "Basic " + base64.b64encode(secret.encode()).decode()}


def test_an_address_that_others_can_reach_is_refused_at_the_start(shoal):
    shoal.write("users", "ann:scrypt:2:1:1:" + "0" * 32 + ":" + "0" * 64 + "\n")
    for flags, cause in [
            (["--listen", "0.0.0.0:0"], "needs --credentials"),
            (["--listen", "[::]:0", "--proxy-ends-tls"], "needs --credentials"),
            (["--listen", "0.0.0.0:0", "--credentials", "users"], "passwords need TLS"),
            (["--listen", "localhost"], "HOST:PORT"), (["--tls-key", "users"], "takes both"),
            (["--allow-origin", "*"], "one origin")]:
        assert cause in shoal.error("serve", *flags, status=2)
    for flags, cause in [
            (["--tls-key", "users", "--tls-certificate", "users"], "users as the certificate"),
            (["--credentials", shoal.write("empty", "")], "lists no user"),
            (["--credentials", shoal.write("plain", "\nann:secret\n")], "plain:2: expected"),
            (["--files", "users"], "cannot open users"), (["--read-only"], "no database at db")]:
        assert cause in shoal.error("serve", "--listen", "0", *flags)
    assert "needs --credentials" in shoal.error("serve", "--listen", "0.0.0.0:0", ranks=2, status=2)
    assert not shoal.files("db")


def test_only_a_user_with_the_right_password_gets_in(shoal):
    for user, password in [("ann", "old\n"), ("ann", "sé:cret\r\n")]:
        assert shoal.call("password", "--credentials", "users", user, stdin=password,
                          db=None).returncode == 0
    users = shoal.folder / "users"
    assert stat.S_IMODE(users.stat().st_mode) == 0o600
    assert users.read_text().startswith("ann:scrypt:") and users.read_text().count("\n") == 1
    assert "empty" in shoal.error("password", "--credentials", "users", "bo", db=None)

    def log_in(client, secret):
        client.send(request(None, {"sasl": base64.b64encode(secret).decode()}, "authentication"))

    with serving(shoal, "--credentials", "users", "--max-connections", 5) as server:
        strangers = [server.connect() for _ in range(5)]
        client = server.connect()
        for secret, code in [(b"\0ann\0old", 401), (b"ann", 401), ("\0ann\0sé:cret".encode(), 200)]:
            client.send(request("g.addV().count()"))
            client.send(request("g.V().count()"))
            assert client.answer()["code"] == 407
            log_in(client, secret)
            answers = [client.answer(), client.answer()]
            assert [answer["code"] for answer in answers] == [code, code]
        assert client.ask("g.V().count()") == [1]
        assert strangers[0].receive() == b""
        assert server.connect(**basic("ann:sé:cret")).ask("1") == [1]

        assert server.http("GET", "/health").status == 200
        for asked in [("GET", "/metrics", None), ("POST", "/", {"gremlin": "1"})]:
            refused = server.http(*asked)
            assert refused.status == 401 and "Basic" in refused.headers["WWW-Authenticate"]
            assert server.http(*asked, basic("ann:sé:cret")).status == 200
        assert server.http(*asked, basic("bo:sé:cret")).status == 401


def test_a_foreign_page_or_name_gets_403(shoal):
    with serving(shoal, "--allow-origin", "http://tool.test:3000/", "--allow-host",
                 "graphs.test") as server:
        own = f"127.0.0.1:{server.port}"
        for headers, is_allowed in [
                ({"Origin": "http://page.test"}, False), ({"Origin": "null"}, False),
                ({"Origin": "http://127.0.0.1:3000"}, False),
                ({"Origin": "http://tool.test:3000.page.test"}, False),
                ({"Host": "page.test", "Origin": "http://page.test"}, False),
                ({"Host": "localhost.page.test"}, False), ({"Host": "192.0.2.1"}, False),
                ({"Referer": f"http://page.test/{own}"}, False),
                ({"Sec-Fetch-Site": "cross-site"}, False), ({"Sec-Fetch-Site": "none"}, True),
                ({"Origin": f"http://{own}"}, True), ({"Host": "LocalHost:1"}, True),
                ({"Host": "[::1]:1"}, True), ({"Host": "graphs.test"}, True),
                ({"Origin": "http://tool.test:3000", "Sec-Fetch-Site": "cross-site"}, True)]:
            assert server.connect(**headers).status == (101 if is_allowed else 403), headers
            for asked in [("POST", "/", {"gremlin": "1"}), ("GET", "/?gremlin=1", None),
                          ("OPTIONS", "/gremlin", None)]:
                response = server.http(*asked, headers)
                assert response.status == (200 if is_allowed else 403), (asked, headers)
        assert response.headers["Access-Control-Allow-Origin"] == "http://tool.test:3000"
        assert "--allow-origin" in json.loads(server.http(
            "GET", "/metrics", None, {"Origin": "http://page.test"}).body)["message"]


def writers_of(path):
    return [f'g.with("output", "{path}").V().id()',
            f'algo(degree).write({{file: {{filename: "{path}"}}}})',
            f'g.withStrategies(OptionsStrategy(output: "{path}")).V().id()',
            bytecode([["V"], ["id"]], [["with", "output", str(path)]])]


@pytest.mark.parametrize("ranks", [0, 2])
def test_files_are_written_only_within_the_folder_that_is_opened(shoal, ranks):
    kept = shoal.folder / shoal.write("outside/kept.csv", "kept")
    folder = shoal.folder / "open"
    (folder / "inner").mkdir(parents=True)
    shoal.ask(["g.addV().property(id, 1)"], db="open/db")
    for name, target in {"out": kept.parent, "link.csv": kept, "loose.csv": "../new.csv",
                         "in": "inner"}.items():
        (folder / name).symlink_to(target)
    (shoal.folder / "opened").mkdir()

    with serving(shoal, "--files", "open", db="open/db", ranks=ranks) as server:
        client = server.connect()
        for path in ["../new.csv", "inner/../../new.csv", "out/new.csv", "link.csv", "loose.csv",
                     "out/missing/new.csv", kept, shoal.folder / "opened/new.csv", "inner", ".."]:
            for writer in writers_of(path):
                client.refuses(403, "within the folder of --files", writer)
        client.refuses(597, "into the database", writers_of("db/new.csv")[0])
        for writer in (writers_of("in/0.csv")[0], writers_of(folder / "1.csv")[1]):
            client.ask(writer)
    assert (folder / "inner/0.csv").read_text() == "1\n" and "1,0" in (folder / "1.csv").read_text()
    assert kept.read_text() == "kept" and not shoal.files("**/new.csv")


def test_a_read_only_server_changes_nothing_and_has_no_files(shoal):
    project = 'create().project("%s", {nodes: {"*": []}, edges: {"*": []}})'
    shoal.ask(["g.addV().property(id, 1)", project % "all", 'create().snapshot("old")'])
    before = shoal.stored()
    with serving(shoal, "--read-only") as server:
        client = server.connect()
        for writer in writers_of("new.csv"):
            client.refuses(403, "start the server with --files", writer)
        for change in ["g.addV()", "x = g.V().drop().iterate().toList()", bytecode([["addV"]]),
                       'insert().into(@default).nodes({_id: "a"})', "compact().graph()",
                       'algo(degree).write({db: {property: "d"}})', project % "new",
                       'drop().project("all")', 'create().node_schema("s")', "clear().job(1)",
                       'create().snapshot("s")', 'restore().snapshot("old")',
                       'drop().snapshot("old")', "alter().graph().set({strict: true})",
                       "v = g.V(1).next(); v.remove()", "g.tx().begin()"]:
            client.refuses(403, "--read-only", change)
        client.refuses(403, "--read-only", bytecode([["addV"]]), session="driver")
        client.refuses(597, "not supported", 'g.io("db/MANIFEST").read()')
        assert client.ask('algo(degree).params({project: "all"})') == [
            {"_id": 1, "degree_centrality": 0}]
    assert shoal.stored() == before and not shoal.files("new.csv")
