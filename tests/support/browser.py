"""What headless Chromium makes of a page."""

import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser
from pathlib import Path

from support.runtime import skip_outside_ci

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    # No test may reach the network.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Page(HTMLParser):
    def __init__(self, document: str) -> None:
        super().__init__()
        self.text = ""
        self.elements: list[tuple[str, dict[str, str | None]]] = []
        self.feed(document)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data: str) -> None:
        self.text += data


def render(path: Path) -> Page:
    """Returns the page's document as it is once Chromium has loaded it."""
    chromium = shutil.which("chromium") or skip_outside_ci("chromium is not installed")
    # Chromium's sandbox refuses to start as root.
    flags = _FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [chromium, *flags, f"--user-data-dir={profile}", "--dump-dom", path.as_uri()]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    return Page(result.stdout)
