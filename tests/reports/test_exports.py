"""`rocprofctl export`, read back with other people's parsers or with the tests' own."""

import csv
import json
import os
import random
import re
import sqlite3

import pytest

from support import made_capture as made
from support.browser import render
from support.made_capture import MS, T0, US, json_of, rocprofctl
from support.perfetto_trace import PerfettoTrace
from support.record_kinds import Kind

FORMATS = ["csv", "pftrace", "chrome", "rocpd", "html"]


@pytest.fixture
def everything(capture):
    """One process with a record of every kind."""
    process = capture.process(rank=3)
    process.symbol("_Z4gemmPf", lds_bytes=513, vgprs=12, accum_vgprs=4, sgprs=16)
    process.marker("step", 0, 9000, correlation_id=1)
    process.marker("ready", 50, 50, made.MARK, correlation_id=2)
    launch_words = [0xF00, 2 | 3 << 32, 4, 64 | 1 << 32, 1, 0xA00, 0, 0xABC, 0]
    process.call("hipLaunchKernel", 100, 200, launch_words, correlation_id=10)
    process.call("hsa_signal_store_screlease", 120, 180, correlation_id=11)
    process.kernel(
        "_Z4gemmPf", 1000, 3000, submit=150, gpu=1, queue_id=7, scratch_bytes=32,
        correlation_id=11, hip_correlation_id=10, hip_stream=0xABC,
        grid_x=128, grid_y=3, grid_z=4, workgroup_x=64, workgroup_y=1, workgroup_z=1,
    )
    process.call("hsa_amd_memory_async_copy", 300, 400, correlation_id=12)
    process.upload(4096, 4000, 5000, submit=350, correlation_id=12)
    process.add(
        Kind.MEMORY_ALLOCATION, 500, 600, operation=made.ALLOCATE, address=0x7F00, bytes=64,
        gpu_id=made.gpu_id(0), correlation_id=13,
    )
    process.add(
        Kind.MEMORY_ALLOCATION, 700, 800, operation=made.FREE, address=0x7F00, correlation_id=14
    )
    process.kernel("stuck", 6000, 6000, status=made.COMPLETION_NOT_SEEN, correlation_id=15)
    return capture.write()


def export(path, format_name, *flags):
    output = path.with_suffix("." + format_name)
    rocprofctl("export", path, "-f", format_name, "-o", output, *flags)
    return output


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_rows_are_in_rocprofv3s_dialect(everything):
    folder = export(everything, "CSV")

    def lines(name):
        return (folder / f"100_{name}.csv").read_text().splitlines()[1:]

    def times(start, end):
        return f"{T0 + start},{T0 + end}"

    assert lines("kernel_trace") == [
        f'"KERNEL_DISPATCH","Agent 3",7,1,100,1,1,"gemm(float*)",10,{times(1000, 3000)},'
        "1024,32,12,4,16,64,1,1,128,3,4,0,0"
    ]
    assert lines("hip_api_trace") == [
        f'"HIP_RUNTIME_API_EXT","hipLaunchKernel",100,100,10,{times(100, 200)}'
    ]
    assert lines("hsa_api_trace") == [
        f'"HSA_CORE_API","hsa_signal_store_screlease",100,100,11,{times(120, 180)}',
        f'"HSA_AMD_EXT_API","hsa_amd_memory_async_copy",100,100,12,{times(300, 400)}',
    ]
    assert lines("marker_api_trace") == [
        f'"MARKER_CORE_API","step",100,100,1,{times(0, 9000)}',
        f'"MARKER_CORE_API","ready",100,100,2,{times(50, 50)}',
    ]
    assert lines("memory_copy_trace") == [
        f'"MEMORY_COPY","MEMORY_COPY_HOST_TO_DEVICE",0,"Agent 0","Agent 2",12,{times(4000, 5000)}'
        ",4096,0,0,0"
    ]
    assert lines("memory_allocation_trace") == [
        '"MEMORY_ALLOCATION","MEMORY_ALLOCATION_ALLOCATE","Agent 2",64,"0x0000000000007f00",13,'
        + times(500, 600),
        '"MEMORY_ALLOCATION","MEMORY_ALLOCATION_FREE","",0,"0x0000000000007f00",14,'
        + times(700, 800),
    ]
    assert lines("unfinished_trace") == [
        f'"KERNEL_DISPATCH","completion_not_seen","stuck","Agent 2",1,0,100,2,15,{T0 + 6000}'
    ]
    assert lines("kernel_stats") == [
        '"gemm(float*)",1,2000,2000.000000,100.00,2000,2000,0.00000000e+00'
    ]
    assert '"HSA_API",2,160,80.000000,1.28,60,100,28.284271' in lines("domain_stats")
    agents = rows_of(folder / "100_agent_info.csv")
    assert [agent["Agent_Type"] for agent in agents] == ["CPU", "CPU", "GPU", "GPU"]
    assert len(agents[3]) == 53
    assert agents[3].items() >= {
        ("Node_Id", "3"), ("Simd_Count", "416"), ("Cu_Per_Engine", "13"), ("Gpu_Id", "5001"),
        ("Name", "gfx90a"), ("Product_Name", "Virtual gfx90a"),
    }


def test_csv_headings_are_rocprofv3s(everything, shared_data):
    folder = export(everything, "csv")
    names = ["kernel", "hsa_api", "marker_api", "memory_copy", "memory_allocation"]
    pairs = [(f"{name}_trace",) * 2 for name in names]
    for ours, theirs in pairs + [("hip_api_trace", "hip_trace"), ("hip_api_stats",) * 2]:
        sample = (shared_data / f"rocprofv3-csv/{theirs}.csv").read_text()
        graph = ',"Graph_Exec_Id","Graph_Node_Id"'
        more = {"kernel_trace": graph, "memory_copy_trace": ',"Bytes","Dispatch_Id"' + graph}
        added = more.get(ours, "")
        headings = (folder / f"100_{ours}.csv").read_text().split("\n")[0]
        assert headings == sample.split("\n")[0] + added


def test_csv_correlates_with_hsa_when_there_are_no_hip_calls(capture):
    capture.process().kernel("k", 0, 1, correlation_id=11, hip_correlation_id=10)
    (row,) = rows_of(export(capture.write(), "csv") / "100_kernel_trace.csv")
    assert row["Correlation_Id"] == "11"


def test_csv_keeps_both_processes_of_an_exec(capture):
    capture.process(100).kernel("after", 50, 60)
    capture.process(100).kernel("before", 0, 10)
    folder = export(capture.write(), "csv")
    assert rows_of(folder / "100_kernel_trace.csv")[0]["Kernel_Name"] == "before"
    assert rows_of(folder / "100-2_kernel_trace.csv")[0]["Kernel_Name"] == "after"


def test_perfetto_has_tracks_arrows_and_arguments(everything):
    trace = PerfettoTrace(export(everything, "pftrace"))

    assert {(each.track.process, each.track.name) for each in trace.slices} == {
        ("train (rank 3)", name)
        for name in ("Thread", "GPU 1 stream 1", "Copies host to GPU 0", "Unfinished")
    }
    kernel, launch = trace.named("gemm(float*)"), trace.named("hipLaunchKernel")
    assert (kernel.start, kernel.end, kernel.cause) == (T0 + 1000, T0 + 3000, launch)
    assert (kernel.category, launch.category) == ("kernel_dispatch", "hip_api")
    assert kernel.arguments == {
        "begin_ns": T0 + 1000, "end_ns": T0 + 3000, "delta_ns": 2000, "corr_id": 10, "tid": 100,
        "agent": "Agent-3", "device": 1, "queue": 7, "stream_ID": 1, "dispatch_id": 1,
        "kernel_id": 1, "grid_size": 128 * 3 * 4, "grid_x": 128, "grid_y": 3, "grid_z": 4,
        "workgroup_size": 64, "workgroup_x": 64, "workgroup_y": 1, "workgroup_z": 1,
        "VGPR_Count": 12, "Accum_VGPR_Count": 4, "SGPR_Count": 16, "LDS_Block_Size": 0,
        "Scratch_Size": 32,
    }
    assert launch.arguments.items() >= {("corr_id", 10), ("delta_ns", 100)}
    copy = trace.named("MEMORY_COPY_HOST_TO_DEVICE")
    assert copy.arguments.items() >= {("copy_bytes", 4096), ("src_agent", 0), ("dst_agent", 2)}
    assert trace.counters == {"Memory allocated on GPU 0": [(T0 + 500, 64), (T0 + 700, 0)]}
    assert launch.arguments.items() >= {("numBlocks", "(2, 3, 4)"), ("stream", "0xabc")}
    assert (launch.track.tid, launch.parent) == (100, trace.named("step"))
    assert trace.named("hsa_signal_store_screlease").parent is launch
    assert copy.cause.name == "hsa_amd_memory_async_copy"
    assert trace.named("completion_not_seen: stuck").track.name == "Unfinished"


def test_perfetto_describes_each_launch_of_a_kernel_as_it_was(capture):
    shapes = [(64, 0), (64, 0), (128, 0), (128, 1), (64, 0)]
    process = capture.process()
    for n, (grid, gpu) in enumerate(shapes):
        process.kernel("k", n * US, n * US + 10, gpu=gpu, grid_x=grid, grid_y=1, grid_z=1)
    slices = PerfettoTrace(export(capture.write(), "pftrace")).slices
    drawn = [each.arguments for each in slices if each.name == "k"]
    assert [(each["grid_size"], each["device"]) for each in drawn] == shapes
    assert [each["dispatch_id"] for each in drawn] == [1, 2, 3, 4, 5]


def test_perfetto_arrows_start_at_an_instant_or_at_one_call_for_a_whole_graph(capture):
    process = capture.process()
    process.kernel("alone", 1000, 2000, submit=10, thread_id=101)
    process.kernel("before its submission", 2500, 3000, submit=2600)
    process.call("hipGraphLaunch", 5000, 6000, correlation_id=1)
    for node in range(3):
        start = 5500 + node * US
        process.kernel("node", start, start + US, submit=5100 + node, hip_correlation_id=1)
    trace = PerfettoTrace(export(capture.write(), "pftrace"))

    launch = trace.named("alone").cause
    assert (launch.name, launch.start, launch.track.tid) == ("launch", T0 + 10, 101)
    assert trace.named("before its submission").cause.name == "launch"
    causes = [each.cause for each in trace.slices if each.name == "node"]
    assert causes == [trace.named("hipGraphLaunch")] * 3


@pytest.mark.parametrize("inner", [(97, 150), (100, 150), (150, 203), (100, 200), (99, 190)])
def test_perfetto_nests_a_call_that_sticks_out_of_its_parent(capture, inner):
    process = capture.process()
    process.call("hsa_init", *inner)
    process.call("hipMalloc", 100, 200)
    process.call("hipFree", 198, 300)
    trace = PerfettoTrace(export(capture.write(), "pftrace"))

    child = trace.named("hsa_init")
    assert child.parent is trace.named("hipMalloc")
    assert child.arguments["begin_ns"] - T0 == inner[0]
    assert (trace.named("hipFree").parent, trace.named("hipFree").end) == (None, T0 + 300)


def test_perfetto_draws_what_truly_overlaps_side_by_side(capture):
    process = capture.process()
    expected = {"a": (0, 2 * MS), "b": (MS, 3 * MS)}
    for name, times in expected.items():
        process.kernel(f"kernel {name}", *times, submit=-10)
        process.marker(f"request {name}", *times, made.PROCESS_RANGE, end_thread_id=101)
        process.marker(f"range {name}", *times)
    trace = PerfettoTrace(export(capture.write(), "pftrace"))

    for family in "kernel", "request", "range":
        for name, times in expected.items():
            drawn = trace.named(f"{family} {name}")
            assert (drawn.start - T0, drawn.end - T0) == times
    assert trace.named("request a").arguments["end_thread"] == 101


@pytest.mark.parametrize("scale", [1, 300])
def test_perfetto_is_valid_for_any_times_in_any_order(capture, scale):
    chance, process, expected = random.Random(scale), capture.process(), {}
    for number in range(1, 4001):
        start = chance.randrange(20_000) * scale
        end = start + chance.choice([0, 1, 2, 5, 20, 100]) * scale
        expected[number] = (T0 + start, T0 + end)
        if number % 4:
            process.call(chance.choice(["hipFree", "hsa_init"]), start, end, correlation_id=number)
        else:
            submit = start - chance.randrange(-2, 9)
            process.kernel("k", start, end, submit, correlation_id=number)
    trace = PerfettoTrace(export(capture.write(records_per_block=64), "pftrace"))

    for drawn in trace.slices:
        if drawn.name != "launch":
            start, end = expected.pop(drawn.arguments["corr_id"])
            assert drawn.arguments["begin_ns"] == start
            assert drawn.arguments["end_ns"] == end
            assert abs(drawn.start - start) <= 3 * US and abs(drawn.end - end) <= 3 * US
    assert not expected


def test_a_real_run_keeps_its_times_although_kernels_overlap(capture, shared_data):
    made.add_mi350x_run(capture.process(), shared_data)
    path = capture.write()

    rows = rows_of(export(path, "csv") / "100_kernel_trace.csv")
    durations = [int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in rows]
    assert (len(durations), sum(durations)) == (43_915, 4_441_741_378)

    totals = query(export(path, "rocpd"), "SELECT count(*), sum(duration) FROM kernels")
    assert totals == [(43_915, 4_441_741_378)]

    kernels = [each for each in PerfettoTrace(export(path, "pftrace")).slices if each.cause]
    durations = [each.arguments["end_ns"] - each.arguments["begin_ns"] for each in kernels]
    assert (len(durations), sum(durations)) == (43_915, 4_441_741_378)
    assert len({kernel.track for kernel in kernels}) == 5
    assert not any(kernel.parent for kernel in kernels)
    assert sum(kernel.start != kernel.arguments["begin_ns"] for kernel in kernels) == 1_275

    events = json.loads(export(path, "chrome").read_text())["traceEvents"]
    durations = [round(1000 * each["dur"]) for each in events if each.get("cat") == "kernel"]
    assert (len(durations), sum(durations)) == (43_915, 4_441_741_378)


def test_chrome_has_pytorchs_categories_and_flows(everything):
    trace = json.loads(export(everything, "chrome").read_text())
    drawn = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    slices = {event["name"]: event for event in drawn if event["cat"] != "gpu_user_annotation"}

    assert trace["baseTimeNanoseconds"] == 18 * 10**17
    assert trace["deviceProperties"][1].items() >= {("name", "Virtual gfx90a"), ("numSms", 104)}
    kernel, launch = slices["gemm(float*)"], slices["hipLaunchKernel"]
    assert (kernel["cat"], kernel["ts"], kernel["dur"]) == ("kernel", 1, 2)
    assert (kernel["args"]["grid"], kernel["args"]["block"]) == ([2, 3, 4], [64, 1, 1])
    assert (kernel["args"]["device"], kernel["args"]["begin_ns"]) == (1, str(T0 + 1000))
    assert (launch["cat"], launch["tid"], launch["ts"]) == ("cuda_runtime", 100, 0.1)
    assert kernel["args"]["correlation"] == launch["args"]["correlation"]
    assert slices["step"]["cat"] == "user_annotation"
    assert slices["Memcpy HtoD (Host -> Device)"]["cat"] == "gpu_memcpy"
    assert slices["Memcpy HtoD (Host -> Device)"]["args"]["memory bandwidth (GB/s)"] == 4.096
    assert (kernel["pid"], kernel["tid"]) == (1, 1), "its GPU and its stream"
    assert "stream" not in launch["args"] and launch["args"]["stream_handle"] == "0xabc"
    assert not any("stuck" in name for name in slices)
    flows = {
        (event["ph"], event["tid"], event["ts"]): event["id"]
        for event in trace["traceEvents"]
        if event.get("cat") == "ac2g"
    }
    assert flows["s", launch["tid"], launch["ts"]] == flows["f", kernel["tid"], kernel["ts"]]


def query(path, sql):
    database = sqlite3.connect(path)
    rows = database.execute(sql).fetchall()
    database.close()
    return rows


def test_rocpd_has_schema_3s_tables_and_views(everything):
    path = export(everything, "rocpd")

    metadata = dict(query(path, "SELECT tag, value FROM rocpd_metadata"))
    assert metadata["schema_version"] == "3"
    assert metadata["uuid"] == "_" + metadata["guid"].replace("-", "_")
    tables = query(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert sum(name.endswith(metadata["uuid"]) for name, in tables) == len(tables) == 22
    for view, in query(path, "SELECT name FROM sqlite_master WHERE type = 'view'"):
        # The capture has no counts, samples or collectives.
        is_empty = bool(re.search("pmc|counter|collectives|track$|sample$", view))
        assert bool(query(path, f"SELECT * FROM {view}")) != is_empty, view

    assert query(
        path,
        "SELECT name, pid, tid, agent_abs_index, queue_id, stream_id, stack_id, start, duration, "
        "grid_x, vgpr_count, guid FROM kernels",
    ) == [("gemm(float*)", 100, 100, 3, 7, 1, 10, T0 + 1000, 2000, 128, 12, metadata["guid"])]
    assert query(path, "SELECT * FROM top_kernels") == [("gemm(float*)", 1, 2, 2, 100)]
    assert query(path, "SELECT src_agent_type, dst_agent_abs_index, size FROM memory_copies") == [
        ("CPU", 2, 4096)
    ]
    assert query(path, "SELECT type, agent_abs_index FROM memory_allocations ORDER BY start") == [
        ("ALLOC", 2),
        ("FREE", None),
    ]
    assert ("stream", "0xabc") in query(path, "SELECT name, value FROM region_args")
    assert query(path, "SELECT name, status FROM rocprofd_unfinished") == [
        ("stuck", "completion_not_seen")
    ]


def test_rocpd_keeps_processes_apart_although_their_ids_collide(capture):
    for pid, name in (100, "first"), (100, "after exec"), (200, "other"):
        process = capture.process(pid)
        process.kernel(name, 0, 10, thread_id=1)
        process.kernel(name, 20, 30, thread_id=1, kernel_id=0, gpu=9)
    export(capture.write(), "rocpd")
    path = export(capture.path, "rocpd")  # Replaces the first.

    assert query(path, f"SELECT name, pid, tid FROM kernels WHERE start = {T0} ORDER BY 1") == [
        ("after exec", 100, 1),
        ("first", 100, 1),
        ("other", 200, 1),
    ]
    assert query(path, "SELECT count(*) FROM kernels WHERE name = '(unknown kernel)'") == [(3,)]
    assert query(
        path,
        "SELECT count(*) FROM rocpd_kernel_dispatch k JOIN rocpd_info_queue q ON q.id = queue_id "
        "JOIN rocpd_info_thread t ON t.id = k.tid WHERE q.pid = k.pid AND t.pid = k.pid",
    ) == [(6,)]


def test_html_shows_utilisation_kernels_and_the_straggler(capture):
    for rank, length in enumerate([MS, 2 * MS]):
        process = capture.process(100 + rank, rank)
        for step in range(10):
            process.kernel("gemm", step * length, (step + 1) * length, gpu=rank)
    page = render(export(capture.write(), "html"))

    assert "Straggler: rank 1 (pid 101). Its kernels take 100% longer" in page.text
    assert "GPU 0 (Virtual gfx90a)" in page.text
    assert "Kernels: 20 dispatches of 1 kernel, 30.0 ms in all" in page.text
    assert "The job waits for rank 1" in page.text and "10 steps of rank 0" in page.text
    outlines = [attributes["d"] for tag, attributes in page.elements if tag == "path"][:2]
    busy = [[100 - int(y) for y in re.findall(r"V(\d+)h1", outline)] for outline in outlines]
    assert [sum(bins) / len(bins) for bins in busy] == pytest.approx([50, 100], abs=0.5)
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.elements)


@pytest.fixture
def awkward(capture):
    process = capture.process()
    process.kernel(made.AWKWARD_NAME, 10, 20, submit=5)
    process.marker(made.AWKWARD_NAME, 0, 30)
    return capture.write()


def test_awkward_names_stay_text_in_csv_and_perfetto(awkward):
    folder = export(awkward, "csv")
    names = [
        rows_of(folder / "100_kernel_trace.csv")[0]["Kernel_Name"],
        rows_of(folder / "100_kernel_stats.csv")[0]["Name"],
        rows_of(folder / "100_marker_api_trace.csv")[0]["Function"],
    ]
    names += [each.name for each in PerfettoTrace(export(awkward, "pftrace")).slices]
    assert names.count(made.AWKWARD_NAME_SPELT_OUT) == 5


def test_awkward_names_stay_text_in_chrome_and_rocpd(awkward):
    events = json.loads(export(awkward, "chrome").read_text())["traceEvents"]
    names = [event["name"] for event in events]
    names += [name for name, in query(export(awkward, "rocpd"), "SELECT name FROM top")]
    assert names.count(made.AWKWARD_NAME_SPELT_OUT) == 4


def test_awkward_names_stay_text_in_html(awkward):
    page = render(export(awkward, "html"))
    assert page.text.count(made.AWKWARD_NAME_SPELT_OUT[:120]) == 2
    assert "script" not in [tag for tag, _ in page.elements]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(1,1)", "  =A1"])
def test_a_spreadsheet_takes_no_name_for_a_formula(capture, text):
    process = capture.process()
    process.message |= {"name": text, "job": text}
    process.kernel(text, 10, 20)
    process.kernel(text, 30, 30, status=made.IN_FLIGHT)
    process.marker(text, 0, 30)
    process.name(made.THREAD, text)
    path = capture.write()
    tables = [file.read_text() for file in export(path, "csv").iterdir()]
    sql = f'SELECT name AS "{text}" FROM kernels'
    tables.append(rocprofctl("query", path, "--csv", sql).stdout)
    cells = [cell for table in tables for row in csv.reader(table.splitlines()) for cell in row]
    assert [cell for cell in cells if text in cell] == ["'" + text] * 11


def contents(path):
    return b"".join(file.read_bytes() for file in ([path] if path.is_file() else path.iterdir()))


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_format_is_filtered(capture, format_name):
    process = capture.process(100)
    process.kernel("wanted_kernel", 0, 10)
    process.kernel("unwanted_name", 0, 10)
    process.kernel("unwanted_gpu_kernel", 0, 10, gpu=1)
    process.kernel("unwanted_time_kernel", MS, MS + 10)
    capture.process(200).kernel("unwanted_pid_kernel", 0, 10)
    flags = "--pid 100 --gpu 0 --to 1us --kernel kernel".split()
    written = contents(export(capture.write(), format_name, *flags))
    assert b"wanted_kernel" in written and b"unwanted" not in written


@pytest.mark.parametrize("format_name", FORMATS)
def test_an_incomplete_capture_is_exported_with_status_3(capture, tmp_path, format_name):
    capture.process().kernel("survivor", 0, 10)
    capture.completeness = {"complete": False, "problems": ["9 records were dropped."]}
    result = json_of("export", capture.write(), "-f", format_name, "-o", tmp_path / "o", status=3)
    assert result["completeness"]["problems"] == ["9 records were dropped."]
    assert b"survivor" in contents(tmp_path / "o")


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_bad_destination_is_an_error(everything, tmp_path, format_name):
    def error(output, status=1):
        words = ["export", everything, "-f", format_name, "-o", output]
        return rocprofctl(*words, status=status).stderr

    assert "Not a directory" in error(everything / "below")
    assert "is the capture itself" in error(everything, status=2)
    full = tmp_path / "100_kernel_trace.csv"
    full.symlink_to("/dev/full")
    assert "No space left" in error(tmp_path if format_name == "csv" else full)


def test_an_unknown_format_lists_the_known_ones(everything, tmp_path):
    result = rocprofctl("export", everything, "-f", "otf2", "-o", tmp_path / "o", status=2)
    assert all(name in result.stderr for name in FORMATS)


@pytest.mark.parametrize("format_name", ["att", "csv"])
def test_an_exported_folder_is_as_private_as_the_umask_says(capture, tmp_path, format_name):
    process = capture.process()
    process.kernel("traced", 0, 10)
    process.add(Kind.SHADER_DATA, 0, 10, trace_id=1, gpu_id=made.gpu_id(0), is_last=1, data="11")
    path, folder = capture.write(), tmp_path / "folder"
    before = os.umask(0o027)
    try:
        rocprofctl("export", path, "-f", format_name, "-o", folder)
    finally:
        os.umask(before)
    assert folder.stat().st_mode & 0o777 == 0o750


def test_pc_samples_are_not_taken_for_calls(capture, tmp_path):
    process = capture.process()
    process.add(Kind.PC_SAMPLE, 5, 5, pc=0x1000, gpu_id=made.gpu_id(0))
    alone = rocprofctl("export", capture.write(), "-f", "pftrace", "-o", tmp_path / "o", status=3)
    assert "has no place for" in alone.stderr

    process.call("hipDeviceSynchronize", 0, 10)
    path = capture.write()
    events = json.loads(export(path, "chrome").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] != "M"] == ["hipDeviceSynchronize"]
    regions = sqlite3.connect(export(path, "rocpd")).execute("SELECT name FROM regions")
    assert regions.fetchall() == [("hipDeviceSynchronize",)]
