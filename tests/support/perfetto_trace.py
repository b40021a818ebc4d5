"""Imports a timeline with Perfetto's own trace processor, and fails if that drops anything."""

import struct
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support import paths
from support import protobuf_wire as wire
from support.runtime import skip_outside_ci

Row = tuple[Any, ...]

# From Perfetto's trace_processor.proto: the methods, the fields of an RPC and the types of cells.
_APPEND, _FINALIZE, _QUERY = 1, 2, 3
_SEQUENCE, _METHOD, _FATAL_ERROR, _TRACE_DATA, _QUERY_ARGUMENTS = 1, 2, 5, 101, 103
_APPEND_RESULT, _QUERY_RESULT = 201, 203
_NULL, _INTEGER, _REAL, _TEXT = 1, 2, 3, 4


def _rows(batch: dict[int, list[Any]], width: int) -> list[Row]:
    values: dict[int, Iterator[Any]] = {
        _INTEGER: wire.packed_integers(b"".join(batch[2])),
        _REAL: (real for real, in struct.iter_unpack("<d", b"".join(batch[3]))),
        _TEXT: iter(b"".join(batch[5]).decode().split("\0")),
    }
    cells = (None if kind == _NULL else next(values[kind]) for kind in b"".join(batch[1]))
    return list(zip(*[cells] * width))


def ask_perfetto(path: Path, queries: Sequence[str]) -> list[list[Row]]:
    """Imports a trace in any format that Perfetto knows, and gives the rows of each query."""
    engine = next((paths.CACHE / "perfetto").rglob("trace_processor.wasm"), None)
    if engine is None:
        skip_outside_ci("Perfetto's importer is not installed; run scripts/setup")
    calls = [wire.field(_METHOD, _APPEND) + wire.field(_TRACE_DATA, path.read_bytes())]
    calls.append(wire.field(_METHOD, _FINALIZE))
    for sql in queries:
        query = wire.field(_QUERY_ARGUMENTS, wire.field(1, sql.encode()))
        calls.append(wire.field(_METHOD, _QUERY) + query)
    numbered = (wire.field(_SEQUENCE, number) + call for number, call in enumerate(calls))
    requests = b"".join(wire.field(1, call) for call in numbered)
    # The quick compiler alone: optimizing all of the module would take longer than any import.
    driver = Path(__file__).with_name("trace_processor.js")
    command: list[str | Path] = ["node", "--liftoff-only", driver, engine.parent]
    ran = subprocess.run(command, input=requests, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()

    answers: list[list[Row]] = [[]]
    width = 0
    for reply in map(wire.parse, wire.parse(ran.stdout)[1]):
        assert not reply[_FATAL_ERROR], reply[_FATAL_ERROR]
        for result in map(wire.parse, reply[_APPEND_RESULT] + reply[_QUERY_RESULT]):
            assert not result[2], result[2]
        for result in map(wire.parse, reply[_QUERY_RESULT]):
            width = len(result[1]) or width
            for batch in map(wire.parse, result[3]):
                answers[-1] += _rows(batch, width)
                if any(batch[6]):
                    answers.append([])
    assert len(answers) == len(queries) + 1, ran.stderr.decode()
    return answers[:-1]


@dataclass(eq=False)
class Track:
    name: str
    process: str
    pid: int
    tid: int | None


@dataclass(eq=False)
class Slice:
    name: str
    category: str
    track: Track
    start: int
    end: int
    arguments: dict[str, Any]
    parent: "Slice | None" = None
    cause: "Slice | None" = field(default=None, repr=False)


_QUERIES = [
    # An import succeeds even if packets are malformed. Only these figures tell.
    """SELECT name, value FROM stats WHERE value != 0 AND (severity != 'info'
       OR name GLOB 'flow*' OR name GLOB '*slice*' OR name GLOB '*_event*')""",
    """SELECT track.id, coalesce(thread.name, track.name), process.name, pid, tid FROM track
       LEFT JOIN thread_track USING (id) LEFT JOIN thread USING (utid)
       LEFT JOIN process_track ON process_track.id = track.id
       JOIN process ON process.upid = coalesce(thread.upid, process_track.upid)""",
    """SELECT arg_set_id, key, coalesce(int_value, real_value, string_value) FROM args
       WHERE key GLOB 'debug.*'""",
    "SELECT id, name, category, track_id, ts, dur, arg_set_id, parent_id FROM slice ORDER BY id",
    "SELECT slice_out, slice_in FROM flow",
    """SELECT name, ts, value FROM counter JOIN process_counter_track track ON track.id = track_id
       ORDER BY ts""",
]


class PerfettoTrace:
    def __init__(self, path: Path) -> None:
        faults, tracks, arguments, slices, flows, counts = ask_perfetto(path, _QUERIES)
        assert not faults, faults
        self.tracks = {number: Track(*rest) for number, *rest in tracks}
        sets: dict[int, dict[str, Any]] = defaultdict(dict)
        for number, key, value in arguments:
            sets[number][key.partition(".")[2]] = value
        by_id: dict[int, Slice] = {}
        for number, name, category, track, start, length, its_set, parent in slices:
            assert length >= 0, f"{name} never ends"
            times = (start, start + length)
            by_id[number] = Slice(name, category, self.tracks[track], *times, sets[its_set])
            by_id[number].parent = by_id.get(parent)
        for cause, effect in flows:
            assert by_id[effect].cause is None, "two arrows lead to one slice"
            by_id[effect].cause = by_id[cause]
        self.slices = list(by_id.values())
        self.counters: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for name, time, value in counts:
            self.counters[name].append((time, value))

    def named(self, name: str) -> Slice:
        (only,) = [each for each in self.slices if each.name == name]
        return only
