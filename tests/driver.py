"""Runs the built `shoal` as a user would."""
import contextlib
import csv
import io
import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SHOAL_BUILD", ROOT / "build")).resolve()
SANITIZED = "SHOAL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()

# 0 is no mpirun. Small graphs leave some of 5 ranks empty.
RANKS = [0, 2, 3, 5]

MPI_SETTINGS = dict(re.findall(r"^(\w+)=(.*)", (ROOT / "tests/mpi.env").read_text(), re.M))

ENVIRONMENT = dict(
    os.environ, **MPI_SETTINGS,
    # For a sanitized build. A test may preload a library, and Open MPI leaks; see leak_check.
    # Recording more frames of each allocation than reach the arena's callers is slow.
    ASAN_OPTIONS="exitcode=99:verify_asan_link_order=0:detect_leaks=0:malloc_context_size=8",
    UBSAN_OPTIONS="exitcode=99:print_stacktrace=1")

# Makes small inputs cross every boundary at which work is cut up.
TINY = {"SHOAL_CHUNK_BYTES": "64", "SHOAL_PIECE_BYTES": "37", "SHOAL_PART_ROWS": "3",
        "SHOAL_SMALL_BYTES": "20", "SHOAL_BATCH_ROWS": "2", "SHOAL_TILE_EDGES": "1",
        "SHOAL_REPLICA_VALUES": "1"}

# Besides, makes every operator spill that can.
SPILLING = {**TINY, "SHOAL_SPILL_BYTES": "16"}

# Makes a small graph be saved for later jobs, with its tiles.
CACHED = {"SHOAL_CACHED_ELEMENTS": "1", "SHOAL_TILE_EDGES": "1"}


def leak_check(ranks):
    """Settings for LeakSanitizer. Under mpirun they cost seconds: it takes whole stacks to tell
    Open MPI's own leaks."""
    launched = (":fast_unwind_on_malloc=0:malloc_context_size=30"
                f":suppressions={ROOT}/tests/leaks.supp:print_suppressions=0")
    return {"LSAN_OPTIONS": "detect_leaks=1" + (launched if ranks else "")}


def assert_sane(stderr):
    assert "Sanitizer" not in stderr and "runtime error:" not in stderr, stderr


def plain(node):
    """Typed GraphSON as Python values: maps are dicts, and elements ("v" or "e", id)."""
    if isinstance(node, list):
        return [plain(item) for item in node]
    if isinstance(node, dict):
        return untyped({key: plain(value) for key, value in node.items()})
    return node


def untyped(node):
    """The same, for an object whose members are plain already."""
    if "@type" not in node:
        return node
    kind, body = node["@type"], node["@value"]
    if kind == "g:Map":
        return {hashable(key): value for key, value in zip(body[::2], body[1::2])}
    if kind == "g:BulkSet":
        return [item for item, bulk in zip(body[::2], body[1::2]) for _ in range(bulk)]
    if kind in ("g:Vertex", "g:Edge"):
        return kind[2].lower(), body["id"]
    if kind == "g:Path":
        return body["objects"]
    return float(body) if kind in ("g:Float", "g:Double") else body


def hashable(value):
    if isinstance(value, dict):
        return frozenset((key, hashable(item)) for key, item in value.items())
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def flip_byte(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x10
    path.write_bytes(content)


class Shoal:
    def __init__(self, folder):
        self.folder = Path(folder)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def line(self, command, words, ranks=0, threads=2, db="db"):
        launcher = ["mpirun", "-np", ranks] if ranks else []
        common = [] if db is None else ["--db", db, "--threads", threads]
        line = [*launcher, BUILD / "shoal", command, *common, *words]
        return list(map(str, line))

    @contextlib.contextmanager
    def running(self, command, *words, env=None, stderr=subprocess.PIPE, **how):
        """A command that runs beside the test, with pipes of text."""
        with subprocess.Popen(self.line(command, words, **how), cwd=self.folder, text=True,
                              env={**ENVIRONMENT, **(env or {})}, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=stderr) as process:
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(20)
                finally:
                    process.kill()

    def files(self, pattern):
        return sorted(self.folder.glob(pattern))

    def stored(self):
        """The bytes of every file of the database but the records of jobs and the locks."""
        return {path: path.read_bytes() for path in self.files("db/**/*")
                if path.is_file() and path.parent.name != "jobs" and path.name != "LOCK"}

    def refuses(self, causes, **how):
        """Each statement must fail with its cause, and leave the database as it was."""
        before = self.stored()
        for (text, cause), reply in zip(causes.items(), self.replies(list(causes), **how)):
            assert cause in reply.get("error", {}).get("message", ""), (text, reply)
        assert self.stored() == before

    def call(self, command, *words, env=None, stdin="", **how):
        """Runs one command, and returns the finished process whatever its status."""
        leaks = {} if how.get("ranks") else leak_check(0)
        done = subprocess.run(self.line(command, words, **how), cwd=self.folder,
                              input=stdin.encode(), env={**ENVIRONMENT, **leaks, **(env or {})},
                              capture_output=True, timeout=120)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        assert_sane(done.stderr)
        return done

    def ok(self, command, *words, **how):
        done = self.call(command, *words, **how)
        assert done.returncode == 0, done.stderr
        return done

    def error(self, command, *words, status=1, **how):
        """Runs a command that must fail, and returns its one message."""
        done = self.call(command, *words, **how)
        assert done.returncode == status, done.stderr
        messages = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
        assert len(messages) == 1, done.stderr
        return messages[0].removeprefix("error: ")

    def costs(self, command, *words, **how):
        """What --report says of each statement of a command that must succeed."""
        self.ok(command, "--report", "report.json", *words, **how)
        return json.loads((self.folder / "report.json").read_text())["statements"]

    def generate(self, name, *flags):
        """Writes an edge list of shoal-generate."""
        with open(self.folder / name, "wb") as file:
            subprocess.run([BUILD / "shoal-generate", *flags], stdout=file, env=ENVIRONMENT,
                           check=True, timeout=120)
        return name

    def table(self, script, **how):
        """The CSV that a script prints, as rows of text."""
        printed = self.ok("run", "--format", "csv", "-e", script, **how).stdout
        return list(csv.reader(io.StringIO(printed, newline="")))

    def replies(self, statements, *words, object_hook=None, **how):
        """One process answers each statement with typed GraphSON: a result, an error or both."""
        script = self.write("statements.uql", "".join(f"{text};\n" for text in statements))
        done = self.call("run", "--format", "graphson", "--keep-going", *words, script, **how)
        replies = [json.loads(line, object_hook=object_hook)
                   for line in done.stdout.split("\n")[:-1]]
        assert len(replies) == len(statements), done.stderr
        return replies

    def ask(self, statements, *words, **how):
        """The same as plain values, for statements that must all succeed."""
        replies = self.replies(statements, *words, object_hook=untyped, **how)
        for text, reply in zip(statements, replies):
            assert "error" not in reply, f"{text}: {reply['error']}"
        return [reply["result"] for reply in replies]
