"""Does what a message advises."""

import re
import shlex
from pathlib import Path


def advised_fetch(message: str, output: Path | None = None) -> list[str]:
    """The arguments of the `rocprofctl session fetch` that it quotes, perhaps with another -o."""
    (command,) = re.findall(r"`rocprofctl ([^`]*session fetch [^`]*)`", message)
    words = shlex.split(command)
    return words if output is None else [*words[:-1], str(output)]
