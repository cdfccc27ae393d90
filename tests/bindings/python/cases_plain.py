"""What needs no other package, in one process; see test_package.py."""
import copy
import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest
import shoal

EXAMPLES = Path(__file__).parents[3] / "examples"
ENDLESS = "algo(page_rank).params({loop_num: 2000000000})"


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("users.csv").write_text("id,name,age\n7,ann,36\n8,bo,51\n9,cy,\n")
    Path("orders.csv").write_text("source,target,amount\n7,8,5.5\n7,9,20\n8,9,7.5\n")
    with shoal.open(threads=2) as database:
        database.load(vertices={"user": "users.csv"}, edges=Path("orders.csv"))
        yield database


def one(db, script, /, **parameters):
    [value] = db.run(script, **parameters)
    return value


def count(db):
    return one(db, "g.V().count()")


@pytest.mark.parametrize("value", [
    None, True, -2**63, 2**63, -10**40, 0.1, float("inf"), "", "it's \"${x}\" \0 \\ é\n')).drop()",
    Decimal("1.50"), Decimal("-1E+30"), UUID(int=5), date(1, 1, 1),
    datetime(1969, 7, 20, 20, 17, 4, 5),
    datetime(9999, 1, 2, 3, 4, 5, 6, timezone(timedelta(hours=-9, minutes=-30))),
    [], [1, "a", [None, {2.5}]], {"a": {"b": []}}, {1: "x", (2, 3): "y", frozenset([4]): "z"},
], ids=ascii)
def test_a_parameter_comes_back_as_it_was(db, value):
    assert ascii(one(db, "g.V(7).constant(x)", x=value)) == ascii(value)


def test_parameters_last_for_one_call_and_variables_stay(db):
    db.run("x = 1; y = z + 1", z=5)
    assert one(db, "g.inject(x)", x=2) == 2
    with pytest.raises(shoal.SyntaxError):
        db.run("g.V(", x=3, z=4)
    assert db.run("g.inject(x, y)").to_list() == [1, 6]
    with pytest.raises(shoal.Error, match="unknown name"):
        db.run("g.inject(z)")


def test_parameters_of_any_name_and_shape(db):
    assert one(db, "g.V(script).values(self)", script=7, self="name") == "ann"
    assert one(db, "g.V().hasId(within(ids)).count()", ids=range(8, 100000)) == 2
    assert one(db, "g.V(who).values('name')", who=one(db, "g.V(8)")) == "bo"
    assert len(db.run("algo(degree).params({limit: n})", {"n": 2}).to_list()) == 2
    with pytest.raises(TypeError, match='cannot bind "x": .* bytes'):
        db.run("g.inject(x)", x=[b""])
    with pytest.raises(shoal.InvalidError, match='cannot bind "a b"'):
        db.query("g.V()", {"a b": 1})


def test_elements_and_their_kin(db):
    ann, bo = shoal.Vertex(7, "user"), shoal.Vertex(8, "user")
    path = one(db, "g.V(7).as('a').outE().has('amount', 5.5).inV().path()")
    assert list(path) == [ann, shoal.Edge(path[1].id, "edge", ann, bo), bo]
    assert path.labels == ({"a"}, set(), set())
    assert one(db, "g.V(8).outE().properties()") == shoal.Property("amount", 7.5)
    assert one(db, "g.V(8).properties('age')").value == 51
    assert one(db, "g.V(9).elementMap()") == {"id": 9, "label": "user", "name": "cy"}
    assert one(db, "g.V().out().groupCount()") == {bo: 1, shoal.Vertex(9, "user"): 2}
    assert dict(db.run("g.V().out().groupCount().by(id).unfold()")) == {8: 1, 9: 2}
    assert one(db, "g.V(9).groupCount().by(valueMap())") == {(("name", ("cy",)),): 1}
    assert len(one(db, "g.V(7).outE().subgraph('s').cap('s')").edges) == 2
    assert sorted(db.run("g.V(7).values()"), key=str) == [36, "ann"]


def test_keys_that_python_would_confuse_lose_nothing(db):
    assert sorted(map(repr, one(db, "g.inject(1, true, true).groupCount()"))) == [
        "Entry(key=1, value=1)", "Entry(key=True, value=2)"]
    assert one(db, "g.V(9).property('id', 'own').elementMap('id')") == {
        "T.id": 9, "label": "user", "id": "own"}


def test_a_result_can_be_read_again_and_after_closing(db):
    result = db.run("g.V(7).drop(); g.inject(xs).unfold()", xs=range(5000))
    first = iter(result)
    assert next(first) == 0
    db.close()
    assert result.to_list() == list(range(5000)) and list(first) == list(range(1, 5000))
    assert result.num_rows == 5000


def test_a_table_shows_text_as_text(db):
    result = db.run("g.inject(row)", row={"<b>": "<script>&\x1b[0m\u202e" + "x" * 100})
    assert "<th>&lt;b&gt;</th>" in result._repr_html_()
    assert r"<td>&lt;script&gt;&amp;\x1b[0m\u202exx" in result._repr_html_()
    assert "\x1b" not in repr(result) and "x…" in repr(result)
    lines = repr(db.run("g.inject(xs).unfold()", xs=range(5000))).splitlines()
    assert lines[:3] + lines[22:] == ["value", "-----", "0", "(5,000 rows, of which 20 are shown)"]
    assert repr(db.run("g.V(0)")) == "(0 rows)"


def test_errors_have_their_kinds_and_change_nothing(db):
    for error, call in [
            (shoal.SyntaxError, lambda: db.run("g.addV(); g.V(")),
            (shoal.SyntaxError, lambda: db.load("users.csv", incrmental=True)),
            (shoal.InvalidError, lambda: db.run("g.addV().fail()")),
            (shoal.InvalidError, lambda: db.load("users.csv")),
            (shoal.IOError, lambda: db.load("missing.csv")),
            (shoal.Error, lambda: shoal.open("users.csv")),
            (TypeError, lambda: db.load(edges=[(1, 2)])),
            (TypeError, lambda: copy.copy(db)),
            (ValueError, lambda: shoal.open("")),
            (ValueError, lambda: shoal.open(memory="lots"))]:
        with pytest.raises(error):
            call()
        assert count(db) == 3
    with shoal.open(db.path, timeout=0.05) as hasty, pytest.raises(shoal.LimitError):
        hasty.run(ENDLESS)


def test_flags_are_keywords(db):
    Path("-a.csv").write_text("10;007\n")
    Path("b1.txt").write_text("10 11\n")
    Path("b2.txt").write_text("11 12\n")
    flags = dict(header=False, separator=";", id="column1", label="code")
    sources = [shoal.Source("b?.txt", undirected=True, label="near"),
               shoal.Source("-a.csv", **flags)]
    db.load(*sources, dangling="create", dry_run=True)
    assert count(db) == 3
    db.load(sources, dangling="create", dry_run=False, type={"column2": "string"})
    assert one(db, "g.V().groupCount().by(label)") == {"user": 3, "code": 1, "vertex": 2}
    assert one(db, "g.V(10).values()") == "007"
    assert one(db, "g.E().hasLabel('near').count()") == 2
    db.load(delete="users.csv")
    assert count(db) == 3


def test_warnings_and_notices_reach_python(db, caplog, capfd):
    Path("bad.csv").write_text("start,end\n7,404\n")
    with pytest.warns(shoal.ShoalWarning) as caught:
        [account] = db.load("bad.csv", dangling="fail", rejects=Path("rejects.csv"))
    assert (account["read"], account["rejected"]) == (1, 1)
    assert "rejected; see rejects.csv" in str(caught[-1].message)
    assert caught[-1].filename == __file__
    assert len(caplog.messages) == 1 and '"start"' in caplog.text and capfd.readouterr() == ("", "")


def test_an_export_loads_again(db):
    db.export("all.json", format="graphson")
    with shoal.open() as again:
        again.load("all.json")
        assert one(again, "g.E().values('amount').sum()") == 33


def test_a_plugin_finds_the_api(db):
    db.add_plugin(Path(os.environ["BUILD"], "shoal-islands.so"))
    assert len(db.run("algo(islands).params({map_reduce: 'sizes'})").to_list()) == 1
    db.load(EXAMPLES / "crew.adj", plugin=Path(os.environ["BUILD"], "shoal-adjacency.so"),
            format="adjacency")
    assert count(db) == 6


def test_a_transaction_is_one_commit(db):
    Path("more.csv").write_text("id\n10\n")
    other = shoal.open(db.path)
    with pytest.raises(ZeroDivisionError), db.transaction():
        db.load("more.csv")
        assert count(db) == 4
        1 / 0
    with pytest.raises(shoal.InvalidError, match="nothing was committed"), db.transaction():
        db.run("g.addV()")
        with pytest.raises(shoal.InvalidError):
            db.run("g.V().fail()")
        with pytest.raises(shoal.InvalidError, match="rolled the transaction back"):
            db.load("more.csv")
    assert count(db) == 3
    with db.transaction():
        db.run("g.addV()")
        with pytest.raises(shoal.InvalidError, match="do not nest"), db.transaction():
            pass
        db.load("more.csv")
        assert (count(db), count(other)) == (5, 3)
    assert count(other) == 5


def test_threads_share_a_database_but_not_a_transaction(db):
    def add(number):
        if number % 2:
            return db.run("g.addV('kept').property('n', n)", n=number)
        with pytest.raises(KeyError), db.transaction():
            db.run("g.addV('undone')")
            time.sleep(0.001)
            raise KeyError

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(40)))
    assert sorted(db.run("g.V().not(hasLabel('user')).coalesce(values('n'), label())")) == list(
        range(1, 40, 2))


def soon(db, action):
    """From another thread, which runs only if the GIL is free, once the statement has begun."""
    def wait():
        while not db._session.current:
            time.sleep(0.001)
        action()
    threading.Thread(target=wait).start()


def test_ctrl_c_stops_a_statement_or_a_load(db):
    def handlers():
        return [line for line in Path("/proc/self/status").read_text().splitlines()
                if line.startswith(("SigCgt", "SigIgn"))]

    before = handlers()
    os.mkfifo("nobody-writes.csv")
    for call in (lambda: db.run(ENDLESS), lambda: db.load("users.csv", "nobody-writes.csv")):
        soon(db, lambda: os.kill(os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            call()
        assert count(db) == 3
    soon(db, db.interrupt)
    with pytest.raises(shoal.LimitError, match="cancelled"):
        db.run(ENDLESS)
    assert count(db) == 3 and handlers() == before


def test_progress_goes_to_a_function(db, monkeypatch):
    monkeypatch.setenv("SHOAL_PROGRESS_MILLISECONDS", "100")
    lines = []
    watched = shoal.open(db.path, progress=lambda line: (lines.append(line), watched.interrupt()))
    with watched, pytest.raises(shoal.LimitError):
        watched.run(ENDLESS)
    assert lines[0].startswith("computing: 0%") and lines[-1] == ""


def test_a_closed_database_refuses_and_leaves_nothing(db):
    threads = threading.active_count()
    db.close()
    db.close()
    db.interrupt()
    with pytest.raises(shoal.InvalidError, match="closed"):
        count(db)
    forgotten = shoal.open().path
    gc.collect()
    assert not os.path.exists(db.path) and not os.path.exists(forgotten)
    assert threading.active_count() == threads - 1


def test_a_database_stays_where_it_was_opened(db, monkeypatch):
    with shoal.open("kept") as kept:
        monkeypatch.chdir("/")
        kept.run("g.addV()")
    with shoal.open(kept.path) as again:
        assert count(again) == 1
