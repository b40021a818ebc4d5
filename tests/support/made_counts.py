"""Captures with hardware counts that a test chooses, under the product's own definitions."""

import functools
import math
import re
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from support.made_capture import US, Fields, MadeCapture, MadeProcess, gpu_id, json_of
from support.record_kinds import Kind

Counts = Mapping[str, int | Sequence[int]]

CUT_SHORT, NOT_ALONE = 3, 4

# Name, CUs, XCCs, shader engines, MHz, and the memory's bits and MHz.
_GPUS = {
    "gfx90a": ("MI210", 104, 1, 8, 1700, 4096, 1600),
    "gfx942": ("MI300X", 304, 8, 32, 2100, 8192, 1300),
    "gfx950": ("MI350X", 256, 8, 32, 2200, 0, 0),
}
_COUNTERS_OF_BLOCK = {"GRBM": 2, "SQ": 8, "TCC": 4, "TCP": 4}
ROOFLINE = (
    "FLOPS FLOPS_VALU FLOPS_MFMA HBM_BYTES HBM_READ_BYTES HBM_WRITE_BYTES L2_BYTES L1_BYTES "
    "L2CacheHit L1CacheHit OccupancyPercent LDS_CONFLICT_PERCENT VALUBusy MfmaUtil SQ_WAVES"
).split()


@functools.cache
def _catalog(architecture: str) -> dict[str, Fields]:
    (listed,) = json_of("counters", "--gpu", architecture)["lists"]
    return {definition["name"]: definition for definition in listed["definitions"]}


class MadeCounts:
    """A capture with counts. Without `groups`, each group is filled up to its blocks' limits."""

    def __init__(
        self,
        path: Path,
        names: Sequence[str] = (),
        groups: Sequence[Sequence[str]] = (),
        architecture: str = "gfx942",
    ) -> None:
        self.capture = MadeCapture(path)
        self.process = self.capture.process()
        self.now = 0
        self._catalog = _catalog(architecture)
        model, cus, self._xccs, engines, megahertz, width, memory = _GPUS[architecture]
        self._engines = engines // self._xccs
        properties = {"simd_count": 4 * cus, "simd_per_cu": 4, "num_xcc": self._xccs}
        self._constants = dict(properties)
        properties |= {"max_engine_clk_fcompute": megahertz}
        properties |= {"mem_width": width, "mem_clk_max": memory}
        for gpu in self.capture.gpus:
            gpu |= {"name": model, "architecture": architecture, "compute_units": cus}
            gpu["properties"] = properties

        self._definitions: dict[str, Fields] = {}
        for name in names or ROOFLINE:
            self._define(name)
        self.groups = groups or self._fill_groups()
        self._ids = list(self._definitions)
        self.plan: Fields = {
            "gpu_ids": [gpu["gpu_id"] for gpu in self.capture.gpus],
            "architecture": architecture,
            "names": names or ROOFLINE,
            "definitions": list(self._definitions.values()),
            "groups": [{"counters": list(map(self._ids.index, group))} for group in self.groups],
            "constants": self._constants,
        }
        request = {"names": names, "roofline": not names}
        self.capture.session = {
            "config": {"trace": {"counting": {"request": request}}},
            "counting": {"plans": [self.plan]},
        }

    @property
    def counters(self) -> list[str]:
        return [name for name, each in self._definitions.items() if not each.get("formula")]

    def _define(self, name: str) -> None:
        if name in self._definitions or name in self._constants or name in ("reduce", "sum", "max"):
            return
        reduced = {"name": name, "formula": f"reduce({name[:-4]},{name[-3:]})"}
        definition = self._definitions[name] = dict(self._catalog.get(name, reduced))
        for part in re.findall(r"[A-Za-z_]\w*", definition.get("formula", "")):
            self._define(part)
        if block := definition.get("block"):
            instances = {"TCC": 16, "TCP": 2}.get(block, 1)
            extents = (self._xccs, instances, self._engines if block in ("SQ", "TCP") else 1)
            definition["dimensions"] = [
                {"name": dimension, "extent": extent}
                for dimension, extent in zip(("XCC", "INSTANCE", "SHADER_ENGINE"), extents)
            ]

    def _fill_groups(self) -> list[list[str]]:
        groups: dict[int, list[str]] = {}
        for block, limit in _COUNTERS_OF_BLOCK.items():
            of_block = [name for name in self.counters if self._definitions[name]["block"] == block]
            for place, name in enumerate(of_block):
                groups.setdefault(place // limit, []).append(name)
        return [[*{*group, *groups[0][:1]}] for group in groups.values()]

    def _add(
        self, owner: MadeProcess, kind: int, group: int, ns: int, counts: Counts, **fields: Any
    ) -> None:
        """A number is spread over all of its counter's places, as evenly as it goes."""
        for name in self.groups[group]:
            extents = [each["extent"] for each in self._definitions[name]["dimensions"]]
            size, values = math.prod(extents), counts.get(name, 0)
            if isinstance(values, int):
                values = [(values + place) // size for place in range(size)]
            data = struct.pack(f"<{size}Q", *values) + name.encode()
            fields |= dict(zip(("xccs", "instances", "engines"), extents))
            fields |= {"counter_id": self._ids.index(name), "group": group, "sum": sum(values)}
            owner.add(kind, self.now, self.now + ns, data=data.hex(), **fields)
        self.now += ns

    def dispatch(
        self, kernel: str | bytes, ns: int, counts: Counts, group: int = 0, **fields: Any
    ) -> None:
        """Counting begins 5 us before the kernel, and ends 5 us after it."""
        status = fields.pop("status", 0)
        shape = {f"{size}_{axis}": 1 for size in ("grid", "workgroup") for axis in "yz"}
        shape |= {"grid_x": 1 << 20, "workgroup_x": 256} | fields
        self.process.kernel(kernel, self.now + 5 * US, self.now + 5 * US + ns, **shape)
        shape |= {"dispatch_id": len(self.process.records[Kind.KERNEL_DISPATCH]), "status": status}
        shape |= {"kernel_id": self.process.symbol(kernel), "gpu_id": gpu_id(0)}
        self._add(self.process, Kind.DISPATCH_COUNTS, group, ns + 10 * US, counts, **shape)

    def kernel(self, kernel: str | bytes, ns: int, counts: Counts, **fields: Any) -> None:
        """Adds one dispatch of the kernel for each group of counters."""
        for group in range(len(self.groups)):
            self.dispatch(kernel, ns, counts, group, **fields)

    def interval(self, ns: int, counts: Counts, group: int = 0) -> None:
        self._add(self.capture.devices, Kind.DEVICE_COUNTS, group, ns, counts, gpu_id=gpu_id(0))

    def write(self) -> Path:
        # With this size, blocks end in the middle of passes.
        return self.capture.write(records_per_block=7)
