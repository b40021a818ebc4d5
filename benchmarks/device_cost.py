"""What tracing costs kernels that run back to back on this machine's first GPU.

A traced packet gains a signal, which the GPU must stamp and complete before the next kernel.
scripts/acceptance runs this, since only a physical GPU can say what that takes.
"""

import contextlib
import io
import tempfile
from pathlib import Path

from rig import Rig, Series, Worker
from rows import Baseline, Row, markdown
from support.acceptance import RealNode
from support.runtime import SYSTEM

_ROUNDS = 21
_KERNELS_PER_BATCH = 512


def measure(rig: Rig) -> list[Row]:
    program = SYSTEM.program("hsa_workloads")
    processes = rig.processes.spawn([program]), rig.spawn(program), rig.spawn(program)
    plain, idle, traced = (Series(Worker(p, None), "chains", _KERNELS_PER_BATCH) for p in processes)
    session = rig.record(traced.worker, "--kernel-trace")
    rig.interleave(_ROUNDS, plain, idle, traced)
    account = rig.settle(session, traced.operations)
    for process in processes:
        process.finish()
    baseline = Baseline("no agent", plain.median)
    return [
        Row("A back-to-back kernel with no session", idle.median, "ns", baseline=baseline),
        Row("A traced back-to-back kernel", traced.median, "ns", None, baseline, account=account),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="rocprofd-device-cost-") as directory:
        rig = Rig(Path(directory), [SYSTEM], effort=1, node_type=RealNode)
        try:
            rig.start_daemon()
            print(markdown(measure(rig)))
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                rig.close()


if __name__ == "__main__":
    main()
