"""Makes a manual page: make_page.py PROGRAM TEMPLATE VERSION OUTPUT

The template has the prose. Its line @REFERENCE@ becomes what the program's --help says of every
command and flag, so that the two cannot differ.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MEANING_COLUMN = 30  # CLI11's.


@dataclass
class Entry:
    term: str
    meaning: str


@dataclass
class Help:
    summary: str
    usage: str
    groups: dict[str, list[Entry]]


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def parse_entries(text: str) -> Iterator[Entry]:
    """A term that does not fit has its meaning on the next line."""
    for entry in re.findall(rf"^  \S.*(?:\n {{{MEANING_COLUMN}}}.*)*", text, re.M):
        first, _, rest = entry.partition("\n")
        fits = not rest or first[:MEANING_COLUMN].endswith("  ")
        term, meaning = (first[:MEANING_COLUMN], entry[MEANING_COLUMN:]) if fits else (first, rest)
        yield Entry(term.strip(), " ".join(meaning.split()))


def read_help(command: list[str]) -> Help:
    text = output_of(*command, "--help")
    summary, _, rest = text.partition("Usage: ")
    groups = re.findall(r"^(\S.*):\n((?:  .*\n)+)", rest, re.M)
    return Help(
        " ".join(summary.split()),
        rest.splitlines()[0].replace(command[0], Path(command[0]).name),
        {title: list(parse_entries(entries)) for title, entries in groups},
    )


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def describe_arguments(help: Help) -> Iterator[str]:
    for title, entries in help.groups.items():
        if title == "Subcommands":
            continue
        if title not in ("Options", "Positionals"):
            yield f".PP\n{roff(title)}:"
        for entry in entries:
            names, _, value = entry.term.partition(" ")
            if names != "-h,--help":
                names = names.replace("{false}", "").replace(",", ", ")
                yield f".TP\n\\fB{roff(names)}\\fR \\fI{roff(value)}\\fR\n{roff(entry.meaning)}"


def describe_subcommands(command: list[str], help: Help) -> Iterator[str]:
    for entry in help.groups.get("Subcommands", []):
        subcommand = [*command, entry.term]
        its = read_help(subcommand)
        if "Subcommands" not in its.groups:
            yield f".SS {roff(its.usage)}\n{roff(its.summary)}"
            yield from describe_arguments(its)
        yield from describe_subcommands(subcommand, its)


def main(program: str, template: str, version: str, output: str) -> None:
    help = read_help([program])
    lines = [".SH OPTIONS", *describe_arguments(help)]
    if "Subcommands" in help.groups:
        lines += [".SH COMMANDS", *describe_subcommands([program], help)]
    page = Path(template).read_text().replace("@REFERENCE@", "\n".join(lines))
    Path(output).write_text(page.replace("@VERSION@", version))


if __name__ == "__main__":
    main(*sys.argv[1:])
