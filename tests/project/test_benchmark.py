"""Keeps the benchmark working. It asserts no speed, and no size either: both follow the load."""

import json
import sys

import pytest

from support import paths
from support.process import Processes
from support.runtime import DEFAULT

BENCHMARK = [sys.executable, str(paths.REPOSITORY / "benchmarks" / "benchmark.py"), "--quick"]
ENV = {"PYTHONPATH": paths.REPOSITORY / "tests"}


def test_measures_and_accounts_for_its_records(processes: Processes) -> None:
    names = ["call", "dispatch", "graph", "wake", "throughput", "size", "fetch", "idle", "start"]
    names += ["packaged", "names", "memory", "reading", "cluster"]
    output = processes.run([*BENCHMARK, "--json", f"--runtime={DEFAULT.version}", *names], ENV)
    rows = json.loads(output)["rows"]
    assert list(rows) == names and all(rows.values())
    assert len(rows["reading"]) == 2 * 2 * 3, "three figures for each command and mix of records"
    # Six batches of each, which fit in a ring however slow the daemon is.
    assert rows["call"][0]["account"] == {"recorded": 6 * 20_000, "dropped": 0}
    for name in ("dispatch", "graph"):
        assert rows[name][1]["account"] == {"recorded": 6 * 256, "dropped": 0}
    for row in (rows[name][0] for name in ("call", "dispatch", "wake")):
        assert row["ratio"] == pytest.approx(row["value"] / row["baseline"]["value"])
        assert row["result"] == ("met" if row["ratio"] <= row["target"]["limit"] else "missed")


def test_prints_a_table(processes: Processes) -> None:
    heading, rule, row = processes.run([*BENCHMARK, "start"], ENV).splitlines()[2:]
    assert heading.count("|") == rule.count("|") == row.count("|")
    assert "session start" in row and "< 20 ms" in row


def test_refuses_an_unknown_name(processes: Processes) -> None:
    benchmark = processes.spawn([*BENCHMARK, "calls"], ENV)
    benchmark.finish(2)
    assert "calls is not one of call, dispatch" in benchmark.stderr
