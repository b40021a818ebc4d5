"""What only a recent RCCL has: splits, graphs, and communicators that do not block."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from real_software.debian_root import DebianRoot
from support.process import Processes
from support.product import Json
from support.rccl_job import RcclJob
from support.waiting import wait_until

# Each with the communicator, the sequence number and the bytes that its record must have.
_CALLS = [
    ("AllReduce world 1", "world", 1, 4),
    ("AllGather reversed 2", "reversed", 1, 16),
    ("AllReduce late 3", "late", 1, 12),
    ("AllToAll late_child 4", "late_child", 1, 32),
    ("AllReduce late 5", "late", 2, 20),
]


@contextmanager
def _started(directory: Path, root: DebianRoot) -> Iterator[RcclJob]:
    with closing(Processes()) as processes:
        with closing(RcclJob(directory, processes, root, nodes=1, gpus=2)) as job:
            job.nodes[0].start_daemon()
            job.start(is_held=False)
            yield job


def check_communicators(directory: Path, root: DebianRoot) -> None:
    with _started(directory, root) as job:
        product = job.nodes[0]
        job.tell("create world", "create_nonblocking late", "split late_child late 0 0")
        for rank in job.all_but():
            splits = f"split alone world {rank - 1} 0", f"split reversed world 0 {-rank}"
            job.send(*splits, to=[rank])
        job.await_answers(2)

        session = product.start()
        for command, *_ in _CALLS:
            job.tell(command, "sync")
        job.tell("capture", "AllReduce world 6", "end_capture")
        job.tell("replay", "AllReduce world 7", "sync")
        capture = product.stop_and_fetch(session)

        rows = capture.rows("collective_trace")
        expected = [*_CALLS, ("", "world", 0, 24), ("", "world", 2, 28)]
        ids: dict[str, str] = {}
        for rank, process in enumerate(job.ranks):
            own = [row for row in rows if row["pid"] == str(process.pid)]
            for row, (_, name, sequence, size) in zip(own, expected, strict=True):
                assert ids.setdefault(name, row["communicator"]) == row["communicator"], row
                assert int(row["rank"]) == (1 - rank if name == "reversed" else rank), row
                assert (int(row["sequence"]), int(row["bytes"])) == (sequence, size), row
                assert bool(row["transfer_ns"]) == (sequence != 0), row
        assert len(set(ids.values()) - {"0"}) == len(ids), ids
        replayed = [row for row in capture.report()["collectives"] if row["bytes"] is None]
        assert [row["kernels"] for row in replayed] == [2], replayed

        def stalls() -> Json:
            client = product.client("--json", "hang", "--threshold=1s")
            return client.wait() and json.loads(client.stdout)["jobs"][0]["collectives"]

        job.tell("AllToAll late_child 4", to=[0])
        found: Json = wait_until(stalls, "the stall")
        (stall,) = found
        assert (stall["cause"], stall["call"]["sequence"]) == ("never_called", 2), stall
        assert [party["rank"] for party in stall["odd"]] == [1], stall
