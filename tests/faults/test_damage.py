"""A statement that reads a damaged file names it, or does without and gives the right answer."""
import ctypes
import json
import random
from itertools import product

import pytest
from driver import flip_byte
from shop import GRAPH, PROJECTED, stock, unordered

QUESTIONS = [*GRAPH, PROJECTED.format("p")]


def expect_truth_or_name(shoal, path, truth, **how):
    script = shoal.write("questions.uql", "".join(f"{text};\n" for text in QUESTIONS))
    done = shoal.call("run", "--format", "graphson", "--keep-going", script, **how)
    replies = list(map(json.loads, done.stdout.splitlines()))
    for reply, expected in zip(replies, truth):
        if "error" in reply:
            assert reply["error"]["kind"] == "io" and path.name in reply["error"]["message"]
        else:
            assert unordered(reply) == expected
    failed = len(replies) < len(truth) or any("error" in reply for reply in replies)
    assert done.returncode == failed and (not failed or path.name in done.stderr), done.stderr
    if path.suffix == ".image":
        assert not failed and path.name in done.stderr
    else:
        assert path.name in shoal.error("check", **how)


def harm_each_file(shoal, choose, **how):
    """Flips the chosen bytes of each file one at a time, and cuts the file at a few of them."""
    stock(shoal)
    truth = list(map(unordered, shoal.replies(QUESTIONS)))
    shoal.ask(['create().node_schema("last")'])
    shoal.ask(QUESTIONS, **how)
    points = 0
    for path, whole in sorted(shoal.stored().items(), key=lambda item: len(item[1])):
        if path.suffix == ".image" and f"-of-{how.get('ranks', 1)}." not in path.name:
            continue
        offsets = choose(range(len(whole)))
        for offset, cuts in [*product(offsets, [False]), *product(offsets[::16], [True])]:
            if cuts:
                path.write_bytes(whole[:offset])
            else:
                flip_byte(path, offset)
            expect_truth_or_name(shoal, path, truth, **how)
            path.write_bytes(whole)
            points += 1
    return points


def test_damage_is_never_a_wrong_answer(shoal):
    draw = random.Random(1)
    assert harm_each_file(shoal, lambda offsets: draw.sample(offsets, 3)) >= 28


@pytest.mark.long
@pytest.mark.parametrize("how, stride", [({}, 1), ({"ranks": 3}, 1500)])
def test_damage_to_any_byte_is_never_a_wrong_answer(shoal, how, stride, record_property):
    record_property("fault points", harm_each_file(shoal, lambda offsets: offsets[::stride], **how))


def sealed(message):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return message + xxh3(message, len(message)).to_bytes(8, "little")


def test_a_newer_format_is_refused_and_left_alone(shoal):
    stock(shoal)
    shoal.write("db/MANIFEST", sealed(b"\x08\x03\x7a\x03new"))  # Format 3, and a field 15.
    before = shoal.stored()
    for words in (["check"], ["run", "-e", "compact().graph()"], ["import", "people.csv"],
                  ["export", "--format", "graphson", "out.json"]):
        assert "MANIFEST is of format 3, and this Shoal reads up to format 2" in shoal.error(*words)
    assert shoal.stored() == before
