"""Thread trace with the default packets, which the real aqlprofile of ROCm 7 makes."""

import re
import subprocess
from pathlib import Path

import pytest

from support.product import CLIENT
from support.runtime import ROCM7
from support.thread_traces import is_tracing, logged_streams, marked_code_objects
from support.waiting import wait_until

UNVERSIONED = "libhsa-amd-aqlprofile64.so"
DISPATCH_MODE = ["--att", "--kernel-include-regex=relu"]
DEVICE_MODE = ["--att", "--att-mode=device"]
in_both_modes = pytest.mark.parametrize(
    "flags", [DISPATCH_MODE, DEVICE_MODE], ids=["dispatch", "device"]
)


@pytest.fixture
def program():
    return ROCM7.require().program("hsa_interactive")


@pytest.fixture
def linked(program, tmp_path):
    """An environment with the name that AMD's package has, and Debian's leaves to its -dev."""
    dynamic = subprocess.check_output(["readelf", "-d", program], text=True)
    library = Path(re.search(r"rpath: \[([^]:]+)", dynamic)[1], f"{UNVERSIONED}.1")
    assert library.exists() and not library.with_name(UNVERSIONED).exists()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / UNVERSIONED).symlink_to(library)
    return {"LD_LIBRARY_PATH": tmp_path / "lib"}


def start_run(product, program, flags, env=None):
    capture = product.new_capture()
    command = product.node.command(CLIENT, "run", *flags, "-o", capture.path, "--", program)
    run = product.processes.spawn(command, product.env | (env or {}))
    run.expect("ready")
    return capture, run


def assert_holds_the_devices_streams(product, capture):
    folder = capture.path.with_suffix(".viewer")
    product.ctl("export", capture.path, "-f", "att", "-o", folder)
    files, logged = sorted(folder.glob("*.att")), logged_streams(product.node)
    assert len(files) == len(logged) > 0
    for file, stream in zip(files, logged):
        assert stream.kernels == ["relu"] and stream.is_in(file)
        assert marked_code_objects(file)
    assert not is_tracing(product.node)


@in_both_modes
@pytest.mark.parametrize("ending", ["", "exit 0"], ids=["hsa_shut_down", "exit"])
def test_run_traces_a_program_to_its_end(product, program, linked, flags, ending):
    product.start_daemon()
    capture, run = start_run(product, program, flags, linked)
    run.tell("dispatch relu 1")
    if ending:
        run.send(ending)
    run.finish()
    assert_holds_the_devices_streams(product, capture)


@in_both_modes
def test_a_late_session_leaves_the_program_to_end_well(product, program, linked, flags):
    product.start_daemon()
    process = product.interactive(program, env=linked)
    process.tell("dispatch relu 2")
    session = product.start(f"--pid={process.pid}", *flags)
    if flags == DEVICE_MODE:
        wait_until(lambda: is_tracing(product.node), "the trace to begin")
    process.tell("dispatch relu 1")
    assert_holds_the_devices_streams(product, product.stop_and_fetch(session))
    process.tell("dispatch relu 2")
    process.send("exit 7")
    process.finish(7)


@in_both_modes
def test_without_the_unversioned_name_a_late_session_says_so(product, program, flags):
    product.start_daemon()
    process = product.interactive(program)
    session = product.start(f"--pid={process.pid}", *flags)
    process.tell("dispatch relu 1")
    problems = " ".join(product.await_end(session)["completeness"]["problems"])
    assert f"would abort without {UNVERSIONED}; install" in problems
    assert "--att-packets builtin" in problems
    process.tell("dispatch relu 1")
    process.finish()
    assert len(product.node.dispatches()) == 2


@in_both_modes
def test_without_the_unversioned_name_run_runs_its_command(product, program, flags):
    product.start_daemon()
    _, run = start_run(product, program, flags)
    run.tell("dispatch relu 1")
    wait_until(lambda: "would abort" in product.ctl("--json", "session", "list"), "the refusal")
    run.tell("dispatch relu 1")
    run.send("exit 0")
    run.finish(3)
    assert f"would abort without {UNVERSIONED}" in run.stderr
    assert len(product.node.dispatches()) == 2


def test_a_program_that_has_restarted_the_runtime_since_a_trace_runs_on(product, program, linked):
    """The library knows only the first runtime's GPUs, whose handles the second may have again."""
    product.start_daemon()
    process = product.interactive(program, env=linked)
    problems = []
    for _ in range(2):
        session = product.start(f"--pid={process.pid}", *DISPATCH_MODE)
        process.tell("dispatch relu 1")
        problems.append(" ".join(product.await_end(session)["completeness"]["problems"]))
        process.tell("restart")
    process.finish()
    assert problems[0] == ""
    assert problems[1] == "" or "has started HSA again" in problems[1]
    assert len(product.node.dispatches()) == 2
