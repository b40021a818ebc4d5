"""`annotate`: a kernel in program order, with its source, its loops and its stalls."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import code_objects, paths
from support.runtime import ROCM7
from support.sampling_lab import ALLOW_ALL, newer_disassembler

# The rare block of the outer loop is at the end. So is one in no loop, which also jumps back.
LOOPS = """
  s_cbranch_execz .Lsetup
start:
  s_mov_b32 s0, 0
outer:
  s_cbranch_vccz .Lrare
inner:
  v_add_f32 v0, v0, v1
  s_cbranch_scc0 inner
latch:
  v_mul_f32 v0, 0x3fb8aa3b, v0
  s_cbranch_scc1 outer
  .rept 60
  v_mov_b32 v2, 0
  .endr
end:
  s_endpgm
.Lrare:
rare:
  v_sub_f32 v0, v0, v1
  s_branch latch
.Lsetup:
  s_mov_b32 s1, 0
  s_branch start
  .fill 32, 4, 0xbf800000
  .fill 8, 4, 0
"""

# For each label: its instruction, the type that it issues as, and why it mostly does not.
STALLS = {
    "wait": ("s_waitcnt vmcnt(0)", set(), "WAITCNT"),
    "meet": ("s_barrier", {"BARRIER"}, "BARRIER_WAIT"),
    "pause": ("s_nop 7", set(), "INTERNAL_INSTRUCTION"),
    "count": ("s_add_u32 s0, s0, 1", {"SCALAR"}, "ALU_DEPENDENCY"),
    "multiply": ("v_mfma_f32_4x4x1_16b_f32 v[0:3], v4, v5, v[0:3]", {"MATRIX"}, "EX_STALL"),
    "share": ("ds_read_b32 v0, v1", {"LDS"}, "EX_STALL"),
    "load": ("global_load_dword v0, v[2:3], off", {"FLAT"}, "EX_STALL"),
    "repeat": ("s_cbranch_scc0 wait", {"BRANCH_TAKEN", "BRANCH_NOT_TAKEN"}, "ALU_DEPENDENCY"),
}


def plant(node, name, weights):
    places = ",".join(f"{offset:#x}:{weight}" for offset, weight in weights.items())
    node.pc_weights.append(f"{name}={places}")


def sample(lab, path, name, samples=2000):
    """The program keeps the whole file, so the capture has all its sections."""
    lab.start_daemon()
    program = lab.product.interactive(ROCM7.require().program("hsa_interactive"), ["5ms"])
    program.tell(f"reload {path}")
    program.send(f"dispatch {name} 100000")
    capture = lab.record(samples=samples)
    program.send_signal(signal.SIGKILL)
    return capture


def sample_stochastically(lab, path, name):
    lab.start_daemon(*ALLOW_ALL)
    program = lab.product.interactive(ROCM7.require().program("hsa_busy"), ["5ms"])
    program.tell(f"run {path} {name}")
    capture = lab.record("--pc-sampling-method=stochastic", samples=4000)
    program.finish()
    return capture


def annotate(product, capture, *flags):
    client = product.client("annotate", capture.path, *flags)
    return client.finish(), client.stderr


def code_column(text):
    """The listing, without the figures."""
    lines = text.splitlines()
    heading = next(line for line in lines if line.endswith("CODE"))
    return [line[heading.index("CODE"):] for line in lines[lines.index(heading) + 1:]]


def frames_by_llvm(path, addresses):
    command = ["llvm-symbolizer-15", "--output-style=JSON", f"--obj={path}", *addresses]
    return [
        [(os.path.normpath(frame["FileName"]), frame["Line"]) for frame in answer["Symbol"]]
        for answer in json.loads(subprocess.check_output(command))
    ]


@pytest.mark.parametrize("debug", ["-gline-tables-only", "-g -gdwarf-4"])
def test_a_gemm_is_charged_to_its_own_lines(lab, product, tmp_path, debug):
    source = tmp_path / "project/kernels/gemm.hip"
    source.parent.mkdir(parents=True)
    shutil.copy(paths.REPOSITORY / "tests/programs/gemm.hip", source)
    lines = ["", *(line.strip() for line in source.read_text().splitlines())]
    code = code_objects.compile_hip(source, tmp_path / "gemm.hsaco", *debug.split())
    capture = sample(lab, code, "gemm")

    (kernel,) = lab.annotate(capture, "--listing")["kernels"]
    rows = kernel["listing"]
    dump = subprocess.check_output(["llvm-objdump-15", "-d", "--mcpu=gfx90a", code], text=True)
    dumped = re.findall(r"^\t(.*?) *// 0*([0-9A-F]+):", dump, re.MULTILINE)
    assert [(row["instruction"], row["address"][2:].upper()) for row in rows] == dumped[: len(rows)]
    assert rows[-1]["instruction"] == "s_endpgm"
    assert sum(row["samples"] for row in rows) == kernel["samples"]
    for row, frames in zip(rows, frames_by_llvm(code, [row["address"] for row in rows])):
        ours = [(os.path.normpath(each["file"]), each["line"]) for each in row["frames"]]
        assert ours == frames or (ours == [(str(source), 0)] and frames[0][1] == 0)
        assert (row["file"], row["text"]) == (str(source), lines[row["line"]])
    in_headers = [row for row in rows if row["frames"][0]["file"] != str(source)]
    assert sum(row["samples"] for row in in_headers) > kernel["samples"] / 10
    assert {line["file"] for line in kernel["lines"]} == {str(source)}
    places = {row["Instruction_Comment"] for row in capture.rows("pc_sampling_host_trap")}
    assert {place.rpartition(":")[0] for place in places} == {str(source)}

    def texts_of(mnemonic):
        return [(row["text"], row["loop"]) for row in rows if mnemonic in row["instruction"]]

    assert texts_of("s_barrier") == [("__syncthreads();", 1)] * 2
    assert texts_of("v_fmac") == [(lines[22], 2)] * 4
    assert texts_of("v_cvt_f32_f16") == [(lines[9], 1)] * 2
    assert texts_of("global_store") == [(lines[25], None)]
    assert [(loop["loop"], loop["parent"]) for loop in kernel["loops"]] == [(1, None), (2, 1)]
    assert kernel["loops"][0]["samples"] == sum(row["samples"] for row in rows if row["loop"])

    text, said = annotate(product, capture, "--listing")
    assert said == ""
    assert f"| gemm.hip:9  {lines[9]}  (Load, inlined at gemm.hip:19)" in code_column(text)
    assert "|     s_barrier  ; in __syncthreads" in code_column(text)
    assert f"gemm.hip:22  {lines[22]}" in annotate(product, capture, "--by=line")[0]

    # On another machine the sources are elsewhere, and another file has the same name.
    elsewhere = (tmp_path / "project").rename(tmp_path / "checkout")
    (elsewhere / "gemm.hip").write_text("wrong\n" * 30)
    bare, said = annotate(product, capture, "--listing")
    assert "| | gemm.hip:22" in code_column(bare)
    assert f"cannot read the source {source};" in said and "--source-dir" in said
    assert annotate(product, capture, "--listing", "--source-dir", elsewhere) == (text, "")
    (elsewhere / "kernels/gemm.hip").write_bytes(b"\tedited \x1b[2J\xff\r\n" * 22)
    text, said = annotate(product, capture, "--listing", "--source-dir", elsewhere)
    assert "| | gemm.hip:22  edited \\x1b[2J?" in code_column(text)
    assert "gemm.hip changed after the capture began" in said


def test_assembly_has_its_loops_marked_and_gets_no_advice(lab, product, tmp_path):
    code = tmp_path / "loops.hsaco"
    at = code_objects.assemble_body("loops", LOOPS, code)
    plant(product.node, "loops", {at["inner"]: 6, at["rare"]: 3, at["start"]: 1})
    capture = sample(lab, code, "loops")
    (kernel,) = lab.annotate(capture)["kernels"]
    counts = {int(row["offset"], 16): row["samples"] for row in kernel["instructions"]}
    inner, outer = counts[at["inner"]], counts[at["inner"]] + counts[at["rare"]]

    text, said = annotate(product, capture, "--listing")
    assert said == ""
    assert [re.sub(r" \d+  ;", " ;", line) for line in code_column(text)] == [
        f"    s_cbranch_execz ; to {at['rare'] + 8:#x}",
        "    s_mov_b32 s0, 0",
        f"+- loop 1: {outer} samples, {outer / kernel['samples']:.1%}",
        f"|     s_cbranch_vccz ; to {at['rare']:#x}",
        f"| +- loop 2: {inner} samples, {inner / kernel['samples']:.1%}",
        "| |     v_add_f32_e32 v0, v0, v1",
        f"| |     s_cbranch_scc0 ; to {at['inner']:#x}",
        "| +- end of loop 2",
        "|     v_mul_f32_e32 v0, 0x3fb8aa3b, v0",
        f"|     s_cbranch_scc1 ; to {at['outer']:#x}",
        "+- loop 1 continues below",
        "    v_mov_b32_e32 v2, 0",
        "... 56 instructions where no wave was seen; --top 0 shows them",
        *["    v_mov_b32_e32 v2, 0"] * 3,
        "    s_endpgm",
        "+- loop 1, continued",
        "|     v_sub_f32_e32 v0, v0, v1",
        f"|     s_branch ; to {at['latch']:#x}",
        "+- end of loop 1",
        "    s_mov_b32 s1, 0",
        f"    s_branch ; to {at['start']:#x}",
    ]
    assert annotate(product, capture, "--listing", "--top=0")[0].count("v_mov_b32") == 60
    by_line, said = annotate(product, capture, "--by=line")
    assert "no source lines" in by_line and "v_add_f32" in by_line and said == ""
    assert "excludes" in product.error("annotate", capture.path, "--listing", "--by=line", status=2)


def test_compiled_code_without_lines_gets_advice(lab, product):
    kernel = lab.kernel()
    subprocess.run(["llvm-strip-15", "--strip-debug", kernel.path], check=True)
    capture = sample(lab, kernel.path, kernel.name, samples=100)
    assert "compile it with -g" in annotate(product, capture)[1]


def test_a_capture_cannot_make_it_show_other_files(lab, product, tmp_path):
    (tmp_path / "secret").write_text("the password\n" * 9)
    os.mkfifo(tmp_path / "pipe.cl")
    source = tmp_path / "k.cl"
    source.write_text(
        "kernel void k(global volatile int* p) {\n"
        f'#line 2 "{tmp_path}/secret"\n p[0] = 1;\n#line 2 "{tmp_path}/pipe.cl"\n p[1] = 2; }}'
    )
    code = code_objects.compile_opencl(source, tmp_path / "k.hsaco")
    text, _ = annotate(product, sample(lab, code, "k", samples=100), "--listing")
    assert {"secret:2", "pipe.cl:2"} <= set(code_column(text))


def test_stochastic_samples_say_why_each_instruction_stalls(lab, product, node, tmp_path):
    node.arch = "gfx942"
    code = tmp_path / "stalls.hsaco"
    body = "".join(f"{label}:\n  {row[0]}\n" for label, row in STALLS.items()) + "  s_endpgm\n"
    at = code_objects.assemble_body("stalls", body, code, node.arch)
    plant(node, "stalls", {at[label]: 1 for label in STALLS})
    capture = sample_stochastically(lab, code, "stalls")

    # Debian's disassembler does not know this GPU.
    text, said = annotate(product, capture, "--listing")
    assert code_column(text) == ["    ?"] * len(STALLS) and "no disassembler" in said

    product.env["LD_LIBRARY_PATH"] = newer_disassembler()
    (kernel,) = lab.annotate(capture, "--listing")["kernels"]
    table = capture.rows("pc_sampling_stochastic")
    text, _ = annotate(product, capture, "--listing")
    for row, (instruction, types, reason) in zip(kernel["listing"], STALLS.values()):
        assert row["instruction"].split()[0] == instruction.split()[0]
        assert max(row["stalls"], key=row["stalls"].get).endswith(reason)
        assert re.search(rf"{row['samples']} .*% \w*{reason} +{row['offset']} ", text)
        own = [each for each in table if each["Instruction"] == f"stalls+{row['offset']}"]
        issued = [each for each in own if each["Wave_Issued_Instruction"] == "1"]
        assert {each["Instruction_Type"].partition("_TYPE_")[2] for each in issued} == types
        assert len(issued) + sum(row["stalls"].values()) == row["samples"]
    stalled = sum(each["Wave_Issued_Instruction"] == "0" for each in table)
    assert sum(kernel["stalls"].values()) == stalled
    assert f"Waves were stalled in {stalled / len(table):.1%}: " in text


def test_gfx950_charges_a_scaled_multiplication_to_its_start(lab, product, node, tmp_path):
    """It takes a pair of instructions, and the hardware reports half its samples at the second."""
    node.arch = "gfx950"
    code = tmp_path / "scaled.hsaco"
    body = "  s_nop 1\npair:\n  .long 0xd3ac0000, 0x00020b04, 0xd3ad0800, 0x04020900\n  s_endpgm\n"
    at = code_objects.assemble_body("scaled", body, code, node.arch)
    plant(node, "scaled", {at["pair"]: 1})
    (kernel,) = lab.annotate(sample_stochastically(lab, code, "scaled"))["kernels"]
    (row,) = kernel["instructions"]
    assert int(row["offset"], 16) == at["pair"]
    assert max(row["stalls"], key=row["stalls"].get) == "ARBITER_WIN_EX_STALL"
