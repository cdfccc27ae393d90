"""What Shoal's figures are held against. A ratio is the yardstick ÷ Shoal, so more is better."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from bench.engines import PEERS, SHOAL, Engine
from bench.trial import Layout, Measure, Sample


@dataclass(frozen=True)
class Case:
    workload: str
    kind: str
    layout: Layout

    def __str__(self) -> str:
        return f"{self.workload}, {self.kind}, {self.layout}"


Medians = dict[Case, dict[Engine, Sample]]


class Yardstick(Protocol):
    def find(self, medians: Medians, case: Case, measure: Measure) -> tuple[str, float] | None:
        """Its name and its value, unless it was not measured."""


@dataclass(frozen=True)
class Fastest:
    """The peers of `workload`, if one is named, count too."""

    engines: tuple[Engine, ...] = tuple(PEERS)
    workload: str = ""

    def find(self, medians: Medians, case: Case, measure: Measure) -> tuple[str, float] | None:
        samples = medians.get(replace(case, workload=self.workload), {}) | medians[case]
        found = [(engine.name, sample[measure]) for engine, sample in samples.items()
                 if engine in self.engines and measure in sample]
        return min(found, key=lambda named: named[1]) if found else None


@dataclass(frozen=True)
class Elsewhere:
    """A figure of another workload, on the same kind of graph and layout, `times` and `plus`."""

    name: str
    workload: str
    times: float = 1
    plus: float = 0
    engine: Engine = SHOAL

    def find(self, medians: Medians, case: Case, measure: Measure) -> tuple[str, float] | None:
        sample = medians.get(replace(case, workload=self.workload), {}).get(self.engine)
        return (self.name, sample[measure] * self.times + self.plus) if sample else None


@dataclass(frozen=True)
class Own:
    """Another measure of the same runs."""

    name: str
    measure: Measure

    def find(self, medians: Medians, case: Case, measure: Measure) -> tuple[str, float] | None:
        return self.name, medians[case][SHOAL][self.measure]


@dataclass(frozen=True)
class Limit:
    value: float
    several_ranks: float | None = None

    def find(self, medians: Medians, case: Case, measure: Measure) -> tuple[str, float] | None:
        return "the limit", (case.layout.ranks > 1 and self.several_ranks) or self.value


@dataclass(frozen=True)
class Goal:
    """The least ratios on graphs of `kind`, and on any other. None sets no target."""

    against: Yardstick
    one_rank: float | None = 1
    several_ranks: float | None = 1
    other_kinds: float | None = None
    measure: Measure = Measure.COMPUTE
    kind: str = "kronecker"
    one_rank_by_kind: dict[str, float] = field(default_factory=dict)  # in place of `other_kinds`

    def target(self, case: Case) -> float | None:
        if case.layout.ranks == 1 and case.kind in self.one_rank_by_kind:
            return self.one_rank_by_kind[case.kind]
        if case.kind != self.kind:
            return self.other_kinds
        return self.one_rank if case.layout.ranks == 1 else self.several_ranks


@dataclass(frozen=True)
class Outcome:
    case: Case
    measure: Measure
    shoal: float
    against: str
    yardstick: float
    target: float | None

    @property
    def ratio(self) -> float:
        return self.yardstick / self.shoal if self.shoal else float("inf")

    @property
    def verdict(self) -> str:
        if self.target is None:
            return ""
        return "met" if self.ratio >= self.target else "missed"


def outcome(goal: Goal, medians: Medians, case: Case) -> Outcome | None:
    """None unless both sides were measured."""
    sample = medians[case].get(SHOAL)
    found = sample and goal.measure in sample and goal.against.find(medians, case, goal.measure)
    if not sample or not found:
        return None
    return Outcome(case, goal.measure, sample[goal.measure], *found, goal.target(case))
