"""Text in CSV results stays text in a spreadsheet."""
import re

import pytest

TWICE = "algo(degree).params({}); algo(degree).params({})"


@pytest.mark.parametrize("ranks", [0, 3])
def test_formulas_are_guarded_with_one_warning_unless_verbatim(shoal, ranks):
    shoal.ok("import", shoal.write("v.csv", "~id\n=1+1\n@alice\n-2+3\n"))

    def run(*flags):
        done = shoal.ok("run", "--quiet", "--format", "csv", *flags, "-e", TWICE, ranks=ranks)
        ids = {line.split(",")[0] for line in done.stdout.splitlines()}
        return ids - {"_id"}, len(re.findall("warning: .*jsonl.*--verbatim", done.stderr))

    assert run() == ({"'=1+1", "@alice", "'-2+3"}, 1)
    assert run("--verbatim") == ({"=1+1", "@alice", "-2+3"}, 0)
