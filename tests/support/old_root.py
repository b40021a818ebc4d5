"""A root directory that has glibc 2.28, ROCm 6.3.3 in a folder of its own, and nothing else."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from support import paths
from support.paths import OLD_GLIBC
from support.process import Process, Processes, run
from support.runtime import skip_outside_ci

_ROCM = Path(os.environ.get("ROCPROFD_ROCM6_PREFIX", paths.CACHE / "rocm-6.3.3"))
_ENTER = """
for tree in dev proc sys; do mount --rbind "/$tree" "$0/$tree"; done
mount --bind -o ro "$1" "$0/rocm"
shift
exec env --ignore-environment /usr/sbin/chroot "$0" "$@"
"""


class OldRoot:
    def __init__(self, directory: Path, processes: Processes) -> None:
        if os.geteuid() != 0 or not OLD_GLIBC.is_dir() or not _ROCM.is_dir():
            skip_outside_ci("this needs root, and the glibc 2.28 and ROCm 6.3.3 of scripts/setup")
        self._directory, self._processes = directory, processes
        shutil.copytree(OLD_GLIBC / "lib64", directory / "lib64", symlinks=True)
        for folder in ("/dev", "/etc", "/proc", "/rocm", "/run", "/sys", "/tmp", "/var"):
            self.make(folder)

    def make(self, folder: str) -> Path:
        """Returns one of its folders, as the test can reach it."""
        path = self._directory / folder.lstrip("/")
        path.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, path: str, text: str) -> None:
        (self._directory / path.lstrip("/")).write_text(text)

    def spawn(self, *command: str) -> Process:
        enter: list[str | Path] = ["unshare", "--mount", "sh", "-ec", _ENTER]
        return self._processes.spawn([*enter, self._directory, _ROCM, *command])

    def unresolved(self, folder: str) -> dict[str, list[str]]:
        """What the loader cannot find for each ELF file in a folder, as `ldd -r` would say."""
        files = [path for path in self.make(folder).rglob("*") if path.is_file()]
        found = {}
        for path in (each for each in files if each.read_bytes().startswith(b"\x7fELF")):
            traced = subprocess.run(
                ["/lib64/ld-2.28.so", f"/{path.relative_to(self._directory)}"],
                env=dict.fromkeys(["LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"], "1"),
                preexec_fn=lambda: os.chroot(self._directory),
                capture_output=True,
                text=True,
            )
            assert traced.returncode == 0 and traced.stdout, traced.stderr
            missing = re.findall(r".*not found", traced.stdout)
            found[path.name] = missing + traced.stderr.splitlines()
        return found

    def link(self, name: str, *inputs: str | Path) -> str:
        """Makes a program for this glibc, and returns its path in the root."""
        folders = f"--sysroot={OLD_GLIBC}", f"-B{OLD_GLIBC}/usr/lib64", f"-L{OLD_GLIBC}/usr/lib64"
        output = self.make("/programs") / name
        run("cc", *folders, *inputs, "-lm", "-static-libgcc", "-o", output)
        return f"/programs/{name}"

    def hip_example(self) -> str:
        names = "libamdhip64.so", "libstdc++.so.6", "libgcc_s.so.1"
        libraries = [_ROCM / "lib" / name for name in names]
        example = paths.BUILD / "examples/hip/example_object.o"
        options = "-Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath=/rocm/lib"
        return self.link("train", example, *libraries, options)
