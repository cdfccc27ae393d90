import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from driver import BUILD, ROOT

from bench import BenchmarkError, reference
from bench.driver import with_yardsticks
from bench.graph import Graph
from bench.trial import Layout, Trial


def benchmark(work, *flags):
    command = [ROOT / "bench/run", f"--work={work}", "--scale=8", "--rounds=1", f"--build={BUILD}"]
    return subprocess.run([*command, *flags], capture_output=True, text=True, timeout=120)


def launch(folder, layout, code, timeout=60):
    trial = Trial(Path(sys.executable), Graph(folder), layout, folder, timeout)
    return trial.launch(trial.location, "-c", code)


def test_a_workload_brings_the_one_that_gives_its_yardstick():
    assert with_yardsticks(["two_hop"]) == ["page_rank", "two_hop"]
    assert with_yardsticks(["page_rank"]) == ["page_rank"]


def test_only_a_finished_file_is_cached(tmp_path):
    graph = Graph(tmp_path)
    with pytest.raises(ZeroDivisionError):
        graph.file("ids", lambda out: out.write(b"half") / 0)
    assert graph.file("ids", lambda out: out.write(b"whole")).read_text() == "whole"
    assert graph.file("ids", lambda out: out.write(b"again")).read_text() == "whole"


@pytest.mark.parametrize("ranks", [1, 2])
def test_memory_is_summed_over_ranks(tmp_path, ranks):
    process = launch(tmp_path, Layout(ranks, 1), "b'x' * 100_000_000")
    assert 100 < process.megabytes / ranks < 140


def test_each_rank_gets_its_threads_and_every_core(tmp_path):
    facts = "os.environ['OMP_NUM_THREADS'], len(os.sched_getaffinity(0))"
    process = launch(tmp_path, Layout(2, 3), f"import os; os.write(1, b'%a;' % (({facts}),))")
    assert process.stdout == f"('3', {len(os.sched_getaffinity(0))});" * 2


def test_a_failing_engine_is_quoted(tmp_path):
    with pytest.raises(BenchmarkError, match="ended with status 1:\nout of disk"):
        launch(tmp_path, Layout(1, 1), "raise SystemExit('out of disk')")


def test_an_engine_that_hangs_is_stopped(tmp_path):
    with pytest.raises(BenchmarkError, match="did not end in 0.2 s"):
        launch(tmp_path, Layout(1, 1), "import time; time.sleep(600)", timeout=0.2)


def test_shoal_alone_is_checked_timed_and_charted_on_both_layouts(tmp_path):
    workloads = ["page_rank", "plugin_page_rank", "text_to_ranks", "projection", "two_hop"]
    result = benchmark(tmp_path, f"--chart={tmp_path / 'chart.svg'}", "--workloads", *workloads)
    assert result.returncode == 0, result.stderr
    assert re.findall(r"^### (.+)", result.stdout, re.MULTILINE) == [
        f"{name}, kronecker, {layout}"
        for name in workloads for layout in ("1 rank × 2 threads", "2 ranks × 1 thread")
    ]
    assert len(re.findall(r"^\| compute, s \| \d", result.stdout, re.MULTILINE)) == 8
    assert (tmp_path / "chart.svg").read_text().count("against 2 PageRank iterations") == 2


def test_whole_jobs_are_checked_and_held_against_an_earlier_build(tmp_path):
    result = benchmark(tmp_path, f"--earlier={BUILD / 'shoal'}", "--layouts", "1x2", "--workloads",
                       "whole_page_rank", "whole_sssp", "whole_triangles")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("| project, s | earlier Shoal |") == 3
    assert len(re.findall(r"^\| second job, .+, s \| \d", result.stdout, re.MULTILINE)) == 5


def test_the_baselines_agree_with_the_reference(tmp_path):
    workloads = ["simple_paths", "cycles", "reach", "weight_counts", "top_weights", "reductions"]
    flags = ["--without-shoal", "--layouts", "2x1", "--kinds", "kronecker", "grid"]
    result = benchmark(tmp_path, *flags, "--workloads", *workloads)
    assert result.returncode == 0, result.stderr
    assert len(re.findall(r"^\| compute, s \| \d", result.stdout, re.MULTILINE)) == 11


def benchmark_peer(folder, script, *flags):
    for name, text in (("pr_spmv", script), ("converter", "true")):
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    return benchmark(folder, f"--gap={folder}", "--without-shoal", "--workloads=page_rank", *flags)


def test_a_peer_that_runs_out_of_time_is_named_and_not_tried_again(tmp_path):
    result = benchmark_peer(tmp_path, "exec sleep 600", "--timeout=1", "--rounds=3")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("GAP was stopped after 1 s") == 1


@pytest.mark.parametrize("seconds, runs", [(1, 1), (600, 2)])
def test_a_slow_peer_is_run_once_on_request_and_named(tmp_path, seconds, runs):
    ranks = reference.page_rank(Graph.generate(BUILD, tmp_path, "kronecker", 8, 1), 0.85, 20)
    top = "".join(f"echo {vertex}:{ranks[vertex]}\n" for vertex in ranks.argsort()[-5:])
    result = benchmark_peer(tmp_path, f"sleep 1; echo 'Trial Time: 1'\n{top}", "--rounds=2",
                            f"--once-over={seconds}")
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("1 rank × 2 threads, GAP: compute") == runs
    assert ("GAP was run once" in result.stdout) == (runs == 1)


def test_a_peer_that_disagrees_ends_the_benchmark(tmp_path):
    times = "".join(f"echo '{phase} Time: 1'\n" for phase in ("Read", "Build", "Trial"))
    result = benchmark_peer(tmp_path, f"{times}for id in 0 1 2 3 4; do echo $id:0.2; done")
    assert (result.returncode, result.stdout) == (1, "")
    assert "page_rank, kronecker, 1 rank × 2 threads, GAP: vertex 0 has 0.2, exp" in result.stderr
