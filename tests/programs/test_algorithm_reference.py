from document_algorithms import PAGE, sections
from driver import BUILD
from reference import current_text


def test_the_page_on_algorithms_is_current():
    current = current_text(PAGE, sections, BUILD / "shoal")
    assert PAGE.read_text() == current, "run scripts/document_algorithms.py"


def test_parameters_are_shown_once_on_several_ranks(shoal):
    everything, bfs = shoal.ask(["show().algo()", 'show().algo("bfs")'], ranks=2)
    assert {row["name"]: row["parameters"] for row in everything}["bfs"] == ["ids", "direction"]
    assert len(everything) == len({row["name"] for row in everything}) == PAGE.read_text().count(
        "\n## `")
    assert [(row["parameter"], row["required"], row["default"]) for row in bfs[:3]] == [
        ("ids", True, None), ("direction", False, "both"), ("project", False, None)]
