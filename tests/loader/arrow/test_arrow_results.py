"""Results as Parquet and Arrow files, read back by pyarrow and DuckDB."""
import json
import os
import random

import pytest
from arrow import needs_arrow, run_python
from driver import SPILLING, TINY
from served import serving

SETUPS = [dict(), dict(ranks=3, env=SPILLING),
          *(pytest.param(how, marks=pytest.mark.long)
            for how in [dict(env=TINY), dict(ranks=2), dict(ranks=5, env=TINY)])]

GRAPH = """
g.addV('person').property(id, 1L).property('name', 'ann').property('age', 29).as('a').
  addV('person').property(id, 2L).property('name', 'bob').property('id', 'B-2').as('b').
  addV('book').property(id, 3L).property('pages', 300L).as('c').
  addE('knows').from('a').to('b').property(id, 7L).property('w', 0.5d).
  addE('read').from('a').to('c').property(id, 8L).iterate()
"""

READ = """
import json, pyarrow as pa, pyarrow.parquet as pq

def read(name):
    if name.lower().endswith(".parquet"):
        return pq.read_table(name)
    return (pa.ipc.open_stream if name.endswith("s") else pa.ipc.open_file)(name).read_all()

def describe(name):
    table = read(name)
    table.validate(full=True)
    schema = ", ".join(f"{field.name} {field.type}" for field in table.schema)
    rows = list(zip(*(column.to_pylist() for column in table.columns)))
    print(json.dumps([schema, rows], default=str))
"""

JSON = "extension<arrow.json>"
VERTEX = "struct<id: int64, label: string>"
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"

# A traversal, its schema, and its rows.
CASES = [
    ("inject(true, null, false)", "value bool", [[True], [None], [False]]),
    ("inject(1b, -2b)", "value int8", [[1], [-2]]),
    ("inject(1b, 300s, null)", "value int16", [[1], [300], [None]]),
    ("inject(1, 2, 3, 4, 5000000000L)", "value int64", [[1], [2], [3], [4], [5000000000]]),
    ("inject(1.5f)", "value float", [[1.5]]),
    ("inject(1, 2, 1.5f, 0.1d)", "value double", [[1], [2], [1.5], [0.1]]),
    ("inject(9007199254740993L, 0.5d)", f"value {JSON}", [["9007199254740993"], ["0.5"]]),
    ("inject(1, 2, 3, '3', null, [1])", f"value {JSON}",
     [["1"], ["2"], ["3"], ['"3"'], [None], ["[1]"]]),
    ("inject('NaN', NaN)", f"value {JSON}", [['"NaN"'], ['{"@type":"g:Double","@value":"NaN"}']]),
    ("inject('é', '', null, '=1')", "value string", [["é"], [""], [None], ["=1"]]),
    ("inject(1, -2.50m, 1E+3m, 7n)", "value decimal128(38, 2)",
     [["1.00"], ["-2.50"], ["1000.00"], ["7.00"]]),
    (f"inject({'9' * 38}n)", "value decimal128(38, 0)", [["9" * 38]]),
    (f"inject(-{'9' * 39}n)", "value decimal256(76, 0)", [["-" + "9" * 39]]),
    (f"inject({'9' * 77}n)", f"value {JSON}", [["9" * 77]]),
    (f"inject(UUID('{UUID}'), null)", "value extension<arrow.uuid>", [[UUID], [None]]),
    ("inject(datetime('1969-12-31T23:59:59.25Z'))", "value timestamp[us, tz=UTC]",
     [["1969-12-31 23:59:59.250000+00:00"]]),
    ("inject(datetime('2024-02-29T13:05-03:30'))", "value timestamp[us, tz=-03:30]",
     [["2024-02-29 13:05:00-03:30"]]),
    ("inject(datetime('2024-02-29T13:05+01:00'), datetime('2024-02-29T13:05:00.000000001Z'))",
     "value timestamp[ns, tz=UTC]",
     [["2024-02-29 12:05:00+00:00"], ["2024-02-29 13:05:00.000000001+00:00"]]),
    ("inject([1, null], [], null, [2L])", "value list<item: int64>",
     [[[1, None]], [[]], [None], [[2]]]),
    ("inject([a: 1, c: 'x'], [c: 'y'], [:], [a: 2.5d, b: [1], c: null])",
     "a double, b list<item: int32>, c string",
     [[1, None, "x"], [None, None, "y"], [None, None, None], [2.5, [1], None]]),
    ("inject([a: 1], [a: 2], null)", "value struct<a: int32>", [[{"a": 1}], [{"a": 2}], [None]]),
    ("inject([a: 1], [a: 2], 3)", f"value {JSON}", [['{"a":1}'], ['{"a":2}'], ["3"]]),
    ("inject([m: [x: 1]], [m: [y: 2]])", "m map<string, int32>", [[[["x", 1]]], [[["y", 2]]]]),
    ("inject([a: 1], [a: 2], [(3): 4, (null): 5])", f"value map<{JSON}, int32>",
     [[[['"a"', 1]]], [[['"a"', 2]]], [[["3", 4], ["null", 5]]]]),
    ("inject([(1): 'a', (2): 'b'])", "key int32, value string", [[1, "a"], [2, "b"]]),
    ("V().groupCount().by(label)", "key string, value int64", [["book", 1], ["person", 2]]),
    ("V().has('none').groupCount()", "key null, value null", []),
    ("V().has('none')", "value null", []),
    ("V().has('none').project('a', 'b')", "a null, b null", []),
    ("V(1).as('b', 'a').select(last, 'b', 'a').by('age').limit(0)", "b null, a null", []),
    ("V(1).project('a', 'b').by('age').by('none')", "a int32, b null", [[29, None]]),
    ("V().both().barrier().id().order()", "value int64", [[1], [1], [2], [3]]),
    ("V().order().by(id).fold()", f"value list<item: {VERTEX}>",
     [[[dict(id=1, label="person"), dict(id=2, label="person"), dict(id=3, label="book")]]]),
    ("V(3)", "id int64, label string", [[3, "book"]]),
    ("E(7)", "id int64, label string, outV int64, outVLabel string, inV int64, inVLabel string",
     [[7, "knows", 1, "person", 2, "person"]]),
    ("V(1).as('a').out('read').path()",
     f"labels list<item: list<item: string>>, objects list<item: {VERTEX}>",
     [[[["a"], []], [dict(id=1, label="person"), dict(id=3, label="book")]]]),
    ("V().order().by(id).project('z', 'a').by('age').by('name')", "z int32, a string",
     [[29, "ann"], [None, "bob"], [None, None]]),
    ("V().order().by(id).elementMap()",
     "~id int64, label string, age int32, id string, pages int64, name string",
     [[1, "person", 29, None, None, "ann"], [2, "person", None, "B-2", None, "bob"],
      [3, "book", None, None, 300, None]]),
    ("V(1).valueMap()", "age list<item: int32>, name list<item: string>", [[[29], ["ann"]]]),
]


def describe(shoal, names):
    printed = run_python(shoal.folder, READ + f"for name in {names}: describe(name)")
    return [tuple(json.loads(line)) for line in printed.splitlines()]


@needs_arrow
@pytest.mark.parametrize("how", SETUPS)
def test_values_have_the_same_arrow_types_on_any_ranks(shoal, how):
    endings = [".arrow", ".PARQUET"]
    names = [f"{number}{ending}" for ending in endings for number in range(len(CASES))]
    traversals = [case[0] for case in CASES] * len(endings)
    shoal.ask([GRAPH, *(f"g.with('output', '{name}').{text}"
                        for name, text in zip(names, traversals))], **how)
    for (schema, rows), (text, *expected) in zip(describe(shoal, names), CASES * 2, strict=True):
        schema = schema.replace("element:", "item:").replace(" ('m')", "").replace(" ('value')", "")
        assert [schema, rows] == expected, text


@needs_arrow
@pytest.mark.parametrize("how", [dict(), dict(ranks=2),
                                 dict(ranks=5, env={"SHOAL_SPILL_BYTES": "1"})])
def test_large_results_have_the_rows_of_their_csv(shoal, how):
    shoal.write("edges.txt", "".join(f"v{n} v{n * n % 9973} {n % 7}.5\n" for n in range(20000)))
    shoal.ok("import", "edges.txt")
    statements = [
        "algo(page_rank).write({file: {filename: 'rank.%s'}})",
        "algo(degree).params({order: 'desc', limit: 9000}).write({file: {filename: 'top.%s'}})",
        "algo(random_walk).params({walk_num: 1, seed: 1}).write({file: {filename: 'walk.%s'}})",
        "g.with('output', 'edge.%s').E().order().by(id).project('a', 'w')"
        ".by(outV().id()).by('weight')"]
    shoal.ask([text % ending for text in statements for ending in ("csv", "parquet")], **how)
    assert run_python(shoal.folder, """
        import duckdb
        for name in "rank", "top", "edge":
            rows = duckdb.sql(f"from '{name}.parquet'").fetchall()
            print(len(rows), rows == duckdb.sql(f"from '{name}.csv'").fetchall())
        walks = duckdb.sql("from 'walk.parquet'")
        print(len(walks), *walks.types)
        """).splitlines() == ["20000 True", "9000 True", "20000 True", "20000 VARCHAR VARCHAR[]"]


def random_literal(draw, depth, kind):
    """Mostly of one kind at each depth, so that columns keep their types for a while."""
    choice = kind[depth] if draw.random() < 0.9 else draw.randrange(6)
    if choice < 3 or depth == 3:
        return draw.choice([["1", "2L", "null"], ["0.5d", "3"], ["'a'", "''"]][choice % 3])
    if choice == 3:
        items = [random_literal(draw, depth + 1, kind) for _ in range(draw.randrange(3))]
        return f"[{', '.join(items)}]"
    keys = draw.sample("abc", draw.randrange(4)) if choice == 4 else ["a", "c"]
    entries = [f"{key}: {random_literal(draw, depth + 1, kind)}" for key in keys]
    return f"[{', '.join(entries) or ':'}]"


@needs_arrow
def test_random_values_lose_nothing_however_they_are_cut_up(shoal):
    draw = random.Random(1)
    kinds = [[draw.randrange(3 * (depth == 0), 6) for depth in range(4)] for _ in range(40)]
    lists = [", ".join(random_literal(draw, 0, kind) for _ in range(6)) for kind in kinds]
    for ending, how in [("jsonl", {}), ("arrow", {}), ("parquet", dict(ranks=2, env=TINY))]:
        shoal.ask([f"g.with('output', '{number}.{ending}').inject({items})"
                   for number, items in enumerate(lists)], **how)
    assert run_python(shoal.folder, READ + """
def plain(value, kind):
    if value is None:
        return None
    if isinstance(kind, pa.JsonType):
        return json.loads(value)
    if pa.types.is_map(kind):
        return {key: plain(item, kind.item_type) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: plain(value[field.name], field.type) for field in kind}
    return [plain(item, kind.value_type) for item in value] if pa.types.is_list(kind) else value

def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value

for number in range(40):
    table, other = read(f"{number}.arrow"), read(f"{number}.parquet")
    table.validate(full=True)
    rows = [plain(row, pa.struct(table.schema)) for row in table.to_pylist()]
    rows = [row["value"] for row in rows] if table.column_names == ["value"] else rows
    expected = list(map(json.loads, open(f"{number}.jsonl")))
    print(table.schema == other.schema and table.to_pylist() == other.to_pylist()
          and without_nulls(rows) == without_nulls(expected) or number)
""").split() == ["True"] * 40


@needs_arrow
def test_the_results_of_a_script_share_the_columns_of_one_file(shoal):
    script = ("g.inject([a: 1, b: 'x']); g.V(); g.inject(1, 2).fail(); g.inject([a: 0.5d], [c: 2]);"
              "g.inject(7)")
    for name, *flags in [["all.arrows"], ["all.feather"], ["named", "--format", "Arrow"]]:
        done = shoal.call("run", "--keep-going", "--output", name, *flags, "-e", script)
        assert (done.returncode, done.stdout) == (1, "")
    assert describe(shoal, ["all.arrows", "all.feather", "named"]) == 3 * [(
        "a double, b string, c int32, value int32",
        [[1, "x", None, None], [0.5, None, None, None], [None, None, 2, None],
         [None, None, None, 7]])]


@needs_arrow
def test_a_file_is_guarded_and_appears_whole_or_not_at_all(shoal):
    shoal.ask([GRAPH])
    shoal.write("old.parquet", "old")
    os.mkfifo(shoal.folder / "pipe.arrows")
    shoal.refuses({"g.with('output', 'old.parquet').V().fail('late')": "late",
                   "g.with('output', 'db/in.parquet').V()": "database",
                   "g.with('output', 'none/x.parquet').addV()": "cannot write none/x.parquet",
                   "g.with('output', 'pipe.arrows').V()": "need a regular file"}, ranks=2)
    assert "late" in shoal.error("run", "--output", "old.parquet",
                                 "-e", "g.V(); g.V().fail('late')")
    assert "would hold text" in shoal.error("run", "--format", "csv", "--output", "old.parquet",
                                            "-e", "g.V()")
    assert "needs a file" in shoal.error("run", "--format", "parquet", "-e", "g.V()", status=2)
    assert (shoal.folder / "old.parquet").read_text() == "old" and not shoal.files(".shoal*")


@needs_arrow
def test_a_server_writes_them_only_within_its_folder(shoal):
    shoal.ask([GRAPH])
    (shoal.folder / "open").mkdir()
    with serving(shoal, "--files", "open") as server:
        client = server.connect()
        client.refuses(403, "within the folder of --files", "g.with('output', '../x.parquet').V()")
        client.ask("g.with('output', 'x.parquet').V(3).id()")
    assert describe(shoal, ["open/x.parquet"]) == [("value int64", [[3]])]
    assert not shoal.files("x.*")


def test_without_the_module_nothing_runs(shoal):
    shoal.ask([GRAPH])
    before = shoal.stored()
    for command, *words in [
            ["run", "--output", "x.parquet", "-e", "g.addV()"],
            ["run", "-e", "g.addV(); g.with('output', 'x.arrow').V()"],
            ["run", "-e", "g.addV(); algo(degree).write({file: {filename: 'x.Feather'}})"],
            ["export", "x.parquet"]]:
        assert "scripts/add_parquet" in shoal.error(command, *words, env={"SHOAL_PARQUET": ""})
    assert shoal.stored() == before and not shoal.files("x.*")
