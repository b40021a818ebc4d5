"""The names that users' scripts and dashboards rely on, as the programs themselves give them."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_JSON_TYPES = {bool: "a boolean", int: "a number", float: "a number", str: "a string"}
_READINGS = (
    "report calls.rocap --by rank",
    "report thread_trace.rocap",
    "report interrupted.rocap",
    "diff calls.rocap calls.rocap",
    "annotate samples.rocap",
    "att inspect thread_trace.rocap",
    "report calls.rocap --by step",
    "report calls.rocap --by stream",
    "report collectives.rocap",
    "report dispatch_counts.rocap",
    "report device_counts.rocap",
    "report incidents.rocap",
    "report gpu_fault.rocap",
)


def _run(*command: str | Path, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def flags(program: Path, *words: str) -> set[str]:
    """The flags of a command and its subcommands, with their choices and variables."""
    command = " ".join((program.name, *words))
    options, _, subcommands = _run(program, *words, "--help").stdout.partition("\nSubcommands:\n")
    facts = {command}
    for names, rest in re.findall(r"^  (-\S+)(.*)", options, re.MULTILINE):
        choices = re.findall(r":\{([\w,-]+)\}", rest)
        for name in names.split(","):
            facts.add(f"{command} {name}")
            facts.update(f"{command} {name} {one}" for some in choices for one in some.split(","))
        facts.update(f"{command} ${name}" for name in re.findall(r"\(Env:(\w+)\)", rest))
    for subcommand in re.findall(r"^  (\w[\w-]*)", subcommands, re.MULTILINE):
        facts |= flags(program, *words, subcommand)
    return facts


def configuration_keys(daemon: Path) -> set[str]:
    def complaint(text: str) -> str:
        with tempfile.NamedTemporaryFile("w") as file:
            print(text, file=file, flush=True)
            return _run(daemon, "--config", file.name, "--check-config").stderr

    assert "there is no key" in complaint("absent = 1")
    names = {flag.split()[1][2:] for flag in flags(daemon) if " --" in flag}
    facts = {name for name in names if "there is no key" not in complaint(f"{name} = 1")}
    for table in re.findall(r"\[\[(\w+)\]\]", complaint("[[absent]]").partition("only")[2]):
        (keys,) = re.findall(r"only ([\w, -]+);", complaint(f"[[{table}]]\nabsent = 1"))
        facts.update(f"[[{table}]] {key}" for key in keys.split(", "))
    return facts


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if key != "properties":  # Whatever the driver lists.
                yield from leaves(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path + "[]")
    elif value is not None:
        yield path, value


def json_keys(command: str, text: str) -> set[str]:
    found = leaves(json.loads(text))
    return {f"{command}: {path} is {_JSON_TYPES[type(value)]}" for path, value in found}


def reading_keys(client: Path, captures: Path) -> set[str]:
    """The JSON keys and CSV columns in what is made of a release's captures."""
    facts: set[str] = set()
    for reading in _READINGS:
        if not (captures / re.findall(r"\w+\.rocap", reading)[0]).exists():
            continue  # It is of a later release.
        result = _run(client, "--json", *reading.split(), cwd=captures)
        assert result.returncode in (0, 3), result.stderr
        facts |= json_keys(re.sub(r" \w+\.rocap.*", "", reading), result.stdout)
    for capture in captures.glob("*.rocap"):
        with tempfile.TemporaryDirectory() as folder:
            result = _run(client, "--json", "export", capture, "-f", "csv", "-o", folder)
            facts |= json_keys("export", result.stdout)
            for file in Path(folder).iterdir():
                columns = file.read_text().partition("\n")[0].split(",")
                name = re.sub(r"^\d+_", "PID_", file.name)
                facts.update(f"{name}: {column} is a column" for column in columns)
    return facts
