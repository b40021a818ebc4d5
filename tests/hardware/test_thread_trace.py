"""Thread trace from the command line to the viewer's folder, with the builtin packets."""

import re
from pathlib import Path

import pytest

from support import code_objects, paths
from support.perfetto_trace import PerfettoTrace
from support.runtime import ROCM6, ROCM7, SYSTEM, on
from support.thread_traces import logged_streams, marked_code_objects, tokens
from support.waiting import wait_until

MB = 1 << 20


@pytest.fixture
def daemon(product):
    return product.start_daemon("--att-packets", "builtin")


def start_program(product, runtime, *kernel_times, **env):
    return product.interactive(runtime.program("hsa_interactive"), kernel_times, env)


def trace(product, program, flags, *commands, status=0):
    """Runs the commands in a session, which must end by itself."""
    session = product.start("--pid", str(program.pid), "--att", *flags.split())
    program.tell(*commands)
    product.await_end(session)
    return product.fetch(session, status=status)


def export(product, capture, status=0) -> Path:
    folder = capture.path.with_suffix(".viewer")
    product.ctl("export", capture.path, "-f", "att", "-o", folder, status=status)
    return folder


def streams_of(capture):
    return capture.report()["thread_trace"]["streams"]


def test_exports_what_the_device_wrote_under_amds_names(product, daemon, runtime, node):
    program = start_program(product, runtime, "matrix=100ms")
    program.tell("dispatch matrix_multiply 1")
    capture = product.new_capture()
    client = product.client(
        *f"session start --pid {program.pid} --att --kernel-include-regex matrix".split(),
        *("--att-shader-engine-mask", "0x3", "--wait", "-o", capture.path),
    )
    client.read_line()
    program.tell("dispatch relu 2", "dispatch matrix_multiply 2")
    client.finish()

    folder = export(product, capture)
    dispatch = capture.rows("kernel_trace")[0]["Dispatch_Id"]
    logged = logged_streams(node)
    assert [(each.shader_engine, each.kernels) for each in logged] == [
        (engine, ["matrix_multiply"]) for engine in (0, 1)
    ]
    (code,) = folder.glob("*.out")
    code_id = int(re.fullmatch(rf"{program.pid}_gfx90a_code_object_id_(\d+)\.out", code.name)[1])
    assert code.read_bytes() == (paths.TEST_PROGRAMS / "kernels.hsaco").read_bytes()
    for each in logged:
        name = f"{program.pid}_{each.gpu_id}_shader_engine_{each.shader_engine}_{dispatch}.att"
        assert each.size > 4 * MB, "it should take more chunks than the shared memory holds"
        assert each.is_in(folder / name)
        header = int.from_bytes((folder / name).read_bytes()[:8], "little")
        assert header == 0x1F8011 | each.shader_engine << 26
    assert marked_code_objects(folder / name) == [(code_id, False)]

    inspected = product.json("att", "inspect", capture.path)
    assert inspected == capture.report()["thread_trace"]
    assert inspected["tokens"] == product.json("att", "inspect", folder)["tokens"]
    assert inspected["waves_ended"] == sum(each.waves for each in logged) == 4
    program.finish()


def test_the_c_api_streams_chunks_to_a_callback(product, daemon, runtime, node, tmp_path):
    program = start_program(product, runtime, "20ms")
    command = [paths.BIN / "thread_trace", str(program.pid), "relu"]
    example = product.processes.spawn(command, product.env, cwd=tmp_path)
    wait_until(lambda: "tracing in" in example.stderr or example.status is not None, "its start")
    program.tell("dispatch vector_add 1", "dispatch relu 1")
    lines = [line.split() for line in example.finish().splitlines()]
    for (name, kernel), logged in zip(lines, logged_streams(node), strict=True):
        assert name == f"{program.pid}_{logged.gpu_id}_shader_engine_{logged.shader_engine}_2.att"
        assert kernel == "relu" and logged.size > MB and logged.is_in(tmp_path / name)
        assert any(tokens(tmp_path / name, 14))
    assert len(lines) == 2


def test_run_traces_each_kernels_first_dispatch_up_to_the_exit(product, daemon, runtime, node):
    capture, _ = product.run(runtime.program("hsa_dispatch"), flags=["--att"])
    traced = [stream["kernel"] for stream in streams_of(capture)]
    assert traced == list(dict.fromkeys(each.kernel for each in node.dispatches()))
    assert "Thread-trace tokens" in product.ctl("report", capture.path)


def test_traces_the_chosen_iterations_of_a_full_queue(product, daemon, runtime, node):
    flags = ["--att", "--att-serialize-all", "--kernel-iteration-range", "2,10-70"]
    capture, _ = product.run(runtime.program("hsa_overflow"), flags=flags)
    assert [int(stream["dispatch_id"]) for stream in streams_of(capture)] == [2, *range(10, 71)]
    assert all(len(each.kernels) == 1 for each in logged_streams(node))


@pytest.mark.parametrize(
    "command, flags, kernels",
    [
        ("hsa_habits batch", "--kernel-iteration-range=7,8,300,301", ["relu"] * 4),
        ("hsa_contend plain 5", "--kernel-iteration-range=1,50-53", ["relu"] * 5),
        ("hip_graph 3", "--kernel-include-regex=backward", ["_Z8backwardPi"]),
        ("hip_cooperative", "--kernel-include-regex=^coop --att-serialize-all",
         ["_Z11cooperativePi"]),
    ],
)
def test_a_trace_holds_just_its_kernel_however_that_was_launched(
    product, daemon, runtime, node, command, flags, kernels
):
    name, *arguments = command.split()
    capture, _ = product.run(runtime.program(name), *arguments, flags=["--att", *flags.split()])
    assert [each.kernels for each in logged_streams(node)] == [[kernel] for kernel in kernels]
    assert [stream["status"] for stream in streams_of(capture)] == ["whole"] * len(kernels)


def test_settings_reach_the_hardware_and_waves_reach_perfetto(product, daemon, runtime, node):
    program = start_program(product, runtime, "100us")
    counters = "--att-perfcounters sq_insts_valu:0x3,4 --att-perfcounter-ctrl 2"
    capture = trace(product, program, f"--att-shader-engine-mask 2 {counters}", "dispatch relu 1")
    (stream,) = streams_of(capture)
    assert stream["shader_engine"] == 1
    assert [each["name"] for each in stream["counters"]] == ["SQ_INSTS_VALU", "SQ event 4"]
    assert all(each["total"] > 0 for each in stream["counters"])
    assert stream["wave_lifetime_cycles"]["max"] == pytest.approx(170_000, abs=8)

    timeline = capture.path.with_suffix(".pftrace")
    product.ctl("export", capture.path, "-f", "pftrace", "-o", timeline)
    slices = PerfettoTrace(timeline).slices
    (kernel,) = [each for each in slices if each.name == "relu"]
    waves = [each for each in slices if each.category == "wave"]
    assert [wave.track.name for wave in waves] == [f"GPU 0 SE 1 CU {cu} SIMD 0" for cu in (0, 1)]
    assert all(abs(wave.end - kernel.end) < 2000 for wave in waves)

    # The kernel's waves are on SIMD 0 of CUs 0 and 1.
    for flags, has_instructions in [("target-cu 0", True), ("target-cu 2", False),
                                    ("simd-select 0xE", False)]:
        capture = trace(product, program, f"--att-{flags}", "dispatch relu 1")
        (file,) = export(product, capture).glob("*.att")
        assert any(tokens(file, 10)) == has_instructions


@on(ROCM6, ROCM7)  # ROCm 5.2 predates gfx942.
def test_selects_an_engine_in_each_xcc(product, runtime, node, tmp_path):
    node.arch = "gfx942"
    product.start_daemon("--att-packets", "builtin")
    kernels = code_objects.compile_test_kernels(tmp_path, "gfx942")
    program = start_program(product, runtime, ROCPROFD_TEST_KERNELS=kernels)
    capture = trace(product, program, "--att-shader-engine-mask 0x8009", "dispatch relu 1")
    assert [(each.shader_engine, each.waves) for each in logged_streams(node)] == [
        (0, 1), (3, 1), (15, 0)
    ]
    folder = export(product, capture)
    for each in logged_streams(node):
        assert each.is_in(*folder.glob(f"*_engine_{each.shader_engine}_*.att"))


def test_device_mode_traces_a_window_and_marks_code_as_it_comes(product, daemon, runtime, node):
    program = start_program(product, runtime)
    program.tell("dispatch vector_add 1")
    session = product.start("--pid", str(program.pid), "--att-mode", "Device")
    program.tell("dispatch relu 2", "queue", "reload", "dispatch all_reduce 1")
    capture = product.stop_and_fetch(session)
    program.tell("dispatch vector_add 1")
    (logged,) = logged_streams(node)
    kernels = [name for name in logged.kernels if not name.startswith("rocr_blit")]
    assert kernels == ["relu", "relu", "all_reduce"]
    folder = export(product, capture)
    (file,) = folder.glob("*.att")
    assert logged.is_in(file)
    assert marked_code_objects(file) == [(1, False), (1, True), (2, False)]
    assert len(list(folder.glob("*.out"))) == 2


def test_a_buffer_may_be_above_4_gib_for_each_engine(product, daemon, runtime, node):
    program = start_program(product, runtime)
    flags = "--att-buffer-size 10GB --att-shader-engine-mask 3"
    folder = export(product, trace(product, program, flags, "dispatch relu 1"))
    logged = logged_streams(node)
    assert [each.capacity for each in logged] == [5 * 1024 * MB - 31 * 4096] * 2
    for each, file in zip(logged, sorted(folder.glob("*.att")), strict=True):
        assert each.is_in(file)


def test_a_full_buffer_and_a_fault_are_marked_with_their_remedies(product, daemon, runtime, node):
    program = start_program(product, runtime, "50ms")
    capture = trace(product, program, "--att-buffer-size 1MB", "dispatch relu 1", status=3)
    (logged,) = logged_streams(node)
    assert logged.full and logged.is_in(*export(product, capture, status=3).glob("*.att"))
    assert streams_of(capture)[0]["status"] == "buffer_full"
    assert "raise --att-buffer-size" in capture.problems()
    assert "buffer_full" in product.ctl("report", capture.path, status=3)

    faulty = start_program(product, runtime, ROCPROFD_VGPU_TRACE_FAULT="1")
    capture = trace(product, faulty, "", "dispatch relu 1", status=3)
    assert streams_of(capture)[0]["status"] == "memory_fault"
    assert "check dmesg" in capture.problems()


@pytest.mark.parametrize(
    "flags, admission",
    [
        ("--kernel-iteration-range 1-2", "gave up the thread trace of 1 dispatch"),
        ("--att-serialize-all", "gave up serializing 1 thread-trace stream"),
    ],
)
def test_kernels_that_wait_for_each_other_finish(product, daemon, runtime, flags, admission):
    program = product.spawn(runtime.program("hsa_interactive"), rendezvous=["all_reduce=2"])
    program.expect("ready")
    # On a CU without waves, so that the wait writes no instructions.
    flags += " --att-target-cu=3 --att-serialize-timeout=2s"
    session = product.start(f"-p{program.pid}", *flags.split())
    program.tell("submit all_reduce 1", "queue", "dispatch all_reduce 1")
    wait_until(lambda: product.show(session)["completeness"]["delivered"] != "0", "the trace")
    capture = product.stop_and_fetch(session, status=3)
    assert admission in capture.problems()
    assert len(streams_of(capture)) == 1
    program.finish()


def test_serializing_all_keeps_other_kernels_out(product, daemon, runtime, node):
    program = start_program(product, runtime, "relu=300ms", "vector_add=300ms")
    commands = ("submit relu 1", "queue", "submit vector_add 1", "queue", "dispatch all_reduce 1")
    flags = "--att-serialize-all --kernel-include-regex vector --att-target-cu 3"
    trace(product, program, flags, *commands)
    before, traced, after = node.dispatches()
    assert traced.kernel == "vector_add"
    assert before.end_ns <= traced.start_ns and traced.end_ns <= after.start_ns


def test_bad_parameters_give_the_valid_range_and_touch_nothing(product, daemon, node):
    for flags, status, complaint in [
        ("--att-target-cu 4", 2, "GPU 0 (gfx90a): the target CU must be 0 to 3, not 4"),
        ("--att-shader-engine-mask 0", 2, "must be 0x1 to 0x3"),
        ("--att-shader-engine-mask 0X4", 2, "must be 0x1 to 0x3, not 0x4"),
        ("--att-simd-select 16", 2, "0x0 to 0xF"),
        ("--att-simd-select all", 2, "is not a number"),
        ("--att-buffer-size 512KB", 2, "1.00 MB to 16.0 GB"),
        ("--att-buffer-size 17GB", 2, "1.00 MB to 16.0 GB"),
        ("--att-buffer-size 15.5GB", 1, "1.00 GB is kept for its jobs"),
        ("--att-buffer-size 20GB --att-shader-engine-mask 3", 1, "of your disk quota"),
        ("--att-activity 33", 2, "must be 1 to 32"),
        ("--att-perfcounters 4", 2, "must be 1 to 32 with counters"),
        ("--att-perfcounter-ctrl 1 --att-perfcounters 1,2,3,4,5,6,7,8,9", 2, "0 to 8 counters"),
        ("--att-perfcounter-ctrl 1 --att-perfcounters 512", 2, "1 to 511"),
        ("--att-perfcounter-ctrl 1 --att-perfcounters 4:16", 2, "0x1 to 0xF"),
        ("--att-perfcounter-ctrl 1 --att-perfcounters TCC_HIT", 2, "SQ_WAVES"),
        ("--att-mode device --att-serialize-all", 2, "are for dispatch mode"),
        ("--att --duration 1h", 2, "--att-max-lease"),
        ("--att --pc-sampling", 2, "cannot overlap"),
    ]:
        assert complaint in product.error("session", "start", *flags.split(), status=status), flags
    assert product.json("session", "list")["sessions"] == []


@on(SYSTEM)  # It has no aqlprofile.
def test_says_why_there_is_no_trace(product, runtime):
    product.start_daemon("--att-packets=aqlprofile")
    program = start_program(product, runtime)
    flags = "--kernel-include-regex gemm --duration 200ms"
    capture = trace(product, program, flags, "dispatch relu 1", status=3)
    assert "No thread trace was taken" in capture.problems()
    assert "has no thread trace" in product.error("att", "inspect", capture.path)

    capture = trace(product, program, "", "dispatch relu 1", status=3)
    assert "libhsa-amd-aqlprofile64.so" in capture.problems()
    assert "install ROCm's hsa-amd-aqlprofile" in capture.problems()
    program.finish()
