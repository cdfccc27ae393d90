"""Formats that would pass for edge lists. Those that NetworkX and igraph write are tested in
test_graph_libraries.py."""
import pytest
from imported import load, refusal

UNREAD = {
    "c roads\nc\np sp 2 1\na 1 2 5\n": "DIMACS", "p edge 2 1\ne 1 2\n": "DIMACS",
    "% made by hand\n*Network n\n*VERTICES 2\n*Edges 1\n1 2\n": "Pajek",
    "1 Draft\n2 Review\n#\n1 2\n": "TGF", "a\nb\n#\na b sends\n": "TGF",
    "digraph {\na -> b\n}\n": "DOT", "nodedef>name VARCHAR\na\n": "GDF",
    "DL n=3\nformat = edgelist1\ndata:\n1 2\n": "UCINET",
    "4 4\n2 3 4\n1 3\n1 2\n1\n": "METIS", "0,1,1\n1,0,0\n1,0,0\n": "dense",
    "4 5\n1 2\n1 3\n1 4\n2 3\n3 4\n": "first line counts"}


@pytest.mark.parametrize("text", UNREAD)
def test_a_format_is_named_by_its_content(shoal, text):
    message = refusal(shoal, "graph.txt", text)
    assert message.startswith("graph.txt:1: ") and UNREAD[text] in message


def test_the_ending_names_a_format_unless_a_flag_does(shoal):
    assert "TGF" in refusal(shoal, "g.tgf", "1 Draft\n2 Review\n")
    assert len(load(shoal, "g.tgf", "1 2\n", "--format", "edges").edges) == 1


@pytest.mark.parametrize("text", [
    "c p 1\np q 2\n", "graph tree\ntree graph\n", "1 2 3\n2 3 1\n3 1 2\n", "3 2\n1 2\n2 3\n",
    "1 2\n2 3\n#\n3 1\n", "# people\nann 1\nbo 1\n", "2 2 1\n1 2 1\n"])
def test_edge_lists_that_resemble_them_are_read(shoal, text):
    lines = [line for line in text.splitlines() if line[0] != "#"]
    assert len(load(shoal, "graph.txt", text).edges) == len(lines)
