"""Takes the command that a message advises, so that a test can run it."""

import re
import shlex
from pathlib import Path


def advised_fetch(message: str, output: Path | None = None) -> list[str]:
    """The arguments of the `rocprofctl session fetch` in a message, perhaps with another -o."""
    (command,) = re.findall(r"`rocprofctl ([^`]*session fetch [^`]*)`", message)
    words = shlex.split(command)
    return words if output is None else [*words[:-1], str(output)]
