"""What each application is made of, and what it is asked to do."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from real_software import llama, rccl
from real_software.recording import Recording
from support.rccl_job import ON_LOOPBACK


@dataclass(frozen=True)
class Application:
    packages: tuple[str, ...]
    # Returns anything more that its line should say.
    run: Callable[[Recording], str | None]


def _gemm(recording: Recording, precision: str) -> None:
    root = recording.root
    problem = f"{precision} -m 512 -n 512 -k 512 --iters 200"
    recording.run(
        root.command(root.find("usr/libexec/rocm/*/rocblas-bench"), *problem.split()),
        {"ROCBLAS_TENSILE_LIBPATH": root.find("usr/lib/*/rocblas/*/library")},
    )
    recording.assert_ran("^Cijk_")


def _rocblas(recording: Recording) -> str:
    _gemm(recording, "--function gemm --precision f32_r")

    # This kernel is in a large code object, which HIP loads from memory after many others.
    directory = recording.directory / "sampled"
    directory.mkdir()
    with Recording(directory, recording.root, ["--pc-sampling"]) as sampled:
        sampled.kernel_times = ["5ms"]
        _gemm(sampled, "--function gemm_ex --precision bf16_r --compute_type f32_r")
        hottest = sampled.annotate()["kernels"][0]
        megabytes = sampled.capture.path.stat().st_size / (1 << 20)
    instructions = [each["instruction"] for each in hottest["instructions"]]
    assert hottest["name"].startswith("Cijk_") and instructions and all(instructions), hottest
    return f"its bf16 GEMM is annotated, from a capture of {megabytes:.1f} MB"


def _rocfft(recording: Recording) -> None:
    root = recording.root
    recording.run(root.command(root.compile("transforms.cc", "rocfft", recording.directory)))
    recording.assert_ran("^fft_")


def _opencl(recording: Recording) -> None:
    root = recording.root
    recording.run(
        root.command(root.path / "usr/bin/clpeak", "--compute-sp", "--kernel-latency"),
        {"OCL_ICD_VENDORS": root.path / "etc/OpenCL/vendors"},
    )
    recording.assert_ran("^compute_sp_")


def _rccl(recording: Recording) -> str:
    root = recording.root
    ranks = recording.node.gpus = 2
    program = root.compile("collectives.cc", "rccl", recording.directory)
    rank = shlex.join(map(str, root.command(program, "id")))
    job = [f"RANK={i} {rank} & pid{i}=$!" for i in range(ranks)]
    job += [f"wait $pid{i}" for i in range(ranks)]
    recording.run(
        ["sh", "-ec", "\n".join(job)],
        ON_LOOPBACK | {"WORLD_SIZE": str(ranks)},
        rendezvous=[f"ncclDevKernel={ranks}"],
    )
    recording.assert_ran("ncclDevKernel")
    directory = recording.directory / "communicators"
    directory.mkdir()
    rccl.check_communicators(directory, root)
    return f"{ranks} ranks; splits, graphs and non-blocking communicators are followed"


APPLICATIONS = {
    "llama.cpp": Application(("llama.cpp-tools", "libggml0-backend-hip"), llama.serve),
    "rocblas": Application(("librocblas5-bench",), _rocblas),
    "rocfft": Application(("librocfft-dev", "libamdhip64-dev"), _rocfft),
    "opencl": Application(("rocm-opencl-icd", "clpeak"), _opencl),
    "rccl": Application(("librccl-dev",), _rccl),
}
