"""Either end of the agent protocol, with the first release's numbers and no header of today's."""

import ctypes
import mmap
import os
import socket
import struct
import time
from collections.abc import Sequence

from support.waiting import TIMEOUT_SECONDS

HELLO, WELCOME, CONFIGURE, CONFIGURED = 1, 2, 3, 4
# Of their bodies, which follow a size and a type.
HELLO_BYTES, WELCOME_BYTES, CONFIGURE_BYTES, CONFIGURED_BYTES = 1400, 16, 1816, 16
BOOTTIME = 0
RECORD = struct.Struct("<HHIIHHQQQ")
RING_DATA_OFFSET = 128 << 10


class Socket:
    def __init__(self, connected: socket.socket) -> None:
        connected.settimeout(TIMEOUT_SECONDS)
        self.socket = connected

    def send(self, kind: int, body: bytes, descriptors: Sequence[int] = ()) -> None:
        socket.send_fds(self.socket, [struct.pack("<II", 8 + len(body), kind) + body], descriptors)

    def receive(self, wanted: int) -> tuple[bytes, list[int]]:
        """Skips messages of other types. The body is empty if the peer has hung up."""
        while True:
            packet, descriptors, _, _ = socket.recv_fds(self.socket, 4096, 1)
            if not packet or struct.unpack_from("<II", packet) == (len(packet), wanted):
                return packet[8:], descriptors


class Rings:
    """For fewer records than make one wrap."""

    def __init__(self, descriptor: int, ring_bytes: int) -> None:
        self._memory = mmap.mmap(descriptor, 0)
        self._ring_bytes = ring_bytes
        os.close(descriptor)

    @property
    def used(self) -> ctypes.c_uint32:
        return ctypes.c_uint32.from_buffer(self._memory)

    def write(self, ring: int, records: bytes) -> None:
        end = RING_DATA_OFFSET + ring * self._ring_bytes + self._head(ring).value
        self._memory[end:end + len(records)] = records
        self.used.value = max(self.used.value, ring + 1)
        self._head(ring).value += len(records)

    def read(self, ring: int) -> list[tuple[int, int]]:
        """The kind and operation of each record."""
        at = RING_DATA_OFFSET + ring * self._ring_bytes
        end, found = at + self._head(ring).value, []
        while at < end:
            size, kind, data_size, _, operation, *_ = RECORD.unpack_from(self._memory, at)
            found.append((kind, operation))
            at += size + -(-data_size // 8) * 8
        return found

    def _head(self, ring: int) -> ctypes.c_uint64:
        return ctypes.c_uint64.from_buffer(self._memory, 320 + 128 * ring)


def read_clock(clock: int) -> int:
    if clock == BOOTTIME:
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    code = mmap.mmap(-1, 16, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    code.write(bytes.fromhex("0f31 48c1e220 4809d0 c3"))  # rdtsc; shl rdx, 32; or rax, rdx; ret
    address = ctypes.addressof(ctypes.c_char.from_buffer(code))
    return int(ctypes.CFUNCTYPE(ctypes.c_uint64)(address)())


def record(kind: int, operation: int, now: int, fields: bytes = b"", data: bytes = b"") -> bytes:
    header = RECORD.pack(RECORD.size + len(fields), kind, len(data), 1, operation, 0, now, now, 0)
    return header + fields + data + bytes(-len(data) % 8)
