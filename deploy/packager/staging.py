"""Installs the build's components side by side, each as it will be in a package."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from packager.bundle import Bundle
from packager.old_glibc import OldGlibc
from packager.static_link import StaticLinker
from packager.tools import PackagingError, elf_files, libraries_of, run


@dataclass(frozen=True)
class Package:
    name: str
    component: str
    description: str
    # Only the .deb has these. ROCm is never required: the agent uses its process's, and only the
    # daemon's children load the node's.
    recommends: str = ""
    suggests: str = ""


SUMMARY = "always-on profiler for AMD GPUs"
# The other packages need the client in the same version, since it has the bundled libraries.
CLIENT = Package(
    "rocprofd-client",
    "client",
    "rocprofctl and the C library, which record on any node and read captures.",
    suggests="bash-completion, libamd-comgr2, openssh-client, rocprofd",
)
DAEMON = Package(
    "rocprofd",
    "daemon",
    "The daemon and its service, the agent for GPU processes, and a Slurm plugin.",
    recommends="libhsa-runtime64-1 | hsa-rocr",
    suggests="libhsa-amd-aqlprofile64-1 | hsa-amd-aqlprofile",
)
PACKAGES = (
    DAEMON,
    CLIENT,
    Package("rocprofd-vgpu", "vgpu", "A virtual GPU, on which HIP and HSA run without hardware."),
    Package("rocprofd-dev", "dev", "The C API's headers, and the gRPC API's .proto files."),
)


class Staging:
    """`prefix` is the folder with all the files, and `files` lists each package's."""

    def __init__(self, build: Path, directory: Path) -> None:
        cache = build / "CMakeCache.txt"
        if not (cache.exists() and (build / "build.ninja").exists()):
            raise PackagingError(f"{build} is no build that scripts/setup has configured")
        self.version = re.findall(r"^CMAKE_PROJECT_VERSION:\w+=(.*)", cache.read_text(), re.M)[0]
        self.prefix = directory / f"rocprofd-{self.version}"
        self.files: dict[Package, list[Path]] = {package: [] for package in PACKAGES}
        for package in PACKAGES:
            component = ["--component", package.component]
            run("cmake", "--install", build, *component, "--strip", "--prefix", self.prefix)
            self._claim_new_files(package)

        glibc = OldGlibc(directory / "glibc")
        linker = StaticLinker(build, glibc, directory)
        installed = elf_files(self.prefix)
        bundle = Bundle(self.prefix / "lib/rocprofd", glibc)
        for file in installed:
            relative = file.relative_to(self.prefix)
            is_program = relative.parts[0] in ("bin", "libexec")
            if not (is_program and linker.link(build / relative, file)):
                bundle.serve(file)
        if libraries := libraries_of(self.prefix / "bin/rocprofctl"):
            raise PackagingError(f"rocprofctl is not one file: {min(libraries)} or another of its "
                                 "libraries has no archive on this machine")
        self._write_licences(linker.libraries | set(bundle.libraries.values()))
        self._claim_new_files(CLIENT)

    def _claim_new_files(self, package: Package) -> None:
        claimed = {file for files in self.files.values() for file in files}
        for path in sorted(self.prefix.rglob("*")):
            if not path.is_dir() and path.relative_to(self.prefix) not in claimed:
                self.files[package].append(path.relative_to(self.prefix))

    def _write_licences(self, libraries: set[Path]) -> None:
        """Also lists the versions, so that an operator can tell whether a security fix applies."""
        folder = self.prefix / "share/doc/rocprofd/libraries"
        folder.mkdir()
        # dpkg knows a file under /lib or under /usr/lib, which are one folder.
        patterns = [f"*{str(each.resolve()).removeprefix('/usr')}" for each in sorted(libraries)]
        owners = set(re.findall(r"^([^:\s]+)", run("dpkg-query", "--search", *patterns), re.M))
        form = "${Package}\t${source:Package}\t${source:Version}\n"
        listing = run("dpkg-query", "--show", f"--showformat={form}", *sorted(owners))
        sources = set()
        for name, source, version in map(str.split, listing.splitlines()):
            shutil.copyfile(f"/usr/share/doc/{name}/copyright", folder / f"{source}.copyright")
            sources.add(f"{source} {version}\n")
        heading = "Debian's source packages of the libraries that rocprofd brings with it:\n\n"
        (folder / "versions").write_text(heading + "".join(sorted(sources)))
