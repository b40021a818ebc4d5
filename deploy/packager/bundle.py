"""A folder of the libraries that installed files load, made to run on glibc 2.28."""

import os
import re
import shutil
from pathlib import Path

from packager import old_glibc
from packager.old_glibc import OldGlibc, is_too_new
from packager.tools import libraries_of, needed, run, symbols_of

_SYMBOL_BYTES, _INFO_OFFSET, _GLOBAL = 24, 4, 0x10


def _private(soname: str) -> str:
    """Renames our copy, or the loader would hand it to whatever else asks for the library."""
    return soname.replace(".so", "-rocprofd.so", 1)


def _drop_uniqueness(library: Path) -> None:
    """Makes GNU_UNIQUE symbols global, or the loader would share them with the node's copy."""
    table = re.search(r"\.dynsym +DYNSYM +\w+ (\w+)", run("readelf", "--wide", "-S", library))
    assert table
    unique = [symbol.index for symbol in symbols_of(library) if symbol.is_unique]
    contents = bytearray(library.read_bytes())
    for index in unique:
        info = int(table[1], 16) + index * _SYMBOL_BYTES + _INFO_OFFSET
        contents[info] = _GLOBAL | contents[info] & 0xF
    library.write_bytes(contents)


class Bundle:
    def __init__(self, directory: Path, glibc: OldGlibc) -> None:
        self._directory, self._glibc = directory, glibc
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(glibc.library, directory / old_glibc.SONAME)
        # The path that each bundled library was copied from, by soname.
        self.libraries: dict[str, Path] = {}

    def serve(self, file: Path) -> None:
        """Copies the libraries that the file loads, and makes it load those copies."""
        new = {n: path for n, path in libraries_of(file).items() if n not in self.libraries}
        self.libraries |= new
        for soname, path in new.items():
            copy = self._directory / _private(soname)
            shutil.copyfile(path, copy)
            _drop_uniqueness(copy)
            run("patchelf", "--set-soname", copy.name, copy)
            self._redirect(copy)
        self._redirect(file)

    def _redirect(self, file: Path) -> None:
        self._glibc.check(file, has_library=True)
        names = needed(file)
        changes = {name: _private(name) for name in names if name in self.libraries}
        is_new = any(each.is_imported and is_too_new(each.version) for each in symbols_of(file))
        if is_new:
            changes |= {name: old_glibc.SONAME for name in ("libc.so.6", "libm.so.6")}
        if not changes:
            return
        run("patchelf", *(w for pair in changes.items() for w in ("--replace-needed", *pair)), file)
        if is_new:
            # The node's glibc goes first, so that the loader takes from it all that it has. Also,
            # a preload that calls the next dladdr(), as the agent does, must not be sent back to
            # itself.
            first = ("libc.so.6", "libm.so.6", *old_glibc.OLD_LIBRARIES)
            run("patchelf", *(word for name in first for word in ("--add-needed", name)), file)
        path = os.path.relpath(self._directory, file.parent)
        run("patchelf", "--set-rpath", f"$ORIGIN/{path}", file)
