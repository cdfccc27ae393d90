"""What each algorithm should answer, by NetworkX or brute force: rows, without their headings."""
from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations

import networkx as nx
from programs.sample_graphs import id_order, multigraph, simple, weight


def rows(values):
    return [[vertex, values[vertex]] for vertex in sorted(values, key=id_order)]


def listed(ids):
    return ids if isinstance(ids, list) else [ids]


def degree(sample, direction="both", edge_property=None, default_weight=None):
    graph = multigraph(sample, direction, edge_property, default_weight)
    return rows(dict(graph.out_degree(weight="weight")))


def page_rank(sample, damping=0.8, loop_num=None, init_value=0.2, weaken=1, direction="out",
              edge_property=None, tolerance=None, normalized=False, ids=None, default_weight=None):
    graph = multigraph(sample, direction, edge_property, default_weight)
    leaving = dict(graph.out_degree(weight="weight"))
    edges = len(multigraph(sample, "out", edge_property, default_weight).edges)
    extra = Fraction(edges, len(graph)) if weaken == 2 else 0
    targets = set(ids or graph)
    jumps = {vertex: (vertex in targets) / len(targets) if normalized else 1 for vertex in graph}
    ranks = jumps if normalized else dict.fromkeys(graph, init_value)
    for _ in range(loop_num if loop_num is not None else 1000 if tolerance else 10):
        sunk = sum(ranks[vertex] for vertex in graph if normalized and not leaving[vertex])
        former = ranks
        ranks = {vertex: jumps[vertex] * (1 - damping + damping * sunk) for vertex in graph}
        for source, target, share in graph.edges(data="weight"):
            if share:
                ranks[target] += damping * former[source] * (share / (leaving[source] + extra))
        if tolerance and sum(abs(ranks[vertex] - former[vertex]) for vertex in graph) < tolerance:
            break
    return rows(ranks)


def wcc(sample):
    return rows({vertex: min(component, key=id_order)
                 for component in nx.connected_components(simple(sample)) for vertex in component})


def scc(sample):
    components = nx.strongly_connected_components(multigraph(sample))
    return rows({vertex: min(component, key=id_order)
                 for component in components for vertex in component})


def sssp(sample, ids, direction="both", edge_property=None, delta=None, default_weight=None):
    graph = multigraph(sample, direction, edge_property, default_weight)
    return rows(nx.multi_source_dijkstra_path_length(graph, set(listed(ids))))


def bfs(sample, ids, direction="both"):
    return sssp(sample, ids, direction)


def lpa(sample, loop_num=5, node_label_property=None, node_weight_property=None,
        edge_weight_property=None, default_weight=None):
    def first_label(vertex):
        label, properties = sample.vertices[vertex]
        schema, _, key = node_label_property.rpartition(".")
        return properties.get(key) if schema in ("", f"@{label}") else None

    graph = multigraph(sample, "both", edge_weight_property, default_weight)
    labels = {vertex: first_label(vertex) if node_label_property else vertex for vertex in graph}
    strengths = {vertex: weight(*rest, node_weight_property, default_weight)
                 if node_weight_property else 1 for vertex, rest in sample.vertices.items()}
    for _ in range(loop_num):
        votes = {vertex: Counter() for vertex in graph}
        for voter, vertex, share in graph.edges(data="weight"):
            if labels[voter] is not None and strengths[voter] is not None:
                votes[vertex][labels[voter]] += strengths[voter] * share
        labels = {vertex: min(cast, key=lambda label: (-cast[label], id_order(label)),
                              default=labels[vertex]) for vertex, cast in votes.items()}
    return rows(labels)


def k_core(sample, k=None):
    cores = rows(nx.core_number(simple(sample)))
    return cores if k is None else [[vertex] for vertex, core in cores if core >= k]


def triangle_counting(sample, result_type=1):
    graph = simple(sample)
    if result_type == 1:
        return [[sum(nx.triangles(graph).values()) // 3]]
    return [[a, b, c] for a in sorted(graph, key=id_order)
            for b, c in combinations(sorted(graph[a], key=id_order), 2)
            if id_order(a) < id_order(b) and graph.has_edge(b, c)]


def clustering_coefficient(sample, direction="both"):
    graph = simple(sample)
    if direction == "both":
        return rows(nx.clustering(graph))
    arcs = multigraph(sample, direction)
    return rows({vertex: sum(arcs.has_edge(*pair) for pair in permutations(graph[vertex], 2))
                 / max(k * (k - 1), 1) for vertex, k in graph.degree})


def closeness_of_type(graph, targets, type):
    """NetworkX counts the hops to a vertex, and not from it."""
    others = {vertex: max(len(set(targets or graph) - {vertex}), 1) for vertex in graph}
    if type == "harmonic":
        sums = nx.harmonic_centrality(graph.reverse(), sources=targets)
        return {vertex: sums[vertex] / others[vertex] for vertex in graph}
    if not targets:
        return nx.closeness_centrality(graph.reverse())
    counted = {vertex: [hop for other, hop in hops.items() if hop and other in targets]
               for vertex, hops in nx.all_pairs_shortest_path_length(graph)}
    return {vertex: len(hops) ** 2 / (sum(hops) or 1) / others[vertex]
            for vertex, hops in counted.items()}


def closeness_centrality(sample, direction="both", targets=None, type="plain"):
    if type != "plain":
        return rows(closeness_of_type(multigraph(sample, direction), targets, type))

    def closeness(hops):
        counted = [hop for vertex, hop in hops.items() if hop and vertex in (targets or hops)]
        return len(counted) / sum(counted) if counted else None if len(hops) > 1 else 0

    lengths = nx.all_pairs_shortest_path_length(multigraph(sample, direction))
    return rows({vertex: closeness(hops) for vertex, hops in lengths})


def betweenness_centrality(sample, sources=None):
    """With sources, each vertex's mean share of the paths from those that are not itself."""
    graph = simple(sample)
    if sources is None:
        return rows(nx.betweenness_centrality(graph))
    halves = nx.betweenness_centrality_subset(graph, sources, list(graph))
    return rows({vertex: 2 * half / len(set(sources) - {vertex}) / (len(graph) - 2)
                 for vertex, half in halves.items()})
