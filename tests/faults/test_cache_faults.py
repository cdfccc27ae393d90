"""Saving for later jobs may fail at any point, and costs no answer."""
import pytest
from driver import CACHED
from shop import assert_tidy, stock
from spoiler import Spoiler

STATEMENT = 'algo(sssp).params({ids: 1, edge_property: "weight", default_weight: 1})'


def sweep(shoal, ranks, kinds, stride):
    stock(shoal)
    expected = shoal.ok("run", "-e", STATEMENT).stdout
    spoiler = Spoiler(shoal, ["run", "-e", STATEMENT], ranks, rank=ranks // 2)

    def run(**fault):
        spoiler.restore()
        how = spoiler.how(folder=spoiler.db / "cache", **fault)
        return shoal.call(*spoiler.words, **how | {"env": how["env"] | CACHED})

    assert run().stdout == expected
    calls = len(spoiler.logged())
    assert calls > 20
    for kind in kinds:
        for call in range(2, calls + 1, stride):
            done = run(kind=kind, call=call)
            assert kind == "kill" or (done.returncode, done.stdout) == (0, expected), done.stderr
            assert shoal.ok(*spoiler.words, env=CACHED, ranks=ranks).stdout == expected
            assert_tidy(shoal)


def test_a_full_disk_or_a_kill_while_saving_costs_no_answer(shoal):
    sweep(shoal, 0, ["full", "kill"], 9)


@pytest.mark.long
@pytest.mark.parametrize("ranks", [0, 2])
def test_any_call_of_saving_may_fail(shoal, ranks):
    sweep(shoal, ranks, ["fail", "full", "kill"], 1)
