"""What the tools that read our exports rely on, in captures of several ranks.

docs/exports.md names the tools. Each test joins or sums the way that one of them does.
"""

import csv
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from support import made_capture as made
from support.made_capture import T0, US, MadeCapture, rocprofctl
from support.perfetto_trace import PerfettoTrace, ask_perfetto
from support.record_kinds import Kind

WORK = ("kernel", "gpu_memcpy", "gpu_memset")


def add_rank(capture, rank, with_calls):
    """A kernel, a copy in two parts, a fill that a kernel makes, and a graph of two kernels."""
    process = capture.process(100 + rank, rank)
    process.message |= {"job": "77", "world_size": 2}
    gpu = made.gpu_id(rank)
    process.name(made.THREAD, "trainer")
    process.name(made.STREAM, "upload", stream_id=2)
    process.name(made.GPU, "left", gpu_id=gpu)
    process.marker("step", 0, 10 * US, correlation_id=1)
    process.call("hsa_shut_down", 50 * US, 51 * US, correlation_id=99)
    if with_calls:
        functions = ["hipLaunchKernel", "hipMemcpy", "hipMemset", "hipGraphLaunch"]
        for n, name in enumerate(functions, 1):
            process.call(name, n * US, n * US + 900, correlation_id=10 * n)
        process.call("hipLaunchKernel", 300, 400, correlation_id=3)  # A graph captures it.
        process.call("hsa_agent_get_info", 100, 200, [0xA6, 0, 0, 0], correlation_id=2)

    def work(call, stream=1):
        cause = {"hip_correlation_id": 10 * call, "correlation_id": 10 * call + 1}
        return cause | {"submit": call * US + 100, "stream_id": stream, "hip_stream": 16 * stream}

    process.kernel("gemm", 20 * US, 23 * US, gpu=rank, **work(1))
    for start in 24 * US, 26 * US:
        process.upload(512, start, start + US, destination_gpu_id=gpu, **work(2, stream=2))
    process.kernel("__amd_rocclr_fillBuffer", 28 * US, 29 * US, gpu=rank, **work(3))
    process.upload(
        64, 28 * US, 29 * US, operation=made.FILL_DEVICE, destination_gpu_id=gpu, dispatch_id=2,
        **work(3),
    )
    for node in 1, 2:
        start = 30 * US + node * 1500  # They overlap a little, as on a real GPU.
        graph = {"graph_id": 5, "graph_node": node}
        process.kernel("node", start, start + 2 * US, gpu=rank, **graph, **work(4))


@pytest.fixture(params=["default", "full"])
def ranks(request, tmp_path):
    capture = MadeCapture(tmp_path / "ranks.rocap")
    for rank in 0, 1:
        add_rank(capture, rank, with_calls=request.param == "full")
    return capture.write()


def export(path, form, *flags, name=None):
    output = f"{path.parent}/{name or form}"
    rocprofctl("export", path, "-f", form, "-o", output, *flags)
    return path.parent / (name or form)


def test_chrome_links_all_work_to_a_launch_of_its_own_process_and_counts_it_once(ranks):
    events = json.loads(export(ranks, "chrome").read_text())["traceEvents"]
    flows = {(e["ph"], e["id"], e["pid"], e["tid"], e["ts"]) for e in events if "id" in e}
    linked = [e for e in events if "correlation" in e.get("args", {})]
    launches = {e["args"]["correlation"]: e for e in linked if e["cat"] == "cuda_runtime"}
    work = [e for e in linked if e["cat"] in WORK]
    assert len(launches) + len(work) == len(linked), "nothing else has a correlation"
    assert len(launches) == sum(e.get("cat") == "cuda_runtime" for e in events)

    assert Counter(e["name"] for e in work) == {
        "gemm": 2, "node": 4, "Memcpy HtoD (Host -> Device)": 4, "Memset (Device)": 2
    }
    assert sum(e["dur"] for e in work) == 2 * (3 + 2 + 1 + 4)
    for each in work:
        link = each["args"]["correlation"]
        launch = launches[link]
        assert ("s", link, launch["pid"], launch["tid"], launch["ts"]) in flows
        assert ("f", link, each["pid"], each["tid"], each["ts"]) in flows
        assert launch["pid"] - 100 == each["args"]["device"] and each["args"]["stream"] > 0
        shares = sum(other["args"]["correlation"] == link for other in work)
        assert shares == (2 if launch["name"] == "hipGraphLaunch" else 1)
    nodes = [e["args"] for e in work if e["name"] == "node"]
    assert [(args["graph id"], args["graph node id"]) for args in nodes] == [(5, 1), (5, 2)] * 2


def test_chrome_writes_a_file_for_each_rank_into_a_folder(ranks):
    for _ in range(2):
        folder = export(ranks, "chrome", name="traces/")
    assert sorted(file.name for file in folder.iterdir()) == ["rank-0.json", "rank-1.json"]
    text = (folder / "rank-1.json").read_text()
    assert re.findall(r'"rank":\s+(\d+)', text) == ["1"]
    trace = json.loads(text)
    assert (trace["distributedInfo"], trace["job"]) == ({"rank": 1, "world_size": 2}, "77")
    events = trace["traceEvents"]
    names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    assert names["process_name", 1, 0] == "GPU 1 (left) of train (rank 1, job 77)"
    assert names["thread_name", 1, 2] == "GPU 1 (left) stream 2 (upload)"
    assert names["thread_name", 101, 101] == "trainer"
    ranges = [e for e in events if e.get("cat") == "gpu_user_annotation"]
    assert events[-len(ranges):] == ranges
    assert {(e["name"], e["tid"], e["ts"], e["dur"]) for e in ranges} >= {
        ("step", 1, 20, 13.5), ("step", 2, 24, 3)
    }

    together = rocprofctl("export", ranks, "-f", "chrome", "-o", folder / "all.json")
    assert "-o FOLDER/" in together.stderr
    assert "distributedInfo" not in json.loads((folder / "all.json").read_text())


def test_perfetto_imports_every_slice_of_chrome(ranks):
    path = export(ranks, "chrome")
    events = json.loads(path.read_text())["traceEvents"]
    errors = "SELECT name FROM stats WHERE value AND severity != 'info'"
    slices, faults = ask_perfetto(path, ["SELECT name, dur FROM slice", errors])
    assert not faults
    drawn = [(e["name"], round(e["dur"] * 1000)) for e in events if e["ph"] == "X"]
    assert sorted(slices) == sorted(drawn)


def test_perfetto_draws_streams_or_queues_with_their_names(ranks):
    def rows(*flags):
        trace = PerfettoTrace(export(ranks, "pftrace", "--rank", "1", *flags))
        assert {each.track.process for each in trace.slices} == {"train (rank 1, job 77)"}
        assert trace.named("step").track.name == "trainer"
        return {each.name: each.track.name for each in trace.slices if each.cause}

    queue = "GPU 1 (left) queue 1 (Virtual gfx90a)"
    assert rows() == {
        "gemm": "GPU 1 (left) stream 1",
        "node": "GPU 1 (left) stream 1",
        "MEMORY_FILL_DEVICE": "GPU 1 (left) stream 1",
        "MEMORY_COPY_HOST_TO_DEVICE": "GPU 1 (left) stream 2 (upload)",
        "__amd_rocclr_fillBuffer": queue,
    }
    assert rows("--group-by-queue").items() >= {("gemm", queue), ("node", queue)}
    refused = rocprofctl("export", ranks, "-f", "csv", "-o", "-", "--group-by-queue", status=2)
    assert "is for -f pftrace" in refused.stderr


def test_perfetto_gives_only_kernels_an_agent_and_no_two_processes_one_corr_id(ranks):
    slices = PerfettoTrace(export(ranks, "pftrace")).slices
    by_agent = Counter()
    for each in slices:
        if "agent" in each.arguments:
            by_agent[each.arguments["agent"]] += each.arguments["delta_ns"]
    assert by_agent == {"Agent-2": 8 * US, "Agent-3": 8 * US}
    pairs = {(each.arguments["corr_id"], each.track.pid) for each in slices}
    assert len(pairs) == len(dict(pairs))
    nodes = [each.arguments for each in slices if each.name == "node"]
    assert {(each["graph_id"], each["graph_node"]) for each in nodes} == {(5, 1), (5, 2)}


def test_csv_has_ranks_names_and_nodes(ranks):
    folder = export(ranks, "csv")

    def rows(name):
        return list(csv.reader((folder / f"101_{name}.csv").read_text().splitlines()))[1:]

    assert rows("process_info") == [["101", "1", "2", "77", "", "node7", "train", "train"]]
    assert rows("name_info") == [
        ["THREAD", "101", "trainer"], ["STREAM", "2", "upload"], ["AGENT", "3", "left"]
    ]
    assert [row[-2:] for row in rows("kernel_trace") if "node" in row] == [["5", "1"], ["5", "2"]]


def test_rocpd_gives_each_process_a_guid_under_which_all_its_rows_join(ranks):
    references = {
        "kernel_dispatch": "agent_id:info_agent kernel_id:info_kernel_symbol queue_id:info_queue "
        "stream_id:info_stream region_name_id:string event_id:event tid:info_thread",
        "memory_copy": "src_agent_id:info_agent dst_agent_id:info_agent name_id:string",
        "region": "name_id:string event_id:event pid:info_process",
        "event": "category_id:string",
        "info_process": "nid:info_node",
        "info_code_object": "agent_id:info_agent",
    }
    with closing(sqlite3.connect(export(ranks, "rocpd"))) as database:

        def query(sql):
            return database.execute(sql).fetchall()

        for table, pairs in references.items():
            for column, target in (pair.split(":") for pair in pairs.split()):
                assert not query(
                    f"SELECT a.id FROM rocpd_{table} a LEFT JOIN rocpd_{target} b "
                    f"ON b.id = a.{column} AND b.guid = a.guid WHERE b.id IS NULL"
                ), (table, column)
        by_guid = "SELECT rank, count(*), sum(duration) FROM kernels GROUP BY guid ORDER BY 1"
        assert query(by_guid) == [(0, 4, 8 * US), (1, 4, 8 * US)]
        messages = "SELECT json_extract(extdata, '$.message') FROM regions WHERE name = 'step'"
        assert query(messages) == [("step",)] * 2
        assert query("SELECT DISTINCT job, world_size FROM processes") == [("77", 2)]
        assert query("SELECT DISTINCT name FROM threads") == [("trainer",)]
        assert ("upload",) in query("SELECT stream_name FROM memory_copies")
        nodes = "SELECT DISTINCT graph_id, graph_node FROM kernels WHERE name = 'node'"
        assert sorted(query(nodes)) == [(5, 1), (5, 2)]
        named = query("SELECT extdata FROM rocpd_info_agent WHERE user_name = 'left'")
        agents = [json.loads(each) for each, in named]
        assert [(each["id"]["handle"], each["gpu_index"]) for each in agents] == [(2, 0), (3, 1)]


def test_a_failed_allocation_is_not_memory_in_use(tmp_path):
    capture = MadeCapture(tmp_path / "full.rocap")
    process = capture.process()
    allocation = {"operation": made.ALLOCATE, "gpu_id": made.gpu_id(0)}
    process.add(Kind.MEMORY_ALLOCATION, 0, 10, address=0x1000, bytes=64, **allocation)
    process.add(Kind.MEMORY_ALLOCATION, 20, 30, status=0x1008, bytes=1 << 50, **allocation)
    path = capture.write()

    sql = "SELECT (SELECT sum(size) FROM memory_allocations), status FROM rocprofd_unfinished"
    assert rocprofctl("query", path, "--csv", sql).stdout.splitlines()[1:] == ['64,"failed"']
    trace = PerfettoTrace(export(path, "pftrace"))
    assert trace.counters == {"Memory allocated on GPU 0": [(T0, 64), (T0 + 20, 64)]}
    assert trace.slices[1].arguments["returned_status"] == 0x1008


def test_the_importer_is_seen_to_refuse_a_damaged_trace(ranks):
    path = export(ranks, "pftrace")
    count_without_a_counter = bytes.fromhex("0a0a 4001 5001 5a04 4804 5802")
    path.write_bytes(path.read_bytes() + count_without_a_counter)
    with pytest.raises(AssertionError, match="track_event_\\w+_errors"):
        PerfettoTrace(path)
