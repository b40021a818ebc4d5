"""Code objects with chosen symbols, assembled when a test needs them."""

import csv
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from support import paths

# The assembler adds VCC and the like, and then rounds up to the hardware's granule of 16.
_IMPLICIT_SGPRS = 10

_ELF_FLAGS_OFFSET = 48
_ELF_MACHINES = {"gfx942": 0x4C, "gfx950": 0x4F}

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


def _run_clang(arguments: list[str], output: Path, arch: str, source: str = "") -> Path:
    """Clang 15 knows gfx942 and gfx950 only as gfx940, so its output for them is relabelled."""
    cpu = "gfx940" if arch in _ELF_MACHINES else arch
    command = ["clang-15", "-target", "amdgcn-amd-amdhsa", f"-mcpu={cpu}", *arguments]
    subprocess.run([*command, "-o", str(output)], input=source.encode(), check=True)
    if cpu != arch:
        image = bytearray(output.read_bytes().replace(b"--gfx940", f"--{arch}".encode()))
        image[_ELF_FLAGS_OFFSET] = _ELF_MACHINES[arch]
        output.write_bytes(image)
    return output


def assemble_text(source: str, output: Path, arch: str = "gfx90a") -> Path:
    return _run_clang(["-x", "assembler", "-"], output, arch, source)


def assemble(kernels: Iterable[Kernel], output: Path) -> Path:
    return assemble_text("".join(kernel.assembly() for kernel in kernels), output)


def assemble_body(name: str, body: str, output: Path, arch: str = "gfx90a") -> dict[str, int]:
    """Makes one kernel of `body`, and returns the offset of each label in that."""
    source = Kernel(name).assembly().replace("  s_endpgm\n", body)
    source = source.replace(f'.size "{name}", 4', "")  # Hand-written code often has no size.
    assemble_text(source, output, arch)
    symbols = subprocess.check_output(["llvm-nm-15", str(output)], text=True).splitlines()
    labels = {label: int(at, 16) for at, kind, label in map(str.split, symbols) if kind in "tT"}
    return {label: address - labels[name] for label, address in labels.items()}


def compile_hip(source: Path, output: Path, *flags: str) -> Path:
    """Compiles only the code for gfx90a, into an ELF file."""
    device_only = ["--offload-arch=gfx90a", "--cuda-device-only", "--no-gpu-bundle-output", "-c"]
    command = ["hipcc", *device_only, "-O2", "-Wno-unused-command-line-argument", *flags]
    subprocess.run([*command, source.name, "-o", str(output)], cwd=source.parent, check=True)
    return output


def compile_opencl(source: Path, output: Path, arch: str = "gfx90a") -> Path:
    """Compiles with line tables."""
    flags = ["-nogpulib", "-x", "cl", "-cl-std=CL2.0", "-O2", "-gline-tables-only"]
    return _run_clang([*flags, str(source)], output, arch)


def compile_test_kernels(directory: Path, arch: str) -> Path:
    """The test programs' kernels for another GPU, to be named in ROCPROFD_TEST_KERNELS."""
    source = paths.REPOSITORY / "tests/programs/kernels.cl"
    return compile_opencl(source, directory / "kernels.hsaco", arch)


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
