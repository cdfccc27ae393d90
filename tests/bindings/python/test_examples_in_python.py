"""The Python of the manual. Sessions at the prompt must print what they show."""
import re

from driver import ROOT
from packaged import WITH_ARROW, needs_arrow, run_script


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@needs_arrow
def test_the_examples_run(tmp_path):
    sessions = [block for block in blocks("docs/python.md") if block.startswith(">>>")]
    [job] = [block for block in blocks("docs/python.md") if block not in sessions]
    [readme] = blocks("README.md")
    (tmp_path / "sessions.txt").write_text("\n".join(sessions))
    run_script(tmp_path, f"""
        import doctest, os
        names = {{}}
        session = doctest.DocTestParser().get_doctest(open("sessions.txt").read(), names, "", "", 0)
        assert doctest.DocTestRunner().run(session, clear_globs=False) == (0, len(session.examples))
        os.chdir("tmp")
        exec({readme!r}, session.globs)
        assert session.globs["top"]["_id"].tolist() == [9, 8, 7]""", python=WITH_ARROW)
    assert run_script(tmp_path, job, python=WITH_ARROW, ranks=3).stdout == "[1000]\n"
