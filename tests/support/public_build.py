"""Copies of built programs for other users, who may not be able to enter our home directory."""

import re
import shutil
import subprocess
from pathlib import Path

from support import paths

# Two uids that need no account.
ALICE = 61001
BOB = 61002


class PublicBuild:
    """A directory that everyone may use, laid out like the build."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        directory.chmod(0o1777)

    def publish(self, built: Path) -> Path:
        """Copies one file of the build, and returns the copy."""
        copy = self.directory / built.relative_to(paths.BUILD)
        self._copy(built, copy)
        return copy

    def publish_libraries(self, program: Path) -> dict[str, Path]:
        """Copies the libraries that it needs beyond the system's, and returns the environment."""
        libraries = self.directory / "runtime"
        listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True)
        for library in map(Path, re.findall(r"=> (/\S+)", listing.stdout)):
            if not library.resolve().is_relative_to("/usr"):
                self._copy(library, libraries / library.name)
        return {"LD_LIBRARY_PATH": libraries}

    def _copy(self, source: Path, copy: Path) -> None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
        copy.chmod(0o755)
        for parent in copy.relative_to(self.directory).parents[:-1]:
            (self.directory / parent).chmod(0o755)
