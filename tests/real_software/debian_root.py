"""A newer Debian's packages in a folder, whose programs run without root or a chroot."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from support import paths
from support.process import Command, run

# The first leads scripts/debian-root to a suite with ROCm 7. The second is there for its version.
_ROCM7 = ("libamdhip64-7", "libhsa-runtime64-1")


@dataclass(frozen=True)
class DebianRoot:
    path: Path

    @staticmethod
    def install(name: str, packages: Sequence[str]) -> "DebianRoot":
        """Keeps an earlier installation, if it was made for these packages."""
        root = DebianRoot(paths.CACHE / "real-software" / name)
        wanted = [*_ROCM7, *packages]
        if list(root._listed()) != wanted:
            print(f"Unpacking {' '.join(packages)} in {root.path}", file=sys.stderr)
            script = paths.REPOSITORY / "scripts" / "debian-root"
            subprocess.run([script, root.path, *wanted], stdout=subprocess.DEVNULL, check=True)
        return root

    @property
    def libraries(self) -> Path:
        return self.path / "usr/lib/x86_64-linux-gnu"

    def versions(self) -> str:
        return ", ".join(f"{package} {version}" for package, version in self._listed().items())

    def find(self, pattern: str) -> Path:
        """Finds a path that has a version in it."""
        found = sorted(self.path.glob(pattern))
        assert found, f"{self.path} has no {pattern}"
        return found[-1]

    def command(self, program: Path, *arguments: str | Path) -> Command:
        """Runs it with the root's C library. Installing would have linked the two subfolders."""
        folders = ":".join(str(self.libraries / each) for each in ("", "blas", "llama"))
        loader = self.libraries / "ld-linux-x86-64.so.2"
        return [loader, "--library-path", folders, program, *arguments]

    def compile(self, source: str, library: str, directory: Path) -> Path:
        """Builds host code of this folder with the system's compiler and the root's ROCm."""
        program = directory / Path(source).stem
        run(
            *("c++", "-std=c++20", "-D__HIP_PLATFORM_AMD__", f"-I{paths.REPOSITORY}"),
            *("-idirafter", self.path / "usr/include", Path(__file__).with_name(source)),
            *(self.libraries / f"lib{each}.so" for each in (library, "amdhip64")),
            *("-Wl,--allow-shlib-undefined", "-o", program),
        )
        return program

    def _listed(self) -> dict[str, str]:
        file = self.path / "versions"
        lines = file.read_text().splitlines()[1:] if file.exists() else []
        return {package: version for package, version in map(str.split, lines)}
