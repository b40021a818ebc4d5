"""The tables of docs/faults.md."""

import re

from support import paths


def test_the_page_names_only_tests_that_exist():
    page = (paths.REPOSITORY / "docs" / "faults.md").read_text()
    named = set(re.findall(r"`(test_\w+|[A-Z]\w+Test\.\w+)`", page))
    python = "".join(file.read_text() for file in paths.REPOSITORY.glob("tests/test_*.py"))
    existing = set(re.findall(r"def (test_\w+)", python))
    for folder in ("agent-lib", "capture", "client", "daemon"):
        for file in (paths.REPOSITORY / folder).rglob("*_unittest.cc"):
            existing.update(map(".".join, re.findall(r"TEST\w*\((\w+),\s+(\w+)", file.read_text())))
    assert named and named - existing == set()
