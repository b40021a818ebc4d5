"""Runs the commands that a page of the manual gives, so that the page cannot go stale."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from support import paths
from support.process import Command, Process, Processes

DOCS = paths.REPOSITORY / "docs"
_HEADING_OR_BLOCK = re.compile(r"^(#+) ([^\n]*)$|^```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks(page: Path, section: str | None = None, language: str = "sh") -> list[str]:
    """The fenced blocks of one language: all of them, or those under one heading."""
    found = []
    headings: dict[int, str] = {}
    for marks, title, kind, text in _HEADING_OR_BLOCK.findall(page.read_text()):
        if marks:
            headings = {level: old for level, old in headings.items() if level < len(marks)}
            headings[len(marks)] = title
        elif kind == language and (section is None or section in headings.values()):
            found.append(text)
    assert found, f"{page} has no {language} block under {section or 'any heading'}"
    return found


def start(
    processes: Processes,
    texts: Sequence[str],
    cwd: Path,
    env: Mapping[str, str | Path] | None = None,
    replace: Mapping[str, str | Path] | None = None,
    inside: Command = (),
) -> Process:
    """Runs blocks in one shell, which has the build on its PATH and stops at the first failure.

    `replace` swaps what only the reader has, such as their program, for what the test has.
    `inside` is a prefix for the shell, such as a virtual node's command.
    """
    script = "\n".join(texts)
    for old, new in (replace or {}).items():
        assert old in script, f"the page no longer says {old!r}"
        script = script.replace(old, str(new))
    variables = dict(env or {})
    variables["PATH"] = f"{paths.BIN}:{variables.get('PATH', os.environ['PATH'])}"
    return processes.spawn([*inside, "bash", "-euxo", "pipefail", "-c", script], variables, cwd=cwd)
