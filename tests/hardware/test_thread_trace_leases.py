"""Who has a GPU's trace hardware, and what becomes of it when someone dies."""

import signal
from pathlib import Path

import pytest

from support.process import Process
from support.product import Product
from support.public_build import ALICE, BOB
from support.runtime import Runtime
from support.thread_traces import is_tracing, logged_streams, vram_used
from support.waiting import wait_until

BUFFER_BYTES = 256 << 20


class Tracer:
    """Starts thread traces of one runtime's programs, and checks what they leave behind."""

    def __init__(self, product: Product, runtime: Runtime) -> None:
        self.product = product
        self.runtime = runtime
        self.node = product.node

    def start_daemon(self, *flags: str) -> None:
        self.product.start_daemon("--att-packets=builtin", *flags)

    def start_program(self) -> Process:
        return self.product.interactive(
            self.runtime.program("hsa_interactive"), ["spin_wait=forever"]
        )

    def begin_window(self, program: Process, *flags: str) -> str:
        session = self.product.start(f"-p{program.pid}", "--att-mode=device", *flags)
        wait_until(lambda: is_tracing(self.node), "the trace to start")
        assert vram_used(self.node, program.pid) >= BUFFER_BYTES
        return session

    def check_traceable(self, program: Process) -> None:
        session = self.product.start(f"-p{program.pid}", "--att", "--wait-for-lease")
        self.await_state(session, "RUNNING")
        wait_until(lambda: self.has_shared_memory(program), "the offer")
        while self.product.show(session)["state"] != "SESSION_STATE_FINISHED":
            program.tell("dispatch relu 1")
        assert self.product.show(session)["completeness"]["complete"]
        assert logged_streams(self.node)[-1].kernels == ["relu"]
        self.check_nothing_is_left(program)

    def check_nothing_is_left(self, program: Process) -> None:
        wait_until(lambda: not is_tracing(self.node), "the hardware to be off")
        wait_until(lambda: vram_used(self.node, program.pid) < BUFFER_BYTES, "free VRAM")
        for process in (program, self.product.daemon):
            wait_until(lambda: not self.has_shared_memory(process), f"{process} to unmap")

    def await_state(self, session: str, state: str) -> None:
        wait_until(lambda: self.product.show(session)["state"].endswith(state), state)

    def problems(self, session: str) -> str:
        return " ".join(self.product.await_end(session)["completeness"]["problems"])

    @staticmethod
    def has_shared_memory(process: Process) -> bool:
        return "rocprofd-lease" in Path(f"/proc/{process.pid}/maps").read_text()


@pytest.fixture
def tracer(product, runtime):
    return Tracer(product, runtime)


def test_a_second_request_is_refused_clearly_or_waits(tracer, product):
    tracer.start_daemon()
    first, second = tracer.start_program(), tracer.start_program()
    holder = tracer.begin_window(first, "--duration=5min")
    for flag in ("--att", "--pc-sampling"):
        refusal = product.error("session", "start", f"-p{second.pid}", flag)
        assert f"leased for thread trace (device mode) by session {holder}" in refusal
        assert "at most another" in refusal and "--wait-for-lease" in refusal

    waiter = product.start(f"-p{second.pid}", "--att-mode=device", "--wait-for-lease")
    assert product.show(waiter)["state"] == "SESSION_STATE_WAITING"
    product.ctl("session", "stop", holder)
    tracer.await_state(waiter, "RUNNING")
    wait_until(lambda: is_tracing(tracer.node), "the second trace")
    product.ctl("session", "stop", waiter)
    assert [each.pid for each in logged_streams(tracer.node)] == [first.pid, second.pid]


def test_killing_the_client_ends_its_trace(tracer, product):
    tracer.start_daemon()
    program = tracer.start_program()
    client = product.client("session", "start", f"-p{program.pid}", "--att-mode=device", "--wait")
    wait_until(lambda: is_tracing(tracer.node), "the trace to start")
    client.send_signal(signal.SIGKILL)
    tracer.check_nothing_is_left(program)
    tracer.check_traceable(program)
    program.finish()


def test_killing_the_daemon_ends_the_trace_and_spares_the_program(tracer, product):
    tracer.start_daemon()
    program = tracer.start_program()
    tracer.begin_window(program)
    product.kill_daemon()
    program.tell("dispatch relu 100")
    wait_until(lambda: not is_tracing(tracer.node), "the hardware to be off")
    tracer.start_daemon()
    tracer.check_nothing_is_left(program)
    wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
    tracer.check_traceable(program)
    program.finish()


def test_a_restarted_daemon_adopts_a_live_lease(tracer, product):
    tracer.start_daemon()
    frozen = tracer.start_program()
    session = tracer.begin_window(frozen)
    frozen.freeze()
    product.kill_daemon()
    tracer.start_daemon()
    other = tracer.start_program()
    assert f"by session {session}" in product.error("session", "start", f"-p{other.pid}", "--att")
    frozen.send_signal(signal.SIGCONT)
    tracer.check_traceable(other)
    tracer.check_nothing_is_left(frozen)
    frozen.finish()


def test_the_agent_keeps_the_deadline_without_the_daemon(tracer, product):
    tracer.start_daemon("--att-max-lease=3s")
    program = tracer.start_program()
    session = tracer.begin_window(program)
    product.daemon.freeze()
    program.tell("dispatch relu 1")
    wait_until(lambda: not is_tracing(tracer.node), "the hardware to be off")
    product.daemon.send_signal(signal.SIGCONT)
    assert "lease ended after 3.00 s" in tracer.problems(session)
    assert len(product.fetch(session, status=3).report()["thread_trace"]["streams"]) == 1


def test_a_kernel_that_never_ends_keeps_neither_its_buffer_nor_the_gpu(tracer, product):
    tracer.start_daemon()
    hung, other = tracer.start_program(), tracer.start_program()
    session = product.start(f"-p{hung.pid}", "--att")
    hung.tell("submit spin_wait 1")
    wait_until(lambda: is_tracing(tracer.node), "the trace to start")
    assert "stopped before the kernel ended" in product.error("session", "stop", session, status=3)
    tracer.check_nothing_is_left(hung)
    tracer.check_traceable(other)
    hung.tell("exit 7")
    hung.finish(7)


def test_a_dispatch_behind_a_stuck_kernel_is_held_only_for_the_timeout(product, runtime, node):
    product.start_daemon("--att-packets=builtin")
    program = product.spawn(runtime.program("hsa_interactive"), rendezvous=["all_reduce=2"])
    program.expect("ready")
    flags = ("--att", "--kernel-include-regex=relu", "--att-serialize-timeout=1s")
    session = product.start(f"-p{program.pid}", *flags)
    program.tell("submit all_reduce 1", "submit relu 1")
    assert "gave up the thread trace of 1" in product.error("session", "stop", session, status=3)
    program.tell("queue", "dispatch all_reduce 1")
    wait_until(lambda: vram_used(node, program.pid) < BUFFER_BYTES, "free VRAM")
    assert "relu" in [each.kernel for each in node.dispatches()]
    assert not is_tracing(node) and logged_streams(node) == []
    program.finish()


def test_a_gpu_with_another_tenant_needs_the_operators_consent(machine, product):
    start = ("session", "start", "--att")
    product.start_daemon("--att-packets=builtin")
    machine.start_program(BOB)
    assert "another tenant is using GPU 0" in machine.ctl(ALICE, *start, status=1)

    product.kill_daemon()
    product.start_daemon("--att-packets=builtin", "--att-on-shared-gpus")
    hers = machine.ctl(ALICE, *start)
    refusal = machine.ctl(BOB, *start, status=1)
    assert "by another user" in refusal and hers not in refusal and str(ALICE) not in refusal
