"""Captures whose every record a test chooses, and the rocprofctl commands that read them."""

import csv
import gzip
import json
import re
import struct
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from support import paths
from support.record_kinds import Kind

Fields = dict[str, Any]

START_BLOCK, PROCESS_BLOCK, END_BLOCK = 0x100, 0x101, 0x102
IN_FLIGHT, COMPLETION_NOT_SEEN, UNTIMED = 1, 2, 3
MARK, NESTED_RANGE, PROCESS_RANGE = 1, 2, 3
HOST_TO_DEVICE, FILL_HOST, FILL_DEVICE = 2, 5, 6
ALLOCATE, FREE = 1, 2
THREAD, STREAM, GPU = 1, 2, 3

# Tests give times from here. A double cannot hold times this late to the nanosecond.
T0 = 10**16 + 1
US = 1000
MS = 1000 * US

# Quotes, commas, markup, escape codes, a line break and invalid UTF-8, 64 KiB in all.
AWKWARD_NAME = (
    b'k "quoted", \\ </td><script>document.title="run"</script> &amp; '
    b"\x1b[2J \xc2\x9b \xff\xfe \n\0 \xc3\xa9 "
).ljust(64 << 10, b"x")
AWKWARD_NAME_SPELT_OUT = (
    'k "quoted", \\ </td><script>document.title="run"</script> &amp; '
    "\\x1b[2J \\x9b ?? \\x0a\\x00 é " + "x" * AWKWARD_NAME.count(b"x")
)

_FUNCTION_IDS = {
    name: int(number)
    for header in (paths.REPOSITORY / "include/rocprofd/abi").glob("*_functions.h")
    for number, name in re.findall(r"X\((\d+), (\w+),", header.read_text())
}


def gpu_id(index: int) -> int:
    return 5000 + index


class MadeProcess:
    """Each method adds a record, whose other fields can be given by their C names."""

    def __init__(self, key: int, pid: int, rank: int | None) -> None:
        self.message: Fields = {"key": key, "pid": pid, "name": "train", "rank": rank}
        self.records: dict[int, list[Fields]] = defaultdict(list)
        self.gaps: list[str] = []
        self.dropped: dict[int, int] = defaultdict(int)  # By kind.
        self._kernel_ids: dict[bytes, int] = {}

    def add(self, kind: int, start: int, end: int, **fields: Any) -> None:
        times = {"start_ns": T0 + start, "end_ns": T0 + end}
        self.records[kind].append({"thread_id": self.message["pid"], **times, **fields})

    def symbol(self, name: str | bytes, **fields: Any) -> int:
        raw = name.encode() if isinstance(name, str) else name
        if raw not in self._kernel_ids:
            kernel_id = self._kernel_ids[raw] = len(self._kernel_ids) + 1
            self.add(Kind.KERNEL_SYMBOL, 0, 0, kernel_id=kernel_id, data=raw.hex(), **fields)
        return self._kernel_ids[raw]

    def name(self, subject: int, text: str, **fields: Any) -> None:
        fields |= {"name_id": len(self.records[Kind.NAME]) + 1, "data": text.encode().hex()}
        self.add(Kind.NAME, 0, 0, operation=1, subject=subject, **fields)

    def work(self, kind: int, start: int, end: int, submit: int | None, **fields: Any) -> None:
        submit_ns = T0 + (start if submit is None else submit)
        self.add(kind, start, end, id=len(self.records[kind]) + 1, submit_ns=submit_ns, **fields)

    def kernel(
        self,
        name: str | bytes,
        start: int,
        end: int,
        submit: int | None = None,
        gpu: int = 0,
        **fields: Any,
    ) -> None:
        defaults = {"kernel_id": self.symbol(name), "gpu_id": gpu_id(gpu), "queue_id": 1}
        self.work(Kind.KERNEL_DISPATCH, start, end, submit, **{**defaults, **fields})

    def upload(
        self, size: int, start: int, end: int, submit: int | None = None, **fields: Any
    ) -> None:
        defaults = {"operation": HOST_TO_DEVICE, "destination_gpu_id": gpu_id(0), "bytes": size}
        self.work(Kind.MEMORY_COPY, start, end, submit, **{**defaults, **fields})

    def call(
        self, function: str, start: int, end: int, words: Sequence[int] = (), **fields: Any
    ) -> None:
        kind = Kind.HIP_CALL if function.startswith("hip") else Kind.HSA_CALL
        data = struct.pack(f"<{len(words)}Q", *words).hex()
        self.add(kind, start, end, operation=_FUNCTION_IDS[function], data=data, **fields)

    def marker(
        self, text: str | bytes, start: int, end: int, operation: int = NESTED_RANGE, **fields: Any
    ) -> None:
        raw = text.encode() if isinstance(text, str) else text
        self.add(Kind.MARKER, start, end, operation=operation, data=raw.hex(), **fields)


class MadeCapture:
    """A test adds processes and their records to this, and then writes the file."""

    def __init__(self, path: Path, gpus: int = 2) -> None:
        self.path = path
        self.processes: list[MadeProcess] = []
        # Replaces parts of the session's account, which by default says that nothing is missing.
        self.completeness: Fields = {}
        self.node: Fields = {}  # Replaces parts of the node's description.
        self.session: Fields = {}  # Adds to the session's description.
        # The records that describe a GPU and belong to no process.
        self.devices = MadeProcess(0, 0, None)
        # When the session started and stopped, if it says.
        self.span: tuple[int, int] | None = None
        self.gpus: list[Fields] = [
            {
                "index": index,
                "gpu_id": gpu_id(index),
                "node_id": 2 + index,
                "pci_address": f"0000:{index + 10:02x}:00.0",
                "name": "Virtual gfx90a",
                "architecture": "gfx90a",
                "compute_units": 104,
                "properties": {"simd_count": 416, "array_count": 8, "simd_arrays_per_engine": 1},
            }
            for index in range(gpus)
        ]

    def process(self, pid: int = 100, rank: int | None = None) -> MadeProcess:
        self.processes.append(MadeProcess(len(self.processes) + 1, pid, rank))
        return self.processes[-1]

    def write(self, records_per_block: int = 1000) -> Path:
        node = {
            "hostname": "node7",
            "clock": {"boottime_ns": T0, "unix_ns": 18 * 10**17},
            "gpus": self.gpus,
            "cpus": [{"node_id": 0}, {"node_id": 1}],
            **self.node,
        }
        blocks: list[Fields] = [{"type": START_BLOCK, "message": {"node": node}}]
        accounts, events = [], 0
        for process in self.processes:
            key = process.message["key"]
            blocks.append({"type": PROCESS_BLOCK, "process": key, "message": process.message})
            counts = []
            for kind, records in sorted(process.records.items(), reverse=True):
                for first in range(0, len(records), records_per_block):
                    some = records[first:first + records_per_block]
                    blocks.append({"type": kind, "process": key, "records": some})
                if kind < Kind.QUEUE:
                    events += len(records)
                    count = {"delivered": len(records), "dropped": process.dropped[kind]}
                    counts.append({"kind": kind, "produced": sum(count.values()), **count})
            accounts.append({"process": process.message, "counts": counts, "gaps": process.gaps})
        for kind, records in self.devices.records.items():
            blocks.append({"type": kind, "records": records})
            events += len(records)
        whole = {"produced": events, "delivered": events, "processes": accounts}
        whole["complete"] = not any(p.gaps or any(p.dropped.values()) for p in self.processes)
        session: Fields = {"id": "made", "completeness": {**whole, **self.completeness}}
        session |= self.session
        for end, time in zip(("started", "stopped"), self.span or ()):
            session[end] = {"boottime_ns": T0 + time}
        blocks.append({"type": END_BLOCK, "message": session})
        lines = "\n".join(json.dumps({"process": 0, **block}) for block in blocks)
        subprocess.run(
            [paths.TEST_PROGRAMS / "write_capture", self.path], input=lines, text=True, check=True
        )
        return self.path


def add_mi350x_run(process: MadeProcess, shared_data: Path) -> None:
    """Adds the real run's dispatches. It has no times of submission, so those are made up."""
    with open(shared_data / "mi350x-run/kernels.csv") as file:
        symbols = {row["kernel_id"]: row["symbol"] for row in csv.DictReader(file)}
    with gzip.open(shared_data / "mi350x-run/dispatches.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            start = int(row["start_ns"])
            name = symbols[row["kernel_id"]].removesuffix(".kd")
            end = start + int(row["duration_ns"])
            process.kernel(name, start, end, start - 5 * US, queue_id=int(row["queue"]))


def rocprofctl(*words: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
    """Requires the exit status, and that the output is UTF-8."""
    command = [paths.BIN / "rocprofctl", *words]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stderr
    return result


def json_of(*words: str | Path, status: int = 0) -> Any:
    return json.loads(rocprofctl(*words, "--json", status=status).stdout)


def pick(rows: Sequence[Fields], *keys: str) -> list[tuple[Any, ...]]:
    """Returns those columns of a table in a report's JSON."""
    return [tuple(row[key] for key in keys) for row in rows]
