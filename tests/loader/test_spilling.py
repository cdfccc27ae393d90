"""Imports of more than fits in --memory."""
import csv
import filecmp
import os
import random

import numpy as np
import pytest

from memory import MEGABYTE, assert_within, megabytes_needed


def assert_same_graph(shoal, first, second):
    for db in (first, second):
        shoal.ok("export", "--format", "csv", f"{db}.out/", db=db)
    names = os.listdir(shoal.folder / f"{first}.out")
    same, _, _ = filecmp.cmpfiles(shoal.folder / f"{first}.out", shoal.folder / f"{second}.out",
                                  names, shallow=False)
    assert names and same == names


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_graph_several_times_the_budget_is_loaded(shoal, ranks):
    edges = shoal.generate("edges.txt", "--scale=18", "--edge-factor=20", "--kind=uniform",
                           "--weights")
    assert (shoal.folder / edges).stat().st_size > 6 * 10 * MEGABYTE
    [cost] = shoal.costs("import", "--memory", "10M", edges, ranks=ranks)
    assert_within(cost, 10)
    assert cost["bytes_spilled"] > 3 * 10 * MEGABYTE
    assert len(shoal.files("db/segments/*")) == max(ranks, 1)

    _, targets, weights = np.fromfile(shoal.folder / edges, np.int64, sep=" ").reshape(-1, 3).T
    found = shoal.table('algo(degree).params({direction: "in", edge_property: "weight"})')
    assert [float(row[1]) for row in found[1:]] == np.bincount(targets, weights).tolist()


def write_people(shoal, name, seed, count):
    draw = random.Random(seed)
    ids = [f"person-{number * 7919:x}" for number in range(count)]
    people = "".join(f"{id_},{draw.getrandbits(64):x}x\n" for id_ in ids)
    links = "".join(f"{draw.choice(ids)},{draw.choice(ids)},{i}\n" for i in range(count))
    return [shoal.write(f"{name}-people.csv", "id,token\n" + people),
            shoal.write(f"{name}-links.csv", "source,target,number\nnobody,person-0,0\n" + links)]


@pytest.mark.parametrize("ranks", [0, 2])
def test_spilling_changes_nothing_in_ids_updates_or_rejects(shoal, ranks):
    (shoal.folder / "local").mkdir()
    for files, mode in [(write_people(shoal, "first", 1, 100_000), "--replace"),
                        (write_people(shoal, "second", 2, 150_000), "--incremental")]:
        words = [mode, "--rejects", "rejects.csv", *files]
        [roomy] = shoal.costs("import", *words, db="roomy")
        [tight] = shoal.costs("import", "--memory", "9M", "--spill", "local", *words, ranks=ranks)
        assert roomy["bytes_spilled"] == 0 < tight["bytes_spilled"]
        assert_within(tight, 9)
        with open(shoal.folder / "rejects.csv") as rejects:
            assert [row["line"] for row in csv.DictReader(rejects)] == ["2"]
    assert_same_graph(shoal, "db", "roomy")
    assert shoal.files("local/*") == []


def test_a_shard_that_cannot_fit_fails_with_an_amount_that_is_enough(shoal):
    words = ["--shards", "2", shoal.generate("edges.txt", "--scale=16")]
    message = shoal.error("import", "--memory", "10M", *words, ranks=2)
    assert "more --shards" in message and shoal.files("db/segments/*") == []
    shoal.ok("import", "--memory", f"{megabytes_needed(message)}M", *words, ranks=2)


def test_a_missing_folder_to_spill_to_is_refused_before_the_work(shoal):
    message = shoal.error("import", "--spill", "nowhere", shoal.write("edges.txt", "1 2\n"))
    assert message == "cannot spill to nowhere: No such file or directory"
