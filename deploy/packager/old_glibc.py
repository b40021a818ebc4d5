"""Supplies what this machine's glibc has and 2.28 lacks.

Most such functions are old ones with a new version, given when glibc 2.34 moved them into libc.
Each of those becomes a jump to the old version. newer_functions.c has those that are really new.
"""

import re
from collections import defaultdict
from pathlib import Path

from packager.tools import REPOSITORY, PackagingError, compiler_file, run, symbols_of

OLDEST = (2, 28)
SONAME = "libnewer-glibc-rocprofd.so"
_SOURCES = (
    Path(__file__).with_name("newer_functions.c"),
    REPOSITORY / "agent-lib/core/portability/find_object.cc",
)
# Where glibc 2.28 has the functions that moved. Its loader insists on the right library.
OLD_LIBRARIES = {
    "libdl.so.2": r"dl(addr1?|close|error|info|m?open|v?sym)$",
    "libpthread.so.0": r"(__)?pthread_|sem_",
    "librt.so.1": r"aio_|mq_|shm_|timer_",
}


def _number(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def is_too_new(version: str) -> bool:
    return version.startswith("GLIBC_") and not (2,) <= _number(version) <= OLDEST


def _version_script(names: dict[str, list[str]]) -> str:
    def node(version: str) -> str:
        listed = "".join(f"{name}; " for name in names[version])
        return f"{version} {{ {listed and 'global: '}{listed}}};\n"

    return "".join(map(node, sorted(names, key=_number)))


class OldGlibc:
    """A relinked program takes `archive` and then `stubs`. Other files load `library`."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self._directory = directory
        self._newest: dict[str, str] = {}
        self._versions: set[str] = set()
        moved = self._find_moved_functions()
        self.stubs = [self._make_stub(soname, moved[soname]) for soname in OLD_LIBRARIES]
        jumps = {name: old for functions in moved.values() for name, old in functions.items()}
        objects = [self._compile(source) for source in (self._write_jumps(jumps), *_SOURCES)]
        self.archive = directory / "libnewer-glibc.a"
        run("ar", "rcs", self.archive, *objects)
        defined = run("nm", "--extern-only", "--defined-only", "-j", *objects).split()
        self._supplied = {name: self._newest[name] for name in defined if name in self._newest}
        self.library = self._link_library(objects)

    def check(self, file: Path, has_library: bool) -> None:
        """Raises unless glibc 2.28 can load the file."""
        lacking = sorted(
            f"{symbol.name}@{symbol.version}"
            for symbol in symbols_of(file)
            if symbol.is_imported and is_too_new(symbol.version)
            if not has_library or self._supplied.get(symbol.name) != symbol.version
        )
        if lacking:
            raise PackagingError(
                f"{file.name} needs {', '.join(lacking)}, which glibc 2.28 lacks; build the "
                "packages on Debian 12, or add those to deploy/packager/newer_functions.c"
            )

    def _find_moved_functions(self) -> dict[str, dict[str, str]]:
        """For each old library, the last old version of each function that now has a newer one."""
        moved: dict[str, dict[str, str]] = defaultdict(dict)
        for soname in ("libc.so.6", "libm.so.6"):
            path = compiler_file(soname)
            assert path
            symbols = [each for each in symbols_of(path) if _number(each.version)]
            self._versions |= {each.version for each in symbols}
            newest = {each.name: each.version for each in symbols if each.is_default}
            self._newest |= newest
            for symbol in sorted(symbols, key=lambda each: _number(each.version)):
                if not symbol.is_function or is_too_new(symbol.version):
                    continue
                homes = [old for old, form in OLD_LIBRARIES.items() if re.match(form, symbol.name)]
                if is_too_new(newest.get(symbol.name, "")) and (homes or soname == "libm.so.6"):
                    moved[(*homes, soname)[0]][symbol.name] = symbol.version
        return moved

    def _make_stub(self, soname: str, functions: dict[str, str]) -> Path:
        """Stands for an old library while linking, so that the loader is asked for that one."""
        source, script, stub = (self._directory / f"{soname}{end}" for end in (".s", ".map", ""))
        source.write_text(
            "".join(
                f".globl stub_{name}\n.type stub_{name}, @function\nstub_{name}: ret\n"
                f".symver stub_{name}, {name}@{version}, remove\n"
                for name, version in functions.items()
            )
        )
        script.write_text(_version_script({version: [] for version in functions.values()}))
        options = f"-Wl,-soname={soname},--version-script={script},-z,noexecstack"
        run("cc", "-shared", "-nostdlib", options, source, "-o", stub)
        return stub

    def _write_jumps(self, functions: dict[str, str]) -> Path:
        source = self._directory / "jumps.s"
        source.write_text(
            "".join(
                f'.section .text.{name}, "ax"\n.globl {name}\n.type {name}, @function\n'
                f"{name}: jmp old_{name}@PLT\n.symver old_{name}, {name}@{version}\n"
                for name, version in functions.items()
            )
        )
        return source

    def _compile(self, source: Path) -> Path:
        result = self._directory / f"{source.stem}.o"
        flags = ["-O2", "-fPIC", "-ffunction-sections", "-Wall", "-Wextra", "-Wa,--noexecstack"]
        flags += ["-std=c++20", "-fno-exceptions"] if source.suffix == ".cc" else []
        run("cc", *flags, "-c", source, "-o", result)
        return result

    def _link_library(self, objects: list[Path]) -> Path:
        """The library defines each of glibc's versions, so that a file can ask it for them.

        The loader takes a symbol from the first library that has it in the right version. So where
        the node's glibc is new enough, and comes first, nothing of this library is used.
        """
        names: dict[str, list[str]] = {version: [] for version in self._versions}
        for name, version in self._supplied.items():
            names[version].append(name)
        script, library = self._directory / "versions.map", self._directory / SONAME
        script.write_text(_version_script(names))
        options = f"-Wl,-soname={SONAME},--version-script={script},-z,defs,--strip-all"
        run("cc", "-shared", options, *objects, *self.stubs, "-lm", "-o", library)
        self.check(library, has_library=False)
        return library
