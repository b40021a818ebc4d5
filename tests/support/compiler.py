"""Small C programs and libraries, compiled when a test needs them."""

import subprocess
from pathlib import Path


def compile_c(output: str | Path, source: str, *flags: str | Path, compiler: str = "cc") -> Path:
    command = [compiler, "-O1", "-fPIC", "-xc", "-", "-xnone", *flags, "-o", output]
    subprocess.run(command, input=source, text=True, check=True)
    return Path(output)
