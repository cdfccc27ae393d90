"""path(), simplePath(), cyclicPath(), and the steps that read labels."""
from sample import EDGES, VERTICES


def both(vertex):
    return ([edge.target for edge in EDGES if edge.source == vertex]
            + [edge.source for edge in EDGES if edge.target == vertex])


def walks(hops):
    return [[vertex] for vertex in VERTICES] if hops == 0 else [
        walk + [vertex] for walk in walks(hops - 1) for vertex in both(walk[-1])]


def simple(objects):
    return len(set(objects)) == len(objects)


def read(walk, key):
    return [VERTICES[vertex][1].get(key) for vertex in walk]


IDS = ".path().by(id).select(values)"
THREE = "g.V().as('a').both().as('b').both().as('c').both()"


def test_paths_and_their_filters(gremlin):
    gremlin.check({
        THREE + IDS: walks(3),
        THREE + ".path().from('b').to('c').by('name').by(label).select(values)": [
            [read(walk, "name")[1], VERTICES[walk[2]][0]] for walk in walks(3)],
        THREE + ".path().to('b').by('age').select(values)": [
            read(walk[:2], "age") for walk in walks(3) if None not in read(walk[:2], "age")],
        THREE + ".simplePath()" + IDS: filter(simple, walks(3)),
        THREE + ".barrier().simplePath()" + IDS: filter(simple, walks(3)),
        THREE + ".cyclicPath()" + IDS: [walk for walk in walks(3) if not simple(walk)],
        THREE + ".simplePath().from('b')" + IDS: [walk for walk in walks(3) if simple(walk[1:])],
        THREE + ".cyclicPath().by('age').to('c')" + IDS: [
            walk for walk in walks(3)
            if None not in read(walk[:3], "age") and not simple(read(walk[:3], "age"))],
        "g.V().repeat(both().simplePath()).times(4).count()": [len(list(filter(simple, walks(4))))],
        "g.V().where(both().both().cyclicPath()).count()": [8],
        "g.V(1).outE('lives').inV().values('name').path().by('name').by(id)"
        ".by(__.in().in().count()).by().select(values)": [["ada", 114, 2, "oslo"]],
        "g.V(1).repeat(out('knows').as('x')).times(3).path().from('x').by(id).select(values)":
            [[1], [1], [4], [4]],
        "g.V().out().count().path().select(values)": [[len(EDGES)]],
    })


def test_labels_lie_on_the_path(gremlin):
    paths = gremlin.ask([
        "g.V().as('a').both().as('b', 'c').has('name').as('d', 'b').both().barrier().as('e')"
        ".both().path().select(keys)"])[0]
    assert len(paths) == len(walks(3))
    for labels in paths:
        assert [sorted(each) for each in labels] == [["a"], ["b", "c", "d"], ["e"], []]


def test_long_paths_are_checked_too(gremlin_once):
    steps = "".join(f".constant({number})" for number in range(1, 50))
    gremlin_once.check({
        f"g.inject(0, 7){steps}.{step}.path().unfold().count()": [50]
        for step in ("simplePath()", "cyclicPath()")})


def test_pops_and_dedup_by_labels(gremlin):
    twice = "g.V().as('v').both().as('v').both().as('w')"
    gremlin.check({
        "g.V(1).union(as('a'), identity(), identity()).barrier().path().dedup().count()": [2],
        "g.V(1).as('a').inject(7).select('a').id()": [1],
        "g.V(1).as('a', 'b').select('a', 'b').inject([a: 7]).select('a').is(7)": [7],
        twice + ".select(first, 'v').id()": [walk[0] for walk in walks(2)],
        twice + ".select(last, 'v').id()": [walk[1] for walk in walks(2)],
        twice + ".select(all, 'v').map(unfold().id().fold())": [walk[:2] for walk in walks(2)],
        twice + ".select(mixed, 'v', 'w').by(unfold().count()).by(id)": [
            {"v": 2, "w": walk[2]} for walk in walks(2)],
        THREE + ".dedup('a', 'c').select('a', 'c').by(id)": [
            {"a": a, "c": c} for a, c in {(walk[0], walk[2]) for walk in walks(3)}],
        THREE + ".dedup('a', 'b').by('age').count()": [
            len({tuple(read(walk, "age")) for walk in walks(1) if None not in read(walk, "age")})],
        "g.V().project('l', 'n').by(label).by(both().count()).dedup('l').select('l')":
            ["person", "book", "city"],
        "g.V(1, 2).local(both().as('a').both().dedup('a').count())": [
            len(set(both(1))), len(set(both(2)))],
    })


def test_bad_bounds_are_refused(gremlin_once):
    gremlin_once.refuses({
        THREE + ".path().from('z')": 'the path has no label "z"',
        THREE + ".simplePath().from('c').to('a')": "swap from() and to()",
        THREE + ".path().to(out())": "takes a label",
        THREE + ".dedup('z')": '"z" is no key',
    })


def test_parts_of_a_tree_are_those_of_the_whole(gremlin):
    texts = [f"V().both().out().tree(){by}.{use}" for by in (".by(id)", ".by('age').by(label)")
             for use in ("count(local)", "select(keys)", "unfold()", "unfold().path()", "count()")]
    found = gremlin.replies(f"{source}.{text}" for source in ("g", "g.with('rewrites', false)")
                            for text in texts)
    assert found[:len(texts)] == found[len(texts):] and all(each["result"] for each in found)
