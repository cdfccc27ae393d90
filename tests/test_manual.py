"""Runs the examples of the README and of each page in docs/, in order, in a folder for the page.

An example is an indented block. One of statements runs on the database `db`, and one of commands
in bash. After a command with a `$ ` prompt comes what it must print, where a line `…` stands for
any lines. Other blocks, and a table under a statement, show files or output.
`<!-- not run: REASON -->` before a block excuses it.
"""
import gzip
import re
import shlex
import subprocess
import textwrap

import dumps
import pytest
from driver import BUILD, ENVIRONMENT, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

BLOCK = re.compile(r"(<!-- not run: .* -->)?\n\n( {4}.*(?:\n+ {4}.*)*)")
STATEMENT = re.compile(r"g\.(?!io\()|[a-z]+\(|g = graph")
COMMAND = re.compile(r"^(\$ |(mpi)?cc |mpirun |(build/)?shoal )", re.M)

PEOPLE = """
    g.addV("person").property(id, "Oslo").property("name", "ada").property("age", 36).as("a")
     .addV("book").property("pages", 320).property("title", "Notes").as("b")
     .addV("paper").addE("cites").to("b").addE("wrote").from("a").to("b")
     .addE("knows").from("a").to("b").property("km", 2).property("amount", 500).iterate()
    create().project("web", {nodes: {"*": ["*"]}, edges: {"*": ["*"]}})
    create().project("pay", {nodes: {"*": ["*"]}, edges: {"*": ["*"]}})"""

# What the examples of a page take for granted.
GRAPHS = {"algorithms.md": PEOPLE, "gremlin.md": PEOPLE, "architecture.md": PEOPLE,
          "variables.md": PEOPLE, "communities.md": PEOPLE,
          "transactions.md": PEOPLE, "constraints.md": PEOPLE,
          "formats.md": 'g.addV("person").property("age", "36").property("email", "a@b.org")'}
FILES = {
    "formats.md": {"users.csv": "user,_id\nann,1\nbo,2\ncy,3\n", "movies.csv": "movie\n1\n",
                   "ratings.csv": "user,movie\nann,1\n",
                   "follows.txt.gz": gzip.compress(b"1 2\n2 3\n3 1\n1 3\n")},
    "janusgraph.md": {"dump/~g/part-m-00000": dumps.lines([{"id": 8, "label": "user"}])},
    "operations.md": {"nightly.uql": "algo(page_rank)\n"},
    "transactions.md": {"new.csv": "source,target\nAmberhithe,Zeal\n", "gone.csv": "id\nx\n"},
    "statements.md": {"nightly.uql": "algo(wcc)\n"},
}
COMMANDS = {"api.md": "shoal import --db ferries examples/ports.csv examples/routes.csv",
            "transactions.md": "echo x y | shoal import --db shop --format edges -",
            **dict.fromkeys(["operations.md", "statements.md", "storage.md"],
                            "shoal import --db shop examples/routes.csv")}


def blocks(page):
    for found in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if not found[1]:
            yield textwrap.dedent(found[2]) + "\n"


def is_whole(command):
    try:
        return bool(shlex.split(command, comments=True)) and not command.endswith("\\\n")
    except ValueError:
        return False


def transcript(block):
    """Each command, and what it prints."""
    for exchange in re.split(r"^\$ ", block, flags=re.M)[1:]:
        lines = exchange.splitlines(keepends=True)
        end = next(end for end in range(1, len(lines) + 1) if is_whole("".join(lines[:end])))
        yield "".join(lines[:end]), "".join(lines[end:])


def rounded(text):
    """Without the last digits of reals, and the widths of columns that depend on them."""
    return re.sub(r"([ -])\1+", r"\1", re.sub(r"(\.\d{8})\d+", r"\1", text))


def bash(shoal, script):
    done = subprocess.run(["bash", "-e", "-c", script], cwd=shoal.folder, encoding="utf-8",
                          env={**ENVIRONMENT, "PATH": f"{BUILD}:{ENVIRONMENT['PATH']}"},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=120)
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def examples(page):
    return [block for block in blocks(page) if STATEMENT.match(block) or COMMAND.search(block)]


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_the_examples_run(shoal, page):
    (shoal.folder / "build").symlink_to(BUILD)
    for name in ("examples", "include"):
        (shoal.folder / name).symlink_to(ROOT / name)
    for name, content in FILES.get(page.name, {}).items():
        shoal.write(name, content)
    shoal.ok("run", "-", stdin=GRAPHS.get(page.name, ""))
    bash(shoal, COMMANDS.get(page.name, ""))

    for block in examples(page):
        if STATEMENT.match(block):
            statements = "\n".join(filter(STATEMENT.match, block.split("\n\n")))
            assert "warning" not in shoal.ok("run", "-e", statements).stderr, block
        elif block.startswith("$ "):
            for command, shown in transcript(block):
                printed = bash(shoal, command)
                pattern = "(.*\n)+".join(map(re.escape, rounded(shown).split("…\n")))
                assert re.fullmatch(pattern, rounded(printed)), f"{command}\n{printed}"
        else:
            assert "warning" not in bash(shoal, block), block


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in readme] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`.*?`|^ {4}.*", "", page.read_text(encoding="utf-8"), flags=re.M)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                              for heading in headings], f"{path}#{anchor}"
