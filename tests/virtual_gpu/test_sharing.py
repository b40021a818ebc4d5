"""Memory of the virtual GPU that several addresses or processes name."""

import re
import signal

import pytest

from support.runtime import ALL_RUNTIMES, ROCM6, ROCM7, on


def share(processes, node, runtime, env=None):
    program = runtime.program("hip_sharing")
    exporter = processes.spawn(node.command(program, "export"), env)
    importer = processes.spawn(node.command(program, "import"), env)
    for _ in ("a fragment", "a whole allocation"):
        importer.send(exporter.read_line())
        importer.expect("answered")
        exporter.send("look")
    assert exporter.finish().endswith("ok\n") and importer.finish().endswith("ok\n")


@on(*ALL_RUNTIMES)
@pytest.mark.parametrize("gpus, small_bar", [(1, True), (2, False)])
def test_two_processes_share_data_by_the_drivers_ipc(processes, node, runtime, gpus, small_bar):
    node.gpus, node.small_bar = gpus, small_bar
    share(processes, node, runtime, {"HSA_ENABLE_IPC_MODE_LEGACY": "1"})


@on(ROCM6, ROCM7)
def test_two_processes_share_data_by_dma_buf(processes, node, runtime):
    node.gpus = 2
    share(processes, node, runtime, {"HSA_ENABLE_IPC_MODE_LEGACY": "0"})


def test_the_handle_of_freed_memory_is_refused(processes, node, runtime):
    program, env = runtime.program("hip_sharing"), {"HSA_ENABLE_IPC_MODE_LEGACY": "1"}
    exporter = processes.spawn(node.command(program, "export"), env)
    handle = exporter.read_line()
    exporter.send_signal(signal.SIGKILL)
    exporter.wait()
    importer = processes.spawn(node.command(program, "import"), env)
    importer.send(handle)
    assert importer.finish(1) == ""
    assert "failed: hipErrorInvalidDevicePointer" in importer.stderr


@on(ROCM6, ROCM7)
def test_hip_allocates_in_stream_order(processes, node, runtime):
    assert processes.run(node.command(runtime.program("hip_sharing"), "pool")) == "ok\n"


@on(ROCM6, ROCM7)
def test_virtual_memory_gives_pages_several_addresses(processes, node, runtime):
    node.gpus = 2
    assert processes.run(node.command(runtime.program("hsa_virtual_memory"))) == "ok\n"


@on(ROCM7)
@pytest.mark.parametrize("mistake", ["unmapped", "other-gpu"])
def test_virtual_memory_is_only_where_it_was_mapped(processes, node, runtime, mistake):
    node.gpus = 2
    program = processes.spawn(node.command(runtime.program("hsa_virtual_memory"), mistake))
    assert program.finish(-signal.SIGABRT) == "ok\n"
    assert re.search("rocprofd-vgpu: .*a copy's source at .* is not mapped", program.stderr)
