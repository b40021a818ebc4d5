"""Decoded thread traces, with a stand-in for AMD's decoder. Its source gives the waves' paths."""

import csv
import json
import shutil

import pytest

from support import code_objects, paths
from support.runtime import ROCM7
from support.thread_traces import logged_streams

DECODER = paths.TEST_PROGRAMS / "stand_ins/librocprof-trace-decoder.so"
BODY = """
  s_mov_b32 s0, 0
outer:
  global_load_dword v0, v[2:3], off
inner:
  s_waitcnt vmcnt(0)
  s_cbranch_scc0 inner
  s_cbranch_execz skipped
  s_cbranch_scc1 outer
  s_endpgm
skipped:
  s_endpgm
"""
HITS_OF_A_WAVE = [1, 3, 9, 9, 3, 3, 1, 0]
# hsa_busy's workgroups are of one wave. Two engines of four CUs each share them.
WAVES = 32


@pytest.fixture
def decoder(product):
    product.env["ROCPROF_ATT_LIBRARY_PATH"] = DECODER.parent


def trace(product, code, name, *flags):
    product.start_daemon("--att-packets", "builtin")
    program = product.interactive(ROCM7.require().program("hsa_busy"), ["100us"])
    program.tell(f"run {code} {name} {64 * WAVES}")
    session = product.start(f"--pid={program.pid}", "--att-shader-engine-mask=0x3", *flags)
    product.await_end(session)
    program.finish()
    return product.fetch(session)


@pytest.fixture
def capture(product, tmp_path):
    code_objects.assemble_body("nest", BODY, tmp_path / "nest.hsaco")
    return trace(product, tmp_path / "nest.hsaco", "nest")


def load(folder, name):
    return json.loads((folder / name).read_text())


def test_annotate_gives_each_instructions_hits_latency_and_stalls(product, decoder, capture, node):
    waves = sum(stream.waves for stream in logged_streams(node)) // 4  # On the target CU.
    found = product.json("annotate", capture.path, "--listing")
    assert (found["streams"], found["waves"], found["problems"]) == (2, waves, [])
    (kernel,) = found["kernels"]
    assert waves > 0 and kernel["name"] == "nest"
    for row, hits in zip(kernel["listing"], HITS_OF_A_WAVE, strict=True):
        hits *= waves
        stall = 96 * hits if "s_waitcnt" in row["instruction"] else 0
        costs = [row[key] for key in ("hits", "latency_cycles", "stall_cycles", "idle_cycles")]
        assert costs == [hits, 4 * hits + stall, stall, 2 * hits]
    assert [loop["hits"] for loop in kernel["loops"]] == [27 * waves, 18 * waves]

    heading, first = product.ctl("annotate", capture.path).splitlines()[4:6]
    assert heading.split() == "HITS LATENCY SHARE STALL IDLE OFFSET INSTRUCTION".split()
    figures = f"{9 * waves} {900 * waves} 91.8% {864 * waves} {18 * waves}"
    assert first.split() == f"{figures} 0xc s_waitcnt vmcnt(0)".split()
    assert "passes the filters" in product.error("annotate", capture.path, "--kernel=no", status=3)


def test_export_writes_the_viewers_folders(product, decoder, node, tmp_path):
    source = shutil.copy(paths.REPOSITORY / "tests/programs/gemm.hip", tmp_path / "gemm.hip")
    code = code_objects.compile_hip(source, tmp_path / "gemm.hsaco", "-gline-tables-only")
    flags = "--kernel-iteration-range=1-2", "--att-activity=8", "--att-simd-select=0x3"
    capture = trace(product, code, "gemm", *flags)
    out = tmp_path / "out"
    for _ in range(2):  # The second replaces the first.
        assert product.error("export", capture.path, "-f", "att", "-o", out, status=0) == ""
    streams = capture.report()["thread_trace"]["streams"]
    gpu = logged_streams(node)[0].gpu_id
    names = {f"ui_output_agent_{gpu}_dispatch_{s['dispatch_id']}_pid_{s['pid']}" for s in streams}
    assert {path.name for path in out.iterdir() if path.is_dir()} == names and len(names) == 2
    assert len(list(out.glob("*.att"))) == 4

    folder = out / min(names)
    index, rows = load(folder, "filenames.json"), load(folder, "code.json")["code"]
    assert (index["version"], index["gfxip"], index["gfxv"]) == ("3.0.0", 9, "vega")
    assert len(index["counter_names"]) == 8 and load(folder, "se1_perfcounter.json")["data"]
    assert [row[2] for row in rows] == list(range(len(rows))) and rows[0][0] == "; gemm"
    (raw_code,) = out.glob("*.out")
    assert raw_code.name.endswith(f"_id_{rows[0][4]}.out")

    # What the waves' files say adds up to the rows, and two traces' rows to what annotate says.
    totals = [[0, 0, 0] for _ in rows]
    files = []
    for engine, simds in index["wave_filenames"].items():
        assert simds.keys() == {"0", "1"}
        for simd, slots in simds.items():
            for slot, ids in slots.items():
                for id, (name, begin, end) in ids.items():
                    assert name == f"se{engine}_sm{simd}_sl{slot}_wv{id}.json"
                    files.append(name)
                    wave = load(folder, name)["wave"]
                    assert (wave["cu"], wave["begin"], wave["end"]) == (1, begin, end)
                    assert sum(cycles for _, cycles in wave["timeline"]) == end - begin
                    for _, _, stall, duration, row in wave["instructions"]:
                        totals[row] = [a + b for a, b in zip(totals[row], (1, duration, stall))]
    assert sorted(files) == sorted(path.name for path in folder.glob("se*_sm*"))
    assert [row[6:9] for row in rows] == totals
    (kernel,) = product.json("annotate", capture.path, "--listing")["kernels"]
    listed = [(row["instruction"], row["latency_cycles"]) for row in kernel["listing"]]
    assert listed == [(row[0], 2 * row[7]) for row in rows[1:]]
    with open(out / f"stats_{folder.name}.csv", newline="") as file:
        table = [(row["Instruction"], int(row["Hitcount"])) for row in csv.DictReader(file)]
    assert table == [(row[0], row[6]) for row in rows]

    occupancy = load(folder, "occupancy.json")
    events = occupancy["0"] + occupancy["1"]
    assert [event[4] for event in events].count(1) == len(events) / 2 == WAVES == 4 * 2 * len(files)
    assert {occupancy["dispatches"][str(event[5])] for event in events} == {"gemm"}

    chain = next(row[3] for row in rows if row[0] == "s_barrier").split(" -> ")
    assert "amd_device_functions.h" in chain[0] and chain[-1] == f"{source}:20"
    copy = load(folder, "snapshots.json")
    for part in source.parts:
        copy = copy[part]
    assert (folder / copy).read_bytes() == source.read_bytes()


def test_what_the_decoder_could_not_do_makes_the_result_incomplete(product, decoder, capture):
    for fault, words in {
        "1": "the hardware lost packets",
        "3": "ended before every wave",
        "9": "its warning 9",
        "status": "does not know the format",
        "throw": "a slot that does not exist",
    }.items():
        product.env["STAND_IN_DECODER_FAULT"] = fault
        out = product.directory / fault
        for command in (["annotate"], ["export", "-f", "att", "-o", out]):
            said = product.error(*command, capture.path, status=3)
            assert words in said and "in 2 of 2 streams" in said
        assert len(list(out.glob("*.att"))) == 2


def test_a_wave_that_leaves_the_known_code_is_counted(product, decoder, tmp_path):
    code_objects.assemble_body("stray", "  s_nop 1\n  s_branch 30000\n", tmp_path / "stray.hsaco")
    capture = trace(product, tmp_path / "stray.hsaco", "stray")
    found = product.json("annotate", capture.path, status=3)
    assert found["hits"] == 2 * found["outside_known_code"] == 2 * found["waves"] > 0
    assert "could not follow every wave" in found["problems"][0]


def test_finding_the_decoder(product, capture, tmp_path):
    said = product.error("annotate", capture.path)
    assert "is not at /nonexistent/" in said and "ROCPROF_ATT_LIBRARY_PATH" in said
    out = tmp_path / "raw"
    said = product.error("export", capture.path, "-f", "att", "-o", out, status=0)
    assert "wrote only raw streams" in said
    assert {path.suffix for path in out.iterdir()} == {".att", ".out"}

    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / DECODER.name).write_text("not a library")
    product.env["ROCPROF_ATT_LIBRARY_PATH"] = tmp_path / "lib"
    assert f"cannot use {tmp_path}/lib/" in product.error("annotate", capture.path)

    shutil.copy(DECODER, tmp_path / "lib")
    unset = product.env | {"ROCPROF_ATT_LIBRARY_PATH": ""}
    for name, value in (
        ("ROCPROF_ATT_LIBRARY_PATH", DECODER),
        ("LD_LIBRARY_PATH", DECODER.parent),
        ("ROCM_PATH", tmp_path),
    ):
        product.env = unset | {name: value}
        assert product.json("annotate", capture.path)["hits"] > 0
