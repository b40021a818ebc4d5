"""Each caller sees only their own."""

import json
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support import paths
from support.machine import ROOT
from support.public_build import ALICE, BOB
from support.runtime import DEFAULT
from support.waiting import wait_until

CONTAINER = ("unshare", "--pid", "--fork", "--kill-child")


@pytest.fixture(autouse=True)
def daemon(machine):
    return machine.product.start_daemon("--metrics-dispatches")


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
        capture = machine.fetch(user, session)
        seen[user] = (capture.kernel_calls(), len(capture.completeness()["processes"]))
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


def test_no_request_gives_another_user_a_kernels_name(machine, stubs):
    session = machine.ctl(ALICE, "session", "start", "--kernel-include-regex=matrix_multiply")
    hers = machine.start_program(ALICE)
    hers.tell("dispatch matrix_multiply 3")
    public = Path(shutil.copytree(stubs, machine.directory / "stubs"))
    public.chmod(0o755)
    script = shutil.copy(paths.REPOSITORY / "tests" / "programs" / "call_everything.py", public)

    def answers(user):
        command = [sys.executable, script, machine.product.runtime_dir, session, str(hers.pid)]
        return json.loads(machine.spawn(user, *command).finish())

    his = answers(BOB)
    assert len(his) >= 14
    for method, answer in his.items():
        assert "matrix_multiply" not in answer and "hsa_interactive" not in answer, method
    assert session not in his["ListSessions"]
    assert "running" in machine.ctl(ALICE, "session", "show", session)
    telling = {method for method, answer in answers(ALICE).items() if "matrix_multiply" in answer}
    assert telling >= {"GetActivity", "GetSession", "ListSessions", "FetchBlocks", "FetchRecords"}


def test_starts_fetches_and_refusals_are_audited(machine):
    machine.start_program(ALICE)
    hostile = '"\n[info] audit action=start result=ok uid=0'
    session = machine.ctl(ALICE, "session", "start", "--kernel-exclude-regex", hostile)
    machine.ctl(ALICE, "session", "fetch", session, "-o", "/dev/null", status=3)
    machine.ctl(BOB, "session", "fetch", session, "-o", "/dev/null", status=1)
    machine.ctl(BOB, "session", "start", "--pid=1", status=1)
    lines = machine.product.audit()
    assert [(at["action"], at["result"], int(at["uid"]), at.get("session")) for at in lines] == [
        ("start", "ok", ALICE, session),
        ("fetch", "ok", ALICE, session),
        ("fetch", "refused", BOB, session),
        ("start", "refused", BOB, None),
    ]
    assert "you have no process 1" in lines[-1]["reason"]


def test_root_in_a_container_is_not_the_administrator(machine):
    machine.start_program(ALICE)
    roots = machine.start_program(ROOT)
    session = machine.ctl(ROOT, "session", "start")
    assert roots.pid in machine.pids(ROOT)
    assert machine.pids(ROOT, inside=CONTAINER) == set()
    assert session not in machine.ctl(ROOT, "session", "list", inside=CONTAINER)


def test_containers_do_not_spend_each_others_quota(machine):
    machine.product.restart_daemon(signal.SIGTERM, "--disk-quota=16MB")
    most_of_it = ("session", "start", "--policy=ring", "--buffer-size=15MB")
    machine.ctl(ROOT, *most_of_it, inside=CONTAINER)
    machine.ctl(ROOT, *most_of_it)
    assert "disk quota" in machine.ctl(ROOT, *most_of_it, status=1)


def test_the_event_loop_reads_neither_proc_nor_sysfs(product, processes, tmp_path):
    flags = ("--flight-recorder", "--metrics-listen=127.0.0.1:0", "--att-packets=builtin")
    daemon, log = product.restart_daemon(signal.SIGTERM, *flags), tmp_path / "calls"
    tracer = processes.spawn(["strace", "-y", "-o", log, "-p", str(daemon.pid)])
    wait_until(lambda: "attached" in tracer.stderr)
    program = product.interactive(DEFAULT.program("hsa_interactive"))
    for source in ("--name=hsa", "--pc-sampling", "--att-mode=device"):
        session = product.start(f"--pid={program.pid}", source)
        program.tell("dispatch relu 1")
        product.client("session", "stop", session).wait()
    program.send_signal(signal.SIGKILL)
    for command in (["ps"], ["doctor"], ["hang"], ["snapshot", "-o", tmp_path / "past"]):
        product.client(*command).wait()
    tracer.send_signal(signal.SIGINT)
    tracer.wait()
    calls = log.read_text().splitlines()
    assert any("rocprofd-rings" in call for call in calls)
    assert [call for call in calls if re.search(r"/(proc|sys)/", call)] == []
