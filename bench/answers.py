"""The forms in which engines give an answer, and how each is held against the reference.

A tolerance is relative, and follows from the precision in which an engine computes and prints.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bench import BenchmarkError
from bench.graph import Array

Expected = Array | int

DOUBLE_TOLERANCE = 1e-9


class WrongAnswer(BenchmarkError):
    """An answer that is not the reference's."""


class Answer(Protocol):
    def check(self, expected: Expected) -> None:
        """Raises WrongAnswer, which names a difference, unless the two agree."""


@dataclass(frozen=True)
class Count:
    """One exact number."""

    value: int

    def check(self, expected: Expected) -> None:
        if self.value != expected:
            raise WrongAnswer(f"counted {self.value}, expected {expected}")


@dataclass(frozen=True)
class Numbers:
    """Exact numbers, in order."""

    values: Array

    def check(self, expected: Expected) -> None:
        wanted = np.atleast_1d(expected)
        if len(self.values) != len(wanted):
            raise WrongAnswer(f"gave {len(self.values)} numbers, expected {len(wanted)}")
        if (wrong := self.values != wanted).any():
            at = wrong.argmax()
            raise WrongAnswer(f"number {at} is {self.values[at]}, expected {wanted[at]}")


@dataclass(frozen=True)
class Summary:
    """The one figure that a peer prints of its result, and how to get it from the reference."""

    name: str
    value: float
    summarise: Callable[[Array], float]

    def check(self, expected: Expected) -> None:
        wanted = self.summarise(np.asarray(expected))
        if self.value != wanted:
            raise WrongAnswer(f"{self.name}: {self.value:.0f}, expected {wanted:.0f}")


def components(count: float) -> Summary:
    return Summary("components", count, lambda labels: len(np.unique(labels)))


def reached(count: float) -> Summary:
    return Summary("vertices reached", count, lambda distances: int(np.isfinite(distances).sum()))


@dataclass(frozen=True)
class EveryVertex:
    """A row of id and value, in any order, for each vertex whose value is finite."""

    rows: Array
    tolerance: float = DOUBLE_TOLERANCE

    def check(self, expected: Expected) -> None:
        values = np.asarray(expected)
        _check_rows(self.rows, int(np.isfinite(values).sum()), values, self.tolerance)


@dataclass(frozen=True)
class TopVertices:
    """Rows of id and value for the `count` vertices of highest value. Ties may go either way."""

    rows: Array
    count: int
    tolerance: float

    def check(self, expected: Expected) -> None:
        values = np.asarray(expected)
        _check_rows(self.rows, min(self.count, len(values)), values, self.tolerance)

        lowest = self.rows[:, 1].min()
        higher = values > lowest * (1 + 2 * self.tolerance)
        higher[self.rows[:, 0].astype(np.intp)] = False
        if higher.any():
            raise WrongAnswer(f"vertex {higher.argmax()} is missing from the top {self.count}")


@dataclass(frozen=True)
class Greatest:
    """Rows of id and value for the `count` vertices of greatest finite value, in that order."""

    rows: Array
    count: int

    def check(self, expected: Expected) -> None:
        values = np.asarray(expected)
        greatest = np.sort(values[np.isfinite(values)])[::-1][:self.count]
        _check_rows(self.rows, len(greatest), values, DOUBLE_TOLERANCE)
        if not np.allclose(self.rows[:, 1], greatest, rtol=DOUBLE_TOLERANCE, atol=0):
            raise WrongAnswer(f"gave {self.rows[:, 1]} as the greatest, expected {greatest}")


@dataclass(frozen=True)
class Several:
    """The answers of several runs."""

    answers: list[Answer]

    def check(self, expected: Expected) -> None:
        for answer in self.answers:
            answer.check(expected)


def _check_rows(rows: Array, count: int, expected: Array, tolerance: float) -> None:
    if len(rows) != count:
        raise WrongAnswer(f"gave {len(rows)} vertices, expected {count}")

    ids, values = rows[:, 0].astype(np.intp), rows[:, 1]
    unknown = (ids < 0) | (ids >= len(expected))
    if unknown.any():
        raise WrongAnswer(f"vertex {ids[unknown][0]} is not in the graph")
    repeated = np.bincount(ids) > 1
    if repeated.any():
        raise WrongAnswer(f"vertex {repeated.argmax()} is repeated")

    wrong = ~np.isclose(values, expected[ids], rtol=tolerance, atol=0)
    if wrong.any():
        vertex, value = ids[wrong][0], values[wrong][0]
        raise WrongAnswer(
            f"vertex {vertex} has {value}, expected {expected[vertex]} "
            f"({wrong.sum()} of {count} are off by more than {tolerance:g} of their value)"
        )
