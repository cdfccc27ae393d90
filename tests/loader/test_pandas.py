"""Random graphs go from pandas' writer through an import and an export to pandas' reader."""
import csv
import random

import pandas as pd
import pytest
from driver import TINY

WORDS = ["Zoë", "a,b", "a;b", 'say "hi"', "two\nlines", "1.10", "007", "NA", "=1+1", "x|y", "#tag"]
WRITINGS = [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "na_rep": "NA"},
            {"quoting": csv.QUOTE_NONNUMERIC}, {"quoting": csv.QUOTE_ALL, "encoding": "utf-16"},
            {"sep": "|", "lineterminator": "\r\n", "compression": "gzip"},
            {"doublequote": False, "escapechar": "\\"}]
ENDS = [("source", "target"), ("source", "destination"), ("node_1", "node_2"), ("start", "end")]


def random_columns(draw, count):
    """Gaps make pandas hold integers as reals."""
    def column(value, gaps=0.2):
        return [None if draw.random() < gaps else value() for _ in range(count)]

    return {"count": column(lambda: draw.randrange(-2 ** 62, 2 ** 62), gaps=0),
            "age": column(lambda: draw.randrange(100)),
            "score": column(lambda: draw.gauss(0, 1) * 10 ** draw.randint(-9, 20)),
            "flag": column(lambda: draw.random() < 0.5),
            "seen": column(lambda: pd.Timestamp(draw.randrange(2 ** 40), unit="ms", tz="UTC")),
            "note": column(lambda: draw.choice(WORDS), gaps=0)}


def random_frames(draw):
    ids = draw.sample(range(10 ** draw.randint(2, 15)), 40)
    vertices = pd.DataFrame({"id": ids, **random_columns(draw, len(ids))})
    edges = pd.DataFrame({"id": range(120), "from": draw.choices(ids, k=120),
                          "to": draw.choices(ids, k=120), **random_columns(draw, 120)})
    return vertices, edges


def read_export(path):
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""], float_precision="round_trip",
                        dtype={"note:String": str})
    frame["seen:Date"] = pd.to_datetime(frame["seen:Date"], utc=True)
    assert {"count:Long", "age:Double", "score:Double", "flag:Bool"} < set(frame.columns)
    return frame.drop(columns="~label").rename(columns=lambda name: name.strip("~").split(":")[0])


def rows_of(frame):
    return sorted((sorted((key, value) for key, value in row.items() if not pd.isna(value))
                   for row in frame.to_dict("records")), key=lambda row: dict(row)["id"])


@pytest.mark.parametrize("seed", range(len(WRITINGS)))
def test_what_pandas_wrote_comes_back(shoal, seed):
    draw = random.Random(seed)
    vertices, edges = random_frames(draw)
    writing = WRITINGS[seed]
    written = edges.astype({"to": float}) if "decimal" not in writing else edges
    written = written.rename(columns=dict(zip(["from", "to"], ENDS[seed % len(ENDS)])))
    vertices.to_csv(shoal.folder / "v.csv", index=False, **writing)
    written.to_csv(shoal.folder / "e.csv", index=False, **writing)

    flags = ["--escape", "\\"] if "escapechar" in writing else []
    shoal.ok("import", *flags, "v.csv", "e.csv", ranks=[0, 2, 3, 5, 1, 0, 0][seed], env=TINY)
    shoal.ok("export", "--format", "csv", "out")
    assert rows_of(read_export(shoal.folder / "out/vertices.csv")) == rows_of(vertices)
    assert rows_of(read_export(shoal.folder / "out/edges.csv")) == rows_of(edges)
