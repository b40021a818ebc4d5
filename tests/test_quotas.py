"""What a tenant may spend. The disk's quota is in test_sessions.py."""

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
    assert not product.fetch(session, status=3).report()["completeness"]["complete"]
    wait_until(lambda: product.client("session", "start").wait() == 0, "room for a session")


def test_lease_time_runs_out(product):
    product.start_daemon("--att-packets=builtin", "--lease-quota=300ms")
    app = product.interactive(PROGRAM)
    trace = (f"--pid={app.pid}", "--att-mode=device")
    assert "lease quota of 300 ms" in product.await_end(product.start(*trace))["stop_message"]
    assert "your lease quota is 300 ms" in product.error("session", "start", *trace)
    product.start("--kernel-trace")
