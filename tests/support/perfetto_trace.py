"""Imports a Perfetto trace as trace_processor does, and fails where that would drop something."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_BEGIN, _END, _INSTANT = 1, 2, 3
_STATE_CLEARED, _NEEDS_STATE = 1, 2
_CATEGORIES, _EVENT_NAMES, _ANNOTATION_NAMES = 1, 2, 3


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


class _Message:
    """Protobuf's wire format, by field number."""

    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list[Any]] = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = _varint(data, at)
            value: int | bytes
            if tag & 7 == 0:
                value, at = _varint(data, at)
            elif tag & 7 == 1:
                value, at = int.from_bytes(data[at:at + 8], "little"), at + 8
            else:
                assert tag & 7 == 2
                size, at = _varint(data, at)
                value, at = data[at:at + size], at + size
            self.fields[tag >> 3].append(value)
        assert at == len(data), "a field overruns its message"

    def get(self, number: int, default: Any = None) -> Any:
        values = self.fields.get(number, [default])
        assert len(values) == 1
        return values[0].decode() if isinstance(values[0], bytes) else values[0]

    def messages(self, number: int) -> Iterator["_Message"]:
        return map(_Message, self.fields.get(number, []))


@dataclass(eq=False)
class Track:
    name: str
    pid: int
    tid: int | None = None


@dataclass(eq=False)
class Slice:
    name: str
    category: str
    track: Track
    start: int
    arguments: dict[str, int | str]
    end: int = -1
    parent: "Slice | None" = None
    cause: "Slice | None" = field(default=None, repr=False)


class PerfettoTrace:
    def __init__(self, path: Path) -> None:
        self.tracks: dict[int, Track] = {}
        self.slices: list[Slice] = []
        self._strings: dict[tuple[int, int], str] = {}
        packets = list(_Message(path.read_bytes()).messages(1))
        assert packets[0].get(13) & _STATE_CLEARED
        assert len({packet.get(10) for packet in packets} - {None, 0}) == 1
        events = []
        for packet in packets:
            assert packet.get(10), "a packet has no sequence"
            self._intern(packet)
            for descriptor in packet.messages(60):
                self._add_track(descriptor)
            for event in packet.messages(11):
                begun = None if event.get(9) == _END else self._begin(packet, event)
                events.append((packet.get(8), event, begun))
        self._replay(sorted(events, key=lambda timed: timed[0]))

    def named(self, name: str) -> Slice:
        (only,) = [each for each in self.slices if each.name == name]
        return only

    def _intern(self, packet: _Message) -> None:
        for data in packet.messages(12):
            for table in data.fields:
                for entry in data.messages(table):
                    assert entry.get(1) and (table, entry.get(1)) not in self._strings
                    self._strings[table, entry.get(1)] = entry.get(2)

    def _add_track(self, descriptor: _Message) -> None:
        uuid = descriptor.get(1)
        assert uuid and uuid not in self.tracks
        if process := next(descriptor.messages(3), None):
            self.tracks[uuid] = Track(process.get(6), process.get(1))
        elif thread := next(descriptor.messages(4), None):
            assert self.tracks[descriptor.get(5)].pid == thread.get(1)
            self.tracks[uuid] = Track(thread.get(5), thread.get(1), thread.get(2))
        else:
            self.tracks[uuid] = Track(descriptor.get(2), self.tracks[descriptor.get(5)].pid)

    def _begin(self, packet: _Message, event: _Message) -> Slice:
        assert packet.get(13) & _NEEDS_STATE
        name = event.get(23) if 23 in event.fields else self._strings[_EVENT_NAMES, event.get(10)]
        arguments = {
            self._strings[_ANNOTATION_NAMES, each.get(1)]: each.get(3, each.get(6))
            for each in event.messages(4)
        }
        assert len(arguments) == len(event.fields[4]), "two annotations have one name"
        category = self._strings[_CATEGORIES, event.get(3)]
        return Slice(name, category, self.tracks[event.get(11)], packet.get(8), arguments)

    def _replay(self, events: list[tuple[int, _Message, Slice | None]]) -> None:
        stacks: dict[int, list[Slice]] = defaultdict(list)
        flows: dict[int, Slice] = {}
        for time, event, begun in events:
            stack = stacks[event.get(11)]
            if begun:
                begun.parent = stack[-1] if stack else None
                stack.append(begun)
                self.slices.append(begun)
                for flow in event.fields[47]:
                    assert flows.setdefault(flow, begun) is begun, "a flow's id is used twice"
                for flow in event.fields[48]:
                    assert flow in flows, "a flow ends before it begins"
                    begun.cause = flows.pop(flow)
            if event.get(9) != _BEGIN:
                assert stack, "an end has no beginning"
                stack.pop().end = time
        assert not any(stacks.values()), "a slice never ends"
        assert not flows, "a flow never ends"
