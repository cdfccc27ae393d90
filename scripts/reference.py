"""Rewrites the generated end of a manual page from the output of `shoal run`'s show()."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

Row = dict[str, Any]
Sections = Callable[[Path], list[str]]


def show(shoal: Path, subject: str) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(shoal), "run", "--db", f"{folder}/db", "--quiet", "--format", "jsonl"]
        printed = subprocess.check_output([*command, "-"], input=f"show().{subject}".encode())
    return [json.loads(line) for line in printed.splitlines()]


def table(columns: list[str], rows: Iterable[list[str]]) -> str:
    header, *body = (f"| {' | '.join(cells)} |" for cells in [columns, *rows])
    return "\n".join([header, "|---" * len(columns) + "|", *body])


def current_text(page: Path, sections: Sections, shoal: Path) -> str:
    mark = f"<!-- scripts/document_{page.stem}.py writes what follows. -->\n"
    guide, _ = page.read_text(encoding="utf-8").split(mark)
    return "\n".join([guide + mark, "\n\n".join(sections(shoal)), ""])


def rewrite(page: Path, sections: Sections) -> None:
    parser = argparse.ArgumentParser(description=f"Rewrites the end of {page}.")
    parser.add_argument("--shoal", type=Path, default=ROOT / "build" / "shoal")
    page.write_text(current_text(page, sections, parser.parse_args().shoal), encoding="utf-8")
