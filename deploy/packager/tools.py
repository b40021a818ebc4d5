"""Runs the programs that do the work, and reads ELF files through them."""

import functools
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
# glibc is never bundled, so that users, groups and hosts are looked up as the node has set it up.
GLIBC = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
}


class PackagingError(Exception):
    """An error whose text is shown to the user, without a traceback."""


def run(*command: str | Path, cwd: Path | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    except FileNotFoundError:
        raise PackagingError(f"{command[0]} is missing; run scripts/setup --product") from None
    if done.returncode != 0:
        raise PackagingError(f"{command[0]} failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


def elf_files(directory: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    files = (path for path in sorted(directory.rglob("*")) if not path.is_symlink())
    return [path for path in files if path.is_file() and is_elf(path)]


def needed(file: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", file))


def libraries_of(file: Path) -> dict[str, Path]:
    """Returns the libraries beyond glibc that the file loads on this machine, by soname."""
    found = re.findall(r"^\t(\S+) => (/\S+|not found)", run("ldd", file), re.M)
    if missing := [name for name, path in found if path == "not found"]:
        raise PackagingError(f"{file} needs {', '.join(missing)}, which this machine lacks")
    return {name: Path(path) for name, path in found if name not in GLIBC}


@dataclass(frozen=True)
class Symbol:
    index: int
    name: str
    version: str
    is_default: bool
    is_function: bool
    is_unique: bool
    # A variable that a program has copied from a library counts as imported too.
    is_imported: bool


def symbols_of(file: Path) -> list[Symbol]:
    row = r"^ *(\d+): \S+ +\S+ (\w+) +(\w+) +\w+ +(\w+) ([^@\s]+)(@*)(\S*)( \(\d+\))?$"
    return [
        Symbol(
            int(index),
            name,
            version,
            is_default=marks == "@@",
            is_function=kind in ("FUNC", "IFUNC"),
            is_unique=binding == "UNIQUE",
            is_imported=section == "UND" or bool(requirement),
        )
        for index, kind, binding, section, name, marks, version, requirement in re.findall(
            row, run("readelf", "--wide", "--dyn-syms", file), re.M
        )
    ]


@functools.cache
def compiler_file(name: str) -> Path | None:
    """Returns where the compiler finds a library, or None if it does not."""
    path = Path(run("c++", f"-print-file-name={name}").strip())
    return path.resolve() if path.is_absolute() else None
