"""What can be checked of the manual as a whole. Each guide's commands are run with its feature."""

import re
import subprocess
import sys
from pathlib import Path

from support import guide, paths

README = paths.REPOSITORY / "README.md"
PAGES = [README, paths.REPOSITORY / "CHANGELOG.md", *sorted(guide.DOCS.rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def leads_somewhere(link, origin):
    name, _, anchor = link.partition("#")
    target = (origin.parent / name) if name else origin
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.M)
    return anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_command_reference_is_what_the_programs_say():
    script = paths.REPOSITORY / "scripts/command_reference.py"
    made = subprocess.check_output([sys.executable, script, paths.BIN], text=True)
    assert (guide.DOCS / "commands.md").read_text() == made, f"{script} says how to renew the page"


def test_every_link_leads_to_a_file_and_a_heading():
    every = [(page, link) for page in PAGES for link in links(page)]
    assert every
    assert [(page.name, link) for page, link in every if not leads_somewhere(link, page)] == []


def test_the_readme_leads_to_every_page():
    linked = {README.parent / Path(link.partition("#")[0]) for link in links(README)}
    assert set(PAGES) - linked == {README}


def test_the_sources_name_only_pages_that_exist():
    named = set()
    for top in paths.REPOSITORY.iterdir():
        if top.is_dir() and not top.name.startswith((".", "build")):
            for file in filter(Path.is_file, top.rglob("*")):
                if file.suffix != ".pyc":
                    named.update(re.findall(rb"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", file.read_bytes()))
    assert named
    assert [name for name in named if not leads_somewhere(name.decode(), README)] == []
