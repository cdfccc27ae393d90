"""The GAP benchmark suite: one process, and a program for each kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.answers import Answer, Count, TopVertices, components, reached
from bench.parameters import fill
from bench.trial import Measure, Sample, Trial, find_number, find_numbers, warm

# GAP adds up a hub's neighbours one by one in single precision.
FLOAT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Job:
    """Unless `from_text`, it reads the graph as GAP's converter has saved it."""

    program: str
    flags: str
    read: Callable[[str], Answer]
    weighted: bool = False
    from_text: bool = False

    def _graph_flags(self, trial: Trial) -> list[object]:
        graph = trial.graph
        undirected: list[object] = [
            "-f", graph.weighted_edge_list() if self.weighted else graph.edge_list, "-s"
        ]
        if self.from_text:
            return undirected
        form = ["-w", "-b"] if self.weighted else ["-b"]
        return ["-f", graph.file(
            "gap.wsg" if self.weighted else "gap.sg",
            lambda out: trial.launch(trial.location / "converter", *undirected, *form, out.name),
        )]

    def run(self, trial: Trial) -> tuple[Sample, Answer]:
        graph_flags = self._graph_flags(trial)
        warm(Path(str(graph_flags[1])))
        # -n 1: one run of the kernel; -a: print a digest of the answer.
        flags = [*graph_flags, "-n", 1, "-a", *fill(self.flags, trial.graph).split()]
        process = trial.launch(trial.location / self.program, *flags)

        def seconds(label: str) -> float:
            return find_number(rf"^{label} Time: +(\S+)$", process.stdout)

        sample = {Measure.COMPUTE: seconds("Trial"), Measure.MEMORY: process.megabytes}
        if self.from_text:
            sample |= {
                Measure.LOAD: seconds("Read"),
                Measure.PROJECT: seconds("Build"),
                Measure.WHOLE: process.seconds,
            }
        else:
            sample |= dict.fromkeys([Measure.SECOND, Measure.SECOND_TOP], process.seconds)
        return sample, self.read(process.stdout)


def top_ranks(stdout: str) -> Answer:
    return TopVertices(np.array(find_numbers(r"^(\d+):(\S+)$", stdout)), 5, FLOAT_TOLERANCE)


def component_count(stdout: str) -> Answer:
    return components(find_number(r"^There are (\d+) components$", stdout))


def reached_count(stdout: str) -> Answer:
    return reached(find_number(r"^(?:BFS Tree has|SSSP Tree reaches) (\d+) nodes", stdout))


def triangle_count(stdout: str) -> Answer:
    return Count(int(find_number(r"^(\d+) triangles$", stdout)))
