"""The memory and the descriptors that a process holds, as /proc gives them."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.runtime import is_sanitized


def status_kb(pid: int, field: str) -> int:
    """A line of /proc/PID/status, such as VmHWM."""
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def _count_descriptors(pid: int) -> int:
    """Leaves out the pipes to the symbolizer, which a sanitizer may start at any moment."""
    descriptors = list(Path(f"/proc/{pid}/fd").iterdir())
    return len(descriptors) - (sum(map(Path.is_fifo, descriptors)) if is_sanitized() else 0)


@dataclass(frozen=True)
class Footprint:
    private_kb: int
    shared_kb: int
    descriptors: int
    mappings: int  # Different regions that daemon and agent share.

    @staticmethod
    def of(pid: int) -> "Footprint":
        maps = Path(f"/proc/{pid}/maps").read_text()
        return Footprint(
            private_kb=status_kb(pid, "RssAnon"),
            shared_kb=status_kb(pid, "RssShmem"),
            descriptors=_count_descriptors(pid),
            mappings=len(set(re.findall(r"(\d+) +/memfd:rocprofd-(?:rings|thread-trace)", maps))),
        )
