"""Small files that claim huge sizes, read by every command under a cap on memory and CPU time."""

import subprocess

import pytest

from support.made_capture import END_BLOCK, PROCESS_BLOCK, START_BLOCK
from support.product import CLIENT
from support.protobuf_wire import field, varint
from support.raw_capture import BYTES, DELTA, FILE_HEADER, PLAIN, block, column, constants, zstd_run
from support.record_kinds import Kind

MB = 1 << 20
HUGE = 1 << 40
MAX32 = (1 << 32) - 1
MAX64 = (1 << 64) - 1
CODE_PIECE = 0x110
DATA, DATA_SIZE, OPERATION, START, END, OWN_ID = 0, 4, 12, 16, 24, 40

FORMATS = ("csv", "pftrace", "chrome", "rocpd", "pprof", "att", "html")
COMMANDS = {
    "report": "report FILE --by rank,step,shape,stream",
    "diff": "diff FILE FILE",
    "annotate": "annotate FILE",
    "inspect": "att inspect FILE",
} | {name: f"export FILE -f {name} -o {name}" for name in FORMATS}


def capture(*blocks, gpu=b"", process=b"", session=b""):
    """Each command finds something in it: a dispatch, a sample in a code object, a trace."""
    stream = b"\x11".ljust(40, b"\0")
    chunk = constants({DATA_SIZE: len(stream), 64: 1, 76: 1}) + column(DATA, BYTES, stream)
    return b"".join(
        [
            FILE_HEADER,
            block(START_BLOCK, field(1, field(5, field(2, 1) + gpu))),
            block(PROCESS_BLOCK, b"\x09" + (1).to_bytes(8, "little") + field(2, 100) + process),
            block(Kind.CODE_OBJECT, constants({OPERATION: 1, OWN_ID: 1, 44: 1, 56: 4096}), 1),
            block(Kind.KERNEL_DISPATCH, constants({START: 10, END: 10, 72: 1}), 1),
            block(Kind.PC_SAMPLE, constants({START: 15, 56: 1}), 1),
            block(Kind.SHADER_DATA, chunk, 1),
            *blocks,
            block(END_BLOCK, field(10, field(1, 1)) + field(20, b"") + session),
        ]
    )


def code_piece(size, frame):
    content_id = b"\x11" + (7).to_bytes(8, "little")
    return block(CODE_PIECE, field(1, 1) + content_id + field(3, size) + field(4, frame))


def read_with_each_command(directory, contents):
    assert len(contents) < 64 << 10
    (directory / "FILE").write_bytes(contents)
    caps = ["prlimit", f"--data={256 * MB}", "--cpu=10", f"--fsize={16 * MB}"]
    results = {}
    for name, words in COMMANDS.items():
        command = [*caps, CLIENT, *words.split()]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        assert result.returncode in (0, 1, 3) and "alloc" not in result.stderr, result
        results[name] = result
    return results


def many_symbols(process):
    ids = column(OWN_ID, DELTA, zstd_run(2, 1 << 16), 1 << 16)
    symbols = block(Kind.KERNEL_SYMBOL, ids, 1 << 16, process)
    return block(PROCESS_BLOCK, b"", process=process) + symbols


def long_name(kernel_id):
    name = column(DATA, BYTES, zstd_run(ord("x"), 4 * MB), 4 * MB)
    return block(Kind.KERNEL_SYMBOL, constants({DATA_SIZE: 4 * MB, OWN_ID: kernel_id}) + name, 1)


REFUSED = {
    "block": (block(Kind.KERNEL_DISPATCH, b"", 1, size=MAX32), "the limit is 16777216"),
    "records": (block(Kind.KERNEL_DISPATCH, b"", MAX32), "the record count"),
    "column": (block(Kind.KERNEL_DISPATCH, column(START, PLAIN, b"\0", HUGE), 1), "too large"),
    "stored column": (
        block(Kind.KERNEL_DISPATCH, bytes([START, PLAIN, 1]) + varint(HUGE), 1),
        "overruns",
    ),
    "data column": (
        block(Kind.KERNEL_SYMBOL, constants({DATA_SIZE: 1}) + column(DATA, BYTES, b"\0", HUGE), 1),
        "too large",
    ),
    "name": (block(Kind.KERNEL_SYMBOL, constants({DATA_SIZE: MAX32}), 1), "overruns"),
    "frame's header": (
        block(Kind.KERNEL_DISPATCH, column(START, PLAIN, zstd_run(0, 8, claimed=HUGE), 8), 8),
        "does not decompress",
    ),
    "frame": (
        block(Kind.KERNEL_DISPATCH, column(START, PLAIN, zstd_run(0, 1024 * MB), 8), 8),
        "does not decompress",
    ),
    "message": (block(PROCESS_BLOCK, b"\x22" + varint(2000 * MB)), "a valid rocprofd.v1.Process"),
    "symbols": (b"".join(map(many_symbols, range(2, 102))), "its names expand"),
    "names": (b"".join(map(long_name, range(100))), "its names expand"),
}


def test_the_capture_without_a_claim_is_read(tmp_path):
    results = read_with_each_command(tmp_path, capture(code_piece(8, zstd_run(0, 8))))
    assert {name: r.stderr for name, r in results.items() if r.returncode == 1} == {}


@pytest.mark.parametrize("claim", REFUSED)
def test_every_command_refuses(tmp_path, claim):
    blocks, reason = REFUSED[claim]
    for result in read_with_each_command(tmp_path, capture(blocks)).values():
        assert result.returncode == 1 and reason in result.stderr, result


@pytest.mark.parametrize(
    "size, frame, reason",
    [
        (HUGE, zstd_run(0, 8), "a damaged code object"),
        (512 * MB, zstd_run(0, 8), "only part of its bytes"),
        (512 * MB, zstd_run(0, 512 * MB), "only part of its bytes"),
    ],
    ids=["over the limit", "absent", "zeros"],
)
def test_a_huge_code_object_is_not_inflated(tmp_path, size, frame, reason):
    annotated = read_with_each_command(tmp_path, capture(code_piece(size, frame)))["annotate"]
    assert reason in annotated.stdout + annotated.stderr


def test_huge_counts_and_ids_take_no_room(tmp_path):
    counts = ("simd_count", "array_count", "num_xcc", "simd_per_cu", "max_waves_per_simd")
    contents = capture(
        code_piece(8, zstd_run(0, 8)),
        block(
            Kind.KERNEL_DISPATCH, constants({START: 1 << 62, END: 1 << 62, 72: MAX32, 76: MAX32}), 1
        ),
        block(Kind.MEMORY_COPY, constants({START: 1, END: 1, 72: MAX64}), 1),
        block(Kind.MARKER, constants({OPERATION: 2, START: 1, END: MAX64 - 1, 48: MAX32}), 1),
        block(Kind.SHADER_DATA, constants({OWN_ID: MAX64, 56: HUGE, 64: 1, 68: MAX32}), 1),
        gpu=b"".join(field(number, MAX32) for number in (1, 3, 8))
        + b"".join(field(10, field(1, name.encode()) + field(2, HUGE)) for name in counts),
        process=field(13, MAX32),
        session=field(9, field(2, MAX64)),
    )
    results = read_with_each_command(tmp_path, contents)
    for result in results.values():
        assert result.returncode == 3, result
    assert f" {1 << 33} GB/s" in results["report"].stdout
