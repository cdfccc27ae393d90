"""A small database with a history, and how to tell what it holds."""
import json
import re

import sample
from driver import hashable, plain
from scripted import project

FILES = {"people.csv": "id,name,age:int\n20,flo,31\n21,gus,\n",
         "links.csv": "from,to,weight\n20,21,0.5\n21,1,2\n"}
FILTERED = ('create().project("{}", {{nodes: {{"*": ["age"]}}, edges: {{"knows": []}}, '
            'node_filter: __.has("age", lt(40)), replace: true}})')

GRAPH = ['g.V().project("id", "label", "properties").by(id).by(label).'
         'by(properties().group().by(id).by(union(key(), value(), valueMap()).fold()))',
         "g.E().elementMap()"]
PROJECTED = 'g.with("project", "{}").V().union(elementMap(), outE().elementMap())'
SNAPSHOT = 'g.with("snapshot", "s").V().union(elementMap(), outE().elementMap())'


def stock(shoal):
    """Has patches, deletions, and a projection `p` of an earlier version."""
    for name, text in FILES.items():
        shoal.write(name, text)
    shoal.ok("import", "--shards", 2, shoal.write("sample.json", sample.graphson()))
    shoal.ask([project("p"), 'g.V(5).drop()', 'g.V(2).property("age", 26)'])


def unordered(reply):
    return frozenset(map(hashable, plain(reply["result"])))


def contents(shoal, **how):
    """The graph, the finished projections with what they hold, and the snapshot `s`."""
    names = ["p", "q"]
    listed, snapshot, *replies = shoal.replies(
        ["show().project()", SNAPSHOT, *GRAPH, *map(PROJECTED.format, names)], **how)
    finished = {row["name"] for row in plain(listed["result"]) if row["status"] == "DONE"}
    projected = dict(zip(names, replies[len(GRAPH):]))
    for reply in [*replies[:len(GRAPH)], *map(projected.get, finished)]:
        assert "error" not in reply, json.dumps(reply)
    return ([unordered(reply) for reply in replies[:len(GRAPH)]],
            {name: unordered(projected[name]) for name in finished},
            "no snapshot" in json.dumps(snapshot) or unordered(snapshot))


def assert_tidy(shoal):
    """The database is sound, and has no file that it does not need."""
    segments = int(re.search(r"segments: (\d+)", shoal.ok("check").stderr)[1])
    assert len(shoal.files("db/segments/*")) == segments
    pins = {path.name for path in shoal.files("db/pins/*")}
    assert pins == {path.name.split(".")[0] for path in shoal.files("db/projections/*.image")}
    assert len(pins) <= len(shoal.files("db/projections/*.entry"))
    needed = (r"MANIFEST|(projections/)?LOCK|jobs/(LAST|\d+)|segments/.*|(pins|snapshots)/\w+"
              r"|projections/.*\.(entry|image)|cache/.*\.image")
    names = [str(path.relative_to(shoal.folder / "db"))
             for path in shoal.files("db/**/*") if path.is_file()]
    assert not [name for name in names if not re.fullmatch(needed, name)]
