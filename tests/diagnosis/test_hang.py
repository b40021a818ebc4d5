"""`rocprofctl hang`: who is stuck, and how."""

import contextlib
import ctypes
import json
import os
import re
import signal
import uuid
from pathlib import Path

import pytest

from support import guide, paths
from support.certificates import Authority
from support.example_job import GPUS, JOB, RANKS
from support.hangs import (
    HANG,
    LONG_TIMEOUT,
    ask,
    await_equal,
    await_groups,
    await_state,
    await_text,
    groups_of,
)
from support.hostile_kernel import HostileKernel, assert_is_text
from support.product import CLIENT
from support.public_build import BOB
from support.runtime import DEFAULT, require_root, skip_outside_ci
from support.tls_daemon import serve_tls, tls_variables
from support.waiting import wait_until

EXAMPLE = paths.BIN / "rocprofd-example-job"
INTERACTIVE = DEFAULT.directory / "hsa_interactive"
ODD = 5
OTHERS = [rank for rank in range(RANKS) if rank != ODD]


@pytest.fixture
def stuck(product):
    """A program in a kernel that never ends."""
    product.start_daemon("--flight-recorder")
    program = product.interactive(INTERACTIVE, kernel_times=["spin_wait=forever"])
    program.tell("dispatch relu 3", "submit spin_wait 1")
    await_state(product, "in_kernel")
    return program


COMPUTE = "compute_gradients(unsigned long)"


@pytest.mark.parametrize(
    "fault, state, says, queues",
    [
        ("kernel", "in_kernel", "in compute_gradients", [("running", COMPUTE, 3)]),
        ("barrier", "blocked", "blocked on a barrier", [("blocked", COMPUTE, 3)]),
        ("idle", "idle", "idle on the host, with nothing in flight", []),
        ("stop", "stopped", "stopped by a signal", None),
        ("die", "dead", "dead: killed by SIGKILL", None),
        ("exit", "finished", "finished: exited with status 0", []),
    ],
    ids=["kernel", "barrier", "idle", "stop", "die", "exit"],
)
def test_the_rank_that_stalls_a_job_is_named(example_job, fault, state, says, queues):
    example_job.start(EXAMPLE, "0", fault, str(ODD))
    doing = "load_batch" if fault in ("idle", "exit") else "train"

    def work_of_odd():
        groups = groups_of(example_job.json(*HANG))
        [work] = [p["work"] for group in groups for p in group["processes"] if p["rank"] == ODD]
        in_flight = [(q["state"], q["kernel"], q["in_flight"]) for q in work["queues"]]
        return [marker["text"] for marker in work["open_markers"]], queues and in_flight

    await_equal(work_of_odd, (["step 3", doing], queues))
    odd, others = await_groups(
        lambda: example_job.json(*HANG), (state, [ODD]), ("in_kernel", OTHERS)
    )
    assert others["kernel"].startswith("all_reduce(")
    [rank] = odd["processes"]
    pid, host = example_job.ranks[ODD].pid, example_job.hosts[ODD // GPUS]
    assert (rank["pid"], rank["host"], rank["gpu"]) == (pid, host, ODD % GPUS)
    work = rank["work"]
    if queues is None:  # Nobody can say that it runs.
        assert {queue["state"] for queue in work["queues"]} <= {"completion_not_seen"}
    else:
        assert len(work["queues"]) == len(queues)
        assert work["last_kernel"]["name"] == "apply_gradients()"

    await_text(
        lambda: example_job.client(*HANG),
        rf"\AJob {JOB} is hung.\n\nrank {ODD} \({re.escape(host)}, pid {pid}, GPU 1\) is {says}",
        r"^7 ranks are in all_reduce\(.*\), for .*s: 0-4, 6-7$",
    )


def test_a_healthy_job_is_called_healthy_and_a_frozen_daemon_is_named(example_job):
    example_job.start(EXAMPLE, "0")
    example_job.await_steps(40)  # Twice the threshold.
    await_groups(lambda: example_job.json(*HANG), ("working", list(range(RANKS))))
    said = example_job.client("hang", *LONG_TIMEOUT, "--threshold", "10m").finish(0)
    assert said.startswith(f"Job {JOB} is healthy") and "8 ranks are working: 0-7" in said

    example_job.nodes[1].daemon.freeze()
    await_text(
        lambda: example_job.client("hang", "--timeout", "3s", "--threshold", "10m"),
        rf"\AJob {JOB} cannot be judged",
        "^4 ranks are working: 0-3$",
        "^4 ranks are not found on the hosts that answered: 4-7$",
        f"^No answer from {re.escape(example_job.hosts[1])}: ",
    )


def test_a_job_that_has_finished_is_no_hang(example_job):
    example_job.start(EXAMPLE, "2")
    await_groups(lambda: example_job.json(*HANG), ("finished", list(range(RANKS))))
    assert example_job.client(*HANG).finish(0).startswith(f"Job {JOB} has finished.")


def test_a_rank_that_is_30_percent_slower_is_named_by_report(example_job, tmp_path):
    example_job.start(EXAMPLE, "0", "slow", str(ODD), "0")
    session = example_job.client("session", "start").finish().strip()
    example_job.await_steps(20)
    capture = tmp_path / "job.rocap"
    example_job.ctl("session", "stop", session)
    example_job.ctl("session", "fetch", session, "-o", capture)
    ranks = json.loads(example_job.ctl("--json", "report", capture, "--by", "rank"))["ranks"]
    assert [rank["rank"] for rank in ranks] == list(range(RANKS))
    # On a busy machine, others may really come late to collectives.
    assert [rank["rank"] for rank in ranks if rank["straggler"] == "slow_kernels"] == [ODD]
    said = example_job.ctl("report", capture, "--by", "rank")
    assert re.search(rf"Straggler: .*rank {ODD}.* take 30% longer", said)


def test_the_manuals_example_hangs_as_it_says(product, node, tmp_path):
    product.start_daemon("--flight-recorder")
    assert node.directory == tmp_path / "node"
    commands = guide.blocks(guide.DOCS / "hang.md", "Try it")
    guide.start(product.processes, commands, tmp_path, product.env).finish()
    await_text(lambda: product.client(*HANG), r"\n\nrank 5 .* is idle", '> "load_batch"$')


def test_a_hip_stream_that_waits_for_a_callback_is_blocked(product, runtime, tmp_path):
    product.start_daemon("--flight-recorder")
    product.spawn(runtime.program("example_job"), tmp_path / "meeting", "0", "barrier", "0")

    def behind_barriers():
        return [queue["kernel"] for queue in await_state(product, "blocked")["work"]["queues"]]

    await_equal(behind_barriers, [COMPUTE])


def test_a_barrier_is_told_from_the_kernel_behind_it(product, runtime, tmp_path):
    product.start_daemon("--flight-recorder")
    program = product.interactive(runtime.program("hsa_stall"), ["spin_wait=forever"])
    for kernel in ("relu", "spin_wait"):
        (tmp_path / kernel).write_text(kernel)
    for barrier in ("and none", "or own", "and shared"):
        program.tell(f"barrier {barrier}", f"submit {tmp_path}/relu")
        [queue] = await_state(product, "blocked")["work"]["queues"]
        assert (queue["kernel"], queue["in_flight"]) == ("relu", 1)
        program.tell("open")
        await_state(product, "idle")
        program.tell("close")

    # The signal that it waited for is in use again, as HIP's soon are.
    program.tell("barrier and own", f"submit {tmp_path}/spin_wait", "open", "close")
    [queue] = await_state(product, "in_kernel")["work"]["queues"]
    assert queue["kernel"] == "spin_wait"


def test_a_node_without_gpu_processes_is_not_called_healthy(product):
    product.start_daemon()
    assert "No GPU process was found" in product.ctl(*HANG, status=3)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_that_was_stuck_before_a_restart_is_still_reported(product, number):
    product.start_daemon("--flight-recorder")
    program = product.interactive(INTERACTIVE, kernel_times=["spin_wait=forever"])
    program.tell("dispatch relu 3")
    await_state(product, "idle")  # So that any checkpoint with the next kernel has these ends.
    program.tell("submit spin_wait 1")
    [before] = await_state(product, "in_kernel")["work"]["queues"]
    product.restart_daemon(number, "--flight-recorder", once_stored=b"spin_wait")
    [group] = groups_of(ask(product))
    [after] = group["processes"][0]["work"]["queues"]
    assert after.pop("age_ns") > before.pop("age_ns")
    assert (group["state"], after) == ("in_kernel", before)


@contextlib.contextmanager
def attached_as_a_debugger(pid):
    seize, interrupt, detach, all_children = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    threads = [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    try:
        for thread in threads:
            assert ptrace(seize, thread, None, None) == ptrace(interrupt, thread, None, None) == 0
            os.waitpid(thread, all_children)
        yield
    finally:
        for thread in threads:
            ptrace(detach, thread, None, None)


def test_a_debugger_is_told_from_a_signal(product, stuck):
    with attached_as_a_debugger(stuck.pid):
        [queue] = await_state(product, "traced")["work"]["queues"]
    assert (queue["state"], queue["kernel"]) == ("completion_not_seen", "spin_wait")
    await_state(product, "in_kernel")


@contextlib.contextmanager
def frozen(pid, parent, file, on, off):
    group = parent / f"rocprofd-test-{uuid.uuid4().hex}"
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / file).write_text(on)
        yield
    finally:
        (group / file).write_text(off)
        (parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()


def freezers():
    """Our own cgroup in each hierarchy that can freeze, and how it does."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers == "freezer":
            yield Path(f"/sys/fs/cgroup/freezer{path}"), "freezer.state", "FROZEN", "THAWED"
        elif controllers == "":
            for mount in ("", "/unified"):
                yield Path(f"/sys/fs/cgroup{mount}{path}"), "cgroup.freeze", "1", "0"


def test_a_frozen_cgroup_is_named(product, stuck):
    usable = [each for each in freezers() if os.access(each[0] / "cgroup.procs", os.W_OK)]
    if not usable:
        skip_outside_ci("there is no cgroup freezer that we may use")
    for freezer in usable:
        with frozen(stuck.pid, *freezer):
            await_state(product, "frozen")
        await_state(product, "in_kernel")


def test_an_ended_process_is_found_by_its_pid_until_it_is_forgotten(product, stuck):
    stuck.tell("exit 7")
    process = await_state(product, "dead", "--pid", str(stuck.pid))
    assert (process["exit_status"], process["signal"]) == (7, None)
    assert process["work"]["queues"][0]["kernel"] == "spin_wait"
    assert product.ctl(*HANG, status=3).startswith("The job has failed.")

    product.kill_daemon()
    product.start_daemon("--flight-recorder", "--flight-recorder-keep", "1s")
    program = product.interactive(INTERACTIVE)
    wait_until(lambda: product.agent_state(program.pid) == "RECORDING", "the agent")
    program.finish()
    wait_until(lambda: not ask(product)["jobs"], "the process to be forgotten")
    assert "you have no GPU process" in product.error(*HANG, "--pid", str(program.pid))


def test_hostile_names_stay_text(product, tmp_path):
    product.start_daemon("--flight-recorder")
    hostile = HostileKernel(tmp_path)
    program = hostile.start(product, "forever")
    program.tell(f"push {hostile.name_file}", f"submit {hostile.name_file}")
    work = await_state(product, "in_kernel")["work"]
    assert work["queues"][0]["kernel"] == work["open_markers"][0]["text"] == hostile.as_served
    assert product.ctl("--json", *HANG, status=3).isascii()
    await_text(lambda: product.client(*HANG), re.escape(f"is in {hostile.as_shown}"))
    assert_is_text(product.ctl(*HANG, status=3), width=200)


def test_another_user_sees_nothing(product, stuck, public_build):
    require_root("acting as another user")
    client = public_build.publish(CLIENT)

    def as_bob(*flags):
        return product.processes.spawn([client, "--json", *HANG, *flags], product.env, BOB)

    for _ in ("alive", "dead"):
        assert json.loads(as_bob().finish(3))["jobs"] == []
        by_pid = as_bob("--pid", str(stuck.pid))
        assert by_pid.wait() == 1 and f"you have no GPU process {stuck.pid}" in by_pid.stderr
        stuck.send_signal(signal.SIGKILL)
        await_state(product, "dead")


def test_a_monitor_sees_states_but_no_names(product, tmp_path):
    authority = Authority(tmp_path / "authority")
    port = serve_tls(product, authority, "--flight-recorder", client="watcher", role="monitor")
    (secret := tmp_path / "secret").write_text("spin_wait")
    program = product.interactive(INTERACTIVE.with_name("hsa_stall"), ["spin_wait=forever"])
    program.tell(f"push {secret}", f"submit {secret}")
    product.env |= tls_variables(authority.issue("watcher"), authority)
    product.env["ROCPROFD_HOST"] = f"127.0.0.1:{port}"
    process = await_state(product, "in_kernel")
    assert process["pid"] == program.pid and "spin_wait" not in json.dumps(process)
    assert process["on_host"] is None
    assert "may not search command lines" in product.error(*HANG, "--name", "hsa")


@pytest.mark.parametrize(
    "flags, says",
    [
        (["--threshold", "0"], "--threshold must be more than 0"),
        (["--timeout", "1s"], "--timeout must be from 3s"),
        (["--name", "(", *LONG_TIMEOUT], "name regex"),
    ],
)
def test_wrong_usage_is_explained(product, flags, says):
    product.start_daemon()
    assert says in product.error("hang", *flags, status=2)
