"""The manual's Slurm script, on a cluster of Slurm's own daemons within one network namespace."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import textwrap
import time

import pytest
from driver import BUILD, ENVIRONMENT, ROOT
from hosts import SUBNET, network

pytestmark = [pytest.mark.long,
              pytest.mark.skipif(not shutil.which("slurmd"), reason="needs slurm-wlm")]

NODES = [f"node{number}" for number in range(1, 5)]
ADDRESS = f"{SUBNET}.1"
ENDLESS = "algo(page_rank).params({loop_num: 1000000000})"

# The nodes claim what the script asks for, whatever this host has.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
SlurmdLogFile={folder}/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=node[1-4] NodeHostname={host} NodeAddr={address} Port=[7001-7004] CPUs=32 RealMemory=210000
PartitionName=all Nodes=ALL Default=YES
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Slurm:
    def __init__(self, folder, namespace):
        self.folder, self.inside = folder, ["ip", "netns", "exec", namespace]
        # Open MPI has its defaults, but for sharing the few cores.
        self.env = {name: value for name, value in ENVIRONMENT.items()
                    if not re.match("OMPI_|PMIX_|HWLOC_", name) or "yield" in name}
        self.env |= {"SLURM_CONF": str(folder / "slurm.conf"),
                     "PATH": f"{BUILD}:{os.environ['PATH']}"}

    def ask(self, *line):
        return subprocess.check_output([*self.inside, *line], cwd=self.folder, env=self.env,
                                       text=True, timeout=120).strip()

    @contextlib.contextmanager
    def daemon(self, *line):
        with subprocess.Popen([*self.inside, *line], env=self.env) as process:
            try:
                yield
            finally:
                process.terminate()

    def submit(self, script):
        (self.folder / "job.sh").write_text(script)
        return self.ask("sbatch", "--parsable", "job.sh")

    def finish(self, job):
        """The job's last state, and what it printed."""
        wait_for(lambda: not self.ask("squeue", "--noheader"))
        state = self.ask("squeue", "--noheader", "--states=all", "--format=%T", "--jobs", job)
        return state, (self.folder / f"slurm-{job}.out").read_text()


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm", numbered=False)
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(folder=folder, host=os.uname().nodename.split(".")[0],
                             address=ADDRESS))
    # slurmd loads a plugin for cgroups in any case. This one touches none unless it is asked to.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    with network(1) as prefix, contextlib.ExitStack() as started:
        slurm = Slurm(folder, f"{prefix}1")
        slurm.ask("mungekey", f"--keyfile={folder}/munge.key")
        # Without --force it wants a folder that all users may enter.
        started.enter_context(slurm.daemon(
            "munged", "--foreground", "--force", f"--socket={folder}/munge.socket",
            *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))))
        wait_for((folder / "munge.socket").exists)
        started.enter_context(slurm.daemon("slurmctld", "-D"))
        for node in NODES:
            (folder / node).mkdir()
            started.enter_context(slurm.daemon("slurmd", "-D", "-N", node))
        yield slurm
        slurm.ask("scancel", "--me")
        wait_for(lambda: not slurm.ask("squeue", "--noheader"))


@pytest.fixture
def script(shoal):
    """As in the manual, with the test's folder for /shared."""
    shoal.ok("import", shoal.generate("edges.txt", "--scale=8"), db="shop")
    manual = (ROOT / "docs/operations.md").read_text()
    block = re.search(r"^    #!/bin/bash\n(    .*\n)+", manual, re.M)[0]
    return textwrap.dedent(block).replace("/shared", str(shoal.folder))


def test_a_job_runs_on_all_nodes_and_resumes_when_it_is_requeued(shoal, slurm, script):
    statement = "algo(page_rank).params({loop_num: 500, damping: 0.99})"
    (slurm.folder / "nightly.uql").write_text(statement)
    shoal.ok("run", "--output", "expected.csv", "-e", statement, db="shop", ranks=len(NODES))
    expected, results = (shoal.folder / name for name in ("expected.csv", "results.csv"))

    state, printed = slurm.finish(slurm.submit(script))
    assert state == "COMPLETED" and results.read_text() == expected.read_text(), printed
    assert "error" not in printed.lower() and "warning" not in printed.lower()
    results.unlink()

    job = slurm.submit(script.replace("10m", "0.001ms"))
    wait_for(lambda: shoal.files("shop/checkpoints/*.header"))
    assert shoal.files(f"shop/checkpoints/*.{len(NODES) - 1}.state")
    slurm.ask("scontrol", "requeue", job)
    state, printed = slurm.finish(job)
    assert state == "COMPLETED" and results.read_text() == expected.read_text(), printed
    assert re.search("stopped by SIGTERM.*resuming after superstep", printed, re.S), printed


def test_scancel_stops_a_job_and_keeps_its_checkpoint(shoal, slurm, script):
    (slurm.folder / "nightly.uql").write_text(ENDLESS)
    job = slurm.submit(script.replace("10m", "10ms"))
    wait_for(lambda: shoal.files("shop/checkpoints/*.header"))
    slurm.ask("scancel", job)
    state, printed = slurm.finish(job)
    assert state == "CANCELLED" and shoal.files("shop/checkpoints/*.header"), printed
    header, row = shoal.table("show().job()", db="shop")[::2]
    assert row[header.index("status")] == "STOPPED"


def test_a_job_ends_when_one_of_its_ranks_is_killed(shoal, slurm, script):
    (slurm.folder / "nightly.uql").write_text(ENDLESS)
    noting_pid = """sh -c 'echo $$ > task$SLURM_PROCID; exec "$@"' sh shoal run"""
    job = slurm.submit(script.replace("10m", "10ms").replace("shoal run", noting_pid))
    wait_for(lambda: shoal.files("shop/checkpoints/*.header"))
    os.kill(int((slurm.folder / "task2").read_text()), signal.SIGKILL)
    state, printed = slurm.finish(job)
    assert state == "FAILED" and shoal.files("shop/checkpoints/*.header"), printed


@pytest.mark.parametrize("plugin, advice", [("none", "srun --mpi=pmix"), ("pmi2", "PMIx support")])
def test_tasks_that_open_mpi_cannot_join_refuse_to_run(shoal, slurm, script, plugin, advice):
    (slurm.folder / "nightly.uql").write_text("g.addV()")
    before = shoal.ask(["g.V().count()"], db="shop")
    state, printed = slurm.finish(slurm.submit(script.replace("pmix", plugin)))
    assert state == "FAILED" and advice in printed, printed
    assert shoal.ask(["g.V().count()"], db="shop") == before
