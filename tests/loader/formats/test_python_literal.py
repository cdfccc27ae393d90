"""The dictionaries of NetworkX's edge lists."""
from datetime import date, datetime, timezone
from decimal import Decimal

import pytest
from dumps import double, edges, exported, int64, rejects, typed
from imported import exactly, load

MOMENT = typed("gx:OffsetDateTime", "2024-01-31T13:05:00Z")
SPELLINGS = {
    "np.float64(1e-05)": double(1e-05), "np.float32(0.1)": double(0.1), "1.234": double(1.234),
    "np.int64(-7)": int64(-7), "np.uint8(7)": int64(7), str(2 ** 62): int64(2 ** 62),
    str(2 ** 70): typed("gx:BigInteger", 2 ** 70), "-inf": double("-Infinity"),
    "np.float64(nan)": double("NaN"), "np.True_": True, "False": False, "true": True,
    "np.str_('12')": "12", repr("it's \"\\ \t\0\x80\u2028\U000e0001 é}, {"):
        "it's \"\\ \t\0\x80\u2028\U000e0001 é}, {",
    r'"\ud83d\ude00"': "😀", "''": "", "'NA'": "NA",
    "[1, (2.5,), None]": typed("g:List", [int64(1), typed("g:List", [double(2.5)]), None]),
    "array([1., 2.], dtype=float32)": typed("g:List", [double(1.0), double(2.0)]),
    "{'a'}": typed("g:Set", ["a"]), "set()": typed("g:Set", []),
    "{'a': {}}": typed("g:Map", ["a", typed("g:Map", [])]),
    repr(Decimal("1.5")): typed("gx:BigDecimal", 1.5),
    repr(datetime(2024, 1, 31, 13, 5)): MOMENT, "Timestamp('2024-01-31 13:05:00')": MOMENT,
    repr(datetime(2024, 1, 31, 13, 5, tzinfo=timezone.utc)): MOMENT,
    repr(date(2024, 1, 31)): typed("gx:OffsetDateTime", "2024-01-31T00:00:00Z"),
    "None": None, "NaT": None, "<NA>": None,
    **{text: text for text in ["Fraction(1, 3)", "<Colour.RED: ')'>", "b'raw'", "1+2j",
                               "datetime.timedelta(days=1)"]},
}


def test_values_are_read_as_python_prints_them(shoal):
    text = "".join(f"{i} {i} {{'k{i}': {value}}}\n" for i, value in enumerate(SPELLINGS))
    shoal.ok("import", shoal.write("e.txt", text))
    found = {source: properties for source, _, _, _, properties in edges(exported(shoal))}
    assert [found[i].get(f"k{i}") for i in range(len(SPELLINGS))] == list(SPELLINGS.values())


@pytest.mark.parametrize("name, line", [
    ("e.txt", "a b {}"), ("e.csv", "a,b,{}"), ("e.tsv", "a\tb\t{}"), ("e.csv", 'a;b;"{}";'),
    ("e.txt", "a b {} # note")])
def test_any_separator_may_come_before_a_dictionary(shoal, name, line):
    graph = load(shoal, name, line.format("{'id': 1, 2: 'x, y;\\tz'}"))
    assert exactly(graph.edges) == exactly([("a", "b", "edge", {"id": 1, "2": "x, y;\tz"})])


def test_ids_in_braces_are_no_dictionaries(shoal):
    assert load(shoal, "e.txt", "{AB-1} {CD-2} 3\n").edges == [
        ("{AB-1}", "{CD-2}", "edge", {"weight": 3})]


def test_bad_dictionaries_are_set_aside(shoal):
    bad = {"a b {'k': 1": "cut short", "a b {'k': 'x}": "cut short", "a b {'k' 1}": "lacks a colon",
           "a b {'k': 1 2}": "lacks a comma", "a b {'k': }": "lacks a value",
           "a b {} c": "other text", r"a b {'k': '\ud800'}": "no character",
           "a b {'k': array([1, ..., 9])}": "abridged", "a b {'k': {1: }}": "malformed",
           "a b {'k': " + "[" * 9999: "too deep", "Gate 1 2 {}": "3 cells stand before"}
    shoal.ok("import", "--rejects", "rejects.csv",
             shoal.write("e.txt", "\n".join(["a b {}"] * 20 + list(bad))))
    found = rejects(shoal)
    assert [line for line, _, _ in found] == list(range(21, 21 + len(bad)))
    assert all(cause in reason for (_, reason, _), cause in zip(found, bad.values())), found
