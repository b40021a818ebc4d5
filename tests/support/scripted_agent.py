"""The test's own process as an agent, which says exactly what the test chooses."""

import ctypes
import enum
import mmap
import os
import socket
import struct
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from support.made_capture import HOST_TO_DEVICE, IN_FLIGHT
from support.record_kinds import Kind
from support.waiting import TIMEOUT_SECONDS

PROTOCOL = 2
HELLO, WELCOME, CONFIGURE, CONFIGURED = 1, 2, 3, 4
BOOTTIME = 0
RINGS_OFFSET = 64 << 10
CHUNKS_OFFSET = RINGS_OFFSET + (2 << 20)

_COMPLETION = 62
_RECORD = struct.Struct("<HHIIHHQQQ")
_UNSEEN_OFFSET, _LAST_SEQUENCE_OFFSET, _FIRST_CHUNK_STATE_OFFSET = 45768, 576, 4800
_SEQUENCE_SHIFT = 24


class Unseen(enum.IntEnum):
    """The values of abi::Unseen that hide a GPU's work, by the names of their gaps."""

    GAP_UNTRACED_QUEUE = 0
    GAP_UNKNOWN_PACKET = 1
    GAP_UNSEEN_COPIES = 2
    GAP_UNKNOWN_RUNTIME = 3
    GAP_TIMES_TAKEN = 4


def packet_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class Socket:
    """Either end of a connection."""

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


def say_hello(
    runtime_dir: Path, protocol: int = PROTOCOL, gpu_ids: Sequence[int] = (), release: str = ""
) -> Socket:
    daemon = Socket(packet_socket())
    daemon.socket.connect(str(runtime_dir / "agent.sock"))
    gpus = struct.pack(f"<{len(gpu_ids)}I", *gpu_ids)
    hello = struct.pack("<IIQ512s8x32s832x", protocol, len(gpu_ids), 1, gpus, release.encode())
    daemon.send(HELLO, hello)
    return daemon


def _read_clock(clock: int) -> int:
    if clock == BOOTTIME:
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    code = mmap.mmap(-1, 16, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    code.write(bytes.fromhex("0f31 48c1e220 4809d0 c3"))  # rdtsc; shl rdx, 32; or rax, rdx; ret
    address = ctypes.addressof(ctypes.c_char.from_buffer(code))
    return int(ctypes.CFUNCTYPE(ctypes.c_uint64)(address)())


class ScriptedAgent:
    """An agent whose thread answers the daemon. All its records must fit in one chunk."""

    def __init__(self, runtime_dir: Path, gpu_id: int) -> None:
        self.gpu_id = gpu_id
        # These are noticed again before each answer, as work that may still be in flight is.
        self.ongoing: list[Unseen] = []
        self._daemon = say_hello(runtime_dir, gpu_ids=[gpu_id])
        welcome, (descriptor,) = self._daemon.receive(WELCOME)
        _, self._clock, _, _ = struct.unpack("<IIII", welcome)
        self._memory = mmap.mmap(descriptor, 0)
        os.close(descriptor)
        ctypes.c_uint32.from_buffer(self._memory).value = 1  # The chunks in use.
        ctypes.c_uint64.from_buffer(self._memory, _LAST_SEQUENCE_OFFSET).value = 1
        self._written = 0
        self._answer()
        self._daemon.socket.settimeout(None)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._daemon.socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._daemon.socket.close()

    def notice(self, cause: Unseen) -> None:
        ctypes.c_uint32.from_buffer(self._memory, _UNSEEN_OFFSET + 4 * cause).value += 1

    def dispatch(self, number: int) -> None:
        fields = struct.pack("<Q24xII40x", number, self.gpu_id, 1)
        self.write(Kind.KERNEL_DISPATCH, 0, fields, IN_FLIGHT)

    def copy(self, number: int, dispatch: int = 0, operation: int = HOST_TO_DEVICE) -> None:
        fields = struct.pack("<Q24xQIIQ16x", number, 4096, 0, self.gpu_id, dispatch)
        self.write(Kind.MEMORY_COPY, operation, fields, IN_FLIGHT)

    def complete(self, kind: Kind, number: int, status: int = 0) -> None:
        now = _read_clock(BOOTTIME)
        self._append(_RECORD.pack(_RECORD.size, _COMPLETION, 0, 1, kind, status, now, now, number))

    def write(self, kind: int, operation: int, fields: bytes, status: int = 0) -> None:
        now, size = _read_clock(self._clock), _RECORD.size + len(fields)
        self._append(_RECORD.pack(size, kind, 0, 1, operation, status, now, now, 0) + fields)

    def _append(self, record: bytes) -> None:
        self._memory.seek(CHUNKS_OFFSET + self._written)
        self._written += self._memory.write(record)
        state = ctypes.c_uint64.from_buffer(self._memory, _FIRST_CHUNK_STATE_OFFSET)
        state.value = 1 << _SEQUENCE_SHIFT | self._written

    def _answer(self) -> bool:
        configure, descriptors = self._daemon.receive(CONFIGURE)
        for descriptor in descriptors:
            os.close(descriptor)
        if not configure:
            return False
        for cause in self.ongoing:
            self.notice(cause)
        self._daemon.send(CONFIGURED, configure[:8] + struct.pack("<II", 1, 0))
        return True

    def _serve(self) -> None:
        try:
            while self._answer():
                pass
        except ConnectionError:
            pass  # Either end has closed it.
