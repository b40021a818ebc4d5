"""Starts and stops sessions on a busy program, through one connection, and watches both sides."""

import random
import statistics
import time
from dataclasses import fields
from typing import Any

from support.audit import Identity, audit
from support.footprint import Footprint
from support.grpc_client import GrpcClient
from support.product import Product
from support.record_kinds import Kind
from support.runtime import Runtime

_WINDOW_SECONDS = 0.01
_TRACES: tuple[dict[str, Any], ...] = (
    {},
    {"kinds": [Kind.HSA_CALL], "arguments": True},
    {"kinds": [Kind.HSA_CALL, Kind.KERNEL_DISPATCH], "kernel_include_regex": "relu"},
    {"pc_sampling": {}},
)
# Allocators keep a little of their peaks.
_SLACK = Footprint(private_kb=2048, shared_kb=256, descriptors=0, mappings=0)


class Cycles:
    """Starts a busy program on a product whose daemon is running, and cycles sessions on it."""

    def __init__(self, product: Product, runtime: Runtime, seed: int) -> None:
        self.random = random.Random(seed)
        self.program = product.interactive(runtime.program("hsa_steady"))
        self.grpc = GrpcClient(product)
        self.pids = {"daemon": product.daemon.pid, "program": self.program.pid}
        self.samples: dict[str, list[Footprint]] = {side: [] for side in self.pids}
        self.count = 0
        self.records = 0
        self._last_records: set[Identity] = set()

    def cycle(self) -> None:
        config = {"selector": {"pids": [self.program.pid]}, "trace": self.random.choice(_TRACES)}
        started = self.grpc.call("StartSession", config=config)
        time.sleep(_WINDOW_SECONDS)
        stopped = self.grpc.call("StopSession", id=started.id)
        assert stopped.completeness.complete, stopped
        records = audit(self.grpc, stopped)
        assert records.isdisjoint(self._last_records), f"two sessions share a record: {stopped}"
        self.grpc.call("DeleteSession", id=started.id)
        self._last_records = records
        self.count += 1
        self.records += len(records)

    def sample(self) -> None:
        for side, pid in self.pids.items():
            self.samples[side].append(Footprint.of(pid))

    def finish(self) -> None:
        """Ends the program, which fails unless its queues are still moving."""
        self.grpc.channel.close()
        assert self.program.finish() == "ready\nok\n"
        assert self.records, "no session had a record"

    def trends(self) -> list[tuple[str, int, int, bool]]:
        """What was measured, its median in the second and last quarters, and whether it is flat."""
        trends = []
        for side, samples in self.samples.items():
            quarter = len(samples) // 4
            for field in fields(Footprint):
                values = [getattr(sample, field.name) for sample in samples]
                early = statistics.median_high(values[quarter:][:quarter])
                late = statistics.median_low(values[-quarter:])
                is_flat = late <= early + getattr(_SLACK, field.name)
                trends.append((f"{side} {field.name}", early, late, is_flat))
        return trends
