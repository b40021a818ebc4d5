"""Reads a capture as a program does that was built against the first release's C API."""

import ctypes
import struct
from pathlib import Path

from support import paths

LIBRARY = paths.LIB / "librocprofd.so.1"
_ALL_KINDS = (1 << 64) - 1


class _Header(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("kind", ctypes.c_uint32),
        ("pid", ctypes.c_uint32),
        ("name", ctypes.c_char_p),
        ("record", ctypes.c_void_p),
    ]


class _Batch(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("headers", ctypes.POINTER(ctypes.POINTER(_Header))),
        ("count", ctypes.c_size_t),
    ]


def _line(header: _Header) -> str:
    size, _, data_size = struct.unpack("<HHI", ctypes.string_at(header.record, 8))
    whole = ctypes.string_at(header.record, size + data_size)
    words = struct.unpack(f"<{size // 8 - 1}Q", whole[8:size])
    # Fields are appended, and are zero in a capture that lacks them.
    fields = ",".join(f"{word:x}" for word in words) + ","
    while fields.endswith(",0,"):
        fields = fields[:-2]
    return f"{header.kind} {header.pid} {header.name.decode()!r} {fields} {whole[size:].hex()}"


def read(capture: Path) -> list[str]:
    """For each record: its kind, pid and name, the other words of its struct, and its data."""
    lines: list[str] = []

    def collect(batch: "ctypes._Pointer[_Batch]", _: int) -> None:
        lines.extend(_line(header[0]).rstrip() for header in batch[0].headers[:batch[0].count])

    callback = ctypes.CFUNCTYPE(None, ctypes.POINTER(_Batch), ctypes.c_void_p)(collect)
    library = ctypes.CDLL(str(LIBRARY))
    library.rocprofd_last_error.restype = ctypes.c_char_p
    kinds = ctypes.c_uint64(_ALL_KINDS)
    status = library.rocprofd_capture_read(bytes(capture), kinds, callback, None, None)
    assert status == 0, library.rocprofd_last_error()
    return sorted(lines)
