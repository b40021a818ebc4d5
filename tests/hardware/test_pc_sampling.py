"""PC sampling, from a running process to its hottest source line."""

import json
import os
import re
import signal
import subprocess
from collections import Counter

import pytest

from support.planted_kernel import PlantedKernel, assert_planted_shares
from support.product import AGENT, CLIENT, count_samples
from support.public_build import ALICE, BOB
from support.runtime import ROCM6, ROCM7, SYSTEM, on, require_root
from support.sampling_lab import ALLOW_ALL, DEBUGFS, busy_program, newer_disassembler
from support.virtual_node import LAUNCHER, PRELOAD
from support.waiting import wait_until


def is_sampling(process):
    """Whether its agent has the thread that exists only during KFD sampling."""
    return "rocprofd-sample" in process.thread_names().values()


@pytest.mark.parametrize(
    "method, arch, rocm, removed",
    [
        ("debugfs", "gfx90a", SYSTEM, None),
        ("debugfs", "gfx90a", ROCM7, "amdgpu_gprwave"),
        ("debugfs", "gfx942", ROCM7, None),
        ("pci_bar", "gfx90a", SYSTEM, "amdgpu_regs2"),
        ("host_trap", "gfx90a", ROCM7, None),
        ("host_trap", "gfx942", ROCM7, None),
        ("host_trap", "gfx90a", ROCM6, None),
    ],
)
def test_each_source_recovers_the_planted_lines(lab, node, method, arch, rocm, removed):
    node.arch = arch
    kernel = lab.kernel()
    if removed:
        lab.file(f"{DEBUGFS}/{removed}").unlink()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel, rocm)
    samples = 700 if method == "pci_bar" else 2000  # Trapped accesses are slow.
    capture = lab.record(f"--pid={program.pid}", f"--pc-sampling-method={method}", samples=samples)
    program.finish()
    if arch == "gfx942":  # Which ROCm 5.2.3's disassembler does not know.
        bare = lab.product.client("annotate", capture.path)
        assert f"{kernel.source}:4" in bare.finish() and "install the comgr" in bare.stderr
        lab.product.env["LD_LIBRARY_PATH"] = newer_disassembler()
    found = lab.annotate(capture)

    only = found["kernels"][0]
    assert only["samples"] > 0.99 * found["samples"]
    kernel.assert_found_in(only)
    assert only["code_object"].startswith("memory://")
    assert [line["line"] for line in only["lines"]] == [4, 5, 3]
    assert len(found["samples_by_xcc"]) == (8 if arch == "gfx942" else 1)

    dispatches = {row["Dispatch_Id"]: row for row in capture.rows("kernel_trace")}
    rows = capture.rows("pc_sampling_host_trap")
    assert len(rows) == found["samples"]
    first_ns = min(int(row["Start_Timestamp"]) for row in dispatches.values())
    placed = [row for row in rows if row["Dispatch_Id"] != "0"]
    assert len(placed) > 0.9 * sum(int(row["Sample_Timestamp"]) > first_ns for row in rows)
    # The kernel that was running at the end has no row.
    assert len({row["Dispatch_Id"] for row in placed} - dispatches.keys()) <= 1
    for row in (row for row in placed if row["Dispatch_Id"] in dispatches):
        dispatch = dispatches[row["Dispatch_Id"]]
        assert int(dispatch["Start_Timestamp"]) <= int(row["Sample_Timestamp"])
        assert row["Correlation_Id"] == dispatch["Correlation_Id"]


@pytest.mark.parametrize(
    "flags, rocm, chosen",
    [(ALLOW_ALL, ROCM7, "host_trap every 1000 us"), (ALLOW_ALL, SYSTEM, "debugfs"),
     ((), ROCM7, "debugfs")],
)
def test_picks_the_best_source_and_says_which(lab, product, flags, rocm, chosen):
    kernel = lab.kernel()
    lab.start_daemon(*flags)
    program = lab.run(kernel, rocm)
    client = product.client("session", "start", f"--pid={program.pid}", "--pc-sampling")
    client.finish()
    assert client.stderr == f"rocprofctl: sampling PCs by {chosen}\n"


def test_stochastic_samples_recover_the_planted_lines_and_say_why_waves_stall(lab, node):
    """The device fails to take some samples, which does not count as a loss."""
    node.arch = "gfx942"
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel)
    capture = lab.record(f"--pid={program.pid}")
    program.finish()
    lab.product.env["LD_LIBRARY_PATH"] = newer_disassembler()
    found = lab.annotate(capture)
    assert found["sampling"]["setting"]["method"] == "METHOD_STOCHASTIC"
    kernel.assert_found_in(found["kernels"][0])
    rows = capture.rows("pc_sampling_stochastic")
    assert len(rows) == found["samples"]
    assert {row["Wave_Issued_Instruction"] for row in rows} == {"0", "1"}
    assert any(row["Stall_Reason"].endswith("ARBITER_WIN_EX_STALL") for row in rows)


def test_annotate_and_the_exports_agree(lab, product, tmp_path):
    kernel = lab.kernel()
    lab.start_daemon()
    lab.run(kernel)
    capture = lab.record()
    hottest = kernel.spots[0]
    (found,) = lab.annotate(capture)["kernels"]
    count = found["instructions"][0]["samples"]

    text = product.ctl("annotate", capture.path, "--top=1")
    row = rf"{count} +[\d.]+% +{hottest.offset:#x} +{hottest.instruction} +{kernel.source}:4\n"
    assert re.search(row + "and 2 more", text)
    assert "passes the filters" in product.error("annotate", capture.path, "--kernel=no", status=3)

    rows = capture.rows("pc_sampling_host_trap")
    columns = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment"
    assert ",".join(rows[0]) == columns + ",Correlation_Id,pid"
    places = Counter((row["Instruction"], row["Instruction_Comment"]) for row in rows)
    assert places[hottest.instruction, f"{kernel.source}:4"] == count

    profile = tmp_path / "profile.pb.gz"
    for _ in range(2):  # The second knows the first for one of ours, and replaces it.
        written = product.json("export", capture.path, "-f", "pprof", "-o", profile)["output"]
        assert written == str(profile)
    pprof = ["/usr/lib/go-1.19/bin/go", "tool", "pprof", "-top", "-lines", profile]
    top = subprocess.run(pprof, capture_output=True, text=True, check=True).stdout
    assert re.search(rf"cum%\n +{count} .* planted {kernel.source}:4\n", top)


def test_run_samples_a_hip_program_from_its_start(product, runtime):
    capture = product.new_capture()
    program = runtime.program("hip_streams")
    run = [CLIENT, "run", "--pc-sampling", "-o", capture.path, "--", program]
    command = product.node.command(*run, kernel_times=["20ms"])
    product.processes.spawn(command, product.env).finish()
    found = product.json("annotate", capture.path)
    assert found["outside_known_code"] < found["samples"] / 2
    lines = [line for kernel in found["kernels"] for line in kernel["lines"]]
    assert any(line["file"].endswith("hip_streams.hip") and line["line"] > 0 for line in lines)


def test_the_code_of_a_process_without_an_agent_is_read_from_outside(lab, product, runtime):
    kernel = lab.kernel()
    lab.start_daemon()
    command = product.node.command(runtime.program("hsa_interactive"), kernel_times=["forever"])
    program = product.processes.spawn(command)
    program.expect("ready")
    program.tell(f"reload {kernel.path}", f"submit {kernel.name} 1")
    found = lab.annotate(lab.record(f"--pid={program.pid}"))
    [sampled] = found["kernels"]
    assert (sampled["name"], found["outside_known_code"]) == (kernel.name, 0)
    offsets = [int(row["offset"], 16) for row in sampled["instructions"]]
    assert offsets == [spot.offset for spot in kernel.spots]
    assert all(row["instruction"] for row in sampled["instructions"])


def test_code_that_is_replaced_without_an_agent_is_not_given_the_old_name(lab, product):
    first, second = lab.kernel("first"), lab.kernel("other")
    lab.start_daemon()
    program = lab.run(first, agent=False, wipe=False)
    session = product.start("--pc-sampling", f"--pid={program.pid}")

    def names():
        return {kernel["name"] for kernel in lab.annotate(product.fetch(session))["kernels"]}

    lab.await_samples(session)
    wait_until(lambda: "first" in names())
    program.tell(f"keep {second.path} {second.name}")
    wait_until(lambda: "other" in names())
    found = lab.annotate(product.stop_and_fetch(session))
    kernels = {kernel["name"]: kernel for kernel in found["kernels"]}
    for kernel in first, second:
        offsets = {int(row["offset"], 16) for row in kernels[kernel.name]["instructions"]}
        assert offsets <= {spot.offset for spot in kernel.spots}


def test_one_that_has_wiped_its_code_gives_raw_addresses(lab, product):
    kernel = lab.kernel()
    lab.start_daemon()
    program = lab.run(kernel, agent=False)
    found = lab.annotate(lab.record(f"--pid={program.pid}"))
    assert found["outside_known_code"] == found["samples"]
    rows = found["kernels"][0]["instructions"]
    assert_planted_shares([row["samples"] for row in rows])
    entries = {int(row["address"], 16) - spot.offset for row, spot in zip(rows, kernel.spots)}
    assert len(entries) == 1
    assert "agent" in lab.refusal(f"--pid={program.pid}", "--pc-sampling-method=host_trap")


def test_a_reused_address_resolves_to_the_code_of_its_time(lab, product):
    first, second = lab.kernel("first"), lab.kernel("other")
    lab.start_daemon()
    program = lab.run(first)
    session = product.start("--pc-sampling")
    addresses = set()
    for kernel in (first, second, first):
        program.tell(f"run {kernel.path} {kernel.name}")
        program.send("address")
        addresses.add(program.read_line())
        program.expect("ok")
        lab.await_samples(session)
    capture = product.stop_and_fetch(session)
    assert len(addresses) == 1

    kernels = {kernel["name"]: kernel for kernel in lab.annotate(capture)["kernels"]}
    first.assert_found_in(kernels["first"])
    second.assert_found_in(kernels["other"])
    names = {row["Dispatch_Id"]: row["Kernel_Name"] for row in capture.rows("kernel_trace")}
    for row in capture.rows("pc_sampling_host_trap"):
        assert f"/{names.get(row['Dispatch_Id'], '')}" in row["Instruction_Comment"]


def test_code_travels_once_per_content_and_only_when_needed(lab, product):
    kernel = lab.kernel()
    padding = 3 << 20
    (product.directory / "noise").write_bytes(os.urandom(padding))
    add_noise = ["--add-section", f".noise={product.directory / 'noise'}", kernel.path]
    subprocess.run(["llvm-objcopy-15", *add_noise], check=True)
    lab.start_daemon()
    for _ in range(2):
        command = ROCM7.program("hsa_guest"), "from-memory", kernel.path, kernel.name, "keep"
        product.spawn(*command, kernel_times=["5ms"]).expect("ready")
    tracing = product.start("--kernel-trace")
    earlier = product.start("--pc-sampling")
    captures = [lab.record(), product.stop_and_fetch(earlier)]
    for capture in captures:
        assert padding < capture.path.stat().st_size < 2 * padding
        kernel.assert_found_in(*lab.annotate(capture)["kernels"])
    assert product.stop_and_fetch(tracing).path.stat().st_size < padding


@pytest.mark.parametrize("method", ["debugfs", "host_trap"])
def test_two_users_on_one_gpu_each_get_only_their_own(
    lab, product, node, processes, public_build, method
):
    require_root("acting as other users")
    program = busy_program(ROCM6)  # ROCm 7's dynamic loader is out of other users' reach.
    built = (LAUNCHER, CLIENT, program, AGENT, PRELOAD)
    launcher, client, busy, *_ = map(public_build.publish, built)
    env = product.env | public_build.publish_libraries(program)
    node.directory = public_build.directory / "node"
    lab.start_daemon(*ALLOW_ALL)
    users = {}
    for user, name in ((ALICE, "alice"), (BOB, "bob")):
        kernel = PlantedKernel(public_build.directory, name)
        flags = [f"--node={node.directory}", "--kernel-time=5ms", f"--pc-weights={kernel.rule}"]
        process = processes.spawn([launcher, *flags, "--", client, "exec", busy], env, user)
        process.expect("ready")
        process.tell(f"run {kernel.path} {name}")
        start = [client, "session", "start", f"--pc-sampling-method={method}"]
        users[user] = (kernel, process, processes.spawn(start, product.env, user).finish())

    if method == "host_trap":
        other = [client, "session", "start", "--pc-sampling-interval=2ms"]
        refused = processes.spawn(other, product.env, BOB)
        refused.finish(1)
        assert "every 1000 us) by another user" in refused.stderr
    for kernel, process, session in users.values():
        lab.await_samples(session.strip(), 5000)
        capture = product.stop_and_fetch(session.strip())
        found = lab.annotate(capture)
        kernel.assert_found_in(*found["kernels"])
        rows = capture.rows("pc_sampling_host_trap")
        assert {row["pid"] for row in rows} == {str(process.pid)}


@pytest.mark.parametrize("method", ["debugfs", "host_trap"])
def test_200_starts_and_stops_lose_nothing(lab, product, node, method):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel)
    descriptors = len(os.listdir(f"/proc/{program.pid}/fd"))
    start = [CLIENT, "--json", "session", "start", f"--pc-sampling-method={method}"]
    sampled = 0
    for _ in range(200):
        client = subprocess.run(
            [*start, "--duration=15ms", "--wait"], env=product.env, capture_output=True, timeout=60
        )
        session = json.loads(client.stdout)
        assert session["completeness"]["complete"], session
        assert session["completeness"]["dropped"] == "0"
        sampled += count_samples(session) > 0
    assert sampled > 0
    assert len(os.listdir(f"/proc/{program.pid}/fd")) <= descriptors
    kernel.assert_found_in(*lab.annotate(lab.record(f"--pc-sampling-method={method}"))["kernels"])
    program.finish()


@on(ROCM6, ROCM7)
def test_every_host_trap_arrives(lab, product, runtime):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel, runtime)
    for _ in range(3):  # The runtime's buffers are in another state after each.
        capture = lab.record("--pc-sampling-interval=1ms", samples=500)
        per_dispatch = Counter(row["Dispatch_Id"] for row in capture.rows("pc_sampling_host_trap"))
        ids = sorted(int(id) for id in per_dispatch if id != "0")
        whole = [per_dispatch[str(id)] for id in range(ids[1], ids[-1])]
        # Five ticks in each kernel on each of 8 CUs, give or take one at either end.
        assert all(32 <= count <= 48 for count in whole) and 40 in whole, whole
    program.finish()


def test_samples_that_overflow_the_runtimes_buffer_are_counted(lab, product):
    """One kernel's 40,000 samples are six times what that buffer holds. The ring has room."""
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL, "--ring-size=64MB")
    program = lab.run(kernel)
    session = product.start("--pc-sampling-interval=1us")
    wait_until(lambda: product.show(session)["completeness"]["dropped"] != "0", "a lost sample")
    product.ctl("session", "stop", session, status=3)
    (problem,) = product.show(session)["completeness"]["problems"]
    assert re.search(r"dropped \d+ of \d+ PC samples; raise --pc-sampling-interval", problem)
    program.finish()


@pytest.mark.parametrize("method", ["debugfs", "pci_bar", "host_trap"])
def test_the_program_finishes_after_the_daemon_is_killed(lab, product, node, method):
    """The virtual GPU aborts a daemon that sends any command to a wave."""
    kernel = lab.kernel()
    product.start_daemon("--sampling-cpu-percent=100", *ALLOW_ALL)
    program = lab.run(kernel)
    lab.await_samples(product.start(f"--pc-sampling-method={method}"), 100)
    assert is_sampling(program) == (method == "host_trap")
    product.kill_daemon()
    assert product.daemon.status == -signal.SIGKILL
    finished = len(node.dispatches())
    wait_until(lambda: len(node.dispatches()) > finished + 2 and not is_sampling(program))

    lab.start_daemon(*ALLOW_ALL)
    wait_until(lambda: product.agent_state(program.pid) == "IDLE")
    again = "-interval=500" if method == "host_trap" else f"-method={method}"
    lab.record(f"--pc-sampling{again}", samples=100)
    program.finish()


@on(ROCM6, ROCM7)
def test_a_driver_that_will_not_stop_sampling_leaves_the_program_running(lab, product, runtime):
    """The runtime's thread then goes on reading the buffers that the agent would have it free."""
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel, runtime, env={"ROCPROFD_VGPU_SAMPLING_FAULT": "1"})
    lab.record("--pc-sampling-method=host_trap", samples=100)
    enough_to_fill_them = len(product.node.dispatches()) + 120
    wait_until(lambda: program.status or len(product.node.dispatches()) > enough_to_fill_them)
    program.finish()


def test_the_bar_is_left_as_it_was_found(lab, product):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    lab.run(kernel)
    lab.record("--pc-sampling-method=PCI-BAR", samples=100)
    registers = f"os.open('/{DEBUGFS}/amdgpu_regs2', os.O_RDONLY)"
    script = f"import os; print(os.pread({registers}, 4, 4 * 0xC200)[::-1].hex())"
    read = product.node.command("/usr/bin/python3", "-c", script)
    assert product.processes.run(read) == "e0000000\n"


@on(ROCM6, ROCM7)
def test_host_traps_leave_the_programs_memory_alone(lab, runtime):
    """ROCm 6 clears memory beyond its buffer, and needs the agent's guard."""
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    program = lab.run(kernel, runtime, env={"HSA_FORCE_FINE_GRAIN_PCIE": "1"})
    program.tell("scatter")
    lab.record("--pc-sampling-method=host_trap", samples=100)
    program.finish()
