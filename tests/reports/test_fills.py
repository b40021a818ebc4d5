"""Fills, and the copies that HIP makes with kernels, in the report and in every export."""

import csv
import json
import sqlite3

import pytest

from compatibility import records
from support import made_capture as made
from support.made_capture import MadeCapture, json_of, rocprofctl
from support.perfetto_trace import PerfettoTrace


@pytest.fixture
def capture(tmp_path):
    """Two fills and two copies. Kernels make all but the first copy."""
    capture = MadeCapture(tmp_path / "made.rocap")
    process = capture.process()
    process.kernel("__amd_rocclr_fillBufferAligned", 100, 200, gpu=1)
    process.upload(
        64, 100, 200, operation=made.FILL_DEVICE, destination_gpu_id=made.gpu_id(1), dispatch_id=1
    )
    process.upload(128, 300, 700)
    process.kernel("__amd_rocclr_copyBuffer", 800, 1000)
    process.upload(256, 800, 1000, dispatch_id=2)
    process.kernel("__amd_rocclr_fillBufferAligned", 1100, 1150)
    process.upload(32, 1100, 1150, operation=made.FILL_HOST, destination_gpu_id=0, dispatch_id=3)
    return capture.write()


def export(path, format_name):
    output = path.with_suffix("." + format_name)
    rocprofctl("export", path, "-f", format_name, "-o", output)
    return output


def test_the_report_names_them_and_says_how_many_are_kernels_too(capture):
    def copies(*flags):
        rows = json_of("report", capture, *flags)["copies"]
        return [(row["name"], row["bytes"], row["calls"], row["kernel_calls"]) for row in rows]

    assert copies() == [
        ("MEMORY_COPY_HOST_TO_DEVICE", 384, 2, 1),
        ("MEMORY_FILL_DEVICE", 64, 1, 1),
        ("MEMORY_FILL_HOST", 32, 1, 1),
    ]
    assert copies("--gpu=1") == [("MEMORY_FILL_DEVICE", 64, 1, 1)]
    for text in (rocprofctl("report", capture).stdout, export(capture, "html").read_text()):
        assert "MEMORY_FILL_DEVICE" in text and "HIP made 3 of these with its own kernels" in text


def test_csv_gives_a_fill_no_source(capture):
    with open(export(capture, "csv") / "100_memory_copy_trace.csv", newline="") as file:
        columns = ("Source_Agent_Id", "Destination_Agent_Id", "Bytes", "Dispatch_Id")
        assert [tuple(map(row.get, columns)) for row in csv.DictReader(file)] == [
            ("", "Agent 3", "64", "1"),
            ("Agent 0", "Agent 2", "128", "0"),
            ("Agent 0", "Agent 2", "256", "2"),
            ("", "Agent 0", "32", "3"),
        ]


def test_rocpd_counts_their_time_once(capture):
    database = sqlite3.connect(export(capture, "rocpd"))
    copies = "SELECT src_agent_type, dst_agent_type, dispatch_id FROM memory_copies ORDER BY start"
    assert database.execute(copies).fetchall() == [
        (None, "GPU", 1),
        ("CPU", "GPU", None),
        ("CPU", "GPU", 2),
        (None, "CPU", 3),
    ]
    assert database.execute("SELECT sum(GpuTime) FROM busy").fetchall() == [(750,)]
    assert database.execute("SELECT sum(total_calls) FROM top").fetchall() == [(4,)]


def test_timelines_draw_fills_on_tracks_of_their_own(capture):
    events = json.loads(export(capture, "chrome").read_text())["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    copies = [e for e in events if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
    assert [(tracks[e["tid"]], e["cat"], e["args"].get("dispatch_id")) for e in copies] == [
        ("Fills of GPU 1", "gpu_memset", 1),
        ("Copies host to GPU 0", "gpu_memcpy", None),
        ("Copies host to GPU 0", "gpu_memcpy", 2),
        ("Fills of host", "gpu_memset", 3),
    ]
    slices = PerfettoTrace(export(capture, "pftrace")).slices
    (fill,) = (each for each in slices if each.name == "MEMORY_FILL_DEVICE")
    assert (fill.track.name, fill.arguments["dispatch_id"]) == ("Fills of GPU 1", 1)


def test_the_c_api_gives_their_names_and_dispatches(capture):
    (fill,) = (line.split() for line in records.read(capture) if "MEMORY_FILL_HOST" in line)
    assert fill[3].endswith(",20,0,3,"), "its bytes, no GPUs, and its dispatch"
