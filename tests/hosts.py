"""Hosts for tests: network namespaces that reach each other and nothing else."""
import contextlib
import json
import os
import subprocess

import pytest
from driver import Shoal

SUBNET = "10.0.0"
SLOTS = [2, 1, 1]

# What mpirun calls in place of ssh. MPI tells hosts apart by their names.
AGENT = """#!/bin/sh
host={prefix}${{1##*.}}
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"
"""


def ip(line):
    subprocess.run(["ip", *line.split()], check=True, capture_output=True, text=True)


@contextlib.contextmanager
def network(count):
    """Makes the hosts PREFIX1 to PREFIX`count`, on a bridge in the first, and gives the prefix."""
    prefix = f"shoal-{os.getpid()}-"
    with contextlib.ExitStack() as made:
        try:
            for number in range(1, count + 1):
                host, hub = f"{prefix}{number}", f"{prefix}1"
                ip(f"netns add {host}")
                made.callback(ip, f"netns delete {host}")
                if host == hub:
                    ip(f"-n {hub} link add hub up type bridge")
                ip(f"-n {hub} link add port{number} up master hub type veth "
                   f"peer name wire netns {host}")
                ip(f"-n {host} address add {SUBNET}.{number}/24 dev wire")
                ip(f"-n {host} link set wire up")
                ip(f"-n {host} link set lo up")
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"cannot make network namespaces: {getattr(error, 'stderr', error)}")
        yield prefix


class Hosts(Shoal):
    def __init__(self, folder, prefix):
        super().__init__(folder)
        self.agent = self.folder / self.write("agent", AGENT.format(prefix=prefix))
        self.agent.chmod(0o755)
        self.write("hosts", "".join(f"{SUBNET}.{number} slots={slots}\n"
                                    for number, slots in enumerate(SLOTS, 1)))
        self.prefix = prefix
        self.wrapper = []  # The command that starts each rank.

    def line(self, command, words, **how):
        settings = {"plm_rsh_agent": str(self.agent), "btl": "self,vader,tcp",
                    "btl_tcp_if_include": "wire", "oob_tcp_if_include": "wire"}
        return ["ip", "netns", "exec", f"{self.prefix}1", "mpirun", "--hostfile", "hosts",
                *(word for pair in settings.items() for word in ("--mca", *pair)),
                *map(str, self.wrapper), *super().line(command, words, **how)]

    def received(self):
        """The bytes that have come over the hosts' wires, by the kernel's count."""
        lines = (["ip", "-n", f"{self.prefix}{number}", "-s", "-j", "link", "show", "wire"]
                 for number in range(1, len(SLOTS) + 1))
        return sum(json.loads(subprocess.check_output(line))[0]["stats64"]["rx"]["bytes"]
                   for line in lines)
