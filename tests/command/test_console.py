"""`shoal console`, driven through a pseudo-terminal."""
import itertools
import json
import os
import re
import signal
import time
from pathlib import Path

import pexpect
import pytest
from driver import ENVIRONMENT

PROMPT, MORE = "shoal> ", "  ...> "
UP, LEFT, HOME, END, BACKSPACE, SEARCH, INTERRUPT = "\x1b[A", "\x1b[D", *"\x01\x05\x7f\x12\x03"
TIME = r"\(\d+\.\d{3} s\)"
ENDLESS = "g.V().repeat(both().simplePath()).times(20).path().count(local).sum()"
PEOPLE = 50


class Console:
    def __init__(self, shoal, *words):
        program, *arguments = shoal.line("console", words, threads=1)
        self.terminal = pexpect.spawn(
            program, arguments, cwd=shoal.folder, encoding="utf-8", timeout=30,
            dimensions=(24, 120), env={**ENVIRONMENT, "HOME": str(shoal.folder), "TERM": "xterm",
                                       "SHOAL_PROGRESS_MILLISECONDS": "5000"})
        self.terminal.delaybeforesend = None

    def until(self, text):
        self.terminal.expect_exact(text)
        return self.terminal.before

    def press(self, keys, awaited=PROMPT):
        self.terminal.send(keys)
        return self.until(awaited)

    def enter(self, keys):
        """The lines between the last that was typed and the next prompt, without progress."""
        self.terminal.send(keys + "\r")
        self.until("\n")
        shown = self.until(PROMPT).split(MORE)
        lines = shown[-1].split("\r\n")[len(shown) > 1:-1]
        return [line.split("\r\x1b[K")[-1] for line in lines if line]

    def results(self, keys):
        *lines, timing = self.enter(keys)
        assert re.fullmatch(TIME, timing), lines
        return lines

    def interrupt(self):
        """A key that is echoed shows that the editor is waiting for the next."""
        self.press("#", "#")
        while "S" not in Path(f"/proc/{self.terminal.pid}/stat").read_text().split()[2]:
            time.sleep(0.01)
        self.press(INTERRUPT)

    def worker(self):
        pid = self.terminal.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def status(self):
        self.terminal.expect(pexpect.EOF)
        return self.terminal.wait()


@pytest.fixture
def start(shoal):
    """Opens consoles on a graph of people who all know each other."""
    people = "".join(f"{i},person,p{i:02},{i + 20},x\n" for i in range(PEOPLE))
    pairs = "".join(f"{a},{b},knows\n" for a, b in itertools.combinations(range(PEOPLE), 2))
    shoal.ok("import", shoal.write("v.csv", "~id,~label,name,age:Int,né à l'île\n" + people),
             shoal.write("e.csv", "~from,~to,~label\n" + pairs))
    consoles = []

    def opened(*words, ready=True):
        consoles.append(Console(shoal, *words))
        if ready:
            consoles[-1].until(PROMPT)
        return consoles[-1]

    yield opened
    for console in consoles:
        console.terminal.close(force=True)


def test_lines_are_edited_and_remembered(start, shoal):
    console = start()
    assert console.results("inject(1x" + BACKSPACE + "3)" + LEFT * 2 + "2" + HOME + "g.") == ["123"]
    assert console.results(UP + END + ".math('_ + 1')") == ["124"]
    assert console.results("g.inject('żółw').length()") == ["4"]
    console.press("g.V().drop(", "drop(")
    console.interrupt()
    assert console.results("g.V().count()") == [str(PEOPLE)]
    console.terminal.sendeof()
    assert console.status() == 0

    later = start()
    assert later.results(UP * 2) == ["4"]
    assert later.results(SEARCH + "math" + END)[-1] == "124"
    later.terminal.send("quit\r")
    assert later.status() == 0
    assert (shoal.folder / ".shoal_history").stat().st_mode & 0o077 == 0


def test_a_statement_may_have_several_lines(start):
    console = start("--param", "least=68")
    for line in "g.V().", "has('age', // a comment )", "gt(least)).constant('a;":
        console.press(line + "\r", MORE)
    assert console.results("b')") == [r"a;\nb"]
    assert console.results(UP + END + ".length()")[-1] == "4"
    assert console.results("g.V()\r\t.out()\r\t.count()") == [str(PEOPLE * (PEOPLE - 1) // 2)]
    assert console.enter("// nothing") == []

    lines = console.enter("g.inject(7); g.V().cont(); g.V().drop()")
    assert lines[0] == "7" and "line 1, column 7" in lines[2] and "not run" in lines[-1]
    console.press("g.V(\r", MORE)
    console.interrupt()
    assert console.results("g.V().count()") == [str(PEOPLE)]


def test_tab_completes_from_the_language_and_the_graph(start):
    console = start()

    def complete(*parts):
        for typed, added in parts:
            console.press(typed, typed)
            console.press("\t", added)

    complete(("g.V().hasLa", "bel("), ("'p", "erson'"), (").has('ag", "e'"), (", betw", "een("),
             ("20, 21)).out('", "knows'"), (").values('né", "à l\\'île'"), (").ded", "up("))
    assert console.results(")") == ["x"]
    complete(("fi", "nd()."), ("no", "des("), ("{@pe", "rson"), (".a", "ge"))
    assert console.results(" == 21}) as n return n.name")[-1] == "p01"
    complete(("algo(page", "_rank)"), (".pa", "rams({"), ("damp", "ing: "), ("0.5, lim", "it: "))
    assert console.results("1})")[-1].split() == ["0", "0.5"]

    complete(("g.withStrategies(Subg", "raphStrategy("), ("verti", "ces: "), ("hasLa", "bel("),
             ("'person'))).V().order().by('age', des", "c"))
    console.press(").\r", MORE)
    complete(("groupCount().by(T.l", "abel"), (").select(Col", "umn."), ("k", "eys"),
             (").limit(loc", "al"))
    assert console.results(", 1).unfold()")[-1] == "person"

    console.press("g.V().out", "out")
    assert console.press("\t").split()[:-1] == ["out", "outE", "outV"]
    assert console.results("E().limit(1).label()") == ["knows"]

    console.results(r"g.addV('fresh\u001b[2J')")
    console.press("g.V().\r", MORE)
    complete(('hasLabel("fr', r'esh\u001b[2J"'))
    assert console.results(").count()") == ["1"]


@pytest.mark.parametrize("words", [(), ("--ranks", 3)])
def test_long_results_are_cut_and_say_so(start, shoal, words):
    console = start(*words)
    people = "g.V().order().by('age').project('name', 'age').by('name').by('age')"
    rows = ["name  age", "----  ---", *(f"p{i:02}    {i + 20}" for i in range(PEOPLE))]
    assert console.results(people) == rows[:42] + [f"(the first 40 of {PEOPLE} rows)"]
    assert console.results(people + ".limit(40)") == rows[:42]
    assert console.results("g.V().both().both().barrier().label()") == [
        *["person"] * 40, f"(the first 40 of {PEOPLE * (PEOPLE - 1) ** 2} rows)"]
    assert console.results("g.V().values('age').order().fold()") == [
        str(list(range(20, 60))), f"(the first 40 of {PEOPLE} items)"]

    wide = f"g.inject(1).project('a', 'b').by(constant('{'漢' * 31}')).by()"
    assert console.results(wide)[-1] == "漢" * 29 + "…   1"
    assert console.results("g.with('output', 'all.csv').V().id()") == []
    assert len((shoal.folder / "all.csv").read_text().split()) == PEOPLE

    assert "whole number" in console.enter("rows many")[0]
    assert console.enter("rows 0") == []
    assert console.results(people) == rows
    assert console.results(wide)[-1] == "漢" * 31 + "  1"


@pytest.mark.parametrize("ranks", [0, 2])
def test_ctrl_c_cancels_the_statement_and_keeps_the_console(start, shoal, ranks):
    console = start("--report", "report.json", *(["--ranks", ranks] if ranks else []))
    worker = console.worker()
    console.press(f"g.addV('ghost').{ENDLESS[2:]}; g.V().drop()\r", "so far")
    shown = console.press(INTERRUPT)
    assert "stopped by SIGINT" in shown and "not run" in shown and "mpirun" not in shown
    assert console.results("g.V().count()") == [str(PEOPLE)]
    assert console.worker() == worker
    console.terminal.sendeof()
    assert console.status() == 0 and not Path(f"/proc/{worker}").exists()
    assert "mpirun" not in console.terminal.before
    report = json.loads((shoal.folder / "report.json").read_text())
    assert report["ranks"] == max(ranks, 1) and len(report["statements"]) == 2


def test_ctrl_c_skips_the_rows_that_are_under_way(start):
    console = start("--ranks", 2, "--rows", 0)
    console.press("g.V().both().both().both().both().barrier().constant('ab').toUpper()\r", "AB")
    time.sleep(0.5)  # The terminal is not read, so rows pile up in mpirun.
    shown = console.press(INTERRUPT)
    assert "stopped by SIGINT" in shown.split("(some output was skipped)")[1]
    assert len(shown) < 1 << 18
    assert console.results("g.V().count()") == [str(PEOPLE)]


def test_variables_last_through_errors_and_a_change_of_rows(start):
    console = start()
    console.press("rows = g.V().count().next() + 1;[]\r")
    assert "unknown name" in console.press("rows = nosuch\r")
    console.press("rows 2\r")
    assert console.results("-1 + rows") == [str(PEOPLE)]
    assert "the first 2 of" in console.press("1..rows\r")


def test_the_console_outlives_its_worker_but_not_the_reverse(start):
    console = start()
    console.press(ENDLESS + "\r", "so far")
    os.kill(console.worker(), signal.SIGKILL)
    assert "starts it again" in console.until(PROMPT)
    assert console.results("g.V().count()") == [str(PEOPLE)]

    worker = console.worker()
    console.press(ENDLESS + "\r", "so far")
    console.terminal.kill(signal.SIGTERM)
    assert console.status() == 1 and not Path(f"/proc/{worker}").exists()


def test_wrong_usage_is_explained(start, shoal):
    assert "needs a terminal" in shoal.error("console", status=2)
    assert "--ranks N" in shoal.error("console", status=2, ranks=2)
    assert "--ranks must be" in shoal.error("console", "--ranks", 0, status=2)
    console = start("--param", "oops", ready=False)
    console.until("--param takes NAME=LITERAL")
    assert console.status() == 1
