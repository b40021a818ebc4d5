"""Today's daemon and agent, each with a peer that is older, of the first release, or newer."""

import fcntl
import os
import socket
import struct

import pytest

from compatibility import peers
from compatibility.peers import CONFIGURE, CONFIGURED, HELLO, WELCOME, Rings, Socket, record
from support.made_capture import MARK
from support.record_kinds import Kind
from support.runtime import DEFAULT
from support.waiting import TIMEOUT_SECONDS

AGES = ("older", "first", "newer")
UNKNOWN_TYPE, UNKNOWN_EVENT, UNKNOWN_CATALOG_KIND = 9999, 31, 60
LOAD_READ_INDEX = 13  # hsa_queue_load_read_index_relaxed
RING_BYTES = 512 << 10


def sized(fields, size, age):
    """An older peer's struct ends after `fields`, and a newer one's goes on after `size`."""
    whole = fields.ljust(size, b"\0")
    return {"older": fields, "first": whole, "newer": whole + b"\xff" * 64}[age]


def packet_socket():
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def greet_daemon(product, version, age):
    daemon = Socket(packet_socket())
    daemon.socket.connect(str(product.runtime_dir / "agent.sock"))
    daemon.send(HELLO, sized(struct.pack("<IIQ", version, 0, 1), peers.HELLO_BYTES, age))
    return daemon


@pytest.mark.parametrize("age", AGES)
def test_the_daemon_records_an_agent(product, age):
    product.start_daemon()
    session = product.start("--marker-trace")
    daemon = greet_daemon(product, 1000 if age == "newer" else 1, age)
    welcome, (memory,) = daemon.receive(WELCOME)
    version, clock, _, ring_bytes = struct.unpack_from("<IIII", welcome)
    assert version == 1
    sequence, kinds = struct.unpack_from("<QQ", daemon.receive(CONFIGURE)[0])
    assert kinds == Kind.MARKER.bit

    rings, now = Rings(memory, ring_bytes), peers.read_clock(clock)
    if age == "newer":
        daemon.send(UNKNOWN_TYPE, b"\xff" * 100)
        rings.write(0, record(UNKNOWN_CATALOG_KIND, 1, now, b"\xff" * 24, b"new"))
        rings.write(1, record(UNKNOWN_EVENT, 1, now, b"\xff" * 24, b"new"))
    daemon.send(CONFIGURED, sized(struct.pack("<QI", sequence, 1), peers.CONFIGURED_BYTES, age))
    for number, text in enumerate((b"first", b"second")):
        fields = sized(struct.pack("<Q", number), 16, age)
        rings.write(1, record(Kind.MARKER, MARK, now, fields, text))
    daemon.socket.close()

    marks = product.stop_and_fetch(session).rows("marker_api_trace")
    assert sorted(row["Function"] for row in marks) == ["first", "second"]


def test_the_daemon_refuses_an_agent_without_a_version(product):
    product.start_daemon()
    assert greet_daemon(product, 0, "first").receive(WELCOME) == (b"", [])
    assert product.json("ps")["processes"] == []
    assert "it names no protocol" in product.daemon.stderr


def welcome_agent(product, version, age):
    with packet_socket() as listener:
        listener.bind(str(product.runtime_dir / "agent.sock"))
        listener.listen()
        listener.settimeout(TIMEOUT_SECONDS)
        program = product.spawn(DEFAULT.program("hsa_interactive"))
        agent = Socket(listener.accept()[0])
    hello, _ = agent.receive(HELLO)
    assert len(hello) >= peers.HELLO_BYTES and struct.unpack_from("<I", hello)[0] >= 1

    memory = os.memfd_create("rings", os.MFD_ALLOW_SEALING)
    os.ftruncate(memory, peers.RING_DATA_OFFSET + 8 * RING_BYTES)
    fcntl.fcntl(memory, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
    if age == "newer":
        agent.send(UNKNOWN_TYPE, b"\xff" * 100, [memory])
    fields = struct.pack("<IIII", version, peers.BOOTTIME, 8, RING_BYTES)
    agent.send(WELCOME, sized(fields, peers.WELCOME_BYTES, age), [memory])
    return program, agent, Rings(memory, RING_BYTES)


@pytest.mark.parametrize("age", AGES)
def test_the_agent_records_for_a_daemon(product, age):
    program, agent, rings = welcome_agent(product, 1, age)
    kinds, functions = Kind.HSA_CALL.bit, 1 << LOAD_READ_INDEX
    if age == "newer":
        kinds, functions = kinds | 1 << UNKNOWN_EVENT, functions | 1 << 1023
    fields = struct.pack("<QQ", 1, kinds) + functions.to_bytes(128, "little")
    agent.send(CONFIGURE, sized(fields, peers.CONFIGURE_BYTES, age))
    assert struct.unpack_from("<Q", agent.receive(CONFIGURED)[0]) == (1,)

    program.expect("ready")
    program.tell("calls 5")
    events = [event for ring in range(1, rings.used.value) for event in rings.read(ring)]
    assert events == 5 * [(Kind.HSA_CALL, LOAD_READ_INDEX)]
    program.finish()


def test_the_agent_leaves_a_daemon_that_insists_on_a_newer_protocol(product):
    program, agent, rings = welcome_agent(product, 1000, "newer")
    assert agent.receive(CONFIGURED) == (b"", [])
    program.expect("ready")
    program.tell("dispatch relu 3")
    program.finish()
    assert rings.used.value == 0
