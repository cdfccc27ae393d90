"""Shoal's jobs. They ask for GraphSON, which gives one line for each statement."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from bench.answers import Answer, Count, EveryVertex, Greatest, Numbers, Several
from bench.parameters import fill
from bench.trial import Measure, Process, Sample, Trial, warm

RESULT_FILE = "result.csv"
TOP = 10

# What --report says of one statement.
Costs = dict[str, Any]

# Makes an answer of the trial's files, or of the values that its statement gave.
Reader = Callable[[Trial, list[Any]], Answer]


@dataclass(frozen=True)
class Data:
    """A database, which is made once for each build and graph, and what is projected of it."""

    name: str
    vertex_properties: tuple[str, ...] = ()
    edge_properties: tuple[str, ...] = ()
    preparation: str = ""

    def database(self, trial: Trial) -> Path:
        path = trial.shared / f"{self.name}-{hash(trial.location):x}"
        if not path.exists():
            graph = trial.graph
            edges = graph.weighted_edge_list() if self.edge_properties else graph.edge_list
            _shoal(trial, path, "import", edges)
            if self.preparation:
                run(trial, path, self.preparation)
        return path

    def projection(self) -> str:
        nodes, edges = json.dumps(self.vertex_properties), json.dumps(self.edge_properties)
        return f'create().project("p", {{nodes: {{"*": {nodes}}}, edges: {{"*": {edges}}}}})'


DROP = 'drop().project("p")'
TOPOLOGY = Data("topology")
WEIGHTS = Data("weights", edge_properties=("weight",))
DEGREES = Data(
    "degrees",
    vertex_properties=("degree",),
    preparation='algo(degree).params({direction: "out"}).write({db: {property: "degree"}})',
)


@dataclass(frozen=True)
class Job:
    """Projects the data as "p" and runs `statement`, `repeats` times if it is too quick for one."""

    statement: str
    read: Reader
    data: Data = TOPOLOGY
    repeats: int = 1
    plugin: str = ""  # a file beside the program

    def run(self, trial: Trial) -> tuple[Sample, Answer]:
        statements = [self.data.projection(), *[self.statement] * self.repeats, DROP]
        database = self.data.database(trial)
        process, [projected, *stated, _] = run(trial, database, *statements, plugin=self.plugin)

        # Saving a projection is part of projecting, as is what a kernel needs built beforehand.
        sample = {
            Measure.PROJECT: _seconds(projected) + _preparing(stated[0]),
            Measure.COMPUTE: median(_seconds(costs, "compute") for costs in stated),
            Measure.WRITE: median(_seconds(costs, "write") for costs in stated),
            Measure.MEMORY: process.megabytes,
        }
        return sample, self.read(trial, results(process, -2))


@dataclass(frozen=True)
class FromText:
    """One job imports the edge list into a new database, and a second runs the algorithm on it."""

    name: str
    parameters: str

    def run(self, trial: Trial) -> tuple[Sample, Answer]:
        database = trial.folder / "db"
        warm(trial.graph.edge_list)
        load, [imported] = _shoal(trial, database, "import", trial.graph.edge_list)
        job, [stated] = run(trial, database, _algorithm_text(self.name, self.parameters))

        megabytes = max(load.megabytes, job.megabytes)
        sample = {
            Measure.LOAD: _seconds(imported),
            Measure.PROJECT: _preparing(stated),
            Measure.COMPUTE: _seconds(stated, "compute"),
            Measure.WRITE: _seconds(stated, "write"),
            Measure.WHOLE: load.seconds + job.seconds,
            Measure.MEMORY: megabytes,
            Measure.EDGE_MEMORY: megabytes * 1e6 / len(trial.graph.edges),
        }
        return sample, file_of_vertices(trial, [])


@dataclass(frozen=True)
class Stored:
    """Whole jobs on a stored graph that name no projection. The first finds nothing saved. With
    `again`, a second writes the same file, and a third prints the top ten of a row for each vertex.
    """

    name: str
    parameters: str = ""
    data: Data = TOPOLOGY
    counts: bool = False  # its answer is one number
    again: bool = True

    def run(self, trial: Trial) -> tuple[Sample, Answer]:
        database = self.data.database(trial)
        read = file_of_one_count if self.counts else file_of_vertices
        statement = _algorithm_text(self.name, self.parameters)
        warm(*database.glob("segments/*"))
        first, [stated] = run(trial, database, statement)
        answers = [read(trial, [])]
        sample = {
            Measure.PROJECT: _preparing(stated),
            Measure.COMPUTE: _seconds(stated, "compute"),
            Measure.WRITE: _seconds(stated, "write"),
            Measure.WHOLE: first.seconds,
            Measure.MEMORY: first.megabytes,
            Measure.EDGE_MEMORY: first.megabytes * 1e6 / len(trial.graph.edges),
        }
        if self.again:
            (trial.folder / RESULT_FILE).unlink()
            sample[Measure.SECOND] = run(trial, database, statement)[0].seconds
            answers.append(read(trial, []))
        if self.again and not self.counts:
            top = ", ".join(filter(None, [self.parameters, f'order: "desc", limit: {TOP}']))
            process, _ = run(trial, database, f"algo({self.name}).params({{{top}}})")
            sample[Measure.SECOND_TOP] = process.seconds
            rows = [list(row.values()) for row in results(process, 0)]
            answers.append(Greatest(np.array(rows, float), TOP))
        shutil.rmtree(database / "cache", ignore_errors=True)
        return sample, Several(answers)


class Reopening:
    """One job saves a projection, and a second opens it to count both sides of every edge."""

    def run(self, trial: Trial) -> tuple[Sample, Answer]:
        database = TOPOLOGY.database(trial)
        before = _bytes_in(database)
        _, [projected] = run(trial, database, TOPOLOGY.projection())
        image = _bytes_in(database) - before
        counting = traversal("V().both().count()").statement
        process, [stated, _] = run(trial, database, counting, DROP)

        sample = {
            Measure.PROJECT: _seconds(projected),
            Measure.REOPEN: _preparing(stated),
            Measure.IMAGE: image / (2 * len(trial.graph.edges)),
            Measure.MEMORY: process.megabytes,
        }
        return sample, one_count(trial, results(process, 0))


def file_of_vertices(trial: Trial, values: list[Any]) -> Answer:
    return EveryVertex(np.loadtxt(trial.folder / RESULT_FILE, delimiter=",", skiprows=1, ndmin=2))


def file_of_one_count(trial: Trial, values: list[Any]) -> Answer:
    return Count(int((trial.folder / RESULT_FILE).read_text().split()[1]))


def one_count(trial: Trial, values: list[Any]) -> Answer:
    [count] = values
    return Count(count)


def numbers(trial: Trial, values: list[Any]) -> Answer:
    return Numbers(np.array(values))


def counts_by_number(trial: Trial, values: list[Any]) -> Answer:
    """One map from small whole numbers to counts, as an array that ends with the largest key."""
    [counts] = values
    keys = range(int(max(counts, default=-1)) + 1)
    return Numbers(np.array([counts.get(key, 0) for key in keys]))


def maps_of_vertices(trial: Trial, values: list[Any]) -> Answer:
    return EveryVertex(np.array([[row["v"], row["n"]] for row in values]), tolerance=0)


def algorithm(
    name: str, parameters: str = "", data: Data = TOPOLOGY, read: Reader = file_of_vertices
) -> Job:
    """An algorithm that writes its result to a file."""
    on_projection = ", ".join(filter(None, ['project: "p"', parameters]))
    return Job(_algorithm_text(name, on_projection), read, data)


def traversal(steps: str, read: Reader = one_count, data: Data = TOPOLOGY, repeats: int = 1) -> Job:
    return Job(f'g.with("project", "p").{steps}', read, data, repeats)


def _algorithm_text(name: str, parameters: str) -> str:
    return f'algo({name}).params({{{parameters}}}).write({{file: {{filename: "{RESULT_FILE}"}}}})'


def _seconds(costs: Costs, *phases: str) -> float:
    """Of all phases, if none is named."""
    return float(sum(costs["seconds"][phase] for phase in phases or costs["seconds"]))


def _preparing(costs: Costs) -> float:
    return _seconds(costs, "load", "project")


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _untyped(node: dict[str, Any]) -> Any:
    if node.get("@type") == "g:Map":
        return dict(zip(node["@value"][::2], node["@value"][1::2]))
    return node.get("@value", node)


def results(process: Process, statement: int) -> list[Any]:
    reply = json.loads(process.stdout.splitlines()[statement], object_hook=_untyped)
    return list(reply["result"])


def run(
    trial: Trial, database: Path, *statements: str, plugin: str = ""
) -> tuple[Process, list[Costs]]:
    filled = {statement: fill(statement, trial.graph) for statement in set(statements)}
    script = "; ".join(filled[statement] for statement in statements)
    flags = [f"--plugin={trial.location.with_name(plugin)}"] if plugin else []
    return _shoal(trial, database, "run", "--format", "graphson", *flags, "-e", script)


def _shoal(
    trial: Trial, database: Path, command: str, *arguments: object
) -> tuple[Process, list[Costs]]:
    report = trial.folder / f"{command}.json"
    flags = ["--db", database, "--threads", trial.layout.threads, "--report", report]
    process = trial.launch(trial.location, command, *flags, *arguments)
    return process, json.loads(report.read_text())["statements"]
