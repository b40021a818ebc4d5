"""What the virtual GPU's trace hardware did, and the tests' own parser of gfx9 streams."""

import itertools
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support.virtual_node import VirtualNode

HEADER_BYTES = 8
_TOKEN_BYTES = (2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6)
_USER_DATA = 0xC342


@dataclass(frozen=True)
class LoggedStream:
    """What one shader engine wrote between being switched on and off."""

    pid: int
    gpu_id: int
    shader_engine: int
    capacity: int
    size: int
    crc32: int
    waves: int
    full: bool
    kernels: list[str]

    def is_in(self, file: Path) -> bool:
        body = file.read_bytes()[HEADER_BYTES:]
        return (len(body), zlib.crc32(body)) == (self.size, self.crc32)


def logged_streams(node: VirtualNode) -> list[LoggedStream]:
    log = Path(f"{node.log}.sqtt")
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [LoggedStream(**json.loads(line)) for line in lines]


def is_tracing(node: VirtualNode) -> bool:
    return any((node.directory / "machine" / "shared").glob("sqtt-*"))


def vram_used(node: VirtualNode, pid: int) -> int:
    entry = node.directory / "machine/root/sys/devices/virtual/kfd/kfd/proc" / str(pid)
    return sum(int(file.read_text()) for file in entry.glob("vram_*"))


def tokens(file: Path, of_type: int) -> Iterator[int]:
    stream = file.read_bytes()
    at = HEADER_BYTES
    while at < len(stream):
        size = _TOKEN_BYTES[stream[at] & 15]
        if stream[at] & 15 == of_type:
            yield int.from_bytes(stream[at:at + size], "little")
        at += size


def marked_code_objects(file: Path) -> list[tuple[int, bool]]:
    """The id in each marker, and whether it tells of an unload."""
    words = [token >> 32 for token in tokens(file, 2) if token >> 16 & 0xFFFF == _USER_DATA]
    assert words[0].to_bytes(4, "little") == b"\0ROC"
    # aqlprofile puts its clock's rate between the version and the markers.
    markers = list(itertools.dropwhile(lambda word: word & 0xFF != 4, words[2:]))
    pairs = zip(markers[0::2], markers[1::2])
    return [(value >> 2, bool(value & 1)) for field, value in pairs if field == 4]
