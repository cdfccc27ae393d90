"""Parquet and Arrow files as pyarrow, pandas and DuckDB write them."""
import csv
import gzip
import json
import random
from pathlib import Path

import pytest
from arrow import needs_arrow, run_python
from driver import TINY, Shoal, plain
from imported import read_back


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    run_python(folder, (Path(__file__).parent / "arrow_samples.py").read_text())
    return folder


@pytest.fixture
def shoal(samples, tmp_path):
    for sample in samples.iterdir():
        (tmp_path / sample.name).symlink_to(sample)
    return Shoal(tmp_path)


def graph_of(shoal, *words, **how):
    shoal.ok("import", "--replace", *words, **how)
    return read_back(shoal)


def typed_properties(shoal, *words):
    """By id and key, the name of each value's type in GraphSON, and the value."""
    shoal.ok("import", "--replace", *words)
    shoal.ok("export", "back.json")
    vertices = [json.loads(line, parse_float=str) for line in open(shoal.folder / "back.json")]
    return {plain(vertex["id"]): {
        key: (value["@type"].split(":")[1], plain(value)) if isinstance(value, dict) else value
        for key, listed in vertex.get("properties", {}).items() for value in [listed[0]["value"]]}
        for vertex in vertices}


def at(text):
    return "OffsetDateTime", text


@needs_arrow
@pytest.mark.parametrize("name", ["types.parquet", "types.feather"])
def test_each_type_becomes_the_nearest_of_shoals(shoal, name):
    assert typed_properties(shoal, name) == {2: {}, 1: {
        "bool": True, "int8": ("Byte", -8), "int16": ("Int16", -16), "int32": ("Int32", -32),
        "int64": ("Int64", -2**63), "uint8": ("Int16", 255), "uint16": ("Int32", 65535),
        "uint32": ("Int64", 2**32 - 1), "uint64": ("BigInteger", 2**64 - 1),
        "half": ("Float", -1.5), "float": ("Float", 0.25), "double": ("Double", 0.1),
        "decimal": ("BigDecimal", "-0.050"), "wide": ("BigDecimal", "9" * 70 + ".25"),
        "day": at("1969-12-31T00:00:00Z"), "seconds": at("1900-01-01T00:00:01Z"),
        "milli": at("2024-07-01T12:30:15.250Z"), "micro": at("1969-12-31T23:59:59.999999Z"),
        "nano": at("1970-01-01T00:00:00.000000001Z"), "zoned": at("2024-07-01T14:30:15.250+02:00"),
        "text": "Zoë", "empty": "", "digits": "007", "category": "red",
        "uuid": ("UUID", "01234567-89ab-cdef-0123-456789abcdef"), "list": ("List", [1, None, 3]),
        "none": ("List", []), "struct": ("Map", {"a": 1, "b": ["x"]}), "map": ("Map", {1: "one"})}}


@needs_arrow
def test_the_layouts_that_only_arrow_has(shoal):
    assert typed_properties(shoal, "ipc.arrow") == {2: {}, 1: {
        "view": "longer than twelve bytes", "short": "short", "fixed": ("List", [1.0, 2.0]),
        "listed": ("List", [7]), "runs": "run", "union": "member", "small": ("BigDecimal", "1.5"),
        "hundreds": ("BigDecimal", "12E+2"), "date64": at("2024-02-29T00:00:00Z")}}


@needs_arrow
def test_sparks_and_duckdbs_types(shoal):
    assert typed_properties(shoal, "int96") == {
        1: {"at": at("0001-01-01T00:00:00Z")}, 2: {"at": at("9999-12-31T23:59:59.999999Z")},
        3: {"at": at("1970-01-01T00:00:00.000000007Z")}}
    assert typed_properties(shoal, "duckdb.parquet") == {1: {
        "price": ("BigDecimal", "12.50"), "day": at("2024-02-29T00:00:00Z"),
        "at": at("2024-07-01T10:00:00Z"), "list": ("List", [1, 2]), "struct": ("Map", {"k": "v"}),
        "uuid": ("UUID", "00000000-0000-0000-0000-00000000000f"), "letter": "b"}}


def spelled(graph):
    """A column of text keeps an id such as "3" as text, where CSV makes it an integer."""
    return ({str(key): value for key, value in graph.vertices.items()},
            sorted((str(source), str(target), label, sorted(properties.items(), key=str))
                   for source, target, label, properties in graph.edges))


@needs_arrow
@pytest.mark.parametrize("ranks, env, layouts", [
    (0, {}, ["parquet", "arrow", "arrows", "codecs", "hive", "hive-duckdb"]),
    (0, TINY, ["parquet"]), (2, TINY, ["arrow"]), (3, {}, ["parquet", "hive"]),
    (5, TINY, ["codecs"])])
def test_any_layout_on_any_ranks_gives_the_graph_of_the_csv(shoal, ranks, env, layouts):
    expected = graph_of(shoal, "vertices.csv", "edges.csv")
    assert len(expected.edges) == 300 and "a::b" in dict(expected.vertices.values())
    for layout in layouts:
        is_folder = (shoal.folder / layout).is_dir()
        files = ["vertices.parquet", layout] if is_folder else [
            f"vertices.{layout}", f"edges.{layout}"]
        assert spelled(graph_of(shoal, *files, ranks=ranks, env=env)) == spelled(expected), layout


@needs_arrow
def test_ids_and_ends_are_found_as_in_csv(shoal):
    graph = graph_of(shoal, "--label", "user", "--id", "user:U", "users.parquet",
                     "--label", "rated", "--from", "user:U", "--to", "movie:M",
                     "--to-label", "movie", "ratings.parquet")
    assert graph.vertices == {"U:1": ("user", {"user": 1, "name": "ann"}),
                              "U:2": ("user", {"user": 2, "name": "bo"}), "M:2": ("movie", {})}
    assert graph.edges == [("U:1", "M:2", "rated", {"stars": 5}),
                           ("U:2", "M:2", "rated", {"stars": 4})]

    graph = graph_of(shoal, "--holds", "vertices", "users.parquet", "--holds", "edges", "--ignore",
                     "stars", "ratings.parquet")
    assert (list(sorted(graph.vertices)), graph.edges) == (
        [1, 2], [(1, 2, "edge", {}), (2, 2, "edge", {})])

    account = shoal.ok("import", "--replace", "links.parquet").stderr
    assert 'edges from "fromAccount" to "toAccount"' in account and "; undirected" in account
    assert graph_of(shoal, "neo4j.parquet").vertices == {
        "P:a": ("X::Y", {"key": "a", "n": 3, "tags": ("s", "t"), "odd:Int": "kept"})}
    assert graph_of(shoal, "--type", "blob:string", "binary.parquet").vertices == {
        1: ("vertex", {"blob": "text"})}
    assert graph_of(shoal, "--ignore", "took", "duration.parquet").vertices == {1: ("vertex", {})}


def test_a_table_of_text_takes_the_same_flags(tmp_path):
    shoal = Shoal(tmp_path)
    shoal.write("t.csv", "id,start,end,secret\n1,5,6,x\n")
    assert graph_of(shoal, "--ignore", "Secret", "--holds", "vertices", "t.csv").vertices == {
        1: ("vertex", {"start": 5, "end": 6})}
    assert graph_of(shoal, "--holds", "edges", "t.csv").edges == [(5, 6, "edge", {"secret": "x"})]
    assert shoal.error("import", "--ignore", "start,secrte", "t.csv") == (
        '--ignore names "secrte", and no table after it has that column')


@needs_arrow
@pytest.mark.parametrize("ranks", [0, 3])
def test_bad_rows_are_rejected_by_their_numbers(shoal, ranks):
    graph = graph_of(shoal, "--rejects", "bad.csv", "gaps.parquet", "latin.parquet", "--dangling",
                     "create", ranks=ranks)
    assert [edge[:2] for edge in graph.edges] == [(1, 2), (2, 3)]
    assert [row[:3] for row in csv.reader(open(shoal.folder / "bad.csv"))][1:] == [
        ["gaps.parquet", "3", 'the column "src" has no value, and must be an id'],
        ["gaps.parquet", "4", 'the column "src" has a fraction, and must be an id'],
        ["gaps.parquet", "5", 'the column "src" has a real number too large to be an exact id; '
         "store the ids as integers"],
        ["latin.parquet", "2", 'the column "name" has text that is not valid UTF-8'],
        ["latin.parquet", "3", 'the column "name" has text that is not valid UTF-8']]


REFUSALS = {
    "flipped.parquet": 'cannot read flipped.parquet: IOError: column "name" is damaged',
    "binary.parquet": 'binary.parquet: the column "blob" holds binary data',
    "duration.parquet": 'duration.parquet: the column "took" holds durations',
    "twice.parquet": 'twice.parquet:1: two columns are named "a"',
    "gaps.parquet": 'gaps.parquet:3: the column "src" has no value',
    "ratings.parquet": "ratings.parquet:1: the columns are user, movie, stars, and none is",
    "cut.parquet": "cannot read cut.parquet: ",
    "nothing.parquet": "cannot read nothing.parquet: ",
    "packed.gz": "packed.gz is Parquet or Arrow in an archive",
    "delta": "delta is a Delta Lake or Hudi table",
}


@needs_arrow
@pytest.mark.parametrize("ranks, count", [(0, len(REFUSALS)), (3, 2)])
def test_a_file_that_cannot_be_held_is_named_and_nothing_is_loaded(shoal, ranks, count):
    shoal.write("packed.gz", gzip.compress((shoal.folder / "types.parquet").read_bytes()))
    shoal.ok("import", "duckdb.parquet")
    before = shoal.stored()
    for name, message in list(REFUSALS.items())[:count]:
        assert message in shoal.error("import", "--replace", "edges.parquet", name, ranks=ranks)
    assert shoal.stored() == before


@needs_arrow
@pytest.mark.parametrize("count", [2, pytest.param(400, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", ["types.parquet", "ipc.arrow", "edges.arrow"])
def test_a_flipped_byte_is_an_error_or_other_data(shoal, name, count):
    content = (shoal.folder / name).read_bytes()
    draw = random.Random(count)
    for offset in draw.sample(range(len(content)), count):
        flipped = content[offset] ^ 1 << draw.randrange(8)
        shoal.write("copy", content[:offset] + bytes([flipped]) + content[offset + 1:])
        done = shoal.call("import", "--dry-run", "copy")
        assert done.returncode == 0 or (done.returncode == 1 and "error: " in done.stderr
                                        and "copy" in done.stderr), (offset, done.stderr)


def test_without_the_module_the_message_has_the_command(tmp_path):
    shoal = Shoal(tmp_path)
    message = shoal.error("import", shoal.write("part-0", b"PAR1\x15"), env={"SHOAL_PARQUET": ""})
    assert "part-0 needs the module" in message and "scripts/add_parquet" in message
