"""`rocprofctl merge`."""

from support.made_capture import MS, T0, US, MadeCapture, json_of, rocprofctl
from support.product import Capture

UNIX = 18 * 10**17


def made(folder, pid, node, booted_later_by=0, gpu=0, start=0):
    """One kernel of 1 ms, `start` after the same moment of the wall clock on every node."""
    capture = MadeCapture(folder / f"{pid}.rocap")
    clock = {"boottime_ns": T0 - booted_later_by, "unix_ns": UNIX}
    capture.node = {"hostname": node, "boot_id": f"boot of {node}", "clock": clock}
    process = capture.process(pid, rank=pid)
    process.message["key"] = pid
    start -= booted_later_by
    process.kernel("gemm", start, start + MS, submit=start - 7 * US, gpu=gpu)
    return capture


def merge(folder, *inputs, name="all.rocap", status=0):
    said = rocprofctl("merge", *inputs, "-o", folder / name, status=status).stderr
    return folder / name, said


def starts(path, processes):
    rows = Capture(path, processes).rows("kernel_trace")
    return {row["pid"]: int(row["Start_Timestamp"]) - T0 for row in rows}


def busy(report):
    used = [gpu for gpu in report["gpus"] if gpu["busy_ns"]]
    return {(g.get("hostname"), g.get("index_on_host", g["index"])): g["busy_ns"] for g in used}


def test_ranks_of_one_node_share_its_gpus_and_its_clock(tmp_path, processes):
    first, second = made(tmp_path, 1, "a"), made(tmp_path, 2, "a", start=MS // 2)
    second.node["clock"]["unix_ns"] += 3 * MS  # NTP has been at work.
    path, _ = merge(tmp_path, first.write(), second.write())
    report = json_of("report", path)
    assert (report["hostname"], "nodes" in report) == ("a", False)
    assert busy(report) == {(None, 0): MS + MS // 2}
    assert starts(path, processes) == {"1": 0, "2": MS // 2}


def test_nodes_are_aligned_by_their_wall_clocks(tmp_path, processes):
    inputs = [
        made(tmp_path, 1, "a", booted_later_by=10**15, start=2 * MS).write(),
        made(tmp_path, 2, "b").write(),
        made(tmp_path, 3, "a", booted_later_by=10**15, gpu=1).write(),
    ]
    path, said = merge(tmp_path, *inputs)
    assert "2 nodes agree as well as their wall clocks" in said
    report = json_of("report", path)
    assert busy(report) == {("a", 0): MS, ("a", 1): MS, ("b", 0): MS}
    assert starts(path, processes) == {"a-1": 2 * MS, "b-2": 0, "a-3": 0}
    assert report["launch_latency"]["max_ns"] == 7 * US

    later = made(tmp_path, 4, "c", booted_later_by=-5 * MS).write()
    again, _ = merge(tmp_path, later, path, name="again.rocap")
    assert busy(json_of("report", again)) == busy(report) | {("c", 0): MS}
    assert starts(again, processes) == {"a-1": 7 * MS, "b-2": 5 * MS, "a-3": 5 * MS, "c-4": 5 * MS}
    _, said = merge(tmp_path, path, made(tmp_path, 5, "b").write(), name="no.rocap", status=1)
    assert "both have the node b" in said


def test_what_an_input_lacks_is_put_down_to_it(tmp_path):
    whole, cut = made(tmp_path, 1, "a").write(), made(tmp_path, 2, "a").write()
    cut.write_bytes(cut.read_bytes()[:-10])
    path, said = merge(tmp_path, whole, cut, status=3)
    assert f"incomplete: {cut}: The file is cut off" in said
    assert json_of("report", path, status=3)["kernels"][0]["calls"] == 2


def test_bad_inputs_leave_no_output(tmp_path):
    one = made(tmp_path, 1, "a").write()
    assert "both have process 1 (train)" in merge(tmp_path, one, one, status=1)[1]
    assert "not a rocprofd capture" in merge(tmp_path, one, __file__, status=1)[1]
    assert "one of the inputs" in merge(tmp_path, one, name=one.name, status=2)[1]
    assert list(tmp_path.iterdir()) == [one]


def test_the_samples_of_ranks_add_up_and_their_code_is_kept(lab, tmp_path):
    kernel = lab.kernel()
    lab.start_daemon("--allow-kfd-sampling")
    ranks = []
    for rank in "01":
        program = lab.run(kernel, env={"RANK": rank})
        ranks.append(lab.record(f"--pid={program.pid}", "--pc-sampling-method=host_trap"))
        program.finish()
    path, _ = merge(tmp_path, *(rank.path for rank in ranks))
    merged = Capture(path, lab.product.processes)
    (found,) = (one for one in lab.annotate(merged)["kernels"] if one["name"] == kernel.name)
    kernel.assert_found_in(found)
    assert found["samples"] == sum(lab.annotate(rank)["kernels"][0]["samples"] for rank in ranks)
    assert [one["rank"] for one in json_of("report", path, "--by", "rank")["ranks"]] == [0, 1]
