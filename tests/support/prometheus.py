"""Prometheus's text format, and a real server to scrape it."""

import http.client
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from support.process import Processes
from support.runtime import skip_outside_ci
from support.waiting import TIMEOUT_SECONDS, wait_until


@dataclass(frozen=True)
class Sample:
    name: str
    labels: dict[str, str]
    value: float


def get(address: str, path: str) -> tuple[int, str]:
    connection = http.client.HTTPConnection(address, timeout=TIMEOUT_SECONDS)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def parse_metrics(page: str) -> list[Sample]:
    samples = []
    for name, labels, value in re.findall(r"^(\w+)\{(.*)\} (\S+)$", page, re.M):
        pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)
        samples.append(Sample(name, {key: json.loads(text) for key, text in pairs}, float(value)))
    return samples


def scrape(address: str) -> list[Sample]:
    return parse_metrics(get(address, "/metrics")[1])


def values(samples: Sequence[Sample], name: str, **labels: str) -> list[float]:
    return [
        each.value
        for each in samples
        if each.name == name and labels.items() <= each.labels.items()
    ]


def require_prometheus() -> None:
    if not shutil.which("prometheus") or not shutil.which("promtool"):
        skip_outside_ci("Prometheus is not installed")


class Prometheus:
    """Scrapes one target, every second."""

    def __init__(self, processes: Processes, directory: Path, target: str, rules: Path) -> None:
        require_prometheus()
        job = {"job_name": "rocprofd", "static_configs": [{"targets": [target]}]}
        periods = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        configuration = directory / "prometheus.yml"
        configuration.write_text(
            json.dumps({"global": periods, "rule_files": [str(rules)], "scrape_configs": [job]})
        )
        flags = [f"--config.file={configuration}", f"--storage.tsdb.path={directory / 'tsdb'}"]
        server = processes.spawn(["prometheus", *flags, "--web.listen-address=127.0.0.1:0"])
        listening = re.compile(r'"Listening on" address=(\S+)\n')
        self._address = wait_until(lambda: listening.search(server.stderr), "Prometheus")[1]
        wait_until(lambda: get(self._address, "/-/ready")[0] == 200, "Prometheus to be ready")

    def api(self, path: str, parameters: dict[str, str] | None = None) -> Any:
        status, body = get(self._address, f"/api/v1/{path}?{urlencode(parameters or {})}")
        assert status == 200, body
        return json.loads(body)["data"]

    def query(self, expression: str) -> list[float]:
        results = self.api("query", {"query": expression})["result"]
        return [float(each["value"][1]) for each in results]
