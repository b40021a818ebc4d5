"""The virtual driver's PC sampling, and stochastic samples from the waves to the report."""

import re
import subprocess
from collections import Counter

import pytest

from support import code_objects
from support.planted_kernel import assert_planted_shares
from support.process import Processes
from support.runtime import ROCM7, SYSTEM
from support.sampling_lab import ALLOW_ALL
from support.virtual_node import VirtualNode

# Asks AMDKFD_IOC_PC_SAMPLE what the first GPU offers, and prints the version and the methods.
QUERY = """
import ctypes, os, struct
gpu = int(open("/sys/class/kfd/kfd/topology/nodes/1/gpu_id").read())
settings = ctypes.create_string_buffer(4 * 40)
query = struct.pack("Q6I", ctypes.addressof(settings), 4, 0, gpu, 0, 0, 0)
query = (ctypes.c_uint64 * 4).from_buffer_copy(query)
ctypes.CDLL(None).ioctl(os.open("/dev/kfd", os.O_RDWR), ctypes.c_ulong(0xC0204B85), query)
_, count, *_, version = struct.unpack("Q6I", query)
methods = [method for *_, method, unit in struct.iter_unpack("4Q2I", settings)][:count]
print(f"{version >> 16}.{version & 0xFFFF}", *methods)
"""

# As Tensile writes them: with no .size. The code of each is three instructions and 16 bytes.
SIZELESS_KERNEL = """
.text
.globl {name}
.protected {name}
.p2align 8
.type {name},@function
{name}:
  s_mov_b32 s0, 0x12345
  s_mov_b32 s1, 1
  s_endpgm
.p2alignl 6, 0xbf800000
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_next_free_sgpr 8
  .amdhsa_next_free_vgpr 8
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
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


def test_stochastic_samples_recover_the_planted_lines(lab, product, node):
    node.arch = "gfx942"
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel, ROCM7)
    flags = ["--pc-sampling", "--pc-sampling-method=stochastic"]
    session = product.start(f"--pid={program.pid}", *flags)
    lab.await_samples(session, 4000)
    capture = product.stop_and_fetch(session)
    program.finish()

    # A failed snapshot has no PC, so one that was kept would lie outside the kernel.
    found = product.json("annotate", capture.path)
    (only,) = found["kernels"]
    assert (only["name"], only["samples"]) == (kernel.name, found["samples"])
    spots = only["instructions"]
    assert [(int(spot["offset"], 16), spot["line"]) for spot in spots] == [
        (spot.offset, spot.line) for spot in kernel.spots
    ]
    assert_planted_shares([spot["samples"] for spot in spots])
    reasons = {"ARBITER_WIN_EX_STALL", "ARBITER_NOT_WIN", "NO_INSTRUCTION_AVAILABLE"}
    assert all(spot["stalls"].keys() == reasons for spot in spots)
    assert len(found["samples_by_xcc"]) == 8

    rows = capture.rows("pc_sampling_stochastic")
    assert len(rows) == found["samples"]
    issued = [row for row in rows if row["Wave_Issued_Instruction"] == "1"]
    assert len(issued) / len(rows) == pytest.approx(16 / 62, abs=0.05)
    assert {row["Instruction_Type"].rsplit("_")[-1] for row in issued} == {"VALU"}
    assert {row["Wave_Count"] for row in rows} == {"28"}

    # Nothing is lost but the failed snapshots.
    moments = sorted({int(row["Sample_Timestamp"]) for row in rows})
    assert len(rows) / (len(moments) * 32) == pytest.approx(62 / 64, abs=0.02)

    # 2^20 cycles of 1700 MHz, on a clock whose ticks are 40 ns.
    ((usual_gap_ns, _),) = Counter(b - a for a, b in zip(moments, moments[1:])).most_common(1)
    assert usual_gap_ns == pytest.approx(2**20 / 1.7, abs=80)


@pytest.mark.parametrize("name", ["first", "last"])
def test_a_kernel_without_a_size_has_waves_on_all_its_instructions(lab, product, tmp_path, name):
    source = "".join(SIZELESS_KERNEL.format(name=each) for each in ("first", "last"))
    path = code_objects.assemble_text(source, tmp_path / "sizeless.hsaco")
    symbols = subprocess.run(["readelf", "--dyn-syms", path], capture_output=True, text=True).stdout
    assert re.search(rf" 0 FUNC .* {name}\n", symbols)

    lab.start_daemon()
    program = product.interactive(SYSTEM.program("hsa_interactive"), ["forever"])
    program.tell(f"reload {path}", f"submit {name} 1")
    (found,) = lab.annotate(lab.record(f"--pid={program.pid}"))["kernels"]
    assert found["name"] == name
    assert {int(spot["offset"], 16) for spot in found["instructions"]} == {0, 8, 12}
