"""What a tenant may spend. The disk's quota is in tests/sessions/test_sessions.py."""

import json
import re

from support.machine import ROOT
from support.public_build import ALICE, BOB
from support.runtime import SYSTEM
from support.waiting import wait_until

PROGRAM = SYSTEM.program("hsa_interactive")


def test_users_and_namespaces_have_quotas_of_their_own(machine, cgroups, tmp_path):
    config = tmp_path / "rocprofd.toml"
    config.write_text(
        f"session-quota = 1\n[[quota]]\nuser = {ALICE}\nsession-quota = 2\n"
        "[[quota]]\nnamespace = 'vision'\nsession-quota = 3\n"
    )
    machine.product.start_daemon("--config", config, "--kubelet-log-dir", cgroups.kubelet_log_dir)
    for user, inside, allowed in (
        (ALICE, (), 2),
        (BOB, (), 1),
        (BOB, cgroups.pod("a", "vision"), 3),
        (BOB, cgroups.pod("b", "speech"), 1),
        (ROOT, cgroups.pod("c", "speech"), 1),
    ):
        for _ in range(allowed):
            machine.ctl(user, "session", "start", inside=inside)
        refusal = machine.ctl(user, "session", "start", status=1, inside=inside)
        assert f"your quota is {allowed}" in refusal


def test_stored_sessions_count_until_they_are_deleted(product):
    product.start_daemon("--stored-session-quota=1")
    session = product.start()
    product.ctl("session", "stop", session, status=3)
    assert "delete some" in product.error("session", "start")
    product.ctl("session", "delete", session)
    product.start()


def test_a_session_stops_at_the_memory_quota_and_gives_it_back(product):
    product.start_daemon("--memory-quota=256KB")
    app = product.interactive(PROGRAM)
    session = product.start("--hsa-trace")
    app.tell("calls 100000")
    assert "memory quota of 256 KB" in product.await_end(session)["stop_message"]
    assert not product.fetch(session, status=3).completeness()["complete"]
    wait_until(lambda: product.client("session", "start").wait() == 0, "room for a session")


def test_lease_time_runs_out(product):
    product.start_daemon("--att-packets=builtin", "--lease-quota=300ms")
    app = product.interactive(PROGRAM)
    trace = (f"--pid={app.pid}", "--att-mode=device")
    assert "lease quota of 300 ms" in product.await_end(product.start(*trace))["stop_message"]
    assert "your lease quota is 300 ms" in product.error("session", "start", *trace)
    product.start("--kernel-trace")


def checks_of(machine, user):
    client = machine.spawn(user, machine.client, "--json", "doctor")
    client.wait()
    return [(check["name"], check["detail"]) for check in json.loads(client.stdout)["checks"]]


def test_the_node_has_limits_by_default_and_only_root_sees_who_uses_them(machine):
    machine.product.start_daemon("--flight-recorder")
    machine.start_program(ALICE).tell("dispatch relu 1")
    limits = dict(checks_of(machine, BOB))
    for name in ("node.memory", "node.disk"):
        assert re.fullmatch(r"all tenants together may use [\d.]+ [MGT]B", limits[name])
    assert "tenant" not in limits
    (hers,) = (detail for name, detail in checks_of(machine, ROOT) if name == "tenant")
    assert re.match(rf"user {ALICE} uses [\d.]+ [KM]B of .* of memory, and .* of disk", hers)


def test_tenants_within_their_quotas_cannot_fill_the_nodes_disk(machine):
    machine.product.start_daemon("--node-disk-limit=100MB")

    def start(user, size, status=0):
        flags = ("--policy=ring", f"--buffer-size={size}")
        return machine.ctl(user, "session", "start", *flags, status=status)

    assert "node" in start(ALICE, "90MB", status=1)
    start(ALICE, "60MB")
    assert "node" in start(BOB, "40MB", status=1)
    start(BOB, "10MB")


def test_a_session_stops_at_the_nodes_memory_limit(product):
    product.start_daemon("--node-memory-limit=320KB")
    app = product.interactive(PROGRAM)
    session = product.start("--hsa-trace")
    app.tell("calls 100000")
    assert "node's memory" in product.await_end(session)["stop_message"]


def test_one_tenant_cannot_use_up_an_administrators_session(machine):
    machine.product.start_daemon()
    hers, his = machine.start_program(ALICE), machine.start_program(BOB)
    session = machine.product.start(
        "--kernel-trace", "--hsa-trace", "--policy=discard", "--buffer-size=256KB"
    )

    def dropped():
        accounts = machine.product.show(session)["completeness"]["processes"]
        return {a["process"]["pid"] for a in accounts for c in a["counts"] if int(c["dropped"])}

    for _ in range(40):
        hers.tell("calls 20000")
        machine.product.ctl("session", "flush", session)
    assert dropped() == {hers.pid}
    his.tell("dispatch relu 20")
    capture = machine.product.stop_and_fetch(session, status=3)
    assert capture.kernel_calls() == {"relu": 20} and dropped() == {hers.pid}


def test_one_tenants_expressions_hold_up_nobody_else(machine):
    machine.product.start_daemon("--session-quota=100")
    his = machine.start_program(BOB)
    session = machine.ctl(BOB, "session", "start", "--kernel-include-regex=relu")
    costly = [f"--{flag}=\\pL{{40}}" for flag in ("name", "kernel-include-regex")]
    starts = [machine.spawn(ALICE, machine.client, "session", "start", *costly) for _ in range(20)]
    his.tell("dispatch relu 2000", "dispatch vector_add 10")
    machine.ctl(BOB, "session", "stop", session)
    assert machine.fetch(BOB, session).kernel_calls() == {"relu": 2000}
    assert [start.wait() for start in starts] == [0] * 20
    too_large = machine.ctl(ALICE, "session", "start", "--name=\\pL{400}", status=2)
    assert "would take over 2.00 MB" in too_large
