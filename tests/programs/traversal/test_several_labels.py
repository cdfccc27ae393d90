"""A vertex with several labels has each of them."""
import pytest

CASES = {
    "hasLabel('Person')": [1, 2, 4], "hasLabel('Actor', 'Film')": [1, 3, 4],
    "hasLabel('Actor::Person')": [1, 4], "hasLabel(neq('Actor'))": [2, 3],
    "hasLabel(without('Film', 'Judge'))": [1, 2], "hasLabel(startingWith('Ju'))": [4],
    "hasLabel(eq('Person').and(not(eq('Judge'))))": [1, 2], "has('Actor', 'age', gt(1))": [4],
    "has(T.label, 'Judge')": [4], "hasLabel('Pers')": [], "hasLabel('Actor').count()": [2],
    "limit(1).mergeV([(T.label): 'Judge'])": [4],
}


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_test_of_the_label_passes_for_any_of_them(shoal, ranks):
    shoal.ok("import", shoal.write("v.csv", "~id,~label,age:Int\n1,Person;Actor,1\n2,Person,2\n"
                                            "3,Film,3\n4,Actor;Judge;Person,4\n"))
    texts = [f"g.V().{text}" + ".id()" * ("count" not in text) for text in CASES]
    assert list(map(sorted, shoal.ask(texts, ranks=ranks))) == list(CASES.values())
    assert shoal.ok("run", "-e", "g.V().hasLabel('Judge').id()").stderr == ""
