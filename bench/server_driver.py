"""Prints the latency, throughput, streaming rate and memory of `shoal serve` on one rank."""

import argparse
import random
import re
import selectors
import struct
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles

from bench import BenchmarkError
from bench.gremlin_client import (PARTIAL_CONTENT, WebSocket, await_port, bytecode, frame, request,
                                  status_of)

BUILD = Path(__file__).resolve().parent.parent / "build"
CONNECTIONS = 8
SAMPLED_VERTICES = 10_000
EDGES_OF_A_VERTEX = 10

# Of a response with results: the offset of their number.
COUNT_AT = 37

# A request, ready to send, and how many results it must have.
Probe = tuple[bytes, int]


def _prepare(options: argparse.Namespace) -> tuple[Path, Path]:
    edges = options.work / f"uniform-{options.scale}.el"
    database = options.work / f"uniform-{options.scale}"
    if not database.exists():
        options.work.mkdir(parents=True, exist_ok=True)
        with open(edges, "wb") as file:
            subprocess.run([options.build / "shoal-generate", "--kind", "uniform", "--scale",
                            str(options.scale), "--edge-factor", str(EDGES_OF_A_VERTEX)],
                           stdout=file, check=True)
        subprocess.run([options.build / "shoal", "import", "--quiet", "--db", database, edges],
                       check=True)
    return edges, database


def _sample_degrees(edges: Path, scale: int) -> dict[int, int]:
    """The out-degrees of some vertices, from the edge list."""
    kept = edges.with_suffix(".sample")
    if not kept.exists():
        chosen = random.Random(1).sample(range(1 << scale), min(SAMPLED_VERTICES, 1 << scale))
        names = {str(vertex).encode() for vertex in chosen}
        degrees: dict[bytes, int] = defaultdict(int)
        with open(edges, "rb") as file:
            for line in file:
                if (source := line[:line.index(b" ")]) in names:
                    degrees[source] += 1
        kept.write_text("".join(f"{int(id)} {degree}\n" for id, degree in degrees.items()))
    return {int(line.split()[0]): int(line.split()[1]) for line in kept.read_text().splitlines()}


def _count_results(client: WebSocket) -> int:
    total, status = 0, PARTIAL_CONTENT
    while status == PARTIAL_CONTENT:
        response = client.receive()
        if (status := status_of(response)) not in (200, PARTIAL_CONTENT):
            raise BenchmarkError(f"the server answered {response[:300]!r}")
        total += struct.unpack_from(">i", response, COUNT_AT)[0]
    return total


def _check(client: WebSocket, expected: int) -> None:
    if (count := _count_results(client)) != expected:
        raise BenchmarkError(f"the server gave {count} results, and not {expected}")


def _latencies(client: WebSocket, probes: list[Probe]) -> list[float]:
    times = []
    for message, expected in probes:
        began = time.perf_counter()
        client.socket.sendall(message)
        _check(client, expected)
        times.append(time.perf_counter() - began)
    return times


def _throughput(port: int, probes: list[Probe], count: int) -> float:
    """Each connection sends its next request once it has the answer to the last."""
    waiting: dict[WebSocket, int] = {}
    sent = 0

    def send(client: WebSocket) -> None:
        nonlocal sent
        message, waiting[client] = probes[sent % len(probes)]
        client.socket.sendall(message)
        sent += 1

    clients = [WebSocket(port) for _ in range(CONNECTIONS)]
    with selectors.DefaultSelector() as selector:
        began = time.perf_counter()
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, client)
            send(client)
        while waiting:
            for key, _ in selector.select():
                _check(key.data, waiting.pop(key.data))
                if sent < count:
                    send(key.data)
        seconds = time.perf_counter() - began
    for client in clients:
        client.close()
    return sent / seconds


def _resident_megabytes(process: int) -> float:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def _time_batch_job(line: list[str], statement: str, rounds: int) -> float:
    """`shoal run` keeps its projection, as the server does, and is read through a pipe."""
    times = []
    with subprocess.Popen([*line, "--format", "graphson", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as job:
        assert job.stdin and job.stdout
        for _ in range(rounds + 1):
            began = time.perf_counter()
            job.stdin.write(f"{statement};\n".encode())
            while not (chunk := job.stdout.read(1 << 20)).endswith(b"\n"):
                if not chunk:
                    raise BenchmarkError("`shoal run` ended early")
            times.append(time.perf_counter() - began)
        job.stdin.close()
    return median(times[1:])


def _measure_look_ups(port: int, process: int, degrees: dict[int, int], count: int) -> None:
    client = WebSocket(port)
    forms = {
        "bytecode": [(frame(request(bytecode([["V", id], ["out"]]))), degree)
                     for id, degree in degrees.items()],
        "script": [(frame(request("g.V(x).out()", {"bindings": {"x": id}})), degree)
                   for id, degree in degrees.items()],
    }
    for name, probes in forms.items():
        _latencies(client, probes[:1000])
        times = _latencies(client, probes)
        print(f"| `g.V(id).out()` as {name}: median, 99th percentile | {median(times) * 1e3:.3f} "
              f"ms, {quantiles(times, n=100)[-1] * 1e3:.3f} ms | median under 0.3 ms |")

    _throughput(port, forms["bytecode"], count // 10)
    before = _resident_megabytes(process)
    rate = _throughput(port, forms["bytecode"], count)
    print(f"| The bytecode on {CONNECTIONS} connections | {rate:,.0f} a second | 5,000 |")
    print(f"| Resident memory before and after {count:,} of those | {before:.1f} MB, "
          f"{_resident_megabytes(process):.1f} MB | flat |")


def _measure_streams(port: int, run: list[str], options: argparse.Namespace) -> None:
    client = WebSocket(port)
    for statement in ("g.V()", "g.V().id()", "g.E()"):
        statement += f".limit({options.rows})"
        seconds = median(_latencies(client, [(frame(request(statement)), options.rows)]
                                    * (options.rounds + 1))[1:])
        batch = _time_batch_job(run, statement, options.rounds)
        print(f"| `{statement}`, and by `--format graphson` | {seconds * 1e3:.0f} ms, "
              f"{batch * 1e3:.0f} ms: {batch / seconds:.2f} of the rate | 0.5 |")


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/server", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="where the graph is kept")
    add("--scale", type=int, default=20,
        help=f"2^N vertices, with {EDGES_OF_A_VERTEX} times as many edges (20)")
    add("--requests", type=int, default=100_000, help="on all connections together (100000)")
    add("--rows", type=int, default=1_000_000, help="of a stream (1000000)")
    add("--rounds", type=int, default=5, help="of each stream (5)")
    add("--threads", type=int, default=2, help="of the one rank (2)")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="has shoal")
    return parser.parse_args()


def main() -> int:
    options = _parse_options()
    edges, database = _prepare(options)
    degrees = _sample_degrees(edges, options.scale)
    shoal = str(options.build / "shoal")
    flags = ["--db", str(database), "--threads", str(options.threads), "--quiet"]
    with subprocess.Popen([shoal, "serve", *flags, "--listen", "127.0.0.1:0"], text=True,
                          stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            port = await_port(server.stdout)
            print("| work | measured | target |\n|---|---|---|")
            _measure_look_ups(port, server.pid, degrees, options.requests)
            _measure_streams(port, [shoal, "run", *flags], options)
        except BenchmarkError as error:
            print(f"bench/server: {error}", file=sys.stderr)
            return 1
        finally:
            server.terminate()
    return 0
