import bz2
import csv
import gzip
import io
import lzma
import os
import pickle
import random
import shutil
import subprocess
import tarfile
import threading
import zlib

import lz4.block
import lz4.frame
import pytest
import snappy
from driver import RANKS, TINY
from imported import in_order, load, pairs, read_back, refusal

EDGES = [(i, i * 7 % 500) for i in range(500)]
TEXT = "".join(f"{source} {target}\n" for source, target in EDGES).encode()


def zstd(data):
    if not shutil.which("zstd"):
        pytest.skip("needs the zstd program")
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def in_two(compress):
    return lambda data: compress(data[:1001]) + compress(data[1001:])


def awkward_csv(seed):
    """A file full of quotes, line ends and long characters; its notes; and its number of lines."""
    draw = random.Random(seed)
    text, notes = "~id,note:String\n", {}
    for vertex in range(120):
        note = "n" + "".join(draw.choices(['"', ",", "\n", "\r", "\r\n", "李", " ", "x" * 30],
                                          k=draw.randrange(8)))
        row = io.StringIO()
        csv.writer(row).writerow([vertex, note])
        written = row.getvalue()[:-2]
        if vertex % 9 == 0:
            note = '5" disk'
            written = f"{vertex},{note}"
        text += written + draw.choice(["\n", "\r\n", "\r"])
        notes[vertex] = "vertex", {"note": note}
    return text, notes, len(text.encode().splitlines())


@pytest.mark.parametrize("ranks, piece", [*((0, size) for size in (1, 2, 3, 5, 64)),
                                          (2, 37), (3, 11), (5, 90)])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_may_be_cut_anywhere(shoal, ranks, piece, pack):
    text, notes, lines = awkward_csv(piece)
    name = shoal.write("v.csv", pack(f"{text}1,2,3\n".encode()))
    shoal.ok("import", "--rejects", "bad.csv", name, ranks=ranks,
             env={**TINY, "SHOAL_PIECE_BYTES": str(piece)})
    assert read_back(shoal).vertices == notes
    [rejected] = csv.DictReader((shoal.folder / "bad.csv").read_text().splitlines())
    assert (rejected["line"], rejected["record"]) == (str(lines + 1), "1,2,3")


def hadoop(compress, block=1000, chunk=1000):
    """Frames as Hadoop's BlockCompressorStream, which ends a long write with an empty block."""
    def cut(data, size):
        return [data[at:at + size] for at in range(0, len(data), size)]

    def sized(size, data):
        return size.to_bytes(4, "big") + data

    return lambda data: b"".join(
        sized(len(text), b"".join(sized(len(one), one) for one in map(compress, cut(text, chunk))))
        for text in [*cut(data, block), b""])


def lz4_block(data):
    return lz4.block.compress(data, store_size=False)


@pytest.mark.parametrize("name, pack", [
    ("e.bz2", in_two(bz2.compress)), ("unnamed", lambda data: bz2.compress(data, 1)),
    ("e.lz4", in_two(lz4.frame.compress)), ("e.lz4", hadoop(lz4_block, chunk=300)),
    ("e.snappy", hadoop(snappy.compress, chunk=300)), ("plain.snappy", bytes),
    ("unnamed", hadoop(snappy.compress)), ("unnamed", hadoop(lz4_block)),
    ("e.gz", in_two(gzip.compress)), ("e.zst", in_two(zstd)), ("e.deflate", zlib.compress),
    ("e.deflate", lambda data: zlib.compress(data, 9)), ("unnamed", gzip.compress),
    ("e.gz", lambda data: gzip.compress(data) + bytes(100)), ("plain.gz", bytes),
    ("e.gz", lambda data: gzip.compress(data.decode().encode("utf-16"))),
    ("e.txt", lambda data: ("\ufeff" + data.decode()).encode("utf-16-be")),
    ("e.txt", lambda data: data.decode().encode("utf-32"))])
def test_archives_and_marked_encodings_are_read(shoal, name, pack):
    assert pairs(load(shoal, name, pack(TEXT))) == in_order(EDGES)


@pytest.mark.parametrize("pack", [
    bytes, gzip.compress, zstd, bz2.compress, lz4.frame.compress,
    hadoop(snappy.compress, 1 << 20, 218_422), hadoop(lz4_block, 1 << 20, 261_100),
    lambda data: data.decode().encode("utf-16")])
def test_a_file_longer_than_its_head_and_a_line_longer_than_a_piece(shoal, pack):
    long_note = "李\n" * 600_000
    rows = "".join(f"{i},é{i}\n" for i in range(1, 3000))
    text = f'id,note\n0,"{long_note}"\n{rows}'.encode()
    graph = load(shoal, "v.csv", pack(text), ranks=2, env={"SHOAL_PIECE_BYTES": "10000"})
    assert graph.vertices == {i: ("vertex", {"note": f"é{i}" if i else long_note})
                              for i in range(3000)}


def test_an_encoding_is_named_by_a_flag(shoal):
    text = "Zoë €uro\n".encode("cp1252")
    assert pairs(load(shoal, "e.txt", text, "--encoding", "windows-1252")) == [("Zoë", "€uro")]
    assert refusal(shoal, "e.txt", b"a b\n\x81 c\n", "--encoding", "cp1252") == (
        "e.txt:2: the text is not valid cp1252")
    assert "unknown encoding" in refusal(shoal, "e.txt", text, "--encoding", "runes", status=2)


@pytest.mark.parametrize("ranks", RANKS)
def test_a_folder_of_parts_is_read_without_its_hidden_files(shoal, ranks):
    lines = TEXT.splitlines(keepends=True)
    for part in range(25):
        pack = gzip.compress if part % 3 else bytes
        shoal.write(f"out/~g/part-{part:05}", pack(b"".join(lines[part::25])))
    for name in ("_SUCCESS", ".part-00000.crc", "_logs/history"):
        shoal.write(f"out/~g/{name}", b"\0\1")
    for ending, empty in {"": b"", ".bz2": bz2.compress(b""), ".snappy": bytes(4)}.items():
        shoal.write(f"out/~g/part-empty{ending}", empty)
    shoal.ok("import", "out", ranks=ranks, env=TINY)
    assert pairs(read_back(shoal)) == in_order(EDGES)


@pytest.mark.parametrize("ranks", [0, 3])
def test_standard_input_and_named_pipes_are_read(shoal, ranks):
    pipe = shoal.folder / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(TEXT)], daemon=True).start()
    shoal.ok("import", "-", "pipe", stdin=TEXT.decode(), ranks=ranks, env=TINY)
    assert pairs(read_back(shoal)) == in_order(EDGES * 2)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1:]


@pytest.mark.parametrize("ranks, pack, cause", [
    (0, lambda data: gzip.compress(data)[:-4], "501: the gzip data is cut short"),
    (3, lambda data: flipped(gzip.compress(data), -6), "501: the gzip data is corrupt"),
    (0, lambda data: gzip.compress(data) + b"junk", "501: the gzip data is corrupt"),
    (2, lambda data: gzip.compress(data * 400)[:-4], "200001: the gzip data is cut short"),
    (0, lambda data: zstd(data)[:200], "1: the zstd data is cut short"),
    (0, lambda data: bz2.compress(data)[:-1], "501: the bzip2 data is cut short"),
    (0, lambda data: flipped(bz2.compress(data), 11), "501: the bzip2 data is corrupt"),
    (0, lambda data: lz4.frame.compress(data)[:-1], "501: the LZ4 data is cut short"),
    (2, lambda data: hadoop(snappy.compress)(data)[:-1], "501: the Snappy data is cut short"),
    (0, lambda data: hadoop(lz4_block)(data)[:50], "1: the LZ4 data is cut short"),
    (0, lambda data: hadoop(snappy.compress)(data) + b"\0\0\0\1\0\0\0\2\5\0",
     "501: the Snappy data is corrupt"),
    (0, lambda data: zlib.compress(data)[:-1], "501: the deflate data is cut short"),
    (0, lambda data: data.decode().encode("utf-16")[:-1], "500: the text is not valid UTF-16LE"),
    (5, lambda data: data + b"x\n" + data + b"y\n", "501: an edge needs two ids")])
def test_a_broken_file_leaves_the_database_as_it_was(shoal, ranks, pack, cause):
    before = load(shoal, "old.txt", "1 2\n")
    message = refusal(shoal, "new", pack(TEXT), "--replace", ranks=ranks,
                      env={"SHOAL_PIECE_BYTES": "999"})
    assert message.startswith(f"new:{cause}")
    assert read_back(shoal) == before
    assert len(list((shoal.folder / "db" / "segments").iterdir())) == 1


def test_what_cannot_be_read_is_named(shoal):
    assert "cannot read nothing.csv" in shoal.error("import", "nothing.csv", ranks=2)
    assert not (shoal.folder / "db").exists()
    shoal.write("empty/_SUCCESS", "")
    assert "holds no files" in shoal.error("import", "empty")


def tar(data):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:bz2") as writer:
        member = tarfile.TarInfo("out.edges")
        member.size = len(data)
        writer.addfile(member, io.BytesIO(data))
    return archive.getvalue()


@pytest.mark.parametrize("pack, name", [
    (lambda data: b"PK\x03\x04" + data, "workbook"), (tar, "tar archive"), (lzma.compress, "xz"),
    (pickle.dumps, "pickle"), (lambda data: b"\xff\6\0\0sNaPpY" + data, "Snappy's framing"),
    (lambda data: gzip.compress(gzip.compress(data)), "compressed twice")])
def test_other_archives_are_refused_by_name(shoal, pack, name):
    assert name in refusal(shoal, "file", pack(TEXT))
