import csv
import json
import random

import pytest
from driver import RANKS, TINY
from imported import in_order, load, pairs, read_back, refusal

PEOPLE = "~id,~label,name\n1,person,Ann\n2,person,Bo\n"


def manifest(shoal):
    return (shoal.folder / "db" / "MANIFEST").read_bytes()


def random_files(shoal):
    """Files of a graph with parallel edges, self-loops and mixed ids; and that graph."""
    draw = random.Random(1)
    ids = [*range(0, 400, 8), *(f"u{i}" for i in range(30))]
    vertices = {each: (draw.choice("ab"), {"n": draw.randrange(9)}) for each in ids}
    edges = [(draw.choice(ids[::5]), draw.choice(ids[::7]), draw.choice("xy"),
              draw.choice([{}, {"w": draw.randrange(3)}])) for _ in range(400)]
    names = [shoal.write("e.csv", "~from,~to,~label,w\n" + "".join(
                 f"{source},{target},{label},{values.get('w', '')}\n"
                 for source, target, label, values in edges)),
             shoal.write("v.csv", "~id,~label,n\n" + "".join(
                 f"{each},{label},{values['n']}\n" for each, (label, values) in vertices.items()))]
    return names, vertices, in_order(edges)


@pytest.mark.parametrize("ranks, shards", [(0, 1), (2, 7), (3, 1000), (5, 3)])
def test_any_ranks_store_the_same_graph_with_the_same_generated_ids(shoal, ranks, shards):
    names, vertices, edges = random_files(shoal)
    shoal.ok("import", "--shards", shards, *names, ranks=ranks, env=TINY)
    shoal.ok("import", "--shards", shards, *names, threads=1, db="alone")
    graph = read_back(shoal)
    assert (graph.vertices, graph.edges) == (vertices, edges)
    assert graph == read_back(shoal, "alone")
    assert len({edge_id for _, _, edge_id in graph.edge_ids}) == len(edges)


@pytest.mark.parametrize("ranks", RANKS)
def test_importing_incrementally_twice_changes_nothing(shoal, ranks):
    names, _, _ = random_files(shoal)
    names.append(shoal.write("bare.txt", "0 8\n0 8\n8 0\n"))
    shoal.ok("import", "--incremental", *names)
    before = manifest(shoal)
    done = shoal.ok("import", "--incremental", *names, ranks=ranks, env=TINY)
    assert manifest(shoal) == before
    assert "483 read = 483 loaded (0 added, 0 updated, 483 unchanged) + 0 rejected" in done.stderr


def test_an_incremental_import_updates_by_id_and_by_occurrence(shoal):
    shoal.ok("import", shoal.write("v.csv", PEOPLE),
             shoal.write("e.csv", "id,from,to,w\n,1,2,1\n,1,2,2\nk,2,1,3\n"))
    shoal.ok("import", "--incremental", "--match-edges", "ends",
             shoal.write("v.csv", "id,age\n1,30\n3,5\n1,31\n4,9\n"),
             shoal.write("w.csv", "~id,~label\n4,dog\n"),
             shoal.write("e.csv", "id,from,to,w\n,1,2,1\n,1,2,7\n,1,2,8\nk,2,1,4\nk,1,3,5\n"),
             ranks=2)
    graph = read_back(shoal)
    assert graph.vertices == {1: ("person", {"name": "Ann", "age": 31}), 3: ("vertex", {"age": 5}),
                              2: ("person", {"name": "Bo"}), 4: ("dog", {"age": 9})}
    assert [(*edge[:2], edge[3]["w"]) for edge in graph.edges] == [
        (1, 2, 1), (1, 2, 7), (1, 2, 8), (1, 3, 5), (2, 1, 4)]
    assert "cannot become" in refusal(shoal, "v.csv", "~id,~label\n1,dog\n", "--incremental")


def test_replacing_swaps_the_whole_graph(shoal):
    load(shoal, "v.csv", PEOPLE)
    assert load(shoal, "e.txt", "2 3\n", ranks=2).vertices == {2: ("vertex", {}), 3: ("vertex", {})}


def test_an_empty_file_does_not_replace_a_graph(shoal):
    assert "no record was loaded" in shoal.ok("import", shoal.write("dump", "")).stderr
    before = load(shoal, "v.csv", PEOPLE)
    assert "was not replaced" in shoal.error("import", "--replace", "dump", ranks=2)
    assert read_back(shoal) == before


@pytest.mark.parametrize("ranks", [0, 3])
def test_the_earliest_bad_record_is_the_one_reported(shoal, ranks):
    ids = "".join(f"{i}\n" for i in range(100))
    assert refusal(shoal, "g.v", ids + ids, ranks=ranks) == (
        "g.v:101: vertex 0 was already given at g.v:1; pass --incremental to update it")
    edges = shoal.write("g.e", "1 2\nu77 1\n" + "".join(f"1 x{i}\n" for i in range(100)))
    assert shoal.error("import", shoal.write("g.v", ids), edges, ranks=ranks) == (
        'g.e:2: edge starts at unknown vertex "u77"; import its vertices too, or pass '
        "--dangling create")


def test_a_stored_id_is_not_imported_again(shoal):
    load(shoal, "v.csv", PEOPLE)
    assert "v.csv:2: vertex 1 is already in the database" in shoal.error("import", "v.csv")


@pytest.mark.parametrize("mode, edges, summary", [
    ("skip", [(1, 2)], "3 read = 1 loaded + 2 rejected"),
    ("create", [(1, 2), (1, 9), (8, 2)], "3 read = 3 loaded + 0 rejected")])
def test_dangling_edges_are_skipped_or_completed(shoal, mode, edges, summary):
    done = shoal.ok("import", "--dangling", mode, shoal.write("v.csv", PEOPLE),
                    shoal.write("e.txt", "1 2\n1 9\n8 2\n"))
    assert pairs(read_back(shoal)) == edges
    assert f'edges "edge": {summary}\n' in done.stderr


def test_edges_alone_may_be_held_to_the_stored_vertices(shoal):
    load(shoal, "v.csv", PEOPLE)
    assert "unknown vertex 9" in refusal(shoal, "e.txt", "1 9\n", "--dangling", "fail")


@pytest.mark.parametrize("ranks", RANKS)
def test_rejects_are_set_aside_in_the_order_of_the_input(shoal, ranks):
    people = shoal.write("v.csv", PEOPLE.replace("~id,~label", ":ID,:LABEL").encode()
                         + b"1,person,Again\n=1+1,x\n3,person,Zo\xeb\n")
    edges = shoal.write("e.txt", "1 2\n" + "".join(f"1 {i}\n" for i in range(3, 23)))
    done = shoal.ok("import", "--rejects", "bad.csv", people, edges, ranks=ranks, env=TINY)
    rows = list(csv.DictReader((shoal.folder / "bad.csv").read_text().splitlines()))
    assert [(row["file"], int(row["line"])) for row in rows] == [
        *(("v.csv", line) for line in (4, 5, 6)), *(("e.txt", line) for line in range(2, 22))]
    assert [row["record"] for row in rows[1:3]] == ["'=1+1,x", "3,person,Zo\\xEB"]
    assert "already given at v.csv:2" in rows[0]["reason"]
    assert "all records: 26 read = 3 loaded + 23 rejected" in done.stderr
    assert pairs(read_back(shoal)) == [(1, 2)]


def test_the_file_of_rejects_is_checked_before_any_work(shoal):
    assert "cannot write no/bad.csv" in refusal(shoal, "e.txt", "1 2\n", "--rejects", "no/bad.csv")
    assert not (shoal.folder / "db").exists()


def test_notices_go_to_stderr_and_the_report_has_the_time_of_the_load(shoal):
    done = shoal.ok("import", "--report", "r.json", shoal.write("e.txt", "1 2\n"), ranks=2)
    assert done.stdout == "" and done.stderr.count("created the database db") == 1
    [entry] = json.loads((shoal.folder / "r.json").read_text())["statements"]
    assert entry["seconds"]["load"] > 0 and len(entry["peak_memory"]) == 2
    assert shoal.ok("import", "--quiet", "e.txt").stderr == ""


def test_the_report_is_utf_8_even_if_a_path_is_not(shoal):
    shoal.ok("import", "--report", "r.json", shoal.write("caf\udce9.txt", "1 2\n"))
    [entry] = json.loads((shoal.folder / "r.json").read_text(encoding="utf-8"))["statements"]
    assert entry["text"].endswith("--report r.json caf")


def test_running_out_of_memory_is_an_ordinary_error(shoal):
    text = "".join(f"{i} {i * 7}\n" for i in range(200_000))
    assert "out of memory" in refusal(shoal, "e.txt", text, "--memory", "1M", ranks=2)
    assert read_back(shoal).vertices == {}


@pytest.mark.parametrize("words, cause", [
    ([], "name the files"), (["--incremental", "--replace", "e"], "not both"),
    (["--dangling", "keep", "e"], "fail|skip|create"), (["--format", "xls", "e"], "formats are"),
    (["e", "--label", "x"], "none does"), (["--separator", "::", "e"], "one character"),
    (["--shards", "0", "e"], "from 1 to")])
def test_wrong_usage_has_status_2(shoal, words, cause):
    shoal.write("e", "1 2\n")
    assert cause in shoal.error("import", *words, status=2)


def test_declared_types_are_enforced_and_outlast_a_replacement(shoal):
    shoal.ok("run", "-e", 'create().edge_schema("road"); '
             'create().edge_property(@road, "weight", uint32); '
             'create().edge_property(@road, "code", string)')
    text = "1 2 7\n" * 60
    assert refusal(shoal, "e.txt", text + "1 2 -1\n" + text, "--label", "road").startswith(
        "e.txt:61: @road.weight is declared as uint32")
    graph = load(shoal, "e.csv", "from,to,weight,code\n1,2,3.0,4\n", "--label", "road")
    assert repr(sorted(graph.edges[0][3].items())) == "[('code', '4'), ('weight', 3)]"
    assert 'cannot hold "x"' in refusal(shoal, "e.csv", "from,to,weight\n1,2,x\n", "--label=road")


def test_imports_are_recorded_as_jobs(shoal):
    load(shoal, "e.txt", "1 2\n", ranks=2)
    refusal(shoal, "e.txt", "1\n")
    header, *rows = shoal.table("show().job()")
    jobs = {job["status"]: job for job in (dict(zip(header, row)) for row in rows)}
    assert jobs["FINISHED"]["result"].startswith("1 read = 1 loaded")
    assert jobs["FAILED"]["type"] == "import" and jobs["FAILED"]["err_msg"].startswith("e.txt:1: ")


MOVIES = ["--label", "movie", "--id", "movieId:M", "movies.csv"]


def write_ratings(shoal):
    shoal.write("movies.csv", "movieId,title\n1,Up\n2,Heat\n")
    shoal.write("ratings.csv", "userId,movieId\n1,1\n1,2\n2,1\n")


def labels(shoal):
    return {vertex: label for vertex, (label, _) in read_back(shoal).vertices.items()}


@pytest.mark.parametrize("ranks", RANKS)
def test_the_ends_that_are_created_take_the_labels_given(shoal, ranks):
    write_ratings(shoal)
    ratings = ["--from-label", "user", "--from", "userId:U", "--to", "movieId:M", "ratings.csv"]
    shoal.ok("import", *MOVIES, "--label=", "--to-label", "unseen", *ratings, ranks=ranks)
    assert labels(shoal) == {"M:1": "movie", "M:2": "movie", "U:1": "user", "U:2": "user"}
    assert [row["name"] for row in shoal.ask(["show().node_schema()"])[0]] == [
        "default", "movie", "user"]

    shoal.write("chain.txt", "5 2\n2 3\n3 1\n")
    assert shoal.error("import", "--replace", "--from-label", "a", "--to-label", "b", "chain.txt",
                       ranks=ranks, env=TINY).startswith(
        'chain.txt:2: vertex 2 is a source here and a target too, so it would be both "a" and "b"')
    shoal.ok("import", "--replace", "--to-label", "b", "chain.txt", ranks=ranks, env=TINY)
    assert labels(shoal) == {1: "b", 2: "b", 3: "b", 5: "vertex"}


def test_the_folder_of_a_job_that_has_not_finished_is_refused(shoal):
    shoal.write("dump/part-00000", "1 2\n")
    shoal.write("dump/_temporary/0/part-00001", "2 3\n")
    assert "has not finished" in shoal.error("import", "--replace", "dump", ranks=2)
    shoal.write("dump/_SUCCESS", "")
    shoal.ok("import", "--replace", "dump")
    assert pairs(read_back(shoal)) == [(1, 2)]


@pytest.mark.parametrize("flags, cause", [
    (["--from-label", "a", "--dangling", "skip"], "forbids"), (["--to-label="], "1 to 1024 bytes")])
def test_a_label_for_ends_must_be_usable(shoal, flags, cause):
    assert cause in refusal(shoal, "edges.txt", "1 2\n", *flags, status=2)


def test_a_misspelt_end_does_not_turn_edges_into_vertices_by_an_earlier_id(shoal):
    write_ratings(shoal)
    message = shoal.error("import", *MOVIES, "--from", "userId:U", "--to", "movie:M", "ratings.csv")
    assert message.startswith(
        "ratings.csv:1: --to movie:M names no column of this file, which has userId, movieId;")
    shoal.ok("import", "--from", "userId:U", "--to", "movieId:M", "--dangling", "create",
             "ratings.csv", *MOVIES)
    assert labels(shoal) == {"M:1": "movie", "M:2": "movie", "U:1": "vertex", "U:2": "vertex"}
