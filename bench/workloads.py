"""The table of what the engines are asked to do, and of Shoal's targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from bench import baseline, gap, gemini, grape, parameters, reference, shoal
from bench.answers import Expected
from bench.engines import ALLREDUCE, EARLIER, GAP, GEMINI, GRAPE, LOOP, SHOAL, Engine
from bench.goals import Elsewhere, Fastest, Goal, Limit, Own
from bench.graph import Graph
from bench.trial import Job, Measure


class Size(Enum):
    """Which graph a workload runs on."""

    FULL = auto()
    SMALL = auto()  # for work that grows with the number of paths
    PATH = auto()  # one long path, whatever kinds were asked for


@dataclass(frozen=True)
class Workload:
    description: str
    expected: Callable[[Graph], Expected]
    jobs: dict[Engine, Job]
    goals: tuple[Goal, ...] = ()
    size: Size = Size.FULL

    @property
    def needs(self) -> list[str]:
        """The workloads that give its yardsticks."""
        return [goal.against.workload for goal in self.goals
                if isinstance(goal.against, (Elsewhere, Fastest)) and goal.against.workload]


DAMPING = 0.85  # GAP and Gemini have no other
ITERATIONS = 20
LABEL_ROUNDS = 10
BUSY = 1  # the filter keeps the vertices with more out-edges than this
POINT_REPEATS = 201

RANK_PARAMETERS = f'normalized: true, damping: {DAMPING}, loop_num: {ITERATIONS}, direction: "both"'
SSSP_PARAMETERS = 'ids: $source, edge_property: "weight"'
GAP_RANKS = gap.Job("pr_spmv", f"-i {ITERATIONS} -t 0", gap.top_ranks)
GRAPE_RANKS = grape.Job("pagerank", f"--pr_d={DAMPING} --pr_mr={ITERATIONS}")


def _ranks(graph: Graph) -> Expected:
    return reference.page_rank(graph, DAMPING, ITERATIONS)


def _faster(
    one_rank: float, several_ranks: float, measure: Measure = Measure.COMPUTE, **by_kind: float
) -> Goal:
    return Goal(Fastest(), one_rank, several_ranks, 1, measure, one_rank_by_kind=by_kind)


ALGORITHMS = {
    "page_rank": Workload(
        f"{ITERATIONS} iterations of PageRank, damping {DAMPING}",
        _ranks,
        {
            SHOAL: shoal.algorithm("page_rank", RANK_PARAMETERS),
            GAP: GAP_RANKS,
            GEMINI: gemini.Job("pagerank", f"{ITERATIONS}", gemini.top_rank),
            GRAPE: GRAPE_RANKS,
        },
        (_faster(4, 5, grid=2, uniform=3),),
    ),
    "components": Workload(
        "Connected components",
        reference.components,
        {
            SHOAL: shoal.algorithm("wcc"),
            GAP: gap.Job("cc", "", gap.component_count),
            GEMINI: gemini.Job("cc", "", gemini.component_count, Graph.binary_edges),
            GRAPE: grape.Job("wcc", "", grape.any_member_as_label),
        },
        (_faster(1.5, 3),),
    ),
    "bfs": Workload(
        "Breadth-first search",
        lambda graph: reference.distances(graph, parameters.source(graph), weighted=False),
        {
            SHOAL: shoal.algorithm("bfs", "ids: $source"),
            GAP: gap.Job("bfs", "-r $source", gap.reached_count),
            GEMINI: gemini.Job("bfs", "$source", gemini.reached_count),
            GRAPE: grape.Job("bfs", "--bfs_source=$source", grape.reached_only),
        },
        (_faster(1.5, 3, grid=2),),
    ),
    "sssp": Workload(
        "Shortest weighted paths from one source",
        lambda graph: reference.distances(graph, parameters.source(graph), weighted=True),
        {
            SHOAL: shoal.algorithm("sssp", SSSP_PARAMETERS, shoal.WEIGHTS),
            GAP: gap.Job("sssp", "-r $source -d $delta", gap.reached_count, weighted=True),
            GEMINI: gemini.Job("sssp", "$source", gemini.farthest, gemini.weighted_both_ways),
            GRAPE: grape.Job("sssp", "--sssp_source=$source", grape.reached_only, weighted=True),
        },
        (_faster(1.2, 2),),
    ),
    "triangles": Workload(
        "The number of triangles",
        lambda graph: int(reference.triangles(graph).sum()) // 3,
        {
            SHOAL: shoal.algorithm("triangle_counting", read=shoal.file_of_one_count),
            GAP: gap.Job("tc", "", gap.triangle_count),
        },
        (replace(_faster(3, 3, grid=2), against=Fastest(workload="clustering")),),
    ),
    "clustering": Workload(
        "The clustering coefficient of each vertex",
        reference.clustering,
        {SHOAL: shoal.algorithm("clustering_coefficient"), GRAPE: grape.Job("lcc", "")},
        (_faster(3, 3),),
    ),
    "label_propagation": Workload(
        f"{LABEL_ROUNDS} rounds of label propagation",
        lambda graph: reference.propagated_labels(graph, LABEL_ROUNDS),
        {
            SHOAL: shoal.algorithm("lpa", f"loop_num: {LABEL_ROUNDS}"),
            GRAPE: grape.Job("cdlp", f"--cdlp_mr={LABEL_ROUNDS}"),
        },
        (_faster(2, 2),),
    ),
}


def _whole(
    kernel: str, job: shoal.Stored, projecting: float = 2, second: float | None = None,
    more: tuple[Goal, ...] = (),
) -> Workload:
    """The targets are for the first job's project phase, and for the second job beside GAP."""
    workload = ALGORITHMS[kernel]
    jobs: dict[Engine, Job] = {SHOAL: job, EARLIER: replace(job, again=False)}
    goals = [Goal(Fastest((EARLIER,)), projecting, projecting, projecting, Measure.PROJECT)]
    if second:
        jobs[GAP] = workload.jobs[GAP]
        goals += [Goal(Fastest(), second, None, second, measure)
                  for measure in (Measure.SECOND, Measure.SECOND_TOP)]
    description = f"{workload.description}, as whole jobs on a stored graph"
    return Workload(description, workload.expected, jobs, (*goals, *more))


WHOLE_JOBS = {
    "whole_page_rank": _whole("page_rank", shoal.Stored("page_rank", RANK_PARAMETERS), second=5),
    "whole_components": _whole("components", shoal.Stored("wcc"), second=2),
    "whole_bfs": _whole("bfs", shoal.Stored("bfs", "ids: $source"), second=2),
    "whole_sssp": _whole(
        "sssp", shoal.Stored("sssp", SSSP_PARAMETERS, shoal.WEIGHTS), projecting=3,
        more=(Goal(Limit(24), measure=Measure.EDGE_MEMORY),),
    ),
    "whole_triangles": _whole("triangles", shoal.Stored("triangle_counting", counts=True)),
    "whole_clustering": _whole("clustering", shoal.Stored("clustering_coefficient")),
    "whole_label_propagation": _whole(
        "label_propagation", shoal.Stored("lpa", f"loop_num: {LABEL_ROUNDS}")
    ),
}

LOADING = {
    "text_to_ranks": Workload(
        "From the text file to a file of PageRank's ranks",
        _ranks,
        {
            SHOAL: shoal.FromText("page_rank", RANK_PARAMETERS),
            GAP: replace(GAP_RANKS, from_text=True),
            GRAPE: replace(GRAPE_RANKS, from_text=True),
        },
        (
            _faster(1.5, 5, Measure.WHOLE, grid=1.5),
            Goal(Limit(14, several_ranks=16), measure=Measure.EDGE_MEMORY),
        ),
    ),
    "projection": Workload(
        "Saving a projection of the topology, and opening it in another job",
        lambda graph: 2 * len(graph.edges),
        {SHOAL: shoal.Reopening()},
        (
            Goal(Limit(5), measure=Measure.IMAGE),
            Goal(Own("building it", Measure.PROJECT), 10, 10, measure=Measure.REOPEN),
        ),
    ),
}


def _merged(
    steps: str,
    hops: int,
    expected: Callable[[Graph], Expected],
    read: shoal.Reader = shoal.one_count,
    data: shoal.Data = shoal.TOPOLOGY,
) -> Workload:
    """A traversal whose traversers merge, so that a hop should cost one PageRank iteration."""
    iterations = Elsewhere(f"{hops} PageRank iterations", "page_rank", times=hops / ITERATIONS)
    jobs: dict[Engine, Job] = {SHOAL: shoal.traversal(steps, read, data)}
    return Workload(f"`g.{steps}`", expected, jobs, (Goal(iterations),))


def _looped(
    steps: str,
    loop: baseline.Loop,
    expected: Callable[[Graph], Expected],
    read: shoal.Reader = shoal.one_count,
) -> Workload:
    """A traversal that should take at most five times as long as a loop written for it."""
    data = shoal.WEIGHTS if loop.weighted else shoal.TOPOLOGY
    jobs: dict[Engine, Job] = {SHOAL: shoal.traversal(steps, read, data), LOOP: loop}
    goal = Goal(Fastest((LOOP,)), 1 / 5, 1 / 5)
    return Workload(f"`g.{steps}`", expected, jobs, (goal,), Size.SMALL)


ONE_VERTEX = Workload(
    f"`g.V(id).out().count()`, the median of {POINT_REPEATS} in one job",
    lambda graph: int(graph.out_degrees[parameters.typical(graph)]),
    {SHOAL: shoal.traversal("V($typical).out().count()", repeats=POINT_REPEATS)},
)

TRAVERSALS = {
    "two_hop": _merged("V().out().out().count()", 2, lambda graph: reference.walk_count(graph, 2)),
    "three_hop": _merged(
        "V().out().out().out().count()", 3, lambda graph: reference.walk_count(graph, 3)
    ),
    "two_hop_dedup": _merged(
        "V().out().out().dedup().count()",
        2,
        lambda graph: np.count_nonzero(reference.walk_ends(graph, 2)),
    ),
    "two_hop_groups": _merged(
        f'V().has("degree", gt({BUSY})).out().out().groupCount().by("degree")',
        2,
        lambda graph: reference.walks_by_final_degree(graph, 2, BUSY),
        shoal.counts_by_number,
        shoal.DEGREES,
    ),
    "simple_paths": _looped(
        "V().out().out().simplePath().count()",
        baseline.Loop("simple_paths"),
        reference.simple_path_count,
    ),
    "cycles": _looped(
        'V().as("a").out().out().out().where(eq("a")).count()',
        baseline.Loop("cycles"),
        reference.cycle_count,
    ),
    "cycles_match": _looped(
        'V().match(__.as("a").out().as("b"), __.as("b").out().as("c"), __.as("c").out().as("a"))'
        ".count()",
        baseline.Loop("cycles"),
        reference.cycle_count,
    ),
    "reach": _looped(
        'V().project("v", "n").by(id).by(out().out().dedup().count())',
        baseline.Loop("reach"),
        reference.reach,
        shoal.maps_of_vertices,
    ),
    "weight_counts": _looped(
        'E().groupCount().by("weight")',
        baseline.Loop("weight_counts", weighted=True),
        lambda graph: np.bincount(graph.weights),
        shoal.counts_by_number,
    ),
    "top_weights": _looped(
        'E().order().by("weight", desc).limit(10).values("weight")',
        baseline.Loop("top_weights", weighted=True),
        lambda graph: np.sort(graph.weights)[::-1][:10],
        shoal.numbers,
    ),
    "one_vertex_small": replace(ONE_VERTEX, size=Size.SMALL),
    "one_vertex": replace(
        ONE_VERTEX, goals=(Goal(Elsewhere("the same on the small graph", "one_vertex_small")),)
    ),
}


def _on_path(workload: Workload) -> Workload:
    """The same algorithm where it may take a superstep for each vertex."""
    bare = Elsewhere("twice the bare reductions + 1 s", "reductions", 2, 1, ALLREDUCE)
    goal = Goal(bare, one_rank=None, kind="path")
    return replace(workload, jobs={SHOAL: workload.jobs[SHOAL]}, goals=(goal,), size=Size.PATH)


SUPERSTEPS = {
    "reductions": Workload(
        "A bare `MPI_Allreduce` for each vertex",
        lambda graph: graph.vertex_count,
        {ALLREDUCE: baseline.Reductions()},
        size=Size.PATH,
    ),
    "path_components": _on_path(ALGORITHMS["components"]),
    "path_bfs": _on_path(ALGORITHMS["bfs"]),
}

PLUGIN_RANKS = shoal.algorithm("plugin_page_rank", f"damping: {DAMPING}, loop_num: {ITERATIONS}")

PLUGINS = {
    "plugin_page_rank": Workload(
        "The same PageRank, as a plugin on the public API",
        _ranks,
        {SHOAL: replace(PLUGIN_RANKS, plugin="shoal-page-rank.so")},
        (Goal(Elsewhere("the built-in", "page_rank"), 1 / 1.5, 1 / 1.5),),
    ),
}

WORKLOADS = ALGORITHMS | WHOLE_JOBS | PLUGINS | LOADING | TRAVERSALS | SUPERSTEPS
