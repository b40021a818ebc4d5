"""Code objects with chosen symbols, assembled when a test needs them."""

import csv
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# The assembler adds VCC and the like, and then rounds up to the hardware's granule of 16.
_IMPLICIT_SGPRS = 10

_ELF_FLAGS_OFFSET = 48
_ELF_MACHINE_GFX942 = 0x4C

_KERNEL = """
.text
.globl "{name}"
.protected "{name}"
.p2align 8
.type "{name}",@function
"{name}":
  s_endpgm
.size "{name}", 4
.rodata
.p2align 6
.amdhsa_kernel "{name}"
  .amdhsa_kernarg_size 8
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_sgpr {sgprs}
  .amdhsa_next_free_vgpr {all_vgprs}
  .amdhsa_accum_offset {vgprs}
.end_amdhsa_kernel
"""


@dataclass(frozen=True)
class Kernel:
    """A gfx90a kernel that takes one 64-bit argument and does nothing."""

    name: str
    sgprs: int = 16
    vgprs: int = 8
    agprs: int = 0

    def assembly(self) -> str:
        return _KERNEL.format(
            name=self.name,
            sgprs=self.sgprs - _IMPLICIT_SGPRS,
            vgprs=self.vgprs,
            all_vgprs=self.vgprs + self.agprs,
        )


def assemble(kernels: Iterable[Kernel], output: Path) -> Path:
    source = "".join(kernel.assembly() for kernel in kernels)
    target = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a"]
    command = ["clang-15", *target, "-x", "assembler", "-", "-o", str(output)]
    subprocess.run(command, input=source.encode(), check=True)
    return output


def compile_opencl(source: Path, output: Path, arch: str = "gfx90a") -> Path:
    """Compiles with line tables. Clang 15 knows gfx942's instructions only as gfx940's."""
    cpu = "gfx940" if arch == "gfx942" else arch
    target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-nogpulib"]
    language = ["-x", "cl", "-cl-std=CL2.0", "-O2", "-gline-tables-only"]
    subprocess.run(["clang-15", *target, *language, str(source), "-o", str(output)], check=True)
    if arch == "gfx942":
        image = bytearray(output.read_bytes().replace(b"--gfx940", b"--gfx942"))
        image[_ELF_FLAGS_OFFSET] = _ELF_MACHINE_GFX942
        output.write_bytes(image)
    return output


def recorded_kernels(recording: Path) -> dict[int, Kernel]:
    """The kernels of a recorded run, by their id in it."""
    with open(recording / "kernels.csv", newline="") as file:
        return {
            int(row["kernel_id"]): Kernel(
                name=row["symbol"].removesuffix(".kd"),
                sgprs=int(row["sgprs"]),
                vgprs=int(row["vgprs"]),
                agprs=int(row["agprs"]),
            )
            for row in csv.DictReader(file)
        }


def assemble_recording(recording: Path, output: Path) -> Path:
    """Makes the code object that hsa_replay needs for `recording`."""
    return assemble(recorded_kernels(recording).values(), output)
