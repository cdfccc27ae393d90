"""Exports as Parquet and Arrow: what other programs read, and what an import gets back."""
import json

import pytest
from arrow import needs_arrow, run_python
from driver import SPILLING

pytestmark = needs_arrow

UUID = "UUID('0f8fad5b-d9cb-469f-a165-70867728950e')"

# The values of each key, which go to one vertex after another.
VALUES = {
    "flag": ["true", "false"], "tiny": ["1b"], "short": ["-2s"], "int": ["3"], "long": ["4L"],
    "float": ["0.1f"], "double": ["0.1d", "NaN", "-Infinity"],
    "text": ["''", "'007'", "'a;b\\n'"], "big": ["5n", f"-{'9' * 70}n"], "huge": [f"{'9' * 90}n"],
    "decimal": ["1.25m", "-3.00m"], "uuid": [UUID],
    "utc": ["datetime('1969-12-31T23:59:59.000000001Z')"],
    "zoned": ["datetime('2024-02-29T13:05+05:30')"],
    "zones": ["datetime('2024-02-29T13:05+01:00')", "datetime('2024-02-29T13:05Z')"],
    "mixed": ["1", "1L", "'1'", "[1]", "1.5m", "7n"],
    "list": ["[1, null, 2]", "[]"], "mixed list": ["[1, 2L, 'a', [2n]]"],
    "record": ["[a: 1, b: ['x']]", "[a: 2, b: []]"], "map": ["[a: 1]", "[b: null]", "[:]"],
    "gaps": ["[a: 1, b: null]", "[a: null, b: null]"],
    "keyed": ["[(1): 'a', x: 2]"], "set": ["[1, 2].toSet()"],
    "id": ["1"], "label": ["'x'"], "source": ["2"], "a:Int": ["'x'", "2"], "b:c": ["1"],
    "end\\\\": ["1", "'x'"], " padded": ["1", "'x'"], "x:Any": ["1"], "y[]": ["1"],
}
IDS = ["1L", "'two'", "3L", "'007'", "-5L", "6L"]

GRAPH = [
    *(f"g.addV('{'a;b' if number else 'c'}').property(id, {each})"
      + "".join(f".property('{key}', {values[number]})" for key, values in VALUES.items()
                if number < len(values)) for number, each in enumerate(IDS)),
    "g.V(1).property(list, 'tags', 'b').property(list, 'tags', 2).property(list, 'tags', 'b')",
    "g.V(3).property(list, 'tags', 'c').property(list, 'nums', 2).property(list, 'nums', 1)",
    "g.V(1).addE('x;y').to(V('two')).property(id, 'e').property('w', 0.5f).property('label', 1)",
    "g.V('007').addE('z').to(V(-5)).property('w', [1L])"]

CONTENTS = ["g.V().order().by(id).valueMap(true)", "g.E().order().by(id).elementMap()"]


def contents(shoal, db):
    """With all types, each key on a line."""
    return [json.dumps(reply).replace('], "', '],\n"').splitlines()
            for reply in shoal.replies(CONTENTS, db=db)]


@pytest.mark.parametrize("path, how", [
    ("g.parquet", dict()), ("g.Feather", dict(ranks=2)), ("parts.arrows/", dict(ranks=5)),
    ("g.parquet", dict(ranks=3, env=SPILLING))])
def test_an_import_gets_the_same_graph_back(shoal, path, how):
    shoal.ask(GRAPH)
    assert "warning" not in shoal.ok("export", path, **how).stderr
    shoal.ok("import", path, db="copy")
    assert contents(shoal, "copy") == contents(shoal, "db")


def test_other_programs_get_their_own_types_back(shoal):
    run_python(shoal.folder, """
        import duckdb
        duckdb.sql('''
            copy (select i as id, i::int1 as tiny, 'v' || i as name, md5(i::text)::uuid as uuid,
                date '2024-01-01' + i::int as day, timestamp '2024-01-01 10:00:00.5' as local,
                timestamptz '2024-01-01 10:00:00+02' as zoned, (i / 4)::decimal(38, 2) as price,
                [i, null] as list, {a: i, b: if(i % 3, 'x', null)} as record,
                map {i: 'x'} as map,
                if(i % 2, null, 0.5::float) as rare from range(100) t(i)) to 'v.parquet';
            copy (select i as source, i * i % 100 as target, i::double as w from range(100) t(i))
                to 'e.parquet' ''')
        """)
    shoal.ok("import", "--undirected", "v.parquet", "e.parquet")
    assert "warning" not in shoal.ok("export", "--format", "parquet", "out/", ranks=3).stderr
    assert run_python(shoal.folder, """
        import duckdb
        for name, kind, ids in [("v", "vertices", '"~id" as id'),
                                ("e", "edges", '"~from" as source, "~to" as target')]:
            source = duckdb.sql(f"from '{name}.parquet'")
            copy = duckdb.sql(f"select {ids}, * from 'out/{kind}-*.parquet'")
            copy = copy.select(*source.columns)
            print(source.types == copy.types or copy.types, len(copy), len(source.except_(copy)))
        """).splitlines() == ["True 100 0"] * 2
    shoal.ok("import", "out", db="copy")
    assert shoal.ask(["show().edge_schema()"], db="copy") == shoal.ask(["show().edge_schema()"])


def test_changes_and_empty_graphs_are_exported(shoal):
    shoal.ask(["g.addV('a').property(id, 1).addV('a').property(id, 2)", "create().snapshot('s')",
               "g.V(1).drop()", "g.V(2).property('k', 5)"])
    shoal.ok("export", "--snapshot", "s", "old.parquet")
    shoal.ok("export", "--since", "s", "new.parquet")
    shoal.ok("import", "old.parquet", db="copy")
    shoal.ok("import", "--incremental", "new.parquet", db="copy")
    assert shoal.ask(CONTENTS, db="copy") == [[{"id": 2, "label": "a", "k": [5]}], []]


def test_an_export_replaces_only_its_like(shoal):
    shoal.ask(["g.addV().property('k', 1, 'meta', 2)"])
    assert "meta-properties: 1 left out" in shoal.ok("export", "out.parquet").stderr
    shoal.ok("export", "--format", "parquet", "out.parquet/")
    before = shoal.files("out.parquet/*")
    assert [path.name for path in before] == ["edges-00000.parquet", "vertices-00000.parquet"]
    assert "which holds" in shoal.error("export", "--format", "csv", "out.parquet")
    for other in ["csv/vertices.csv", "spark/part-00000.parquet"]:
        shoal.write(other, "data")
        assert "which holds" in shoal.error("export", "--format", "parquet", other.split("/")[0])
    assert "leave out that ending" in shoal.error("export", "x.parquet.gz", status=2)
    assert "needs a folder" in shoal.error("export", "--format", "arrows", "-", status=2)
    assert shoal.files("out.parquet/*") == before and not shoal.files(".shoal*")
