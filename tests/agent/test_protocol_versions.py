"""An agent and a daemon of different protocols record nothing, and harm nothing."""

import fcntl
import os
import select
import struct

import pytest

from support import paths
from support import scripted_agent as peer
from support.runtime import DEFAULT
from support.scripted_agent import PROTOCOL, Socket, packet_socket, say_hello
from support.waiting import TIMEOUT_SECONDS, wait_until

CHUNKS, CHUNK_BYTES = 64, 8 << 10


def be_turned_away(product, protocol=PROTOCOL - 1):
    """As every agent does, it connects again after the hang-up that lets its program run."""
    first = say_hello(product.runtime_dir, protocol, release="9.9.9")
    assert first.socket.recv(4096) == b""
    first.socket.close()
    return say_hello(product.runtime_dir, protocol, release="9.9.9")


@pytest.mark.parametrize(
    "protocol, remedy",
    [(0, "restart the program"), (1, "restart the program"), (1000, "upgrade and restart")],
)
def test_ps_and_sessions_say_why_an_agent_was_turned_away(product, protocol, remedy):
    product.start_daemon("--flight-recorder")
    early = product.start("--kernel-trace")
    agent = be_turned_away(product, protocol)
    why = f"its agent (9.9.9) speaks protocol {protocol}, and the daemon"

    assert product.agent_state(os.getpid()) == "PASSIVE"
    assert why in product.ctl("ps") and f"speaks {PROTOCOL}; {remedy}" in product.ctl("ps")
    assert why in product.error("session", "start", f"--pid={os.getpid()}")
    assert why in product.ctl("hang", status=3)
    assert why in product.error("snapshot", "-o", product.new_capture().path, status=3)
    for session in (early, product.start("--kernel-trace")):
        completeness = product.json("session", "stop", session, status=3)["completeness"]
        assert [each["gaps"] for each in completeness["processes"]] == [["GAP_PASSIVE_AGENT"]]
        assert why in completeness["problems"][0]

    assert not select.select([agent.socket], [], [], 0)[0], "it has no cause to connect again"
    agent.socket.close()
    wait_until(lambda: product.agent_state(os.getpid()) is None, "ps to forget it")


def test_many_short_programs_make_one_line_of_the_log(product):
    product.start_daemon()
    session = product.start("--kernel-trace")
    script = (
        "import pathlib, sys; from support.scripted_agent import say_hello;"
        "assert not say_hello(pathlib.Path(sys.argv[1]), 1).socket.recv(1)"
    )
    for _ in range(3):
        command = ["/usr/bin/python3", "-c", script, product.runtime_dir]
        product.processes.spawn(command, {"PYTHONPATH": paths.REPOSITORY / "tests"}).finish()
    wait_until(lambda: product.json("ps")["processes"] == [], "ps to forget them")
    accounts = product.json("session", "stop", session, status=3)["completeness"]["processes"]
    assert [each["gaps"] for each in accounts] == [["GAP_PASSIVE_AGENT"]] * 3
    assert product.daemon.stderr.count("turned away") == 1


@pytest.mark.parametrize("protocol", [None, PROTOCOL - 1, PROTOCOL + 1])
def test_a_program_runs_on_under_a_daemon_of_another_protocol(product, protocol):
    """The daemon of 0.1.0 sends a Welcome of its own version, and later ones hang up."""
    with packet_socket() as listener:
        listener.bind(str(product.runtime_dir / "agent.sock"))
        listener.listen()
        listener.settimeout(TIMEOUT_SECONDS)
        program = product.spawn(DEFAULT.program("hsa_interactive"))
        agent = Socket(listener.accept()[0])
    assert struct.unpack_from("<I", agent.receive(peer.HELLO)[0]) == (PROTOCOL,)

    memory = os.memfd_create("rings", os.MFD_ALLOW_SEALING)
    os.ftruncate(memory, peer.CHUNKS_OFFSET + CHUNKS * CHUNK_BYTES)
    fcntl.fcntl(memory, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
    if protocol:
        welcome = struct.pack("<IIII", protocol, peer.BOOTTIME, CHUNKS, CHUNK_BYTES)
        agent.send(peer.WELCOME, welcome, [memory])
        assert agent.receive(peer.CONFIGURED) == (b"", [])
    agent.socket.close()
    program.expect("ready")
    program.tell("dispatch relu 3")
    program.finish()
    assert len(product.node.dispatches()) == 3
    with open(memory, "rb") as rings:
        assert not any(rings.read(peer.RINGS_OFFSET))
