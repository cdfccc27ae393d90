"""explain() and profile(), and the rewrites that they show."""
from sample import EDGES, VERTICES

# Each traversal has one answer, whatever is rewritten.
REWRITTEN = {
    "vectors": 'V().has("age").out("knows").groupCount().by("age")',
    "early filter": 'V().order().by("name").has("age", 25).id()',
    "look-up": "V().hasId(1, 3, 77).id().order()",
    "stored count": 'E().hasLabel("knows", "read").count()',
    "skip edges": 'V(1).outE("knows").inV().id()',
    "early limit": "V(1).local(out().limit(2)).count()",
    "top-k": 'V().order().by("name").limit(3).id()',
    "degrees": "V(1).out().count()",
    "equalities": 'V().or(has("age", 25), has("name", "x"), has("age", 31)).id().order()',
    "spread": "V().out().tree().count(local)",
    "breadth first": 'V(2).repeat(out("knows")).until(hasId(4)).limit(1).path().by(id)',
    "draw edges": "V(1).local(out().sample(1)).count()",
    "idle labels": 'V(2).as("a").out("knows").as("b").select("b").id()',
    "narrow projection": 'V(1).values("name")',
}


def operators(plan):
    return [row["operator"].strip() for row in plan]


def test_each_rewrite_is_named_and_leaves_the_answer_as_it_is(gremlin):
    sources = ["g", 'g.with("rewrites", false)']
    replies = iter(gremlin.ask(f"{g}.{text}{end}" for text in REWRITTEN.values()
                               for end in ("", ".explain()") for g in sources))
    for name, (fast, plain, fast_plan, plain_plan) in zip(REWRITTEN, zip(*[replies] * 4)):
        assert fast == plain and fast, name
        assert f"rewrite: {name}" in operators(fast_plan)
        assert not any(each.startswith("rewrite") for each in operators(plain_plan))


def test_explain_shows_what_is_loaded_carried_and_exchanged_and_runs_nothing(gremlin):
    plan, endless = gremlin.ask(['g.V().as("a").in("knows").has("age", 25).select("a")'
                                 '.limit(9).explain()',
                                 'g.V(4).repeat(out("knows")).explain()'])
    details = {row["operator"]: row["detail"] for row in plan}
    assert (details["load vertices"], details["load edges"]) == ('"age"', "in side")
    assert details["hop"] == 'object, "a"'
    assert 'has("age", 25)' in [row["step"] for row in plan]
    assert operators(plan).count("exchange to owner") == (1 if gremlin.how["ranks"] else 0)
    assert "loop" in operators(endless)


def test_profile_counts_what_each_step_gave(gremlin):
    text = ('g.with("rewrites", false).V().as("a").out().filter(has("age", 25))'
            '.not(out("wrote")).select("a").profile()')
    steps, merged = gremlin.ask([text, "g.V().both().both().barrier().profile().next()"])
    young = [edge for edge in EDGES if VERTICES[edge.target][1].get("age") == 25]
    idle = [edge for edge in young if edge.target == 4]
    bulks = {row["step"]: row["bulk"] for row in steps}
    del bulks['  out("wrote")']  # It may stop at the first.
    assert bulks == {
        "V()": len(VERTICES), 'as("a")': len(VERTICES), "out()": len(EDGES),
        "filter(…)": len(young), '  has("age", 25)': len(young), "not(…)": len(idle),
        'select("a")': len(idle), "total": None}
    *sent, total = [row["bytes_sent"] or 0 for row in steps]
    assert sum(sent) == total and (total > 0) == (gremlin.how["ranks"] > 0)
    assert all(row["milliseconds"] >= 0 for row in steps)

    ends = [end for edge in EDGES for end in (edge.source, edge.target)]
    assert merged[-2]["traversers"] == len(set(ends))
    assert merged[-2]["bulk"] == sum(ends.count(vertex) ** 2 for vertex in VERTICES)


def test_explain_has_estimates_and_profile_the_rows_beside_them(gremlin):
    text = 'g.V().out("knows").has("age", 25).count()'
    plan, steps = gremlin.ask([text + ".explain()", text + ".profile()"])
    young = [edge for edge in EDGES
             if edge.label == "knows" and VERTICES[edge.target][1].get("age") == 25]
    estimates = {row["operator"]: row["detail"] for row in plan}
    assert estimates["aggregate"] == "about 1 row" and estimates["scan"].startswith("about ")
    counted = [(row["step"].split()[0], row["traversers"], row["estimate"]) for row in steps
               if row["estimate"] is not None]
    # A scan may skip blocks in which no vertex has that age.
    assert counted[0][0] == "scan" and len(young) <= counted[0][1] <= counted[0][2]
    assert estimates["scan"] == f"about {counted[0][2]} rows"
    assert counted[-1] == ("aggregate", 1, 1)
    assert 0 < counted[-2][1] <= len(young)
    assert [row["step"] for row in steps[:3]] == ["V()", 'out("knows")', 'has("age", 25)']


def test_profile_writes_and_explain_does_not(gremlin):
    *_, left = gremlin.ask(["g.V(1).drop().explain()", "g.V(2).drop().profile()", "g.V(1, 2).id()"])
    assert left == [1]


def test_they_must_come_last(gremlin_once):
    gremlin_once.refuses({"g.V().profile().count()": "can only be the last step",
                          "g.V().filter(out().explain())": "can only be the last step",
                          "g.explain()": "cannot begin with"})
