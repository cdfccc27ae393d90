"""A reader that stops reading cannot keep a job, or the writer's lock, past its time."""
import json
import os
import select
import signal
import subprocess
import time

import pytest

# The first prints while it runs. The second's few long rows wait for the end of the statement.
STREAMED = "g.V().property('n', 1).both().both().both().both().both().both().both().path()"
LATE = f"g.V().property('n', 1).constant('{'x' * 50000}')"


@pytest.fixture
def ready(shoal):
    shoal.ok("import", shoal.write("e.txt", "".join(
        f"{a} {b}\n" for a in range(8) for b in range(a))))
    return shoal


def await_output(process):
    """Only looks, so that the pipe fills."""
    assert select.select([process.stdout], [], [], 60)[0]


def write_meanwhile(shoal):
    shoal.ok("run", "--timeout=30", "-e", "g.addV('later')")


@pytest.mark.parametrize("script", [STREAMED, LATE], ids=["streamed", "late"])
@pytest.mark.parametrize("flags", [[], ["--keep-going"], ["--format=graphson"]])
def test_the_timeout_ends_a_run_whose_stdout_is_not_read(ready, script, flags):
    with ready.running("run", "--timeout=0.5", *flags, "-e", script + ";g.addV('next')") as process:
        assert process.wait(30) == 1
        told = process.stderr.read()
    assert told.count("error: ") == 1 and "stopped by --timeout" in told
    written, added = ready.ask(["g.V().has('n').count()", "g.V().hasLabel('next').count()"])
    assert (written, added) == ([8 * ("changed nonetheless" in told)], [0])


@pytest.mark.parametrize("ranks", [0, 2])
@pytest.mark.parametrize("stderr", [subprocess.PIPE, subprocess.STDOUT])
def test_the_lock_is_given_up_even_if_the_error_cannot_be_printed(ready, ranks, stderr):
    with ready.running("run", "--timeout=1", "-e", STREAMED, ranks=ranks, stderr=stderr) as process:
        await_output(process)
        write_meanwhile(ready)
        process.stdout.read()
        assert process.wait(30) == 1


def test_a_signal_ends_it_too(ready):
    with ready.running("run", "-e", STREAMED) as process:
        await_output(process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 1 and "SIGTERM" in process.stderr.read()


def test_the_timeout_ends_an_export_that_is_not_read(shoal):
    shoal.ok("import", shoal.generate("e.txt", "--scale=12"))
    with shoal.running("export", "--timeout=0.5", "--format=graphson", "-") as process:
        assert process.wait(30) == 1 and "--timeout" in process.stderr.read()


@pytest.mark.parametrize("ranks", [0, 2])
@pytest.mark.parametrize("words", [
    ["import", "pipe.csv"], ["import", "--rejects=pipe.csv", "e.txt"],
    ["export", "--format=edges", "pipe.csv"], ["run", "--output=pipe.csv", "-e", "g.V()"],
    ["run", "-e", "g.with('output', 'pipe.csv').addV()"]])
def test_the_timeout_ends_the_wait_for_the_other_end_of_a_named_pipe(ready, words, ranks):
    os.mkfifo(ready.folder / "pipe.csv")
    assert "stopped by --timeout" in ready.error(*words, "--timeout=0.3", ranks=ranks)


def test_a_slow_reader_gets_everything(ready):
    with ready.running("run", "--format=jsonl", "-e", LATE) as process:
        await_output(process)
        time.sleep(1.5)
        assert [json.loads(line) for line in process.stdout] == ["x" * 50000] * 8
        assert process.wait(30) == 0
