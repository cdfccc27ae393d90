"""What a job takes from its launcher and its environment: ranks, cores, threads and memory."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from driver import BUILD, ENVIRONMENT

CPUS = os.sched_getaffinity(0)
DEFAULTS = {name: value for name, value in ENVIRONMENT.items()
            if "binding_policy" not in name and name != "OMP_NUM_THREADS"}
several_cores = pytest.mark.skipif(
    len({Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
         for cpu in CPUS}) < 2, reason="one core cannot be divided")


def launch(shoal, launcher, *flags, **env):
    """The threads of rank 0, and for each rank the CPUs of each thread that OpenMP may use."""
    noting_pid = ["sh", "-c", 'echo $$ >> pids; exec "$@"', "sh"]
    line = [*launcher, *noting_pid, BUILD / "shoal", "run", "--db", "db", "--format", "jsonl",
            "--report", "report.json", *flags, "-"]
    (shoal.folder / "pids").write_text("")
    with subprocess.Popen(line, cwd=shoal.folder, env=DEFAULTS | env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdin.write("g.inject(7);\n")
        job.stdin.flush()
        assert job.stdout.readline().strip() == "7"
        masks = [[os.sched_getaffinity(int(task)) for task in os.listdir(f"/proc/{pid}/task")]
                 for pid in (shoal.folder / "pids").read_text().split()]
    assert job.returncode == 0
    return json.loads((shoal.folder / "report.json").read_text())["threads"], masks


@pytest.mark.parametrize("env", [
    {"PMI_RANK": "0", "PMI_SIZE": "2"},
    {"PMI_ID": "1"},
    {"MV2_COMM_WORLD_RANK": "0", "MV2_COMM_WORLD_SIZE": "3"},
    {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"},
    {"SLURM_PROCID": "1", "SLURM_NTASKS": "2"},
])
def test_processes_that_mpi_has_not_joined_refuse_to_run(shoal, env):
    message = shoal.error("import", shoal.write("edges.txt", "1 2\n"), env=env)
    assert "launcher" in message and "MPI" in message
    assert not shoal.files("db")


@pytest.mark.parametrize("ranks, env", [
    (0, {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}),
    (0, {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}),
    (2, {"SLURM_PROCID": "2", "SLURM_STEP_NUM_TASKS": "3"}),
])
def test_a_batch_script_a_lone_task_and_mpirun_within_a_step_run_once(shoal, ranks, env):
    shoal.ok("import", shoal.write("edges.txt", "1 2\n"), ranks=ranks, env=env)
    assert shoal.ask(["g.E().count()"]) == [[1]]


def test_hosts_with_their_own_copies_of_the_database_commit_nothing(shoal):
    shoal.ask(["g.addV()"])
    edges = shoal.folder / shoal.write("edges.txt", "".join(f"{i} {i + 1}\n" for i in range(99)))
    shutil.copytree(shoal.folder / "db", shoal.folder / "other/db")
    rank = shoal.line("import", [edges])
    done = subprocess.run(["mpirun", "-np", "1", *rank, ":", "-np", "1", "-wdir", "other", *rank],
                          cwd=shoal.folder, env=ENVIRONMENT, text=True, timeout=120,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 1 and "must share that directory" in done.stderr
    assert shoal.ask(["g.V().count()"]) == [[1]]


@several_cores
def test_the_default_binding_is_widened_to_the_cores_of_the_job(shoal):
    usable, _ = launch(shoal, [])
    threads, [masks] = launch(shoal, ["mpirun", "-np", "1"])
    assert (threads, masks[0]) == (usable, CPUS)

    _, [first, second] = launch(shoal, ["mpirun", "-np", "2"])
    assert first[0] | second[0] == CPUS and not first[0] & second[0]

    last = max(CPUS)
    threads, [masks] = launch(shoal, ["taskset", "-c", str(last), "mpirun", "-np", "1"])
    assert threads == 1 and len(masks[0]) < len(CPUS)


@several_cores
@pytest.mark.parametrize("flags", [["--bind-to", "core"], ["--map-by", "slot:PE=1"],
                                   ["--cpu-set", "0"], []])
def test_a_binding_that_was_asked_for_stays(shoal, flags):
    shoal.write(".openmpi/mca-params.conf", "" if flags else "hwloc_base_binding_policy = core\n")
    _, [masks] = launch(shoal, ["mpirun", "-np", "1", *flags], HOME=str(shoal.folder))
    assert masks[0] < CPUS


@several_cores
@pytest.mark.parametrize("env", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "cores"}])
def test_pinned_threads_use_all_cores(shoal, env):
    usable, _ = launch(shoal, [])
    assert launch(shoal, [], **env)[0] == usable

    threads, [masks] = launch(shoal, ["mpirun", "-np", "1"], **env)
    assert threads == usable and len(set().union(*masks)) >= usable

    _, [first, second] = launch(shoal, ["mpirun", "-np", "2", "--bind-to", "none"], **env)
    assert not first[0] & second[0]


def test_threads_come_from_the_flag_then_from_openmp_then_from_slurm(shoal):
    assert launch(shoal, [], "--threads", "5", OMP_NUM_THREADS="3")[0] == 5
    assert launch(shoal, [], OMP_NUM_THREADS="3,1", SLURM_CPUS_ON_NODE="1")[0] == 3
    assert launch(shoal, [], SLURM_CPUS_ON_NODE="1")[0] == 1


@pytest.mark.parametrize("env", [{"SLURM_MEM_PER_NODE": "200"},
                                 {"SLURM_MEM_PER_CPU": "50", "SLURM_CPUS_ON_NODE": "4"}])
def test_the_memory_that_slurm_grants_is_the_default_limit(shoal, env):
    shoal.ask(["g.addV()"])
    header, row = shoal.table("algo(degree).estimate()", env=env)
    assert int(row[header.index("memory_limit")]) == pytest.approx(0.9 * (200 << 20), abs=100)
