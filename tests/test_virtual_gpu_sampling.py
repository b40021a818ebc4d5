"""The virtual driver's PC sampling, and stochastic samples from the waves to the report."""

import pytest

from support.process import Processes
from support.virtual_node import VirtualNode

# Asks AMDKFD_IOC_PC_SAMPLE what the first GPU offers, and prints the version and the methods.
QUERY = """
import ctypes, fcntl, struct
gpu = int(open("/sys/class/kfd/kfd/topology/nodes/1/gpu_id").read())
settings = ctypes.create_string_buffer(4 * 40)
query = struct.pack("Q6I", ctypes.addressof(settings), 4, 0, gpu, 0, 0, 0)
_, count, *_, version = struct.unpack("Q6I", fcntl.ioctl(open("/dev/kfd"), 0xC0204B85, query))
methods = [method for *_, method, unit in struct.iter_unpack("4Q2I", settings)][:count]
print(f"{version >> 16}.{version & 0xFFFF}", *methods)
"""


@pytest.mark.parametrize(
    "arch, chosen, answer",
    [("gfx90a", None, "1.4 1"), ("gfx942", None, "1.4 1 2"), ("gfx942", "0.12", "0.12 1 2")],
)
def test_the_driver_reports_its_version_and_methods(
    processes: Processes, node: VirtualNode, arch: str, chosen: str | None, answer: str
) -> None:
    node.arch = arch
    env = {"ROCPROFD_VGPU_SAMPLING_VERSION": chosen} if chosen else {}
    assert processes.run(node.command("/usr/bin/python3", "-c", QUERY), env) == f"{answer}\n"
