"""`rocprofctl query`."""

import csv
import re
import sqlite3
import subprocess
import sys

import pytest

from support import made_capture as made
from support import paths
from support.made_capture import MadeCapture, json_of, rocprofctl
from support.record_kinds import Kind

TOTALS = "SELECT rank, name, count(*) AS calls, avg(duration) AS mean FROM kernels GROUP BY 1, 2"


@pytest.fixture
def capture(tmp_path):
    capture = MadeCapture(tmp_path / "job.rocap")
    for rank in 0, 1:
        process = capture.process(100 + rank, rank)
        process.marker("step", 0, 5000)
        process.call("hipMalloc", 10, 20, [0x10, 64, 0])
        process.add(Kind.MEMORY_ALLOCATION, 12, 18, operation=made.ALLOCATE, address=8, bytes=64)
        process.upload(64, 30, 40, stream_id=1)
        process.kernel("gemm", 100, 200 + rank, gpu=rank, stream_id=2)
        process.kernel("gemm", 300, 400, gpu=rank, stream_id=2)
    return capture


def test_prints_a_table_csv_or_json(capture):
    path = capture.write()
    assert rocprofctl("query", path, TOTALS + "; -- by rank\r\n").stdout.splitlines() == [
        "rank  name  calls   mean",
        "   0  gemm      2    100",
        "   1  gemm      2  100.5",
    ]
    assert rocprofctl("query", "--csv", path, TOTALS).stdout.splitlines() == [
        '"rank","name","calls","mean"', '0,"gemm",2,100', '1,"gemm",2,100.5'
    ]
    answer = json_of("query", path, TOTALS, "--rank", "1")
    assert answer["rows"] == [{"rank": 1, "name": "gemm", "calls": 2, "mean": 100.5}]
    assert answer["completeness"]["complete"]


def test_every_view_has_the_rows_that_it_has_in_the_export(capture, tmp_path):
    path = capture.write()
    rocprofctl("export", path, "-f", "rocpd", "-o", tmp_path / "job.db")
    database = sqlite3.connect(tmp_path / "job.db")
    for view, in database.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall():
        (expected,) = database.execute(f"SELECT count(*) FROM {view}").fetchone()
        sql = f'select count(*) as n from "{view.upper()}"'
        assert json_of("query", path, sql)["rows"] == [{"n": expected}], view
    database.close()


def test_any_value_stays_a_value(capture):
    capture.processes[0].kernel(made.AWKWARD_NAME, 500, 600)
    path = capture.write()
    sql = "SELECT name, char(27) AS name, NULL AS n, -1 AS m, x'00ff' AS b, 1e999 AS i FROM kernels"
    sql += " WHERE name != 'gemm'"
    assert json_of("query", path, sql)["rows"] == [
        {"name": made.AWKWARD_NAME_SPELT_OUT, "name_2": "\x1b", "n": None, "m": -1, "b": "00ff",
         "i": None}
    ]
    rows = list(csv.reader(rocprofctl("query", path, sql, "--csv").stdout.splitlines()))
    assert rows[1] == [made.AWKWARD_NAME_SPELT_OUT, "\\x1b", "", "-1", "00ff", "inf"]
    assert "\x1b" not in rocprofctl("query", path, sql).stdout
    assert json_of("query", path, "SELECT pid FROM kernels WHERE 0")["columns"] == ["pid"]


@pytest.mark.parametrize(
    "sql, said",
    [
        ("SELEC 1", "syntax error"),
        ("SELECT * FROM kernel", "the views are .*kernels, memory_allocations"),
        ("SELECT dur FROM kernels", "no such column: dur; kernels has .*duration"),
        ("SELECT 1; SELECT 2", "more than one statement"),
        (" ", "must be a SELECT"),
        ("DROP VIEW kernels", "must be a SELECT"),
        ("VACUUM INTO '{folder}/copy.db'", "must be a SELECT"),
        ("ATTACH '{folder}/other.db' AS other", "must be a SELECT"),
    ],
)
def test_a_mistake_is_explained_before_the_capture_is_read(tmp_path, sql, said):
    result = rocprofctl("query", tmp_path / "absent.rocap", sql.format(folder=tmp_path), status=2)
    assert re.search(said, result.stderr)
    assert not list(tmp_path.iterdir())


def test_says_what_the_answer_lacks(capture):
    assert "passes the filters" in rocprofctl(
        "query", capture.write(), TOTALS, "--from", "1s", status=3
    ).stderr
    failed = rocprofctl("query", capture.path, "SELECT json('[')", status=1)
    assert "malformed JSON" in failed.stderr
    capture.completeness = {"complete": False, "problems": ["9 records were dropped."]}
    result = rocprofctl("query", capture.write(), TOTALS, status=3)
    assert "9 records were dropped." in result.stderr and "gemm" in result.stdout


def test_the_manuals_example_loads_a_capture_in_pandas(capture):
    manual = (paths.REPOSITORY / "docs/exports.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    command, folder = [sys.executable, "-c", example], capture.write().parent
    printed = subprocess.check_output(command, cwd=folder, env={"PATH": paths.BIN}, text=True)
    assert re.findall(r"^(\d) +gemm +(\d) +(\d+)", printed, re.MULTILINE) == [
        ("0", "2", "200"), ("1", "2", "201")
    ]
