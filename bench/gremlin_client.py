"""The least that a client of `shoal serve` needs: WebSocket, and requests in GraphBinary."""

import re
import socket
import struct
import uuid
from collections.abc import Mapping, Sequence
from typing import IO

from bench import BenchmarkError

GRAPHBINARY = "application/vnd.graphbinary-v1.0"
TEXT, BINARY, CLOSE = 1, 2, 8
PARTIAL_CONTENT = 206


def string(text: str) -> bytes:
    return struct.pack(">i", len(text.encode())) + text.encode()


def counted(items: Sequence[object]) -> bytes:
    return struct.pack(">i", len(items)) + b"".join(map(typed, items))


def typed(value: object) -> bytes:
    """A value with its type. Bytes are one already."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, bool):
        return struct.pack(">BB?", 0x27, 0, value)
    if isinstance(value, int):
        is_small = -2**31 <= value < 2**31
        return struct.pack(">BBi", 1, 0, value) if is_small else struct.pack(">BBq", 2, 0, value)
    if isinstance(value, float):
        return struct.pack(">BBd", 7, 0, value)
    if isinstance(value, str):
        return b"\x03\0" + string(value)
    if isinstance(value, list):
        return b"\x09\0" + counted(value)
    if isinstance(value, dict):
        pairs = b"".join(typed(key) + typed(item) for key, item in value.items())
        return struct.pack(">BBi", 0x0a, 0, len(value)) + pairs
    return b"\xfe\x01"


def bytecode(steps: Sequence[Sequence[object]], sources: Sequence[Sequence[object]] = ()) -> bytes:
    """Each instruction is a name and its arguments."""
    return b"\x15\0" + b"".join(
        struct.pack(">i", len(part)) + b"".join(string(str(each[0])) + counted(each[1:])
                                                for each in part) for part in (steps, sources))


def request(gremlin: str | bytes | None, arguments: Mapping[str, object] = {},
            op: str | None = None, media_type: str = GRAPHBINARY) -> bytes:
    op = op or ("eval" if isinstance(gremlin, str) else "bytecode")
    fields: dict[str, object] = {"gremlin": gremlin, **arguments}
    return (bytes([len(media_type)]) + media_type.encode() + b"\x81" + uuid.uuid4().bytes
            + string(op) + string("") + typed(fields)[2:])


def frame(payload: bytes, opcode: int = BINARY, is_last: bool = True) -> bytes:
    """Masked with zeros, which changes nothing."""
    size = len(payload)
    length = (struct.pack(">B", 0x80 | size) if size < 126 else
              struct.pack(">BH", 0xfe, size) if size < 1 << 16 else struct.pack(">BQ", 0xff, size))
    return bytes([is_last << 7 | opcode]) + length + bytes(4) + payload


def status_of(response: bytes) -> int:
    """Of a response in GraphBinary that has an id."""
    return int.from_bytes(response[18:22], "big")


def await_port(printed: IO[str]) -> int:
    """From the line with which a server says where it listens."""
    line = printed.readline()
    found = re.search(r":(\d+)/gremlin", line)
    if not found:
        raise BenchmarkError(f"the server did not start: {line}")
    return int(found[1])


class WebSocket:
    def __init__(self, port: int, headers: Mapping[str, str] = {}, timeout: float | None = None):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb", 1 << 16)
        fields = {"Host": f"127.0.0.1:{port}", "Upgrade": "websocket", "Connection": "Upgrade",
                  "Sec-WebSocket-Key": "A" * 22 + "==", "Sec-WebSocket-Version": "13", **headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.socket.sendall(f"GET /gremlin HTTP/1.1\r\n{lines}\r\n".encode())
        self.status = int(self.stream.readline().split()[1])
        while self.stream.readline().strip():
            pass

    def send(self, payload: bytes, opcode: int = BINARY) -> None:
        self.socket.sendall(frame(payload, opcode))

    def receive(self) -> bytes:
        """The next message; empty once the server has closed."""
        parts = []
        while len(head := self.stream.read(2)) == 2 and head[0] & 15 != CLOSE:
            size = head[1]
            if size >= 126:
                size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
            parts.append(self.stream.read(size))
            if head[0] & 0x80:
                return b"".join(parts)
        return b""

    def close(self) -> None:
        self.stream.close()
        self.socket.close()
