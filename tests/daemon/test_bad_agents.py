"""An agent that has gone wrong costs only its own data."""

import os

import pytest

from support import paths
from support.footprint import Footprint, status_kb
from support.ground_truth import assert_equals_log
from support.product import CLIENT, WAIT_FOR_ROOM
from support.public_build import BOB
from support.runtime import DEFAULT, is_sanitized, require_root
from support.scripted_agent import say_hello
from support.waiting import wait_until

CALLS = ("--hsa-trace", "--operations", "hsa_queue_load_read_index_relaxed")


class Neighbour:
    """Another tenant, who records their own bad agent."""

    def __init__(self, product, public_build):
        self.product = product
        self.client = public_build.publish(CLIENT)
        self.bad_agent = public_build.publish(paths.TEST_PROGRAMS / "bad_agent")

    def ctl(self, *arguments):
        client = self.product.processes.spawn([self.client, *arguments], self.product.env, BOB)
        assert client.wait() in (0, 3), client.stderr
        return client.stdout

    def misbehave(self, fault):
        what = ("--hsa-trace", "--kernel-trace", "--kernel-include-regex=x")
        buffer = ("--policy=ring", "--buffer-size=1MB")
        self.session = self.ctl("session", "start", *what, *buffer).strip()
        self.agent = self.product.processes.spawn([self.bad_agent, fault], self.product.env, BOB)
        self.agent.expect("ready")

    def account(self):
        return self.ctl("--json", "session", "show", self.session)

    def leave(self):
        self.agent.finish()
        self.ctl("session", "delete", self.session)


@pytest.fixture
def neighbour(product, public_build):
    require_root("acting as another user")
    return Neighbour(product, public_build)


@pytest.mark.parametrize(
    "fault, verdict",
    [
        ("garbage", "GAP_CORRUPT_DATA"),
        ("backwards", "GAP_CORRUPT_DATA"),
        ("changing", "GAP_CORRUPT_DATA"),
        ("records", None),
        ("completions", "GAP_OVER_QUOTA"),
        ("names", "STOP_REASON_QUOTA"),
        ("costly-names", None),
        ("silent", None),
        ("reconnecting", None),
        ("deaf", None),
    ],
)
def test_an_honest_tenant_loses_nothing(product, neighbour, fault, verdict):
    # Completions wait for one round, so it takes more of them than the quota to reach that.
    ring_size = "32MB" if fault == "completions" else "1MB"
    daemon = product.start_daemon(f"--ring-size={ring_size}", "--memory-quota=16MB")
    product.ctl("ps")  # gRPC keeps a few descriptors from its first client on.
    idle = Footprint.of(daemon.pid)
    neighbour.misbehave(fault)

    # It connects in the midst of it, and its calls fill 1 MB eight times.
    program = product.interactive(DEFAULT.program("hsa_interactive"), env=WAIT_FOR_ROOM)
    wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the honest agent")
    session = product.start(f"-p{program.pid}", "--kernel-trace", *CALLS)
    program.tell("dispatch relu 50", "calls 200000")
    stopped = product.json("session", "stop", session)
    assert neighbour.agent.status is None, neighbour.agent.stderr
    if verdict:
        wait_until(lambda: verdict in neighbour.account(), verdict)
    neighbour.leave()

    assert stopped["completeness"]["delivered"] == "200050"
    assert_equals_log(product.fetch(session), product.node.dispatches())
    program.finish()
    # The floods offer well over this.
    assert status_kb(daemon.pid, "VmHWM") < idle.private_kb + (100 << 10) or is_sanitized()
    wait_until(lambda: Footprint.of(daemon.pid).mappings == 0, "the rings to be unmapped")
    wait_until(lambda: Footprint.of(daemon.pid).descriptors <= idle.descriptors)


def test_one_that_leaves_before_it_has_answered_is_a_gap(product):
    """A program does that if it gives up on a frozen daemon, and ends as the daemon wakes."""
    product.start_daemon()
    session = product.start()
    with say_hello(product.runtime_dir).socket as agent:
        assert agent.recv(4096), "the Welcome"
    wait_until(lambda: product.agent_state(os.getpid()) is None, "the daemon to notice")
    (account,) = product.json("session", "stop", session, status=3)["completeness"]["processes"]
    assert account["gaps"] == ["GAP_JOINED_LATE"]
