"""The virtual GPU refuses what hardware would, and the product does none of it."""

import re
import signal

import pytest

from support.ground_truth import assert_equals_log


def commit(processes, node, runtime, hazard):
    return processes.spawn(node.command(runtime.program("hsa_hazard"), hazard))


@pytest.mark.parametrize(
    "hazard, complaint",
    [
        ("dependency", "a barrier's dependency at .* is not mapped"),
        ("command-buffer", "a PM4 buffer at .* is not mapped"),
        ("trace-buffer", "a thread-trace buffer at .* is not mapped"),
        ("copy-source", "a copy's source at .* is not mapped"),
        ("copy-destination", "a copy's destination at .* is not mapped"),
        ("odd-arguments", "its arguments are misaligned, for relu"),
        ("acquire-scope", "a fence scope that does not exist"),
        ("release-scope", "a fence scope that does not exist"),
        ("no-release", "the host touched stale data"),
        ("agent-release", "the host touched stale data"),
        ("late-body", "packet 2 changed after its header became valid"),
        ("late-header", "packet 2 changed after its header became valid"),
        ("unrung", "its doorbell was never rung"),
        ("doorbell-ahead", "rung for packet 1, but the write index is only 1"),
    ],
)
def test_a_hazard_is_fatal(processes, node, runtime, hazard, complaint):
    program = commit(processes, node, runtime, hazard)
    assert program.finish(-signal.SIGABRT) == ""
    assert re.search(f"rocprofd-vgpu: .*{complaint}", program.stderr)


@pytest.mark.parametrize(
    "care",
    [
        "system-release",
        "later-release",
        "fine-grained",
        "packed-arguments",
        "waiting",
        "doorbells-out-of-order",
    ],
)
def test_proper_care_raises_no_alarm(processes, node, runtime, care):
    assert commit(processes, node, runtime, f"safe-{care}").finish() == "forgiven\n"


@pytest.mark.parametrize("hazard", ["read-vram", "write-vram"])
@pytest.mark.parametrize("small_bar, status", [(False, 0), (True, -signal.SIGSEGV)])
def test_the_host_reaches_vram_only_through_a_large_bar(
    processes, node, runtime, hazard, small_bar, status
):
    node.small_bar = small_bar
    assert commit(processes, node, runtime, hazard).wait() == status


def test_tracing_needs_no_large_bar(product, node, runtime):
    node.small_bar = True
    capture, _ = product.run(runtime.program("hip_streams"))
    assert_equals_log(capture, node.dispatches())
    assert capture.report()["copies"]


def test_thread_trace_needs_no_large_bar(product, node, runtime):
    node.small_bar = True
    product.start_daemon("--att-packets", "builtin")
    program = product.interactive(runtime.program("hsa_interactive"), ["1ms"])
    session = product.start("--pid", str(program.pid), "--att")
    program.tell("dispatch relu 1")
    product.await_end(session)
    assert product.fetch(session).report()["thread_trace"]["waves_ended"] > 0
    program.finish()
