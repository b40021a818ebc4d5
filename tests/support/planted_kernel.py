"""A kernel whose waves the virtual GPU is told to keep at three instructions, 70:20:10."""

import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import code_objects

WEIGHTS = (70, 20, 10)

_SOURCE = """kernel void {name}(global volatile float* values) {{
  if (!values) return;
  values[1] = __builtin_amdgcn_sinf(values[0]);
  values[2] = __builtin_amdgcn_cosf(values[1]);
  values[3] = __builtin_amdgcn_rsqf(values[2]);
}}
"""
_LINES = {"v_cos_f32": 4, "v_rsq_f32": 5, "v_sin_f32": 3}


@dataclass(frozen=True)
class Spot:
    offset: int
    instruction: str
    line: int


class PlantedKernel:
    """`spots` has the hottest instruction first. It comes from llvm-objdump, not the product."""

    def __init__(
        self, directory: Path, name: str = "planted", arch: str = "gfx90a", file_name: str = ""
    ) -> None:
        self.name = name
        self.source = directory / f"{file_name or name}.cl"
        self.source.write_text(_SOURCE.format(name=name))
        # The disassembler knows gfx942's instructions only as gfx940's.
        known_arch = "gfx940" if arch == "gfx942" else arch
        self.path = self.source.with_suffix(".hsaco")
        code_objects.compile_opencl(self.source, self.path, known_arch)
        command = ["llvm-objdump-15", "-d", f"--mcpu={known_arch}", str(self.path)]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = re.findall(r"^\t(.*?) *// ([0-9A-F]+):", listing, re.MULTILINE)
        entry = int(rows[0][1], 16)
        self.spots = [
            next(Spot(int(at, 16) - entry, text, line) for text, at in rows if mnemonic in text)
            for mnemonic, line in _LINES.items()
        ]
        if arch != known_arch:
            code_objects.compile_opencl(self.source, self.path, arch)
        self.path.chmod(0o644)

    @property
    def rule(self) -> str:
        """The value for the virtual GPU's --pc-weights."""
        weights = (f"{spot.offset:#x}:{weight}" for spot, weight in zip(self.spots, WEIGHTS))
        return f"{self.name}={','.join(weights)}"

    def assert_found_in(self, kernel: dict[str, Any]) -> None:
        """`kernel` is one of those in `annotate --json`."""
        assert kernel["name"] == self.name
        rows = kernel["instructions"]
        assert [Spot(int(r["offset"], 16), r["instruction"], r["line"]) for r in rows] == self.spots
        assert {row["file"] for row in rows} == {str(self.source)}
        assert_planted_shares([row["samples"] for row in rows])


def assert_planted_shares(counts: list[int]) -> None:
    """Allows six standard errors, which chance exceeds twice in a billion times."""
    total = sum(counts)
    assert len(counts) == len(WEIGHTS)
    for count, weight in zip(counts, WEIGHTS):
        share = weight / 100
        assert abs(count - total * share) < 6 * math.sqrt(total * share * (1 - share)), counts
