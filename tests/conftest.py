import gc
import re
from collections import Counter
from pathlib import Path

import pytest
from driver import Shoal
from hosts import SLOTS, Hosts, network
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None,
                          suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked `long`")
    parser.addoption("--brief", action="store_true",
                     help="of a test's cases under mpirun, run only one")
    parser.addoption("--without", metavar="FILE",
                     help="leave out the cases that FILE lists, but run one of each test")


def ranks_of(item):
    """As far as its parameters tell: by `ranks`, by `how`, or by a set-up such as "3-tiny"."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    setups = [int(value[0]) for value in params.values()
              if isinstance(value, str) and re.fullmatch(r"\d(-tiny)?", value)]
    return params.get("how", params).get("ranks") or max(setups, default=0)


def family_of(item):
    """Each unit program, which has a `name`, is a test of its own."""
    return item.function, item.callspec.params.get("name") if hasattr(item, "callspec") else None


def pytest_collection_modifyitems(config, items):
    if path := config.getoption("--without"):
        listed = set(Path(path).read_text().splitlines())
        first = {family_of(item): item for item in reversed(items)}
        items[:] = [item for item in items
                    if item.nodeid not in listed or item is first[family_of(item)]]
    if config.getoption("--brief"):
        chosen = {}
        for item in sorted(filter(ranks_of, items), key=lambda item: abs(ranks_of(item) - 3)):
            chosen.setdefault(family_of(item), item)
        items[:] = [item for item in items if not ranks_of(item) or item in chosen.values()]


def pytest_collection_finish():
    """The oracles make many objects, and each collection would visit all that has been imported."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("runs only with --long")


@pytest.fixture
def shoal(tmp_path):
    """The program, working in an empty folder on the database `db`."""
    return Shoal(tmp_path)


@pytest.fixture
def hosts(tmp_path):
    """The same, in that folder, on four ranks of three hosts."""
    with network(len(SLOTS)) as prefix:
        yield Hosts(tmp_path, prefix)


def pytest_terminal_summary(terminalreporter):
    points = Counter()
    for report in terminalreporter.getreports("passed"):
        points[report.location[0]] += dict(report.user_properties).get("fault points", 0)
    for path, count in sorted((+points).items()):
        terminalreporter.line(f"{path} swept {count} fault points")
