"""The daemon's TCP port: who is let in, and as whom."""

import contextlib
import os
import re
import socket
from pathlib import Path

import grpc
import pytest

from support import paths
from support.certificates import Authority
from support.grpc_client import CHANNEL_OPTIONS, GrpcClient
from support.product import DAEMON
from support.public_build import ALICE, BOB
from support.runtime import DEFAULT
from support.waiting import TIMEOUT_SECONDS, wait_until

pytestmark = pytest.mark.usefixtures("stubs")

CONFIG = f"""
listen = "127.0.0.1:0"
tls-cert = "server.crt"
tls-key = "server.key"
tls-client-ca = "ca.crt"

[[client]]
name = "operator"
role = "admin"

[[client]]
name = "dashboard"
role = "monitor"

[[client]]
name = "alice"
user = {ALICE}

[[client]]
name = "Bob@example.com"
user = {BOB}
"""


class Port:
    """A daemon that listens for TLS."""

    def __init__(self, product, directory):
        self.product = product
        self.authority = Authority(directory)
        self.authority.issue("server", "IP:127.0.0.1")
        self.config = directory / "rocprofd.toml"
        self.config.write_text(CONFIG)
        self.channels = contextlib.ExitStack()

    def start(self, under=()):
        daemon = self.product.start_daemon("--config", self.config, under=under)
        self.address = re.search(r"listening on (\S+)", daemon.stderr)[1]

    def connect(self, certificate, trusted=None):
        ours = [certificate.key.read_bytes(), certificate.cert.read_bytes()] if certificate else []
        roots = (trusted or self.authority).cert.read_bytes()
        credentials = grpc.ssl_channel_credentials(roots, *ours)
        channel = grpc.secure_channel(self.address, credentials, CHANNEL_OPTIONS)
        return GrpcClient(self.channels.enter_context(channel))

    def client(self, name, *other_names):
        return self.connect(self.authority.issue(name, *other_names))


@pytest.fixture
def unstarted(product, tmp_path):
    port = Port(product, tmp_path / "authority")
    with port.channels:
        yield port


@pytest.fixture
def port(unstarted):
    unstarted.start()
    return unstarted


def refusal(client, method="GetNode", **fields):
    with pytest.raises(grpc.RpcError) as refused:
        response = client.call(method, **fields)
        if method.startswith("Fetch"):
            next(response)
    return refused.value.code()


def tcp_sockets_of(pid):
    tables = "".join(table.read_text() for table in Path(f"/proc/{pid}/net").glob("tcp*"))
    tcp = {f"socket:[{line.split()[9]}]" for line in tables.splitlines()}
    found = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.add(os.readlink(descriptor))
    return found & tcp


def test_there_is_a_tcp_port_only_when_asked_for(unstarted, product):
    assert not tcp_sockets_of(product.start_daemon().pid)
    product.kill_daemon()
    unstarted.start()
    assert len(tcp_sockets_of(product.daemon.pid)) == 1


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('tls-client-ca = "ca.crt"', "", "--listen needs"),
        ("server.key", "ca.key", "ca.key is not the key of"),
        ("server.crt", "server.key", "server.key has no certificate"),
        ("ca.crt", "absent.crt", "absent.crt"),
    ],
)
def test_no_port_is_opened_without_working_certificates(unstarted, processes, old, new, cause):
    unstarted.config.write_text(CONFIG.replace(old, new))
    daemon = processes.spawn([DAEMON, "--config", unstarted.config], unstarted.product.env)
    daemon.finish(2)
    assert cause in daemon.stderr


def test_missing_expired_and_foreign_certificates_are_refused(port, product, tmp_path):
    plain = port.channels.enter_context(grpc.insecure_channel(port.address, CHANNEL_OPTIONS))
    strangers = [
        GrpcClient(plain),
        port.connect(None),
        port.connect(port.authority.issue("operator", expired=True)),
        port.connect(Authority(tmp_path / "foreign").issue("operator")),
    ]
    assert {refusal(stranger) for stranger in strangers} == {grpc.StatusCode.UNAVAILABLE}
    wait_until(lambda: len(product.audit(action="connect", result="refused")) >= 4, "the audit")
    assert port.client("operator").call("GetNode").gpus


def test_a_name_must_have_exactly_one_meaning(port, product):
    assert refusal(port.client("carol")) == grpc.StatusCode.PERMISSION_DENIED
    [line] = product.audit(result="refused")
    assert line["certificate"] == "carol" and "uid" not in line
    assert refusal(port.client("alice", "DNS:operator")) == grpc.StatusCode.PERMISSION_DENIED


def test_a_certificate_acts_as_its_user(port, product):
    alice, bob = port.client("alice"), port.client("laptop", "email:bob@example.com")
    hers = alice.start()
    assert alice.call("GetSession", id=hers).owner_uid == ALICE
    assert bob.call("GetSession", id=bob.start()).owner_uid == BOB
    assert refusal(bob, "StopSession", id=hers) == grpc.StatusCode.NOT_FOUND
    assert len(port.client("operator").call("ListSessions").sessions) == 2
    [line] = product.audit(action="start", session=hers)
    assert (line["uid"], line["certificate"]) == (str(ALICE), "alice")
    assert line["address"].startswith("127.0.0.1:")


def test_a_monitor_looks_but_does_not_touch(port, product):
    app = product.interactive(DEFAULT.program("hsa_interactive"))
    session = port.client("operator").start()
    monitor = port.client("dashboard")
    [process] = monitor.call("ListProcesses").processes
    assert (process.pid, process.command) == (app.pid, [])
    for method in monitor.methods():
        if "Session" in method.name or "id" in method.input_type.fields_by_name:
            about = {"id": session} if "id" in method.input_type.fields_by_name else {}
            assert refusal(monitor, method.name, **about) == grpc.StatusCode.PERMISSION_DENIED


def test_a_session_can_end_with_its_remote_client(port):
    leaving, staying = port.client("alice"), port.client("alice")
    session = leaving.call("StartSession", config={"stop_on_disconnect": True}).id
    leaving.channel.close()
    assert "has gone" in staying.call("GetSession", id=session, wait=True).stop_message


def test_sighup_revokes_a_client_even_in_mid_stream(port, product):
    alice, operator = port.client("alice"), port.client("operator")
    session = alice.start()
    hers, theirs = (c.call("FetchBlocks", id=session, follow=True) for c in (alice, operator))
    next(hers), next(theirs)
    port.config.write_text(CONFIG.replace('"alice"', '"carol"'))
    product.reload()
    with pytest.raises(grpc.RpcError) as cut:
        list(hers)
    assert cut.value.code() == grpc.StatusCode.UNAVAILABLE
    assert refusal(port.client("alice")) == grpc.StatusCode.PERMISSION_DENIED
    port.client("carol").call("StopSession", id=session)
    assert list(theirs)[-1].session.id == session


def test_a_connection_ends_when_its_certificate_expires(unstarted, tmp_path):
    offset = tmp_path / "offset"
    offset.write_text("0")
    preload = paths.TEST_PROGRAMS / "libstepped_clock.so"
    unstarted.start(under=["env", f"LD_PRELOAD={preload}", f"STEPPED_CLOCK_FILE={offset}"])
    operator = unstarted.client("operator")
    following = operator.call("FetchBlocks", id=operator.start(), follow=True)
    next(following)
    offset.write_text(str(3 * 24 * 3600))
    with pytest.raises(grpc.RpcError) as cut:
        list(following)
    assert cut.value.code() == grpc.StatusCode.UNAVAILABLE
    refusals = grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.UNAVAILABLE
    assert refusal(unstarted.client("operator")) in refusals


def test_sighup_takes_new_certificates(port, product, tmp_path):
    renewed = Authority(tmp_path / "renewed")
    server = renewed.issue("server", "IP:127.0.0.1")
    outdated = port.authority.issue("operator")
    earlier = port.connect(outdated)
    following = earlier.call("FetchBlocks", id=earlier.start(), follow=True)
    next(following)
    for new in (server.cert, server.key, renewed.cert):
        port.config.with_name(new.name).write_bytes(new.read_bytes())
    product.reload()
    assert port.connect(renewed.issue("operator"), renewed).call("GetNode").gpus
    assert refusal(port.connect(outdated, renewed)) == grpc.StatusCode.UNAVAILABLE
    with pytest.raises(grpc.RpcError) as cut:
        list(following)
    assert cut.value.code() == grpc.StatusCode.UNAVAILABLE


def test_sighup_does_not_leave_a_port_without_certificates(port, product):
    port.config.write_text("[[client]]\nname = 'operator'\nrole = 'admin'")
    assert "listen, tls-key needs a restart" in product.reload()
    assert port.client("operator").call("GetNode").gpus
    assert refusal(port.client("alice")) == grpc.StatusCode.PERMISSION_DENIED


def test_silent_connections_keep_nobody_out(port):
    host, number = port.address.split(":")
    silent = [
        port.channels.enter_context(socket.create_connection((host, number), TIMEOUT_SECONDS))
        for _ in range(130)
    ]
    assert silent[0].recv(1) == b""
    assert port.client("operator").call("GetNode").gpus
    with pytest.raises(BlockingIOError):  # So it was not the handshake's deadline.
        silent[5].setblocking(False)
        silent[5].recv(1)


def test_an_expired_certificate_brings_a_warning_and_stops_nothing(unstarted, product, processes):
    unstarted.authority.issue("server", "IP:127.0.0.1", expired=True)
    check = processes.spawn([DAEMON, "--config", unstarted.config, "--check-config"], product.env)
    check.finish()
    assert "the node's certificate has expired" in check.stderr
    unstarted.start()
    assert "the node's certificate has expired" in product.daemon.stderr
    assert product.json("gpus")["gpus"]
