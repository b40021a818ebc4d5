"""Thread trace with AMD's aqlprofile: the real one of ROCm 7, and one that would end the job."""

import re
import subprocess
from pathlib import Path

import pytest

from support import code_objects, paths
from support.footprint import status_kb
from support.product import CLIENT
from support.runtime import ROCM7, SYSTEM, is_sanitized
from support.thread_traces import is_tracing, logged_streams, marked_code_objects
from support.waiting import wait_until

UNVERSIONED = "libhsa-amd-aqlprofile64.so"
# The default would fall back on the builtin packets, and hide a failure.
ONLY_AQLPROFILE = "--att-packets=aqlprofile"
DISPATCH_MODE = ["--att", "--kernel-include-regex=relu"]
DEVICE_MODE = ["--att", "--att-mode=device"]
MB = 1 << 20
in_both_modes = pytest.mark.parametrize(
    "flags", [DISPATCH_MODE, DEVICE_MODE], ids=["dispatch", "device"]
)


@pytest.fixture
def program():
    return ROCM7.require().program("hsa_interactive")


@pytest.fixture
def library(program):
    """Requires that aqlprofile lacks its unversioned name, as without Debian's -dev package."""
    dynamic = subprocess.check_output(["readelf", "-d", program], text=True)
    folders = re.search(r"rpath: \[([^]]+)", dynamic)[1].split(":")
    path = next(path for each in folders for path in Path(each).glob(f"{UNVERSIONED}.1"))
    assert not path.with_name(UNVERSIONED).exists()
    return path


def offered_to_rocm5(tmp_path, content):
    """An environment in which the runtime that has no aqlprofile finds this one."""
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / f"{UNVERSIONED}.1").write_bytes(content)
    return {"LD_LIBRARY_PATH": tmp_path / "lib"}


def trace(product, process, *flags, status=0):
    session = product.start(f"--pid={process.pid}", *DISPATCH_MODE, *flags)
    process.tell("dispatch relu 1")
    product.await_end(session)
    return product.fetch(session, status=status)


def assert_holds_the_last_streams(product, capture, count=1):
    folder = capture.path.with_suffix(".viewer")
    product.ctl("export", capture.path, "-f", "att", "-o", folder)
    assert len(list(folder.glob("*.att"))) == count
    for stream in logged_streams(product.node)[-count:]:
        (file,) = folder.glob(f"*_engine_{stream.shader_engine}_*.att")
        assert stream.is_in(file) and marked_code_objects(file)
        assert stream.kernels == ["relu"]
    assert not is_tracing(product.node)


def errors_of(process):
    """Debian's ROCm 7 warns of its own signals at every shutdown."""
    return [line for line in process.stderr.splitlines() if "by SharedSignalPool" not in line]


def has_used_aqlprofile(process):
    return "memfd:rocprofd-library" in Path(f"/proc/{process.pid}/maps").read_text()


@in_both_modes
@pytest.mark.parametrize("ending", ["", "exit 0"], ids=["hsa_shut_down", "exit"])
def test_run_traces_a_program_to_its_end(product, program, library, flags, ending):
    product.start_daemon(ONLY_AQLPROFILE)
    capture = product.new_capture()
    command = product.node.command(CLIENT, "run", *flags, "-o", capture.path, "--", program)
    run = product.processes.spawn(command, product.env)
    run.expect("ready")
    run.tell("dispatch relu 1")
    if ending:
        run.send(ending)
    run.finish()
    assert_holds_the_last_streams(product, capture)


@in_both_modes
def test_by_default_a_late_session_uses_it_and_the_program_ends_well(product, program, flags):
    product.start_daemon()
    process = product.interactive(program, env={"ROCPROFD_AGENT_LOG": "1"})
    process.tell("dispatch relu 2")
    session = product.start(f"--pid={process.pid}", *flags)
    if flags == DEVICE_MODE:
        wait_until(lambda: is_tracing(product.node), "the trace to begin")
    process.tell("dispatch relu 1")
    assert_holds_the_last_streams(product, product.stop_and_fetch(session))
    assert has_used_aqlprofile(process) and "builtin" not in process.stderr
    process.tell("dispatch relu 2")
    process.send("exit 7")
    process.finish(7)


def test_a_program_is_traced_again_after_it_restarts_the_runtime(product, program):
    """The library lists the runtime's GPUs only once."""
    product.start_daemon(ONLY_AQLPROFILE)
    process = product.interactive(program)
    for _ in range(3):
        assert_holds_the_last_streams(product, trace(product, process))
        process.tell("restart")
    assert process.finish() == "ready\n" + "ok\n" * 6 and not errors_of(process)
    assert len(logged_streams(product.node)) == 3


def test_the_limits_of_each_setting(product, program, node, tmp_path):
    node.arch = "gfx942"
    product.start_daemon(ONLY_AQLPROFILE)
    kernels = code_objects.compile_test_kernels(tmp_path, "gfx942")
    process = product.interactive(program, env={"ROCPROFD_TEST_KERNELS": kernels})
    for flags, streams in [
        ("--att-shader-engine-mask=0xffff --att-buffer-size=2240KB", 16),
        ("--att-shader-engine-mask=0x8000 --att-buffer-size=1MB --att-target-cu=0", 1),
        ("--att-buffer-size=4GB --att-simd-select=0", 1),
        ("--att-activity=32", 1),
        ("--att-perfcounter-ctrl=1 --att-perfcounters=511:1", 1),
    ]:
        assert_holds_the_last_streams(product, trace(product, process, *flags.split()), streams)
    process.finish()
    assert not errors_of(process)


def test_a_long_stream_is_not_copied_to_the_programs_heap(product, program, node):
    """The virtual GPU's VRAM is the process's memory too, so the stream counts once."""
    product.start_daemon(ONLY_AQLPROFILE)
    process = product.interactive(program, ["relu=1s"])
    before_kb = status_kb(process.pid, "VmHWM")
    session = product.start(f"--pid={process.pid}", *DISPATCH_MODE, "--att-buffer-size=32MB")
    process.tell("dispatch relu 1")
    (problem,) = product.await_end(session)["completeness"]["problems"]
    (stream,) = logged_streams(node)
    assert stream.full and "raise --att-buffer-size" in problem
    grown_kb = status_kb(process.pid, "VmHWM") - before_kb
    assert is_sanitized() or grown_kb * 1024 < stream.size + 20 * MB


def test_streams_of_many_pieces_arrive_whole(product, program, node):
    product.start_daemon(ONLY_AQLPROFILE)
    process = product.interactive(program, ["relu=60ms"])
    assert_holds_the_last_streams(
        product, trace(product, process, "--att-shader-engine-mask=3"), count=2
    )
    assert min(stream.size for stream in logged_streams(node)) > 2 * MB


def test_a_fault_is_reported_and_nothing_is_printed(product, program):
    product.start_daemon(ONLY_AQLPROFILE)
    process = product.interactive(program, env={"ROCPROFD_VGPU_TRACE_FAULT": "1"})
    assert "check dmesg" in trace(product, process, status=3).problems()
    assert process.finish() == "ready\nok\n" and not errors_of(process)


@pytest.mark.parametrize("way", ["abort", "exit", "assert", "terminate", "constructor"])
def test_a_library_can_neither_end_the_job_nor_print_in_it(product, tmp_path, way):
    rude = (paths.TEST_PROGRAMS / "stand_ins" / "librude_aqlprofile.so").read_bytes()
    env = offered_to_rocm5(tmp_path, rude) | {"RUDE_AQLPROFILE": way}
    product.start_daemon(ONLY_AQLPROFILE)
    process = product.interactive(SYSTEM.program("hsa_interactive"), env=env)
    for _ in range(2):
        problems = trace(product, process, status=3).problems()
        assert "aqlprofile tried to end the process (no pool on agent 3)" in problems
    process.tell("restart", "dispatch relu 1")
    assert process.finish() == "ready\n" + "ok\n" * 4 and not errors_of(process)


@pytest.mark.parametrize("flaw", ["absent", "rude", "cut"])
def test_the_default_falls_back_on_the_builtin_packets(product, tmp_path, flaw):
    rude = (paths.TEST_PROGRAMS / "stand_ins" / "librude_aqlprofile.so").read_bytes()
    content = rude[:5000] if flaw == "cut" else rude
    env = {} if flaw == "absent" else offered_to_rocm5(tmp_path, content)
    product.start_daemon()
    process = product.interactive(SYSTEM.program("hsa_interactive"), env=env)
    assert_holds_the_last_streams(product, trace(product, process))
    assert has_used_aqlprofile(process) == (flaw == "rude")
    assert process.finish() == "ready\nok\n" and not errors_of(process)


def test_a_program_can_run_out_of_vram_after_a_trace(product):
    """ROCr then visits every queue that it ever made, and the poison shows a destroyed one."""
    poison = {"MALLOC_PERTURB_": "85", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    product.start_daemon()
    process = product.spawn(ROCM7.require().program("hsa_busy"), env=poison)
    process.expect("ready")
    wait_until(lambda: product.agent_state(process.pid) == "IDLE", "the agent")
    for _ in range(2):
        session = product.start(f"--pid={process.pid}", *DEVICE_MODE)
        wait_until(lambda: is_tracing(product.node), "the trace")
        product.stop_and_fetch(session)
    process.tell("hog")
    process.finish()
