"""Variables, and Groovy's expressions on results."""
import json

import pytest
from driver import plain
from imported import exactly

V1, V2, V3 = ("v", 1), ("v", 2), ("v", 3)


def follow(gremlin, cases):
    """Runs (statement, outcome) in order. An outcome is a list of results, a set of them if their
    order is open, or part of an error."""
    for (text, wanted), reply in zip(cases, gremlin.replies(text for text, _ in cases)):
        if isinstance(wanted, str):
            assert wanted in reply.get("error", {}).get("message", ""), (text, reply)
            continue
        assert "error" not in reply, (text, reply)
        found = plain(reply["result"])
        if isinstance(wanted, set):
            found, wanted = sorted(found, key=repr), sorted(wanted, key=repr)
        assert exactly(found) == exactly(wanted), (text, found)


def test_elements_go_from_one_traversal_to_another(gremlin):
    follow(gremlin, [
        ("ada = g.V().has('name', 'ada').next()", [V1]),
        ("def some = g.V(2, 3).order().by(id).toList();[]", []),
        ("Edge e = g.E(104).next();[]", []),
        ("g.V(ada).out('lives').id()", ["oslo"]),
        ("g.V(some, ada).count()", [3]),
        ("g.V().has(id, within(some)).id()", {2, 3}),
        ("g.V(10).in().is(neq(ada)).dedup().id()", {2, 3, 4}),
        ("g.V(3).both('knows').is(without(some + ada)).id()", [4]),
        ("g.V().is(within(g.V().toList() - ada)).count()", [8]),
        ("g.V(2).repeat(out('knows').simplePath()).until(is(ada)).path().by(id)", [[2, 3, 1]]),
        ("g.E().is(e).values('since')", [2010]),
        ("g.inject(ada, e).label()", ["person", "knows"]),
        ("g.inject(1).constant(some).unfold().out('wrote').id()", {10, 11}),
        ("g.withSideEffect('s', some).V(10).in('read').where(without('s')).id()", [4]),
        ("degrees = g.V().group().by().by(outE().count()).next();[]", []),
        ("[degrees[ada], degrees.get(e.outVertex()), ada == e.inVertex()]", [5, 5, True]),
        ("g.V(1).properties('age').next().element().value('name')", ["ada"]),
        ("part = g.E(101, 103).subgraph('s').cap('s').next();[]", []),
        ("part.traversal().V().out().id()", {2, 3}),
        ("part.traversal().withStrategies(SubgraphStrategy(vertices: has('age', 25))).V()", [V2]),
        ("traversal().with(part).V().drop()", "ReadOnlyStrategy"),
        ("algo(bfs).params({ids: [ada]}).estimate();[]", []),
        ("g.V(1).drop()", []),
        ("g.V().is(neq(ada)).count()", [8]),
        ("g.inject(ada)", "vertex 1 is no longer in the graph"),
        ("[ada.id(), ada.label]", [1, "person"]),
        ("ada.value('name')", "no longer in the graph"),
    ])


def test_an_assignment_may_write(gremlin):
    follow(gremlin, [
        ("a = g.addV('god').property('name', 'saturn').next();[]", []),
        ("b = graph.addVertex(label, 'god', id, 'j', 'name', 'jupiter')", [("v", "j")]),
        ("g.addE('father').from(b).to(a).iterate()", []),
        ("b.addEdge('fears', a, 'since', 1 + 2).value('since')", [3]),
        ("g.withSideEffect('a', a).V(b).addE('loves').to('a').inV().values('name')", ["saturn"]),
        ("g.mergeE([(label): 'owes', (from): outV, (to): a]).option(Merge.outV, b).label()",
         ["owes"]),
        ("a.edges(IN).label()", {"father", "fears", "loves", "owes"}),
        ("a.vertices(IN, 'father').next().id()", ["j"]),
        ("a.property('age', b.value('name').size() * 1000).value()", [7000]),
        ("a.keys()", {"name", "age"}),
        ("[a.property('age').value(), b.property('age').orElse(0)]", [7000, 0]),
        ("g.addV().next().nosuch()", "has no method nosuch()"),
        ("b = g.addV().fail('no').next()", "no"),
        ("b = [g.addV().next(), a.addEdge('x', b), g.addV().next().value('x')]", "no property"),
        ("g.E().hasLabel('x').count()", [0]),
        ("b.remove()", []),
        ("[g.V().hasLabel('god').toList().size(), g.V().size()]", [1, 10]),
        ("late = g.addV('late');[]", []),
        ("g.V().hasLabel('late').count()", [0]),
        ("late.label()", ["late"]),
        ("late.next()", "has run already"),
        ("g.addV('late');[]", []),
        ("g.V().hasLabel('late').count()", [2]),
    ])


def test_the_drivers_transactions_are_the_sessions(gremlin):
    follow(gremlin, [
        ("tx = g.withStrategies(SeedStrategy(seed: 1)).tx();[]", []),
        ("gtx = tx.begin()", []),
        ("v = gtx.addV('kept').next();[]", []),
        ("open = tx.isOpen();[]", []),
        ("tx.commit()", []),
        ("graph.tx().open()", []),
        ("v.remove()", []),
        ("v.value('name')", "no longer in the graph"),
        ("g.addV().next().id()", "rolled the transaction back"),
        ("tx.rollback()", []),
        ("[open, g.V(v).label().next()]", [True, "kept"]),
    ])


def test_gremlin_that_is_yet_to_run_can_be_kept(gremlin_once):
    follow(gremlin_once, [
        ("adult = gt(20 + 10)", ["gt(30)"]),
        ("friends = __.out('knows');[]", []),
        ("people = g.withStrategies(SubgraphStrategy.build().vertices(hasLabel('person'))"
         ".create());[]", []),
        ("people.V().has('age', adult.and(lt(40))).flatMap(friends.dedup()).id()", [2]),
        ("g = people.withStrategies(ReadOnlyStrategy.instance());[]", []),
        ("g.E().count()", [6]),
        ("g.addV()", "ReadOnlyStrategy"),
        ("g = traversal().withEmbedded(graph)", ["g"]),
        ("g.E().count()", [16]),
        ("tenants = PartitionStrategy.build().partitionKey('name').addReadPartition('bo')"
         ".addReadPartition('cy').create();[]", []),
        ("g.withStrategies(tenants).V().id()", {2, 3}),
        ("books = g.V().hasLabel('book')", {("v", 10), ("v", 11)}),
        ("books.count()", [2]),
        ("books.next().label()", ["book"]),
        ("books.next()", "has run already"),
        ("way = IN", ["IN"]),
        ("g.V(11).to(way, 'wrote').id()", [3]),
        ("degree = 1;[]", []),
        ("algo(degree).params({order: 'desc', limit: degree + 1}).estimate();[]", []),
        ("insert().into(@book).nodes([[_id: 70 + degree]] + [[_id: 72]]);[]", []),
        ("g.V(70..degree + 71).id()", {71, 72}),
    ])


def test_operators_and_methods_are_those_of_groovy(gremlin_once):
    follow(gremlin_once, [
        ("n = 7", [7]),
        ("[n-1, n -1, 2*-n, n - 2 * 2 - 1, (n + 1) / 2, n / 2, n % 4, -n % 4, n.intdiv(2)]",
         [6, 6, -14, 2, 4, 3.5, 3, -3, 3]),
        ("[2 ** 10, -2 ** 2, 4 ** 0.5, 2147483647 + 1, 1.5 * 2]", [1024, -4, 2.0, 2 ** 31, 3.0]),
        ("[n > 3 && n != 8, !n, n in 1..<7, n < 0 || 'a' < 'b']", [True, False, False, True]),
        ("n *=\n 2", [14]),
        ("limit = 'a' + n + [1, 2]", ["a14[1, 2]"]),
        ('println "$n and ${n / 4} of \\$n, " + limit.size()', ["14 and 3.5 of $n, 9"]),
        ("[(2 - n).abs(), 2.5.round(), (n / 3).round(2), ' Zoë '.trim().toUpperCase()]",
         [12, 3, 4.67, "ZOË"]),
        ("[limit.startsWith('a1'), limit.contains('x'), '${n}', \"\\${n} ${other} $n\"]",
         [True, False, "${n}", "${n} ${other} $n"]),
        ("names = []", []),
        ("g.V().hasLabel('person').values('name').order().fill(names);[]", []),
        ("[names[0], names[-1], names[9], names.get(1), names.size, names.last()]",
         ["ada", "ed", None, "bo", 5, "ed"]),
        ("[names[1..2], names[3..-1], names[1..0], names[0..<0], names.drop(3).take(1)]",
         [["bo", "cy"], ["di", "ed"], ["bo", "ada"], [], ["di"]]),
        ("names.reverse().join('')", ["eddicyboada"]),
        ("ages = g.V().values('age').toList();[]", []),
        ("[ages.sum(), ages.max(), ages.toSet().size(), ages.toSorted()[2], ages.contains(25l)]",
         [127, 41, 3, 36, True]),
        ("m = g.V(10).elementMap().next();[]", []),
        ("[m['name'], m.pages, m.get(T.id), m[label], m.nosuch, m.getOrDefault('x', 1)]",
         ["tides", 320, 10, "book", None, 1]),
        ("(m + [pages: 1, x: 2]).keySet().size()", [6]),
        ("g.V(1).as('a').out('lives').path().next()['a']", [V1]),
        ("g.V(2).out('knows').out('knows').tree().by(id).next()[2].getLeafObjects()", {1, 4}),
        ("g.V().values('age').toBulkSet().get(25)", [2]),
        ("[g.V(77).tryNext().isPresent(), g.V(77).tryNext().orElse(0), g.V(3).tryNext().get()]",
         [False, 0, V3]),
        ("g.V(2).next().values('name').next()", ["bo"]),
        ("g.V(1).properties('nick').hasValue('al').next().value('since')", [1843]),
    ])


def test_the_rest_of_groovy_is_refused_with_advice(gremlin_once):
    follow(gremlin_once, [
        ("list = [3, 1]", [3, 1]),
        ("list.each { println it }", "lambdas cannot be run"),
        ("f = { it * 2 }", "lambdas cannot be run"),
        ("def twice(x) { x * 2 }", "only variables and expressions"),
        ("for (x in list) println x", "only variables and expressions"),
        ("list << 2", "list += [item]"),
        ("list[0] = 2", "list += [item]"),
        ("list.sort()", "a value never changes"),
        ("list.sise()", 'did you mean "size"'),
        ("list.get(2)", "no item 2 among 2"),
        ("list * 2", "cannot take values of the types list and int"),
        ('g.V().has("name", "${list[0]}")', "only println puts variables into a string"),
        ("1 / 0", "division by zero"),
        ("9223372036854775807 + 1", "overflow"),
        ("x = nosuch", "unknown name"),
        ("x = g.V().count() + 1", "end it with next()"),
        ("x = show().graph()", "has no value"),
        ("g.V().where(values('age') > 3)", "use a predicate"),
        ("g.V(1).next().value('nick')", "several values"),
        ("graph = TinkerGraph.open()", "already that of --db"),
        ("x", "no variable has that name"),
    ])


def test_a_script_is_checked_with_the_variables_that_it_will_have(shoal):
    start = "a = g.addV().next();[]\nn = a.id() - a.id() + 2;[]\nlimit = n\n"
    for mistake, cause in [("g.V(a).limit(m)", "unknown name"), ("g.V(a).outt()", "outt"),
                           ("a.idd()", "no method idd()")]:
        assert cause in shoal.error("run", "-e", start + mistake)
        assert not shoal.files("db")
    printed = shoal.ok("run", "--format", "jsonl", "-e", start + "g.V(a).constant(limit); [] + 3")
    assert printed.stdout.split() == ["2", "2", "3"]


@pytest.mark.parametrize("ranks", [0, 2])
def test_variables_are_bounded_and_freed(shoal, ranks):
    shoal.ok("run", "-")
    doublings = ["s = 'x';[]", *["s += s;[]"] * 22]
    printed = shoal.ok("run", "--memory", "64M", "--format", "jsonl", "-e",
                       "\n".join([*doublings, *["t = s + 1;[]"] * 40, "t.size()"]), ranks=ranks)
    assert json.loads(printed.stdout) == 2 ** 22 + 1
    *_, refusal, _, kept = shoal.replies(
        [*doublings, *[f"t{i} = s;[]" for i in range(63)], "t0 = null", "u = s;[]"], ranks=ranks)
    assert "may hold 256 MB together" in refusal["error"]["message"]
    assert "error" not in kept


def test_variables_cannot_nest_without_end(gremlin_once):
    *_, deep = gremlin_once.replies(["p = eq(1);[]", *["p = not(p);[]"] * 200])
    *_, tall = gremlin_once.replies(["l = [1].toList();[]", *["l = [l].toList();[]"] * 256])
    assert "nested more than 200 deep" in deep["error"]["message"]
    assert "nest deeper than 256" in tall["error"]["message"]
