"""A made-up scientific literature, as tables that are also Neptune's CSV."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]

# For each unit of scale.
PAPERS, AUTHORS, INSTITUTES, JOURNALS = 400_000, 100_000, 2_000, 500

FIELDS = ["biology", "medicine", "physics", "chemistry", "computing", "mathematics", "economics",
          "geology", "psychology", "astronomy", "linguistics", "history"]
COUNTRIES = ["US", "CN", "DE", "GB", "JP", "FR", "IN", "CA", "IT", "BR", "KR", "ES", "NL", "SE"]
SECTIONS = ["introduction", "method", "results", "discussion"]
FIRST_YEAR, YEARS = 1985, 40
NEARBY = 200  # Papers this close in time make up a line of work.

# The columns of each table and their types. A vertex's table also has `id`, and an edge's has
# `source` and `target`. A table's name is the label of its elements.
VERTICES = {
    "paper": {"year": "Int", "field": "String", "pages": "Int", "downloads": "Int"},
    "author": {"surname": "String", "born": "Int"},
    "institute": {"country": "String", "founded": "Int"},
    "journal": {"impact": "Double", "launched": "Int"},
}
EDGES: dict[str, dict[str, str]] = {
    "cites": {"section": "String", "mentions": "Int"},
    "wrote": {"position": "Int"},
    "works_at": {},
    "appeared_in": {},
}


def _skewed(chance: np.random.Generator, choices: int | Column, count: int) -> Column:
    """Whole numbers below `choices`, of which the lowest hundredth gets a tenth of the draws."""
    return np.asarray(chance.random(count) ** 2 * choices, dtype=np.int64)


def _words(chance: np.random.Generator, words: list[str], count: int) -> Column:
    return np.asarray(np.array(words)[_skewed(chance, len(words), count)])


def _distinct(sources: Column, targets: Column) -> tuple[Column, Column]:
    """Without repeated pairs, and sorted."""
    pairs = np.unique(sources << 32 | targets)
    return pairs >> 32, pairs & 0xFFFFFFFF


def _citations(chance: np.random.Generator, papers: int) -> tuple[Column, Column]:
    """Papers are numbered by date. Half the references go to any earlier paper, and above all to
    the classics. The rest stay in the line of work, where some point ahead, to a preprint."""
    citing = np.repeat(np.arange(papers), chance.geometric(1 / 11, papers) - 1)
    near = citing + chance.integers(-NEARBY, NEARBY // 5, len(citing))
    cited = np.where(chance.random(len(citing)) < 0.5, _skewed(chance, citing, len(citing)), near)
    valid = (cited >= 0) & (cited < papers) & (cited != citing)
    return _distinct(citing[valid], cited[valid])


def _authorships(chance: np.random.Generator, papers: int, authors: int) -> list[Column]:
    """Papers, their authors and the authors' positions. Most authors work in one period."""
    written = np.repeat(np.arange(papers), chance.integers(1, 6, papers))
    count = len(written)
    of_the_period = (written * authors // papers + _skewed(chance, NEARBY, count)) % authors
    writers = np.where(chance.random(count) < 0.8, of_the_period, _skewed(chance, authors, count))
    written, writers = _distinct(written, writers)
    shuffled = np.lexsort((chance.random(len(written)), written))
    return [written, writers[shuffled],
            np.arange(len(written)) - np.searchsorted(written, written) + 1]


def _tables(scale: float, seed: int) -> dict[str, list[Column]]:
    chance = np.random.default_rng(seed)
    sizes = [max(2, round(size * scale)) for size in (PAPERS, AUTHORS, INSTITUTES, JOURNALS)]
    papers, authors, institutes, journals = sizes
    paper, author, institute, journal = np.split(chance.permutation(sum(sizes)),
                                                 np.cumsum(sizes[:-1]))
    citing, cited = _citations(chance, papers)
    written, writers, positions = _authorships(chance, papers, authors)
    surnames = [f"Name{number}" for number in range(authors // 4 + 1)]
    return {
        "paper": [paper, FIRST_YEAR + (np.sqrt(np.arange(papers) / papers) * YEARS).astype(int),
                  _words(chance, FIELDS, papers), chance.integers(2, 41, papers),
                  chance.lognormal(5, 1.5, papers).astype(int)],
        "author": [author, _words(chance, surnames, authors), chance.integers(1930, 2000, authors)],
        "institute": [institute, _words(chance, COUNTRIES, institutes),
                      chance.integers(1800, 2020, institutes)],
        "journal": [journal, chance.lognormal(0.7, 0.8, journals).round(2),
                    chance.integers(1950, 1985, journals)],
        "cites": [paper[citing], paper[cited], _words(chance, SECTIONS, len(citing)),
                  chance.geometric(0.5, len(citing))],
        "wrote": [author[writers], paper[written], positions],
        "works_at": [author, institute[_skewed(chance, institutes, authors)]],
        "appeared_in": [paper, journal[_skewed(chance, journals, papers)]],
    }


def _write_table(path: Path, headings: Iterable[str], columns: list[Column]) -> None:
    with open(path, "w") as file:
        print(*headings, "~label", sep=",", file=file)
        line = "%s," * len(columns) + path.stem + "\n"
        file.writelines(line % row for row in zip(*(column.tolist() for column in columns)))


def write(folder: Path, scale: float, seed: int) -> dict[str, int]:
    """Writes LABEL.csv for each label, and gives the number of rows in each."""
    tables = _tables(scale, seed)
    for keys, schema in (["~id"], VERTICES), (["~from", "~to"], EDGES):
        for label, types in schema.items():
            headings = [*keys, *(f"{name}:{type}" for name, type in types.items())]
            _write_table(folder / f"{label}.csv", headings, tables[label])
    return {label: len(columns[0]) for label, columns in tables.items()}


def loading_sql(folder: Path) -> list[str]:
    """DuckDB's statements that make a table of each file."""
    sql_types = {"Int": "INTEGER", "Double": "DOUBLE", "String": "VARCHAR"}
    statements = []
    for keys, schema in (["id"], VERTICES), (["source", "target"], EDGES):
        for label, types in schema.items():
            columns = dict.fromkeys(keys, "INTEGER") | {k: sql_types[t] for k, t in types.items()}
            path = str(folder / f"{label}.csv").replace("'", "''")
            statements.append(f"CREATE TABLE {label} AS SELECT * EXCLUDE (label) FROM read_csv("
                              f"'{path}', header = true, columns = {columns | {'label': 'TEXT'}})")
    return statements
