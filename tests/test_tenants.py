"""Each caller sees only their own."""

import json
import os

import pytest

from support import paths
from support.product import AGENT, CLIENT, Capture
from support.public_build import ALICE, BOB
from support.runtime import skip_outside_ci
from support.virtual_node import LAUNCHER, PRELOAD, VirtualNode

ROOT = 0
CONTAINER = ("unshare", "--pid", "--fork", "--kill-child")


class Machine:
    """A root daemon, and a copy of the build that other users can run."""

    def __init__(self, product, public_build):
        self.product = product
        self.directory = public_build.directory
        for built in (PRELOAD, AGENT, paths.TEST_PROGRAMS / "kernels.hsaco"):
            public_build.publish(built)
        self.launcher, self.client, self.program = map(
            public_build.publish,
            (LAUNCHER, CLIENT, paths.TEST_PROGRAMS / "rocm-5.2.3" / "hsa_interactive"),
        )
        product.node = VirtualNode(self.directory / "node")
        product.start_daemon()

    def spawn(self, user, *command):
        return self.product.processes.spawn(command, self.product.env, user)

    def start_program(self, user, agent=True):
        flags = self.product.node.command(*[self.client, "exec", "--"] * agent, self.program)[1:]
        program = self.spawn(user, self.launcher, *flags)
        program.expect("ready")
        return program

    def ctl(self, user, *arguments, status=0, inside=()):
        client = self.spawn(user, *inside, self.client, *arguments)
        client.finish(status)
        return client.stdout.strip() if status == 0 else client.stderr

    def pids(self, user, inside=()):
        listed = json.loads(self.ctl(user, "--json", "ps", inside=inside))
        return {process["pid"] for process in listed["processes"]}


@pytest.fixture
def machine(product, public_build):
    if os.geteuid() != 0:
        skip_outside_ci("acting as other users needs root")
    return Machine(product, public_build)


def test_users_see_their_own_processes_and_root_sees_all(machine):
    hers, his = machine.start_program(ALICE), machine.start_program(BOB)
    his_without_agent = machine.start_program(BOB, agent=False)
    assert machine.pids(ALICE) == {hers.pid}
    assert machine.pids(BOB) == {his.pid, his_without_agent.pid}
    assert machine.pids(ROOT) == {hers.pid, his.pid, his_without_agent.pid}
    refusal = machine.ctl(ALICE, "session", "start", "--pid", str(his.pid), status=1)
    assert f"you have no process {his.pid}" in refusal


def test_a_session_gets_only_its_owners_records(machine):
    sessions = {user: machine.ctl(user, "session", "start") for user in (ALICE, ROOT)}
    machine.start_program(ALICE).tell("dispatch relu 2")
    machine.start_program(BOB).tell("dispatch matrix_multiply 3")
    seen = {}
    for user, session in sessions.items():
        capture = Capture(machine.directory / f"{user}.rocap", machine.product.processes)
        machine.ctl(user, "session", "fetch", session, "-o", capture.path)
        seen[user] = (capture.kernel_calls(), len(capture.report()["completeness"]["processes"]))
    assert seen == {ALICE: ({"relu": 2}, 1), ROOT: ({"relu": 2, "matrix_multiply": 3}, 2)}


def test_another_users_session_seems_not_to_exist(machine):
    session = machine.ctl(ALICE, "session", "start", "--request-id", "one")
    output = machine.directory / "stolen.rocap"
    for command in (
        ["show"],
        ["stop"],
        ["flush"],
        ["delete"],
        ["destroy-buffer", "--buffer=0"],
        ["fetch", "-o", output],
        ["fetch", "--follow", "-o", output],
    ):
        assert "you have no session" in machine.ctl(BOB, "session", *command, session, status=1)
    assert not output.exists()
    assert machine.ctl(BOB, "session", "start", "--request-id", "one") != session
    assert session not in machine.ctl(BOB, "session", "list")
    assert "running" in machine.ctl(ROOT, "session", "show", session)


def test_root_in_a_container_is_not_the_administrator(machine):
    machine.start_program(ALICE)
    roots = machine.start_program(ROOT)
    session = machine.ctl(ROOT, "session", "start")
    assert roots.pid in machine.pids(ROOT)
    assert machine.pids(ROOT, inside=CONTAINER) == set()
    assert session not in machine.ctl(ROOT, "session", "list", inside=CONTAINER)


def test_containers_do_not_spend_each_others_quota(machine):
    most_of_it = ("session", "start", "--policy=ring", "--buffer-size=15GB")
    machine.ctl(ROOT, *most_of_it, inside=CONTAINER)
    machine.ctl(ROOT, *most_of_it)
    assert "disk quota" in machine.ctl(ROOT, *most_of_it, status=1)
