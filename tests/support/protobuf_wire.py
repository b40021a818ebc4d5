"""Protobuf's wire format, for messages that have no generated code or that must be malformed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    """Encodes one field of a message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def packed_integers(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        value, at = _read_varint(data, at)
        yield value - (value >> 63 << 64)


def parse(data: bytes) -> dict[int, list[Any]]:
    """A protobuf message's values, by field number."""
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        number, at = _read_varint(data, at)
        is_bytes = tag & 7 == 2
        fields[tag >> 3].append(data[at:at + number] if is_bytes else number)
        at += number * is_bytes
    return fields
