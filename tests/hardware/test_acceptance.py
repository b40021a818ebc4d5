"""Checks that hold on any GPU, and the command that runs them on a real one."""

import json
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from support import paths
from support.acceptance import GROUPS
from support.runtime import skip_outside_ci
from support.virtual_node import LAUNCHER
from support.waiting import wait_until

SCRIPT = paths.REPOSITORY / "scripts/acceptance"
# The runtime's translation of a real GPU's clock is only so exact.
CLOCK_SKEW_NS = 1_000_000

acceptance = pytest.mark.acceptance


def keep_busy(product, runtime):
    # A virtual GPU has to be told how long the kernel dozes.
    program = product.interactive(runtime.program("hsa_busy"), [] if GROUPS else ["5ms"])
    program.tell(f"run {paths.TEST_PROGRAMS / 'long_kernel.hsaco'} doze 262144")
    wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
    return program


@acceptance
@pytest.mark.parametrize(
    "command, calls",
    [
        ("hsa_contend plain 20", {"relu": 1280}),
        ("hip_cooperative", {"ordinary(int*)": 20, "cooperative(int*)": 20}),
        ("hsa_habits batch", {"relu": 1200}),
        ("hip_graph 7", {"forward(int*)": 7, "backward(int*)": 7, "update(int*)": 7}),
    ],
)
def test_every_dispatch_is_recorded_and_timed(product, runtime, command, calls):
    name, *arguments = command.split()
    capture, _ = product.run(runtime.program(name), *arguments, flags=["--kernel-trace"])
    names = Counter(row["Kernel_Name"] for row in capture.rows("kernel_trace"))
    assert {name: count for name, count in names.items() if "rocclr" not in name} == calls
    assert capture.report()["unfinished"] == []


@acceptance
def test_recorded_times_are_those_that_the_program_reads(product, runtime):
    capture, run = product.run(runtime.program("hsa_timestamps"), flags=["--kernel-trace"])
    recorded = {row["Kernel_Name"]: row for row in capture.rows("kernel_trace")}
    for name, _, start, end in map(str.split, run.stdout.splitlines()[:2]):
        assert abs(int(recorded[name]["Start_Timestamp"]) - int(start)) < CLOCK_SKEW_NS
        assert abs(int(recorded[name]["End_Timestamp"]) - int(end)) < CLOCK_SKEW_NS


@acceptance
def test_a_running_program_outlives_sessions_and_the_daemon(product, runtime):
    product.start_daemon()
    program = product.interactive(runtime.program("hsa_interactive"))
    for count in (1, 100):
        session = product.start("--pid", str(program.pid), "--kernel-trace")
        program.tell(f"dispatch relu {count}")
        assert product.stop_and_fetch(session).kernel_calls() == {"relu": count}
    product.start("--pid", str(program.pid), "--sys-trace")
    program.tell("submit relu 1000")
    product.daemon.send_signal(signal.SIGKILL)
    program.tell("dispatch relu 1000")
    program.finish()


@pytest.mark.parametrize(
    "method, permission",
    [
        pytest.param("debugfs", [], marks=acceptance),
        pytest.param("pci_bar", ["--allow-bar-sampling"], marks=acceptance(opt_in="bar-sampling")),
        pytest.param(
            "host_trap", ["--allow-kfd-sampling"], marks=acceptance(opt_in="kfd-sampling")
        ),
        pytest.param(
            "stochastic", ["--allow-kfd-sampling"], marks=acceptance(opt_in="kfd-sampling")
        ),
    ],
)
def test_samples_fall_in_the_running_kernel(product, runtime, method, permission):
    product.start_daemon("--sampling-cpu-percent=50", *permission)
    program = keep_busy(product, runtime)
    for check in product.json("doctor")["checks"]:
        if check["name"] == f"pc_sampling.{method}" and check["result"] != "RESULT_OK":
            skip_outside_ci(check["detail"])
    session = product.start("--pid", str(program.pid), f"--pc-sampling-method={method}")
    wait_until(lambda: product.samples(session) >= 50, "50 samples")
    # A fast GPU may outrun the rings, which is counted, and is not what this is about.
    product.client("session", "stop", session).wait()
    capture = product.new_capture()
    product.client("session", "fetch", session, "-o", capture.path).wait()
    program.finish()
    annotate = product.client("--json", "annotate", capture.path)
    assert annotate.wait() in (0, 3), annotate.stderr
    found = json.loads(annotate.stdout)
    (kernel,) = (each for each in found["kernels"] if each["name"] == "doze")
    assert kernel["samples"] >= 45


@pytest.mark.parametrize(
    "packets",
    [
        pytest.param("aqlprofile", marks=acceptance(opt_in="thread-trace")),
        pytest.param("builtin", marks=acceptance(opt_in="builtin-thread-trace")),
    ],
)
def test_a_thread_trace_has_waves(product, runtime, packets):
    product.start_daemon("--att-packets", packets)
    program = keep_busy(product, runtime)
    session = product.start("--pid", str(program.pid), "--att")
    product.await_end(session)
    trace = product.fetch(session).report()["thread_trace"]
    program.finish()
    assert trace["waves_started"] > 0 and trace["waves_ended"] > 0


@acceptance(opt_in="counters")
@pytest.mark.parametrize("mode", ["dispatch", "device"])
def test_counters_see_every_wave(product, runtime, mode):
    product.start_daemon()
    program = product.interactive(runtime.program("hsa_interactive"))
    session = product.start(f"--pid={program.pid}", "--pmc", "SQ_WAVES", f"--pmc-mode={mode}")
    program.tell("dispatch relu 10")  # Of four waves each.
    capture = product.stop_and_fetch(session)
    program.finish()
    view = "counter_values" if mode == "dispatch" else "gpu_counters"
    total = product.ctl("query", capture.path, f"SELECT sum(value) FROM {view}", "--csv")
    assert float(total.split()[-1]) == 40


class TestTheCommand:
    def run(self, processes, tmp_path, *arguments):
        command = [LAUNCHER, "--", SCRIPT, *arguments, f"--basetemp={tmp_path / 'inner'}"]
        return processes.spawn(command, {"ROCPROFD_BUILD_DIR": paths.BUILD}).finish(timeout=150)

    def test_runs_tests_on_the_gpu_that_it_finds(self, processes, tmp_path):
        tests = "(has_waves or program_reads) and system"
        arguments = ["tests/hardware/test_acceptance.py", "--builtin-thread-trace", "-k", tests]
        assert "= 2 passed" in self.run(processes, tmp_path, *arguments)

    def test_leaves_out_the_risky_tests_and_those_for_a_virtual_gpu(self, processes, tmp_path):
        listed = self.run(processes, tmp_path, "--collect-only", "-q")
        assert "debugfs" in listed and "test_harmlessness.py" in listed
        assert not re.search("host_trap|pci_bar|has_waves|tests/virtual_gpu|TheCommand", listed)

    def test_measures_what_tracing_costs_back_to_back_kernels(self, processes, tmp_path):
        table = self.run(processes, tmp_path, "--cost")
        assert re.search(r"A traced back-to-back kernel .* no agent .* 64,512 recorded, 0 d", table)

    def test_says_when_there_is_no_gpu(self, processes):
        if Path("/dev/kfd").exists():
            pytest.skip("this machine has a GPU")
        script = processes.spawn([SCRIPT])
        script.finish(1)
        assert "there is no /dev/kfd" in script.stderr
