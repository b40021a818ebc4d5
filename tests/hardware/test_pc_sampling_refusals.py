"""When PC sampling cannot start: leases, GPUs that do not answer, and what `doctor` says."""

import fcntl
import os
import re
import signal

import pytest

from support.product import DAEMON, READY
from support.public_build import ALICE
from support.runtime import ROCM6, ROCM7, SYSTEM, on, require_root
from support.sampling_lab import ALLOW_ALL, DEBUGFS
from support.virtual_node import LAUNCHER, PRELOAD
from support.waiting import wait_until


def test_equal_settings_share_a_lease_and_others_wait(lab, product):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    lab.run(kernel)
    flags = ["--pc-sampling-interval=1000", "--duration=1h", "--wait"]
    holder = product.client("session", "start", *flags)
    first = holder.read_line()
    lab.record("--pc-sampling-interval=1ms", samples=100)

    refusal = lab.refusal("--pc-sampling-interval=500")
    assert f"(host_trap every 1000 us) by session {first} of uid" in refusal
    assert "for at most another" in refusal
    waiting = product.start("--pc-sampling-interval=500", "--wait-for-lease")
    assert product.show(waiting)["state"] == "SESSION_STATE_WAITING"
    holder.send_signal(signal.SIGKILL)
    lab.await_samples(waiting, 100)
    assert lab.annotate(product.stop_and_fetch(waiting))["sampling"]["setting"]["interval"] == "500"


def test_a_lease_ends_with_its_process(lab, product):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    doomed, survivor = lab.run(kernel), lab.run(kernel)
    session = product.start(f"--pid={doomed.pid}", "--pc-sampling-interval=1000")
    doomed.send_signal(signal.SIGKILL)
    product.await_end(session)
    lab.record(f"--pid={survivor.pid}", "--pc-sampling-interval=500", samples=100)


def test_registers_that_do_not_answer_hold_up_nothing(lab, product):
    kernel = lab.kernel()
    lab.start_daemon()
    program = lab.run(kernel)
    session = product.start("--pc-sampling")
    lab.await_samples(session, 100)
    with lab.file(f"{DEBUGFS}/amdgpu_gprwave").open() as waves:
        fcntl.flock(waves, fcntl.LOCK_EX)
        wait_until(lambda: product.show(session)["completeness"]["problems"])
        assert "did not answer" in product.error("session", "stop", session, status=3)
        assert "did not answer" in lab.refusal()
    wait_until(lambda: "did not answer" not in product.ctl("doctor"))
    lab.record(samples=100)
    program.finish()


def test_doctor_and_a_sessions_start_never_wait_for_a_gpu(lab, product, node):
    node.gpus = 8
    for config in lab.file("sys/bus/pci/devices").glob("*/config"):
        config.unlink()
        os.mkfifo(config)  # Whoever opens it waits for ever, as for a device that is in reset.
    lab.start_daemon(*ALLOW_ALL)

    def bar_checks():
        checks = product.json("doctor")["checks"]
        return [check for check in checks if check["name"] == "pc_sampling.pci_bar"]

    assert [check["result"] for check in bar_checks()] == ["RESULT_OK"] * 8
    session = product.start("--pc-sampling-method=pci_bar")
    wait_until(lambda: all("did not answer" in check["detail"] for check in bar_checks()))
    assert "did not answer" in product.error("session", "stop", session, status=3)


def test_host_traps_are_refused_without_a_large_bar(lab, product, node):
    """The runtime would touch VRAM from the host, and so crash the program."""
    node.small_bar = True
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    early = product.start("--pc-sampling-method=host_trap")
    program = lab.run(kernel)
    wait_until(lambda: "no large BAR" in product.ctl("doctor"))
    product.ctl("session", "stop", early, status=3)
    assert "no large BAR" in lab.refusal("--pc-sampling-method=host_trap")
    kernel.assert_found_in(*lab.annotate(lab.record())["kernels"])
    program.finish()


@pytest.mark.parametrize(
    "arch, version, refused",
    [
        ("gfx90a", "0.0", {"host_trap": "0.1"}),
        ("gfx90a", "0.1", {}),
        ("gfx942", "0.2", {"host_trap": "0.3", "stochastic": "0.3"}),
        ("gfx942", "1.2", {"stochastic": "1.3"}),
        ("gfx942", "1.3", {}),
    ],
)
def test_kfd_sampling_is_refused_on_a_driver_that_is_too_old_for_the_gpu(
    lab, product, node, arch, version, refused
):
    node.arch = arch
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    lab.run(kernel, env={"ROCPROFD_VGPU_SAMPLING_VERSION": version})
    lab.record("--pc-sampling-method=debugfs", samples=1)  # By now the agent has said what it has.
    for method in ["host_trap"] + ["stochastic"] * (arch == "gfx942"):
        flag = f"--pc-sampling-method={method}"
        if method in refused:
            assert re.search(f"version {version}, .* takes {refused[method]};", lab.refusal(flag))
        else:
            lab.record(flag, samples=10)


@pytest.mark.parametrize(
    "name, value", [("HSA_PCS_MAX_DEVICE_BUFFER_SIZE", "0"), ("HSA_DISABLE_PC_SAMPLING", "1")]
)
def test_a_setting_of_the_runtime_that_rules_sampling_out_is_named(lab, name, value):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel, env={name: value})
    lab.record("--pc-sampling-method=debugfs", samples=1)  # By now the agent has said what it has.
    assert name in lab.refusal("--pc-sampling-method=host_trap")
    program.finish()


@on(ROCM6, ROCM7)
def test_a_program_without_free_vram_is_refused_each_time_and_runs_on(lab, product, runtime):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel, runtime)
    program.tell("hog")
    for _ in range(3):
        session = product.start("--pc-sampling-method=host_trap")
        assert "no memory for samples" in product.error("session", "stop", session, status=3)
    program.finish()


def test_a_virtual_functions_registers_are_read_only_if_the_operator_allows_it(lab, product):
    kernel = lab.kernel()
    properties = lab.file("sys/devices/virtual/kfd/kfd/topology/nodes/1/properties")
    properties.write_text(re.sub(r"device_id \d+", f"device_id {0x74B5}", properties.read_text()))
    lab.start_daemon("--allow-bar-sampling")
    program = lab.run(kernel)
    for method in ("debugfs", "pci_bar"):
        assert "--allow-vf-sampling" in lab.refusal(f"--pc-sampling-method={method}")
    product.kill_daemon()
    lab.start_daemon("--allow-vf-sampling")
    wait_until(lambda: product.agent_state(program.pid) == "IDLE")
    lab.record(samples=10)


def test_a_table_of_vmids_without_a_valid_entry_is_named_if_waves_ran(lab, product):
    kernel = lab.kernel()
    lab.start_daemon()
    idle = product.json("session", "start", "--pc-sampling", "--duration=50ms", "--wait", status=3)
    assert idle["completeness"]["problems"] == []

    # The virtual GPU serves the file that it found at first, and this one reads as zeros.
    zeros = lab.file(f"{DEBUGFS}/zeros")
    zeros.write_bytes(bytes(1 << 20))
    zeros.replace(zeros.with_name("amdgpu_regs2"))
    lab.run(kernel)
    session = product.start("--pc-sampling")
    wait_until(lambda: product.show(session)["pc_sampling"]["unattributed"] != "0", "a wave")
    assert "had no valid entry" in product.error("session", "stop", session, status=3)


def test_each_obstacle_has_its_own_error(lab, product):
    kernel = lab.kernel()
    lab.start_daemon()
    lab.run(kernel, SYSTEM)
    for flags, status, words in [
        ("method=host_trap", 1, "--allow-kfd-sampling"),
        ("method=pci_bar", 1, "--allow-bar-sampling"),
        ("method=stochastic", 1, "gfx90a lacks it"),
        ("method=guess", 2, "'guess' is not a sampling method"),
        ("method=stochastic interval=1000", 2, "power of two"),
        ("method=host_trap unit=cycles", 2, "the unit of host_trap sampling is time"),
        ("method=debugfs interval=10", 2, "CPU budget"),
        ("unit=instructions", 2, "no GPU samples by instructions"),
        ("interval=0", 2, "from 1 to"),
        ("interval=-5", 2, "not a sampling interval"),
    ]:
        assert words in lab.refusal(*(f"--pc-sampling-{f}" for f in flags.split()), status=status)
    lab.file(f"{DEBUGFS}/amdgpu_regs2").unlink()
    assert "mount debugfs" in lab.refusal()
    lab.file("sys/kernel/security/lockdown").write_text("none [integrity] confidentiality\n")
    assert "locked down" in lab.refusal()


def test_a_daemon_without_permission_says_so(product, processes, public_build):
    require_root("acting as another user")
    directory = public_build.directory
    launcher, daemon, _ = map(public_build.publish, (LAUNCHER, DAEMON, PRELOAD))
    on_node = [launcher, f"--node={directory}/node", "--"]
    processes.run([*on_node, "true"])
    product.env = {"ROCPROFD_RUNTIME_DIR": f"{directory}/run"}
    command = [*on_node, daemon, f"--state-dir={directory}/state", "--allow-bar-sampling"]
    started = processes.spawn(command, product.env, ALICE)
    wait_until(lambda: READY in started.stderr)
    details = {check["name"]: check["detail"] for check in product.json("doctor")["checks"]}
    for source in ("debugfs", "pci_bar"):
        assert "Permission denied; run rocprofd as root" in details[f"pc_sampling.{source}"]


def test_doctor_says_why_a_source_is_unavailable(lab, product, node):
    (check,) = product.json("doctor", status=1)["checks"]
    assert (check["name"], check["result"]) == ("daemon", "RESULT_FAILED")

    node.arch = "gfx942"
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    lab.run(kernel, ROCM6)
    checks = {check["name"]: check for check in product.json("doctor")["checks"]}
    working = {name for name, check in checks.items() if check["result"] == "RESULT_OK"}
    assert {name for name in working if name.startswith("pc_sampling.")} == {
        "pc_sampling.host_trap",
        "pc_sampling.debugfs",
    }
    assert "older than ROCm 7.0" in checks["pc_sampling.stochastic"]["detail"]
    assert "only of gfx900" in checks["pc_sampling.pci_bar"]["detail"]
