"""Random graphs with typed properties, and random questions of the kinds that analysts ask."""
import math
from typing import NamedTuple

WORDS = ["ant", "bee", "cat", "dog", "elk", "fox"]
LABELS = ["person", "item", "place", "person::admin"]


class Element(NamedTuple):
    id: int
    label: str
    properties: dict
    ends: tuple = ()


def invent_graph(random, size):
    """Its edges repeat and loop, but `in` leads from each vertex to at most one, and `knows` to no
    vertex twice. `below` makes a forest. `mixed` has values of several types."""
    def some(**makers):
        return {key: make() for key, make in makers.items() if random.random() < 0.85}

    def real():
        return random.choice([0.0, -0.0, 0.5, 1.0, 2.0, 2.5, -3.0, 4.0] * 4 + [math.nan])

    vertices = [Element(i, random.choice(LABELS), {"serial": i * 7 % 101, **some(
        age=lambda: random.randrange(-2, 7), size=lambda: random.randrange(5), score=real,
        word=lambda: random.choice(WORDS), nick=lambda: random.choice(WORDS[2:] + ["gnu"]),
        flag=lambda: random.random() < 0.5, day=lambda: f"2024-01-0{random.randrange(1, 6)}")})
        for i in range(size)]
    ids = range(size)
    pairs = {"in": [(i, random.choice(ids)) for i in ids if random.random() < 0.8],
             "below": [(i, random.randrange(i)) for i in ids[1:] if random.random() < 0.8],
             "knows": sorted({(random.choice(ids), random.choice(ids)) for _ in range(2 * size)}),
             "pays": [(random.choice(ids[:size // 2]), random.choice(ids))
                      for _ in range(2 * size)]}
    edges = [(label, ends) for label in pairs for ends in pairs[label]]
    return vertices, [Element(1000 + i, label, {"serial": i, **some(
        age=lambda: random.randrange(4), score=real, word=lambda: random.choice(WORDS))}, ends)
        for i, (label, ends) in enumerate(edges)]


def load(shoal, graph):
    types = {"serial": "Long", "age": "Int", "size": "Byte", "score": "Double", "word": "String",
             "nick": "String", "flag": "Bool", "day": "Datetime"}

    def table(elements, ends):
        rows = [["~id", "~label", *ends, *(f"{key}:{kind}" for key, kind in types.items())]]
        rows += [[*each[:2], *each.ends, *(each.properties.get(key, "") for key in types)]
                 for each in elements]
        return "".join(",".join(map(str, row)).replace("nan", "NaN") + "\n" for row in rows)

    shoal.ok("import", "--shards", 8, shoal.write("v.csv", table(graph[0], [])),
             shoal.write("e.csv", table(graph[1], ["~from", "~to"])))
    shoal.ask(["g.V().has('age', 1).property('mixed', 'cat').iterate()",
               "g.V().has('age', gt(3)).property(list, 'mixed', 2).property(list, 'mixed', 4.0)"
               ".iterate()"])


class Questioner:
    """Writes traversals whose results do not depend on the order of traversers."""

    def __init__(self, random):
        self.random = random
        self.labels = []

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def edge_labels(self):
        return self.pick("'in'", "'knows'", "'knows'", "'pays'", "'below'", "'knows', 'in'", "")

    def predicate(self, value):
        return self.pick(
            value, lambda: f"{self.pick('lt', 'lte', 'gt', 'gte', 'neq')}({value()})",
            lambda: f"{self.pick('gte', 'neq', 'lte')}({value()})",
            lambda: f"{self.pick('within', 'without', 'between', 'outside')}({value()}, {value()})",
            lambda: f"not(gt({value()})).or(eq({value()}))")

    def number(self):
        return self.pick("0", "1", "2", "3L", "2.5", "1.0", "-0.0", "4")

    def word(self):
        return repr(self.pick(*WORDS, "cow"))

    def edge_test(self):
        return self.pick(lambda: f"has('{self.pick('age', 'score')}', "
                                 f"{self.predicate(self.number)})",
                         lambda: f"has('word', {self.predicate(self.word)})", "has('age')",
                         "hasNot('word')", "hasLabel('knows', 'pays')", "has('serial', gte(0))")

    def hop(self):
        labels = self.edge_labels()
        return self.pick(lambda: f"{self.pick('out', 'in', 'out', 'in', 'both')}({labels})",
                         lambda: f"{self.pick('out', 'in')}({labels})",
                         lambda: f"outE({labels}).{self.edge_test()}.inV()",
                         lambda: f"inE({labels}).{self.edge_test()}.outV()",
                         lambda: f"bothE({labels}).{self.edge_test()}.otherV()")

    def plain_test(self):
        return self.pick(
            lambda: f"has('{self.pick('age', 'size', 'score', 'mixed')}', "
                    f"{self.predicate(self.number)})",
            lambda: f"has('{self.pick('word', 'nick', 'mixed')}', {self.predicate(self.word)})",
            "hasLabel('person')", "hasLabel('item', 'place')", "hasLabel(neq('item'))",
            "has('flag', true)", "hasId(neq(3))", "has('word', containing('o'))", "hasNot('nick')",
            "has('day', gte(datetime('2024-01-03')))", "has('person', 'age', gt(1))",
            "hasId(1, 2, 4, 5, 8)")

    def comparison(self):
        label = self.pick(*self.labels)
        relation = self.pick("eq", "neq", "lt", "gte")
        return self.pick(
            f"where({relation}('{label}'))", f"where(neq('{label}'))",
            lambda: f"where({relation}('{label}')).by('{self.pick('age', 'word', 'score')}')",
            f"where({relation}('{label}')).by('age').by('{self.pick('size', 'score')}')",
            f"where({relation}('{label}')).by('word').by('nick')",
            lambda: f"where(__.{self.hop()}.where(eq('{label}')))",
            lambda: f"not(__.{self.hop()}.where(eq('{label}')).{self.hop()})",
            lambda: f"not(__.{self.hop()}.where(eq('{label}')))",
            lambda: f"where(__.as('{label}').{self.hop()}.{self.plain_test()})",
            lambda: f"where(__.{self.hop()}.{self.hop()}.as('{label}'))")

    def test(self, depth):
        choices = [self.plain_test] * 3 + [self.comparison] * 2 * bool(self.labels)
        if depth:
            choices += [lambda: f"{self.pick('where', 'filter', 'not')}({self.child(depth - 1)})",
                        lambda: f"or({self.child(depth - 1)}, __.{self.test(depth - 1)})",
                        lambda: f"where({self.measure(depth - 1)}"
                                f".is({self.predicate(self.number)}))"]
        return self.pick(*choices)

    def loop(self):
        body = self.pick(self.hop, lambda: f"{self.hop()}.{self.test(0)}")
        until = self.pick(self.plain_test, "not(out('below'))")
        return self.pick(f"repeat(__.{body}).times(2)", f"repeat(__.{body}).emit().times(2)",
                         f"emit(__.{until}).repeat(__.{body}).times(2)",
                         f"repeat(out('below')).until(__.{until})", "repeat(__.in('below')).emit()",
                         f"until(__.{until}).repeat(__.in('below')).emit()",
                         "repeat(out('in')).times(7)",
                         f"repeat(__.{body}).until(loops().is(2))")

    def branch(self):
        first, second = "__." + self.hop(), self.pick("identity()", lambda: self.child(0))
        return self.pick(f"union({first}, {second})", f"optional({second})",
                         f"coalesce({first}, {second})", f"choose(__.{self.test(1)}, {first})",
                         f"choose(__.{self.plain_test()}, {second}, {first})")

    def child(self, depth):
        moves = [self.pick(*[self.hop] * 7, self.loop, self.branch)]
        moves += [self.pick(self.hop, lambda: self.test(depth))
                  for _ in range(self.random.randrange(3))]
        return "__." + ".".join(moves)

    def reduction(self):
        key = self.pick("age", "size", "serial", "score")
        return self.pick("count()", "count()", "dedup().count()", "values('word').dedup().count()",
                         lambda: f"values('{key}').{self.pick('sum', 'mean')}()",
                         lambda: f"values('{self.pick('age', 'word', 'day')}')"
                                 f".{self.pick('min', 'max')}()")

    def measure(self, depth):
        return f"{self.child(depth)}.{self.reduction()}"

    def ranked_edges(self, limit):
        return (f"{self.pick('outE', 'inE')}({self.edge_labels()}).order()"
                f".by('age', {self.pick('asc', 'desc')}).by('serial').limit({limit})")

    def scalar(self):
        return self.pick(
            "'age'", "'word'", "'score'", "'flag'", "'day'", "label", "id",
            "out('in').values('word')", "out('below').out('in').values('age')",
            "math('_ * 2 - 1').by('age')", lambda: self.measure(1),
            "coalesce(values('age'), constant(0))", "coalesce(values('word'), constant('none'))",
            "coalesce(outE('pays').values('score').sum(), constant(0))",
            lambda: f"choose(__.{self.plain_test()}, constant('x'), values('word'))",
            lambda: f"choose(__.{self.plain_test()}, constant(9), values('age'))",
            "choose(values('serial')).option(lt(20), constant('low')).option(between(10, 50), "
            "constant('middle')).option(none, constant('high'))",
            "coalesce(has('flag', true).constant(1.5), values('score'))",
            "coalesce(values('nick'), values('word'))", "values('day').asNumber()",
            "values('word').substring(1, 2).toUpper()", "values('nick').replace('o', '').length()",
            "values('day').dateDiff(datetime('2024-01-02'))",
            lambda: f"{self.ranked_edges(1)}.{self.pick('inV().id()', 'values(%r)' % 'word')}",
            lambda: f"{self.child(0)}.order().by('age').by(id).limit(2).{self.reduction()}",
            "coalesce(outE().values('age').sum(), constant(0))",
            *[f"select('{label}').values('size')" for label in self.labels])

    def own_scalar(self):
        """For after dedup(), where labels are those of whichever traverser came first."""
        self.labels = []
        return self.scalar()

    def key(self):
        return self.pick(self.scalar, self.scalar, self.scalar, "", "out('in')",
                         lambda: f"project('x', 'y').by({self.scalar()}).by({self.scalar()})")

    def composite(self):
        """A key that only the steps can make."""
        first, second = self.pick("age", "word", "mixed"), self.pick("nick", "flag", "word")
        return self.pick(f"values('{first}', '{second}').fold()",
                         f"valueMap('{first}', '{second}')",
                         f"has('{first}').properties('{second}').value().asString()",
                         f"project('x', 'y').by(values('{first}').fold()).by(label)",
                         f"project('x', 'y').by(values('{first}').fold()).by()")

    def groups(self):
        value, own = self.pick(self.reduction, lambda: self.measure(0)), self.reduction()
        return self.pick(lambda: f"groupCount().by({self.key()})",
                         lambda: f"group().by({self.key()}).by({value})",
                         lambda: f"group().by({self.key()}).by({self.pick('', 'out().')}fold()"
                                 f".project('n', 'm').by(count(local)).by(unfold().{own}))",
                         "group().by('flag').by(values('age').fold().project('a', 'b')"
                         ".by(sum(local)).by(max(local)))")

    def ending(self):
        order = self.pick("asc", "desc")
        choices = [
            self.reduction, self.groups, self.groups, "identity()", "outE('pays')",
            "inE().values('age')", "union(values('word'), values('nick'), label()).groupCount()",
            "union(values('age'), outE().values('age'), constant(20)).sum()",
            lambda: f"{self.groups()}.{self.pick('unfold()', 'count(local)')}",
            lambda: f"groupCount().by('serial').order(local).by(values, {order}).limit(local, 3)",
            lambda: f"group().by('word').by({self.reduction()}).unfold().order()"
                    f".by(values, {order}).by(keys).limit(2)",
            lambda: f"order().by({self.scalar()}, {order}).by(id).limit({self.pick(1, 4)}).id()",
            lambda: f"outE().order().by('age', {order}).by('serial').range(1, 4)",
            lambda: f"inE().order().by('age', {order}).range(1, 4)",
            lambda: f"order().by('flag').limit(3).{self.hop()}.groupCount()",
            lambda: f"dedup().project('v', 'n').by().by({self.own_scalar()})",
            lambda: f"dedup().group().by('word').by(order().by({self.own_scalar()}, {order})"
                    ".by(id).limit(2).id().fold())",
            lambda: f"order().by('age', {order}).by(id).limit(5).{self.hop()}"
                    f".{self.pick(self.reduction, 'groupCount()')}",
            "groupCount().unfold().order().by(values).by(select(keys).id()).limit(3).select(keys)"
            ".out().count()",
            "group().by('word').by(order().by('age').by(id).limit(2).out().count())",
            lambda: f"dedup().by({self.scalar()}).count()",
            lambda: f"groupCount().by({self.composite()})",
            lambda: f"group().by('flag').by(groupCount().by({self.composite()}))",
            lambda: f"outE().groupCount('m').by({self.composite()}).cap('m')",
            lambda: f"dedup().project('n', 'all').by({self.own_scalar()}).by(valueMap('word'))"
                    f".order().by('n', {order}).range(1, 4)",
            "outE('pays').bothV().values('age').fold().sum(local)"]
        for label in self.labels:
            choices += [f"as('z').select('{label}', 'z').by('age').by(id)",
                        f"as('z').dedup('{label}', 'z').select('{label}').groupCount()",
                        f"V().has('flag', true).where(eq('{label}')).by('word').groupCount()",
                        f"V().where(eq('{label}')).by('age').by('size').count()"]
        return self.pick(*choices)

    def traversal(self):
        self.labels = []
        steps = [self.pick("g.V()", "g.V()", "g.V()", lambda: f"g.E().{self.edge_test()}.inV()",
                           "g.V()", "g.V().both().out()")]
        for _ in range(self.random.randrange(1, 5)):
            if self.random.random() < 0.4:
                self.labels.append("abcd"[len(self.labels)])
                steps.append(f"as('{self.labels[-1]}')")
            steps.append(self.pick(self.hop, self.hop, self.hop, lambda: self.test(2),
                                   lambda: self.test(1), self.loop, self.branch))
        return ".".join([*steps, self.ending()])

    def special(self):
        """Those whose steps do not combine freely with the others."""
        self.labels = []
        start = f"V().{self.plain_test()}"
        return self.pick(
            lambda: f"g.{start}.{self.hop()}.{self.hop()}.{self.pick('simplePath', 'cyclicPath')}()"
                    f".{self.ending()}",
            lambda: f"g.{start}.aggregate('x').{self.hop()}"
                    f".where({self.pick('within', 'without')}('x')).{self.ending()}",
            lambda: f"g.{start}.repeat(__.{self.hop()}.dedup()).emit().{self.ending()}",
            lambda: f"g.{start}.{self.loop()}.dedup().{self.ending()}",
            lambda: f"g.{start}.{self.loop()}.path().count(local).groupCount()",
            lambda: f"g.withSack(1).{start}.repeat(__.{self.hop()}.sack(sum).by(constant(2)))"
                    f".emit().times(3).sack().{self.pick('groupCount()', 'max()')}",
            lambda: f"g.withSack({self.pick('1', '0.5')}).{start}.repeat(outE()"
                    f".sack({self.pick('sum', 'mult', 'minus', 'assign')}).by('score').inV())"
                    ".times(2).where(sack().is(gt(0))).sack().groupCount()",
            lambda: f"g.{start}.local({self.ranked_edges(2)}).inV().{self.ending()}",
            lambda: f"g.{start}.{self.pick('emit().', '')}repeat(__.{self.hop()}.simplePath())"
                    f".times(3).{self.ending()}",
            lambda: f"g.{start}.repeat(__.{self.hop()}.simplePath()).emit().times(2).count()",
            lambda: f"g.{start}.has('day').as('a').{self.hop()}.values('day')"
                    ".dateDiff(select('a').values('day')).is(gt(0)).groupCount()",
            lambda: f"g.{start}.outE().as('e').inV().outE().where(gt('e')).by('age')"
                    f".where(__.inV().outE().where(lt('e')).by('serial')).inV().{self.ending()}")
