from dataclasses import replace
from xml.etree import ElementTree

from bench import chart, report
from bench.engines import ALLREDUCE, GAP, GEMINI, GRAPE, SHOAL
from bench.goals import Case, Outcome
from bench.trial import Layout, Measure

ONE_RANK, TWO_RANKS = Layout(1, 2), Layout(2, 1)
RANKING = Case("page_rank", "kronecker", ONE_RANK)


def compute(seconds):
    return {Measure.COMPUTE: seconds}


def judged(results):
    return [(o.against, o.ratio, o.target, o.verdict) for o in report.outcomes(results)]


def test_load_and_project_are_added_before_the_median():
    samples = [{Measure.LOAD: a, Measure.PROJECT: b} for a, b in [(1, 9), (2, 1), (90, 2)]]
    assert report.medians(samples) == {Measure.LOAD: 2, Measure.PROJECT: 2, Measure.READY: 10}


def test_table_gives_the_peers_ratio_to_shoal():
    lines = report.sections({RANKING: {SHOAL: compute(2), GAP: compute(6)}}).splitlines()
    assert lines[0] == "### page_rank, kronecker, 1 rank × 2 threads"
    assert "|  | Shoal | GAP | GAP ÷ Shoal |" in lines
    assert "| compute, s | 2 | 6 | 3.00 |" in lines


def test_an_absent_or_zero_measure_has_no_ratio():
    samples = {SHOAL: {Measure.WRITE: 1, Measure.LOAD: 0}, GAP: {Measure.LOAD: 1234.4}}
    lines = report.sections({RANKING: samples}).splitlines()
    assert "| write, s | 1 | – | – |" in lines
    assert "| load, s | 0 | 1234 | – |" in lines


def test_shoal_is_held_against_the_fastest_peer_and_the_target_of_its_case():
    engines = {SHOAL: compute(2), GEMINI: compute(9), GRAPE: compute(20)}
    cases = [RANKING, replace(RANKING, layout=TWO_RANKS), replace(RANKING, kind="grid")]
    results = dict.fromkeys(cases, engines)
    assert judged(results) == [
        ("Gemini", 4.5, 4, "met"), ("Gemini", 4.5, 5, "missed"), ("Gemini", 4.5, 2, "met")
    ]
    assert report.summary(report.outcomes(results)).endswith("| Gemini | 2 | 9 | 4.50 | 2 | met |")


def test_two_hops_are_held_against_iterations_on_the_same_layout():
    results = {
        RANKING: {SHOAL: compute(2)},
        Case("page_rank", "kronecker", TWO_RANKS): {SHOAL: compute(8)},
        Case("two_hop", "kronecker", ONE_RANK): {SHOAL: compute(0.25)},
    }
    assert judged(results) == [("2 PageRank iterations", 0.8, 1, "missed")]


def test_a_path_may_take_twice_the_bare_reductions_and_a_second():
    results = {
        Case("reductions", "path", TWO_RANKS): {ALLREDUCE: compute(0.25)},
        Case("path_bfs", "path", TWO_RANKS): {SHOAL: compute(1.5)},
    }
    assert judged(results) == [("twice the bare reductions + 1 s", 1, 1, "met")]


def test_bars_grow_from_one_by_the_logarithm_of_the_ratio():
    outcomes = [Outcome(RANKING, Measure.COMPUTE, seconds, "<a peer>", 4, None)
                for seconds in (1, 2, 8, 0)]
    svg = ElementTree.fromstring(chart.draw(outcomes))
    bars = [(int(bar.get("x")), int(bar.get("width")))
            for bar in svg if bar.get("fill") == chart.COLOURS[""]]
    (one, fourfold), (_, double), (start, half), (_, endless) = bars
    assert abs(fourfold - 2 * double) <= 1 and abs(half - double) <= 1 and start + half == one
    assert one + endless == chart.LABELS + chart.PLOT
    assert "4.00× against <a peer>" in svg.itertext()
