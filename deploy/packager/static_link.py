"""Links a program of the build again, with every library but glibc inside it.

Such a program exports nothing. So it can load the node's ROCm, whose C++ library may be older or
newer than ours, without the two meeting.
"""

import shlex
from pathlib import Path

from packager.old_glibc import OldGlibc
from packager.tools import PackagingError, compiler_file, libraries_of, run

_FROM_THE_COMPILER = {"libstdc++", "libgcc_s"}
# Debian has no archive of {fmt}, whose headers have all of its code.
_FMT = """
#include <fmt/format-inl.h>
namespace fmt::detail {
template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
template locale_ref::locale_ref(const std::locale&);
template auto locale_ref::get<std::locale>() const -> std::locale;
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl(locale_ref) -> char;
template void buffer<char>::append(const char*, const char*);
template void vformat_to(buffer<char>&, string_view, basic_format_args<buffer_context<char>>,
                         locale_ref);
}
"""


def _stem(library: str) -> str:
    return Path(library).name.partition(".so")[0]


class StaticLinker:
    def __init__(self, build: Path, glibc: OldGlibc, directory: Path) -> None:
        self._build, self._glibc = build, glibc
        self._fmt = directory / "fmt.o"
        (directory / "fmt.cc").write_text(_FMT)
        run("c++", "-std=c++20", "-O2", "-fPIE", "-c", directory / "fmt.cc", "-o", self._fmt)
        # The libraries that have been linked in, whose licences the packages must carry.
        self.libraries: set[Path] = set()

    def link(self, built: Path, result: Path) -> bool:
        """Returns false, and does nothing, if one of its libraries has no archive."""
        libraries = libraries_of(built)
        stems = {_stem(soname) for soname in libraries} - _FROM_THE_COMPILER - {"libfmt"}
        archives = [compiler_file(f"{stem}.a") for stem in sorted(stems)]
        if None in archives:
            return False
        compiler, *words = self._command_of(built)
        # An archive may need one that the shared library had within it, or did not need at all.
        for word in words:
            if ".so" in word and (archive := compiler_file(f"{_stem(word)}.a")):
                archives.append(archive)
        inputs = [word for word in words if word.endswith((".o", ".a"))]
        inputs += [str(archive) for archive in dict.fromkeys(archives)]
        options = ["-static-libstdc++", "-static-libgcc"]
        options += ["-Wl,--exclude-libs=ALL,--gc-sections,--strip-all,--as-needed,-z,relro,-z,now"]
        options += [f"-Wl,--whole-archive,{self._glibc.archive},--no-whole-archive"]
        inputs = [str(self._fmt), "-Wl,--start-group", *inputs, "-Wl,--end-group"]
        run(compiler, "-o", result, *options, *inputs, *self._glibc.stubs, cwd=self._build)
        self._glibc.check(result, has_library=False)
        self.libraries |= set(libraries.values())
        self.libraries |= {Path(each) for each in inputs if each.startswith("/usr/lib/")}
        return True

    def _command_of(self, built: Path) -> list[str]:
        target = built.relative_to(self._build)
        steps = run("ninja", "-t", "commands", "-s", target, cwd=self._build).split("&&")
        for words in map(shlex.split, steps):
            if "-o" in words:
                return words
        raise PackagingError(f"the build does not say how {target} was linked")
