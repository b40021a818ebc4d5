"""What the tests of PC sampling share."""

import re
import subprocess
from pathlib import Path

from support.planted_kernel import PlantedKernel
from support.process import Process
from support.product import Capture, Environment, Json, Product
from support.runtime import ROCM6, ROCM7, Runtime
from support.waiting import wait_until

ALLOW_ALL = ("--allow-kfd-sampling", "--allow-bar-sampling")
DEBUGFS = "sys/kernel/debug/dri/0000:11:00.0"


def busy_program(runtime: Runtime) -> Path:
    return runtime.require().program("hsa_busy")


def newer_disassembler() -> Path:
    """The folder of ROCm 6's libraries, whose comgr knows gfx942."""
    listing = subprocess.check_output(["ldd", busy_program(ROCM6)], text=True)
    return Path(re.findall(r"=> (\S+libhsa-runtime\S+)", listing)[0]).parent


class Lab:
    """A daemon, and programs that run planted kernels."""

    def __init__(self, product: Product) -> None:
        self.product = product

    def kernel(self, name: str = "planted") -> PlantedKernel:
        kernel = PlantedKernel(self.product.directory, name, self.product.node.arch)
        self.product.node.pc_weights.append(kernel.rule)
        return kernel

    def start_daemon(self, *flags: str) -> None:
        self.product.start_daemon("--sampling-cpu-percent=50", *flags)

    def run(
        self,
        kernel: PlantedKernel,
        runtime: Runtime = ROCM7,
        agent: bool = True,
        env: Environment | None = None,
        wipe: bool = True,
    ) -> Process:
        program = busy_program(runtime)
        if agent:
            process = self.product.spawn(program, kernel_times=["5ms"], env=env)
        else:
            command = self.product.node.command(program, kernel_times=["5ms"])
            process = self.product.processes.spawn(command)
        process.expect("ready")
        process.tell(f"{'run' if wipe else 'keep'} {kernel.path} {kernel.name}")
        if agent:
            wait_until(lambda: self.product.agent_state(process.pid) in ("IDLE", "RECORDING"))
        return process

    def file(self, path: str) -> Path:
        """Returns a file of the virtual node's sysfs or debugfs, for a test to change."""
        self.product.processes.run(self.product.node.command("true"))
        return self.product.node.directory / "machine/root" / path

    def await_samples(self, session: str, more: int = 2000) -> None:
        goal = self.product.samples(session) + more
        wait_until(lambda: self.product.samples(session) >= goal, f"{goal} samples")

    def record(self, *flags: str, samples: int = 2000) -> Capture:
        session = self.product.start("--pc-sampling", *flags)
        self.await_samples(session, samples)
        return self.product.stop_and_fetch(session)

    def annotate(self, capture: Capture, *flags: str) -> Json:
        return self.product.json("annotate", capture.path, *flags)

    def refusal(self, *flags: str, status: int = 1) -> str:
        return self.product.error("session", "start", "--pc-sampling", *flags, status=status)
