"""node_filter and edge_filter."""
import json

from sample import EDGES, VERTICES

ALL = 'nodes: {"*": []}, edges: {"*": ["*"]}'


def create(name, config):
    return f'create().project("{name}", {{{config}}})'


def contents(name, vertices, edges):
    g = f'g.with("project", "{name}")'
    edges = [edge for edge in edges if {edge.source, edge.target} <= set(vertices)]
    return {f"{g}.V().id()": vertices,
            f"{g}.E().id()": [edge.id for edge in edges],
            f"{g}.V().in().id()": [edge.source for edge in edges],
            f'{g}.E().values("stars")': [
                edge.properties["stars"] for edge in edges if "stars" in edge.properties]}


def test_a_filtered_projection_lasts_on_any_number_of_ranks(gremlin):
    young = [vertex for vertex, (_, keys) in VERTICES.items() if keys.get("age", 0) < 40]
    liked = [edge for edge in EDGES if edge.properties.get("stars", 5) > 3]
    nodes, edges = 'node_filter: __.not(has("age", gte(40)))', 'edge_filter: not(has("stars", 3))'
    gremlin.ask([create("nodes", f"{ALL}, {nodes}"), create("edges", f"{edges}, {ALL}"),
                 create("both", f"{ALL}, {nodes}, {edges}"),
                 create("none", f'{ALL}, node_filter: has("name", "nobody")'),
                 create("far", 'nodes: {"person": []}, edges: {"knows": []}, '
                               'node_filter: out("wrote").in("read").has("name", "di")')])
    wanted = {**contents("nodes", young, EDGES), **contents("edges", VERTICES, liked),
              **contents("both", young, liked), 'g.with("project", "none").V()': [],
              'g.with("project", "far").E().id()': [101, 102],
              "g.V().id()": VERTICES, "g.E().id()": [edge.id for edge in EDGES]}
    gremlin.check(wanted)

    gremlin.shoal.ask(['create().node_schema("later")', "compact().graph()"])
    gremlin.how["ranks"] = 0 if gremlin.how["ranks"] else 2
    gremlin.check(wanted)
    gremlin.shoal.ok("check")


def test_algorithms_and_exports_see_the_filter_and_a_drop_frees_its_files(gremlin_once):
    shoal = gremlin_once.shoal
    segments = shoal.files("db/segments/*")
    _, degrees = shoal.ask([create("p", f'{ALL}, edge_filter: has("weight", gt(0.9))'),
                            'algo(degree).params({project: "p", direction: "out"})'])
    assert {row["_id"] for row in degrees if row["degree_centrality"]} == {2, 3, 4}
    shoal.ok("export", "--project", "p", "--format", "graphson", "p.json")
    lines = map(json.loads, (shoal.folder / "p.json").read_text().splitlines())
    assert sum(len(edges) for line in lines for edges in line.get("outE", {}).values()) == 3
    shoal.ask(['drop().project("p")', "compact().graph()"])
    assert len(shoal.files("db/segments/*")) == len(segments)


def test_a_wrong_filter_leaves_nothing_behind(gremlin):
    gremlin.refuses({create("p", f"{ALL}, {config}"): cause for config, cause in {
        'node_filter: "age > 1"': "statements.uql:1:76: expected a traversal that only reads",
        "edge_filter: 7": "statements.uql:2:76: expected a traversal that only reads",
        "node_filter: gt(1)": "statements.uql:3:76: expected a traversal that only reads",
        "node_filter: drop()": "only reads",
        'node_filtr: has("age")': 'did you mean "node_filter"',
        'node_filter: has("age"), edge_filter: out()': "a vertex",
        'edge_filter: hass("age")': 'did you mean "has"',
    }.items()})
