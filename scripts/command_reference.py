"""Prints docs/commands.md, from what the programs of a finished build say for --help.

    /usr/bin/python3 scripts/command_reference.py build/bin >docs/commands.md

tests/project/test_manual.py fails when the page is out of date. A flag that several commands share
is described once, under the first of them.
"""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = ("rocprofctl", "rocprofd", "rocprofd-vgpu")
INTRODUCTION = """\
# Commands

`scripts/command_reference.py` makes this page from `--help`. Defaults are in brackets, and a name
in quotes stands for a whole topic of flags.

`rocprofctl` exits with 0 when it is done, 1 when it has failed and 2 for wrong usage. Status 3
means that a capture is empty or incomplete, that a host did not answer, or that `hang` found a job
hung or failed or could not judge it."""

_DESCRIPTION_COLUMN = 30
_PAGE_WIDTH = 110
_ENTRY = re.compile(
    r"(?P<names>\S+)(?P<value> (?!Excludes:|Needs:|REQUIRED|\(Env:|\.\.\.)\S+)?"
    r"(?: in \[(?P<range>[^]]*)\])?(?: \.\.\.)?(?: REQUIRED)?(?: \(Env:(?P<variable>\w+)\))?"
    r"(?: (?:Excludes|Needs):(?: --[\w-]+)+)*"
)


@dataclass(frozen=True)
class Entry:
    """A flag, a subcommand, or a whole topic of flags."""

    names: str
    value: str
    description: str


@dataclass
class Help:
    summary: str
    usage: str
    groups: dict[str, list[Entry]]


def parse_entry(text: str) -> Entry:
    first, _, rest = text.partition("\n")
    if not rest:
        first, rest = first[:_DESCRIPTION_COLUMN], first[_DESCRIPTION_COLUMN:]
    found = _ENTRY.fullmatch(first.strip())
    assert found, f"cannot read {text!r}"
    value, default = (found["value"] or "").strip(), ""
    if "REGEX" not in value:  # A rule such as REGEX=PEERS has an equals sign of its own.
        value, _, default = value.partition("=")
    value = re.sub(r"^\w+:\{(.*)\}$", r"\1", value)
    value = re.sub(r"^(UINT|FLOAT)\b.*", "N", value)
    description = " ".join(rest.split())
    if found["range"]:
        description += ", from " + found["range"].replace(" - ", " to ")
    if default:
        description += f" ({default})"
    if found["variable"]:
        description += f". Also ${found['variable']}"
    return Entry(found["names"], value, description)


def read_help(directory: Path, words: list[str]) -> Help:
    # The page gives root's state directory, whoever makes it.
    command = [str(directory / words[0]), *words[1:], "--help"]
    text = subprocess.check_output(command, env={"HOME": "/home"}, text=True)
    text = text.replace("/home/.local/state/rocprofd", "/var/lib/rocprofd")
    summary, usage, *_ = text.splitlines()
    groups = {}
    for title, body in re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE):
        entries = map(parse_entry, re.findall(r"^  \S.*(?:\n   .*)*", body, re.MULTILINE))
        groups[title] = [entry for entry in entries if entry.names != "-h,--help"]
    usage = usage.removeprefix("Usage: ").replace(" [OPTIONS]", "").replace(" SUBCOMMAND", "")
    return Help(summary.rstrip(".") + ".", usage, groups)


def format_entry(entry: Entry) -> str:
    head = f"  {entry.names} {entry.value}".rstrip()
    indent = " " * 34
    fits = len(head) + 2 <= len(indent)
    description = textwrap.fill(
        entry.description,
        _PAGE_WIDTH,
        initial_indent=head.ljust(len(indent)) if fits else indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    return description if fits else f"{head}\n{description}"


def sections(directory: Path, words: list[str], described: dict[Entry, str]) -> Iterator[str]:
    """Yields a command's text and its subcommands'. `described` says where each entry is."""
    command = read_help(directory, words)
    name = " ".join(words[1:] or words)
    subcommands = command.groups.pop("Subcommands", [])
    lines: list[str] = []
    shared: dict[str, list[str]] = {}
    for title, entries in command.groups.items():
        if title == "Positionals":
            continue
        is_topic = title != "Options"
        new = [entry for entry in entries if entry not in described]
        topic = Entry(f'"{title.partition(" (")[0]}"', "", repr(entries))
        if is_topic and topic in described:
            shared.setdefault(described[topic], []).append(topic.names)
            continue
        for entry in entries:
            if entry not in new:
                flag = re.findall(r"--[\w-]+", entry.names)[0]
                shared.setdefault(described[entry], []).append(f"`{flag}`")
        lines += [f"{title}:"] * (is_topic and bool(new)) + list(map(format_entry, new))
        described.update(dict.fromkeys([*new, topic], name))
    sentences = [command.summary]
    for first, flags in shared.items():
        sentences.append(f"It shares {', '.join(flags)} with `{first}`.")
    if len(words) == 1 or not subcommands:
        yield f"## `{command.usage}`" if len(words) == 1 else f"### `{command.usage}`"
        yield textwrap.fill(" ".join(sentences), _PAGE_WIDTH, break_on_hyphens=False)
    if lines:
        yield "\n".join(["```", *lines, "```"])
    for subcommand in subcommands:
        yield from sections(directory, [*words, subcommand.names], described)


def page(directory: Path) -> str:
    parts = [part for program in PROGRAMS for part in sections(directory, [program], {})]
    return "\n\n".join([INTRODUCTION, *parts])


if __name__ == "__main__":
    print(page(Path(sys.argv[1])))
