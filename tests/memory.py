"""What docs/operations.md promises of memory."""
import re

from driver import SANITIZED

MEGABYTE = 1 << 20
BEYOND_THE_LIMIT = 32 * MEGABYTE

# For a graph whose edges have a `weight`.
ALGORITHMS = [
    "algo(degree)",
    'algo(degree).params({edge_property: "weight", limit: 5})',
    "algo(page_rank).params({loop_num: 3})",
    "algo(page_rank).params({loop_num: 30, limit: 5})",
    "algo(wcc)",
    "algo(bfs).params({ids: SOURCE})",
    'algo(sssp).params({ids: SOURCE, edge_property: "weight"})',
    "algo(lpa).params({loop_num: 2})",
    "algo(scc)",
    "algo(leiden)",
    'algo(louvain).params({edge_property: "weight"})',
    "algo(fast_rp).params({dimension: 32})",
    "algo(k_core)",
    "algo(triangle_counting)",
    "algo(clustering_coefficient)",
    "algo(closeness_centrality).params({sample_rate: 0.0001})",
    "algo(betweenness_centrality).params({sample_size: 16})",
    'algo(similarity).params({direction: "out", max_degree: 50, limit: 70000})',
    "algo(random_walk).params({limit: 4000})",
]


def assert_within(cost, megabytes):
    print(f"{max(cost['peak_resident']) / MEGABYTE - megabytes:+.0f} MB resident: {cost['text']}")
    assert set(cost["memory_limit"]) == {megabytes * MEGABYTE}
    assert max(cost["peak_memory"]) <= megabytes * MEGABYTE
    assert SANITIZED or 0 < max(cost["peak_resident"]) <= megabytes * MEGABYTE + BEYOND_THE_LIMIT


def megabytes_needed(message):
    amount = re.match(r"out of memory: .* needs (?:about|up to) (\d+) MB", message)
    assert amount, message
    return int(amount[1])
