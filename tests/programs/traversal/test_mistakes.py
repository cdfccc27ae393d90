"""What a user is told of a traversal that is wrong, or probably not what was meant."""
import pytest
from driver import plain
from sample import VERTICES


def test_an_error_shows_its_line_and_column_with_a_caret(gremlin_once):
    script = gremlin_once.shoal.write("typo.uql", 'g.V()\n .has("age", 1 2)\n')
    told = gremlin_once.shoal.call("run", script).stderr.splitlines()
    assert told[0].startswith("error: typo.uql:2:16: ")
    assert told[1].index("2)") == told[2].index("^")


def test_mistakes_get_advice(gremlin_once):
    gremlin_once.refuses({
        'g.V().vaules("name")': 'did you mean "values"',
        'g.V().filter(vaules("name"))': 'did you mean "values"',
        "g.V().limit('ten')": "limit(",
        "g.V().filter{it.get().id() == 1}": "lambdas cannot be run",
        "g.V().map{it.get()}.count()": "lambdas cannot be run",
        "g.V().filter(v -> true)": "lambdas cannot be run",
        "g.V().filter(Lambda.predicate('true'))": "lambdas cannot be run",
        "g.V().has('name', ada)": "put text in quotes",
        "g.V().has('name', contaning('a'))": 'did you mean "containing"',
        "g.V().has('name', Text.textPrefx('a'))": "there is no predicate",
        "g.V().limit(n)": "assign the variable first",
        "grph.traversal().V()": "Gremlin begins as in g.V()",
        "g.out()": "cannot begin with out()",
        "g.V().filter(g.V())": "begins with __",
    })


def test_nesting_and_length_have_limits(gremlin_once):
    def nested(depth):
        return "g.V(4)" + ".filter(out()" * depth + ")" * depth + ".id()"

    gremlin_once.check({nested(50): [4]})
    endless = "g.V()" + ".identity()" * 100000
    for reply in gremlin_once.replies([nested(70), nested(100000), endless]):
        assert reply["error"]["kind"] == "limit"


def test_labels_have_a_limit(gremlin_once):
    def labelled(count):
        return "g.V(4).as({}).id()".format(", ".join(f'"l{i}"' for i in range(count)))

    gremlin_once.check({labelled(48): [4]})
    gremlin_once.refuses({labelled(count): "at most 48 labels" for count in (49, 100000)})


def test_a_name_does_not_end_at_a_zero_byte(gremlin_once):
    gremlin_once.check({
        r'g.V().values("name\u0000s")': [],
        r'g.V().has("name\u0000s")': [],
        r'g.inject(["a": 1, "a\u0000b": 2]).values("a\u0000b")': [2],
    })
    gremlin_once.refuses({
        r'g.V().as("a\u0000b").select("a\u0000b")': "zero byte",
        r'g.V().program("a\u0000b")': "zero byte",
        r'g.with("output", "a\u0000b").V()': "takes a name",
        r'algo(degree).params({edge_property: "weight\u0000s"})': "must be a property's name",
    })


def test_an_empty_child_of_a_program_step_gives_its_object(gremlin_once):
    gremlin_once.refuses({
        "g.V().pageRank().with(PageRank.edges, __)": "`edges` must give edges",
        "g.V().shortestPath().with(ShortestPath.distance, __)": "`distance` must give numbers",
    })


def test_a_count_past_64_bits_is_an_error(gremlin):
    doubling = 'g.V(4).repeat(union(identity(), identity()).barrier()).times({}).count()'
    gremlin.check({doubling.format(62): [2 ** 62]})
    gremlin.refuses({doubling.format(63): "2^63", doubling.format(70): "2^63",
                     "g.V().repeat(both()).times(80).count()": "2^63"})


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_traversal_past_its_memory_changes_nothing_and_the_next_one_runs(gremlin_once, ranks):
    shoal = gremlin_once.shoal
    before = shoal.stored()
    paths = ".repeat(both()).times(30).path().order()"
    *failed, after = shoal.replies(
        [f"g.V(){paths}", f'g.V().property("seen", true){paths}', 'g.V().not(has("seen")).count()'],
        "--memory=24M", ranks=ranks)
    for reply in failed:
        assert reply["error"]["kind"] == "limit" and "--memory" in reply["error"]["message"]
    assert plain(after["result"]) == [len(VERTICES)] and shoal.stored() == before


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_label_or_key_that_the_graph_lacks_gets_one_warning(gremlin_once, ranks):
    warnings = {
        'g.V().hasLabel("persn")': 'no vertex has the label "persn"; did you mean "person"?',
        'g.V().has("Book", "pages", 1)': 'no vertex has the label "Book"; did you mean "book"?',
        'g.V().out("know").in("know")': 'no edge has the label "know"; did you mean "knows"?',
        'g.V().values("nmae")': 'no vertex has the key "nmae"; did you mean "name"?',
        'g.E().order().by("wieght")': 'no edge has the key "wieght"; did you mean "weight"?',
        'g.V().groupCount().by("agee")': 'no vertex has the key "agee"; did you mean "age"?',
        'g.V().order().by("Age").limit(1)': 'no vertex has the key "Age"; did you mean "age"?',
        'g.V().has("colour")': 'no vertex has the key "colour"',
    }
    silent = ['g.V().project("nam").by("name").order().by("nam")',
              'g.V().properties("nick").has("signed")', 'g.V().has("name", "nobody")']
    script = "\n".join([*silent, *warnings])
    told = gremlin_once.shoal.ok("run", "-e", script, ranks=ranks).stderr.splitlines()
    assert [line.split(": ", 2)[2] for line in told] == list(warnings.values())


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_comparison_that_the_types_of_a_key_rule_out_gets_a_warning(shoal, ranks):
    shoal.ask(["""g.addV("a").property("n", 1).property("code", "7").property("any", 1).as("a")
                   .addV("b").property("any", "x").property("tags", ["x"])
                   .addE("e").to("a").property("at", datetime("2024-01-01"))""",
               'create().project("bare", {nodes: {"a": []}})'])
    warnings = {
        'g.V().has("n", "1")': '"n" holds int, which no string compares with',
        'g.V().has("a", "code", within("6", 7))': '"code" holds string, which no int compares with',
        'g.V().has("n", gt(0).and(lt("9")))': '"n" holds int, which no string compares with',
        'g.V().where(values("code").is(true))': '"code" holds string, which no bool compares with',
        'g.E().has("at", between("2023-01-01", "2025-01-01"))':
            '"at" holds datetime, which no string compares with; '
            'write a date as datetime("2024-02-29")',
        'g.with("project", "bare").V().out("e")': 'no edge of the projection has the label "e"',
    }
    silent = ['g.V().has("n", gt(0.5))', 'g.V().has("any", "x").has("any", 1)',
              'g.V().has("n", typeOf("String"))', 'g.V().has("n", neq(null))',
              'g.V().has("tags", ["x"])', 'g.V().project("n").by(label).select("n").is("a")',
              'find().edges({at > "2023-01-01"}) as e return count(e)']
    told = shoal.ok("run", "-e", "\n".join([*silent, *warnings]), ranks=ranks).stderr.splitlines()
    assert [line.split(": ", 2)[2] for line in told] == list(warnings.values())
