"""Builds a capture's bytes from docs/capture-format.md alone, so that they can be malformed."""

import ctypes
import struct

from support.protobuf_wire import varint

FILE_HEADER = b"\x89ROCAP\r\n" + struct.pack("<II", 1, 0)
CONSTANT, PLAIN, DELTA, BYTES = 0, 1, 3, 5

_XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
_XXH3.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
_XXH3.restype = ctypes.c_uint64
_ZSTD_BLOCK_BYTES = 128 << 10


def block(
    kind: int, payload: bytes, records: int = 0, process: int = 1, size: int | None = None
) -> bytes:
    size = len(payload) if size is None else size
    header = struct.pack(
        "<4sHHIIQQQ", b"RBLK", kind, 0, size, records, 0, process, _XXH3(payload, len(payload))
    )
    return header + struct.pack("<Q", _XXH3(header, len(header))) + payload


def column(offset: int, coding: int, stored: bytes, raw_size: int | None = None) -> bytes:
    raw_size = len(stored) if raw_size is None else raw_size
    return b"".join(map(varint, (offset, coding, raw_size, len(stored)))) + stored


def constants(values_by_offset: dict[int, int]) -> bytes:
    return b"".join(column(at, CONSTANT, varint(value)) for at, value in values_by_offset.items())


def zstd_run(byte: int, count: int, claimed: int | None = None) -> bytes:
    """A zstd frame that repeats one byte."""
    frame = struct.pack("<IBQ", 0xFD2FB528, 0xE0, count if claimed is None else claimed)
    for done in range(0, count, _ZSTD_BLOCK_BYTES):
        run = min(count - done, _ZSTD_BLOCK_BYTES)
        frame += (run << 3 | 2 | (done + run == count)).to_bytes(3, "little") + bytes([byte])
    return frame
