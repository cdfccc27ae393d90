"""Random graphs, and random traversals whose steps fit the kinds of their objects.

A kind is "vertex", "edge", "number", "text" or "other"; or ("list", kind); or
("map", kind of keys, kind of values).
"""
import json
from dataclasses import dataclass, replace

from interpreter import Element, Record
from notation import Chain, Word, call

ELEMENTS = ("vertex", "edge")
PLAIN = (*ELEMENTS, "number", "text")
LABELS = {"vertex": ["p", "q"], "edge": ["x", "y", "z"]}
KEYS = {("vertex", "number"): ["age", "age", "scores"], ("vertex", "text"): ["name"],
        ("edge", "number"): ["weight"], ("edge", "text"): ["note"]}
TEXTS = ["a", "ab", "b", "bca", "c", "p", "x"]
LOCAL = Word("Scope.local")


def invent_graph(random, vertices, edges):
    """With loops, parallel edges, a hub, missing values and several under one key."""
    def values(choices, counts=(0, 1, 1, 1, 1)):
        return random.choices(choices, k=random.choice(counts))

    graph = {}
    for number in range(vertices):
        graph[Element("v", number)] = Record(LABELS["vertex"][number % 3 % 2], {
            "age": values(range(6)), "name": values(TEXTS),
            "scores": values(range(9), range(4))}, ())
    ends = [*graph, Element("v", 0), Element("v", 0)]
    for number in range(edges):
        graph[Element("e", 100 + number)] = Record(random.choice(LABELS["edge"]), {
            "weight": values(range(6)), "note": values(TEXTS)}, tuple(random.choices(ends, k=2)))
    return {element: record._replace(properties={k: v for k, v in record.properties.items() if v})
            for element, record in graph.items()}


def graphson(graph):
    def typed(value):
        return {"@type": "g:Int64", "@value": value} if isinstance(value, int) else value

    lines = {}
    for element, (label, properties, ends) in graph.items():
        if ends:
            lines[ends[0]]["outE"].setdefault(label, []).append({
                "id": typed(element.id), "inV": typed(ends[1].id),
                "properties": {key: typed(value) for key, [value] in properties.items()}})
        else:
            lines[element] = {"id": typed(element.id), "label": label, "outE": {}, "properties": {
                key: [{"value": typed(value)} for value in values]
                for key, values in properties.items()}}
    return "".join(json.dumps(line) + "\n" for line in lines.values())


@dataclass(frozen=True)
class Place:
    """What is known at a point of a traversal."""
    kind: object
    depth: int = 0
    labels: tuple = ()  # Pairs of a name and a kind.
    loops: tuple = ()  # The arguments that loops() may have.
    thorough: bool = True  # Every traverser gets here, so side effects are determined.

    def to(self, kind):
        return replace(self, kind=kind)

    def reduced(self, kind):
        return replace(self, kind=kind, labels=(), loops=())

    def within(self, **changes):
        return replace(self, depth=self.depth + 1, **changes)


def move(weight, kinds=None, nests=False):
    """Marks a method that gives some steps and the place after them, or None if it does not fit."""
    def mark(method):
        method.fits = lambda place: weight * (not nests or place.depth < 3) * (
            kinds is None or (place.kind if place.kind in PLAIN else place.kind[0]) in kinds)
        return method
    return mark


class Inventor:
    def __init__(self, random):
        self.random = random
        self.pick = lambda *choices: random.choice(choices)
        self.moves = [getattr(self, name) for name, method in vars(Inventor).items()
                      if hasattr(method, "fits")]
        self.names = 0

    def traversal(self):
        """Its text, and its steps."""
        ids = self.random.sample(range(8), self.pick(0, 0, 1, 1, 3))
        start, kind = self.pick(*[(call("V", *ids), "vertex")] * 7, *[(call("E"), "edge")] * 2,
                                (call("inject", 3, 1, 4, 1), "number"))
        steps, _ = self.chain(Place(kind), self.random.randint(2, 6))
        effects = [name for name in ("items", "counts") if name in str(steps)]
        if effects and self.pick(True, True, False):
            steps.append(call("cap", self.pick(*effects)))
        text = ".".join(map(str, [start, *steps]))
        return "withSack(0L)." * ("sack(" in text) + text, [start, *steps]

    def chain(self, place, length=None):
        steps = Chain()
        for _ in range(length or self.pick(1, 1, 2, 2, 3)):
            [method] = self.random.choices(self.moves, [each.fits(place) for each in self.moves])
            added, place = method(place) or ([], place)
            steps += added
        return steps, place

    def chain_to(self, place, kind):
        steps, place = self.chain(place)
        return Chain(steps + self.bridge(place.kind, kind))

    def bridge(self, source, target):
        if source == target:
            return []
        if (source, target) in KEYS:
            token = call("id" if target == "number" else "label")
            return [self.pick(token, call("values", self.pick(*KEYS[source, target])))]
        if source[0] == "list" and source[1] in PLAIN:
            return [call("unfold"), *self.bridge(source[1], target)]
        if target == "vertex":
            return [call(self.pick("inV", "outV")) if source == "edge" else call("V", 1, 2)]
        if target == "edge":
            return [*self.bridge(source, "vertex"), call(self.pick("outE", "inE"))]
        return [call("constant", self.value(target))]

    def value(self, kind):
        return self.random.randrange(6) if kind == "number" else self.pick(*TEXTS)

    def predicate(self, kind):
        name = self.pick("eq", "neq", "lt", "lte", "gt", "gte", "within", "without", "between",
                         *["containing", "startingWith"] * (kind == "text"))
        count = 2 if name in ("within", "without", "between") else 1
        predicate = call(name, *sorted(self.value(kind) for _ in range(count)))
        if self.random.random() < 0.15:
            predicate.then(self.pick("and", "or"), call("gt", self.value(kind)))
        return predicate

    def test(self, place):
        return self.chain(place.within(thorough=False))[0]

    def single(self, place, kind):
        """A child whose first result is mostly determined."""
        child = self.chain_to(place.within(thorough=False), kind)
        endings = [[], [call("order")], [call("order"), call("tail", 1)]]
        endings += [[call(name)] for name in ("count", "sum", "max")] * (kind == "number")
        return Chain(child + self.pick(*endings))

    def by(self, place, kind):
        if (place.kind, kind) in KEYS and (place.depth > 2 or self.pick(True, False)):
            return self.pick(KEYS[place.kind, kind][0],
                             Word("T.id" if kind == "number" else "T.label"))
        return self.single(place, kind)

    def scalar(self):
        return self.pick("number", "number", "text")

    def neighbours(self):
        labels = self.random.sample(LABELS["edge"], self.pick(0, 0, 0, 1, 2))
        return call(self.pick("out", "in", "both"), *labels)

    def name(self):
        self.names += 1
        return f"n{self.names}"

    @move(22, ["vertex"])
    def hop(self, place):
        name = self.pick("out", "out", "in", "both", "out", "in", "both", "outE", "inE", "bothE")
        labels = self.random.sample(LABELS["edge"], self.pick(0, 0, 0, 1, 2))
        return [call(name, *labels)], place.to("edge" if name.endswith("E") else "vertex")

    @move(3, ["vertex"])
    def cross_edges(self, place):
        name, end = self.pick(("outE", "inV"), ("inE", "outV"), ("bothE", "otherV"),
                              ("inE", "otherV"), ("outE", "outV"))
        return [call(name), *self.aside(place.to("edge")), call(end)], place

    def aside(self, place):
        return self.pick([], [], self.has(place)[0])

    @move(7, ["vertex"])
    def walk(self, place):
        """Runs of steps that plans treat specially, or nearly so."""
        steps = []
        for _ in range(self.pick(1, 2, 2, 3)):
            steps += [self.neighbours(), *self.pick([], self.aside(place))]
        [start], labelled = self.label(place)
        return self.pick(
            ([start, *steps, call("where", call("eq", *start.arguments))], labelled),
            ([start, *steps, call("where", call("neq", *start.arguments))], labelled),
            ([*steps, call("simplePath")], place), ([*steps, call("dedup")], place),
            ([*steps, call("limit", 2), call("count")], place.reduced("number")))

    @move(2, ELEMENTS)
    def read_key(self, place):
        """After V() or E(), these read a column in place."""
        kind = self.scalar()
        key = KEYS[place.kind, kind][0]
        best = call("order").then("by", key, Word(self.pick("Order.asc", "Order.desc")))
        return self.pick(
            ([call("values", key)], place.to(kind)), ([best, call("limit", 3)], place),
            ([call("groupCount").then("by", key)], place.reduced(("map", kind, "number"))))

    @move(3, ["vertex"])
    def relate_labels(self, place):
        names = [name for name, kind in place.labels if kind == "vertex"]
        if not names:
            return None
        a, b = self.pick(*names), self.pick(*names)
        pattern = Chain([call("as", a), self.neighbours(), call("as", b)])
        return [self.pick(call("where", pattern), call("dedup", *sorted({a, b})))], place

    @move(16, ["edge"])
    def ends(self, place):
        return [call(self.pick("outV", "inV", "bothV"))], place.to("vertex")

    @move(4, PLAIN)
    def convert(self, place):
        kind = self.pick("number", "number", "text", "vertex")
        return self.bridge(place.kind, kind), place.to(kind)

    @move(6, ELEMENTS)
    def has(self, place):
        kind = self.scalar()
        key = self.pick(*KEYS[place.kind, kind])
        return [self.pick(call("has", key), call("hasNot", key),
                          *[call("has", key, self.predicate(kind))] * 2,
                          call("hasLabel", self.pick(*LABELS[place.kind])),
                          call("hasId", self.predicate("number")))], place

    @move(5, ["number", "text"])
    def compare(self, place):
        return [call("is", self.predicate(place.kind))], place

    @move(5, ["text"])
    def rewrite_text(self, place):
        return [self.pick(call("toUpper"), call("reverse"), call("concat", "b"),
                          call("replace", "b", "cc"))], place

    @move(1, ["number"])
    def spell_number(self, place):
        return [call("asString")], place.to("text")

    @move(1, ELEMENTS)
    def describe(self, place):
        keys = [*{*KEYS[place.kind, "number"]}, *KEYS[place.kind, "text"]]
        name = self.pick("valueMap", "elementMap") if place.kind == "vertex" else "valueMap"
        return [call(name, *sorted(keys))], place.to(("map", "other", "other"))

    @move(5, nests=True)
    def sift(self, place):
        name = self.pick("filter", "not", "and", "or")
        return [call(name, *(self.test(place) for _ in range(1 + (name in ("and", "or")))))], place

    @move(4, PLAIN)
    def label(self, place):
        same = [name for name, kind in place.labels if kind == place.kind]
        name = self.pick(self.name(), self.name(), *same[:1])
        return [call("as", name)], replace(place, labels=(*place.labels, (name, place.kind)))

    @move(14)
    def look_back(self, place):
        if not place.labels:
            return None
        name, kind = self.pick(*place.labels)
        other, _ = self.pick(*place.labels)
        if kind == place.kind and self.pick(True, False):
            if kind in ELEMENTS and self.pick(True, False):
                return [call("where", call(self.pick("eq", "neq"), name))], place
            where = call("where", call(self.pick("lt", "gte", "neq"), name))
            return [where.then("by", self.by(place, "number"))], place
        if other != name:
            return [call("select", name, other)], place.to(("map", "text", "other"))
        if place.kind in PLAIN and self.pick(True, False, False):
            return [call("select", Word("Pop.first"), name)], place.to(kind)
        if self.pick(True, False):
            by = self.by(place.to(kind), "number")
            return [call("select", name).then("by", by)], place.to("number")
        return [call("select", name)], place.to(kind)

    @move(4)
    def path(self, place):
        if self.pick(True, False):
            return [call(self.pick("simplePath", "simplePath", "cyclicPath"))], place
        return [call("path")], place.to(("list", "other"))

    @move(1, ["vertex"])
    def match(self, place):
        a, b, c = (self.name() for _ in range(3))
        pairs = [(a, b), (self.pick(a, b), c), (self.pick(b, c), self.pick(a, b))]
        patterns = [Chain([call("as", start), self.neighbours(), call("as", end)])
                    for start, end in pairs[:self.pick(2, 3)]]
        return [call("match", *patterns), call("select", self.pick(a, b, c))], replace(
            place, loops=())

    @move(2, PLAIN, nests=True)
    def project(self, place):
        step = call("project", "k1", "k2")
        for _ in range(self.pick(1, 2)):
            step.then("by", self.by(place, "number"))
        return [step], place.to(("map", "text", "number"))

    @move(6, ELEMENTS, nests=True)
    def look_around(self, place):
        """Several by()s, which move the row to other ranks, and then a read of the object."""
        keys = ["k1", "k2", "k3"][:self.pick(2, 3)]
        step = call("project", *keys)
        for _ in keys:
            end = self.bridge(place.kind, "vertex")
            step.then("by", Chain(end + self.pick(
                [self.neighbours(), call("count")], [call("values", "name")], [call("id")],
                self.single(place.within().to("vertex"), "number"))))
        kind = self.scalar()
        return [call("filter", Chain([step])), *self.bridge(place.kind, kind)], place.to(kind)

    @move(3, PLAIN, nests=True)
    def sack(self, place):
        operation = Word(self.pick("Operator.sum", "Operator.max"))
        return self.pick(([call("sack")], place.to("number")), *[
            ([call("sack", operation).then("by", self.by(place, "number"))], place)] * 2)

    @move(3, PLAIN, nests=True)
    def side_effect(self, place):
        if not place.thorough:
            return None
        if place.depth == 0 and self.pick(True, False):
            name = self.name()
            between = self.chain_to(place.within(thorough=False), place.kind)
            return [call("aggregate", name), call("flatMap", between),
                    call("where", call(self.pick("within", "without"), name))], place
        name, key = self.pick(("aggregate", "items"), ("groupCount", "counts"))
        return [call(name, key).then("by", self.by(place, "number"))], place

    @move(6, nests=True)
    def descend(self, place):
        name = self.pick("map", "flatMap", "local", "local", "optional", "coalesce", "sideEffect")
        kind = place.kind if name in ("optional", "sideEffect") else self.pick(*PLAIN, "vertex")
        if kind not in PLAIN:
            return None
        children = [self.single(place, kind) if name == "map" else
                    self.chain_to(place.within(), kind) for _ in range(1 + (name == "coalesce"))]
        after = self.rejoined(place, kind, children) if name in ("local", "optional") else place
        return [call(name, *children)], after.to(kind)

    def rejoined(self, place, kind, children):
        """A barrier in a branch makes traversers without labels."""
        reduces = any(f"{name}()" in str(child) for child in children
                      for name in ("count", "sum", "min", "max", "fold", "group", "groupCount"))
        return place.reduced(kind) if reduces else place.to(kind)

    @move(6, PLAIN, nests=True)
    def fork(self, place):
        kind = self.pick(place.kind, place.kind, "number")
        children = [self.chain_to(place.within(), kind) for _ in range(3)]
        form = self.pick("union", "union", "if", "branch", *["choose"] * (kind == place.kind))
        if form == "union":
            step = call("union", *children[:self.pick(1, 2, 2, 3)])
        elif form == "if":
            outcomes = self.pick(1, 2) if kind == place.kind else 2
            step = call("choose", self.test(place), *children[:outcomes])
        else:
            keys = [self.value("number"), self.predicate("number"), Word("Pick.none"),
                    Word("Pick.unproductive"), *[Word("Pick.any")] * (form == "branch")]
            step = call(form, self.single(place, "number"))
            for key, child in zip(self.random.sample(keys, 3), children):
                step.then("option", key, child)
        return [step], self.rejoined(place, kind, children)

    @move(6, ["vertex"], nests=True)
    def repeat(self, place):
        name = self.pick((), (self.name(),))
        inner = place.within(loops=(*place.loops, (), name))
        body = Chain([self.neighbours()] * self.pick(0, 1, 1, 1) + self.chain_to(inner, "vertex"))
        inner = replace(self.rejoined(inner, "vertex", [body]), loops=inner.loops)
        bounded = Chain([call("loops"), call("is", call("gt", self.pick(0, 1, 2)))])
        gates = [self.pick(call("times", Word(self.pick(0, 1, 2, 2, 3))), call("until", bounded),
                           call("until", Chain([call("or", self.test(inner), bounded)])))]
        gates += self.pick([], [call("emit")], [call("emit", self.test(inner))])
        step = call("repeat", *name, body)
        for gate in gates:
            self.pick(step.before, step.after).append(gate)
        # A gate before the loop would otherwise belong to one that precedes it.
        steps = [call("identity"), step] if step.before else [step]
        return steps, self.rejoined(place, "vertex", [body])

    @move(6)
    def count_loops(self, place):
        if not place.loops:
            return None
        loops = call("loops", *self.pick(*place.loops))
        return [call("filter", Chain([loops, call("is", self.predicate("number"))]))], place

    @move(5, PLAIN)
    def order(self, place):
        step = call("order")
        for _ in range(self.pick(0, 1, 1, 2) if place.depth < 3 else 0):
            direction = Word(self.pick("Order.asc", "Order.desc"))
            step.then("by", self.by(place, self.scalar()), direction)
        if step.after and self.pick(True, False):
            step.then("by", Chain(), Word("Order.desc"))
        return [step, *self.pick([], self.window(place)[0])], place

    @move(2)
    def window(self, place):
        low, count = self.pick(1, 2), self.pick(1, 2, 3, 7)
        return [self.pick(call("limit", count), call("limit", count), call("skip", low),
                          call("range", low, low + count), call("tail", count))], place

    @move(5, PLAIN)
    def dedup(self, place):
        if place.depth < 3 and self.pick(True, False, False, False):
            return [call("dedup").then("by", self.by(place, "number"))], place
        return [call(self.pick("dedup", "dedup", "dedup", "barrier"))], place

    @move(5)
    def reduce(self, place):
        name = self.pick("count", "fold", *["sum", "min", "max"] * (place.kind == "number"))
        return [call(name)], place.reduced(("list", place.kind) if name == "fold" else "number")

    @move(3, PLAIN, nests=True)
    def group(self, place):
        kind = self.scalar()
        key = self.by(place, kind)
        if self.pick(True, False):
            return [call("groupCount").then("by", key)], place.reduced(("map", kind, "number"))
        ending = self.pick("count", "sum", "min", "fold")
        child = Chain([*self.chain_to(place.within(thorough=False), "number"), call(ending)])
        return [call("group").then("by", key).then("by", child)], place.reduced(
            ("map", kind, ("list", "number") if ending == "fold" else "number"))

    @move(25, ["list"])
    def open_list(self, place):
        item = place.kind[1]
        choices = [(call("unfold"), item), (call("count", LOCAL), "number")] * 2
        choices += [(call(name, LOCAL), place.kind) for name in ("order", "dedup") if item in PLAIN]
        choices += [(call(name, LOCAL, 2), place.kind) for name in ("limit", "skip")]
        choices += [(call(name, LOCAL), item) for name in ("sum", "max") if item == "number"]
        step, kind = self.pick(*choices)
        return [step], place.to(kind)

    @move(25, ["map"])
    def open_map(self, place):
        column = self.pick(1, 2)
        if self.pick(True, False, False):
            return [call("count", LOCAL)], place.to("number")
        return [call("select", Word("Column.keys" if column == 1 else "Column.values")),
                call("unfold")], place.to(place.kind[column])
