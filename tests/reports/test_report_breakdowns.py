"""`report` by family, shape and stream, and the labels of kernels in its tables."""

import re

import pytest

from support import made_capture as made
from support.made_capture import gpu_id, json_of, rocprofctl

GFX90A = {"simd_per_cu": 4, "max_waves_per_simd": 8, "lds_size_in_kb": 64}
GFX1100 = {"simd_per_cu": 2, "max_waves_per_simd": 16, "lds_size_in_kb": 64}


FAMILIES = {
    "ncclDevKernel_Generic_1(ncclDevKernelArgsStorage<4096ul>)": "collective",
    "void vllm::cross_device_reduce_2stage<__half, 8>(int)": "collective",
    "void layer_norm<cub::BlockAllReduce<float> >(float*)": "normalization",
    "small_gather": "indexing",
    "Cijk_Alik_Bljk_BBS_BH_MT64x64x256": "gemm",
    "mul_mat_vec_q<(ggml_type)8, 1>": "gemm",
    "void ck_tile::kentry<256, ck_tile::FmhaFwdKernel<int> >(int)": "attention",
    "paged_attention_ll4mi_reduce_kernel": "attention",
    "igemm_fwd_gtcx2_nhwc_fp16": "convolution",
    "convert_unary": "elementwise",
    "__amd_rocclr_fillBufferAligned": "copy",
    "void at::native::elementwise_kernel<4, at::native::direct_copy_kernel_cuda>(int)": "copy",
    "void at::native::elementwise_kernel<4, at::native::GemmEpilogue>(int)": "elementwise",
    "void at::native::reduce_kernel<512, 1>(int)": "reduction",
    "solve": "other",
}


def test_kernels_are_summed_by_family(capture):
    process = capture.process()
    for index, name in enumerate(FAMILIES):
        process.kernel(name, 100 * index, 100 * index + 10)
    report = json_of("report", capture.write())
    assert {kernel["name"]: kernel["family"] for kernel in report["kernels"]} == FAMILIES
    totals = {row["family"]: (row["kernels"], row["total_ns"]) for row in report["families"]}
    assert (totals["gemm"], totals["other"]) == ((2, 20), (1, 10))


def shaped(process, name, start, end, items, workgroups=10_000, **fields):
    sizes = {"grid_x": items * workgroups, "workgroup_x": items}
    ones = {f"{what}_{axis}": 1 for what in ("grid", "workgroup") for axis in "yz"}
    process.kernel(name, start, end, **sizes, **ones, **fields)


def test_a_kernels_shapes_are_apart_and_like_gpus_together(capture):
    for gpu in capture.gpus:
        gpu["properties"] |= GFX90A
    process = capture.process()
    process.symbol("gemm", vgprs=100, accum_vgprs=28, sgprs=48)
    shaped(process, "gemm", 0, 100, 256, scratch_bytes=64)
    shaped(process, "gemm", 0, 300, 256, scratch_bytes=64, gpu=1)
    shaped(process, "gemm", 400, 410, 256, workgroups=104, lds_bytes=32 << 10)
    path = capture.write()

    large, small = json_of("report", path, "--by", "shape")["shapes"]
    assert (large["calls"], large["total_ns"], large["grid"]) == (2, 400, [2_560_000, 1, 1])
    assert (large["vgprs"], large["accum_vgprs"], large["scratch_bytes"]) == (100, 28, 64)
    expected = {"share": 0.25, "waves_per_simd": 2, "limit": "lds", "grid_fill": 0.5}
    assert small["occupancy"] == expected
    text = rocprofctl("report", path, "--by", "shape").stdout
    assert re.search(r"26624 +256 +100 +28 +48 +32.0 KB +- +25.0% +lds +50.0% +gemm", text)


# For a workgroup of 256 on CDNA, the waves are those that clang 15 reports.
@pytest.mark.parametrize(
    "architecture, registers, items, lds, waves, limit",
    [
        ("gfx90a", (64, 0, 48), 256, 0, 8, "none"),
        ("gfx90a", (68, 4, 48), 256, 0, 7, "vgprs"),
        ("gfx942", (256, 256, 48), 256, 0, 1, "vgprs"),
        ("gfx90a", (32, 0, 112), 256, 0, 7, "sgprs"),
        ("gfx90a", (32, 0, 48), 64, 8 << 10, 2, "lds"),
        ("gfx90a", (32, 0, 48), 768, 0, 6, "workgroup"),
        ("gfx90a", (96, 0, 48), 1024, 0, 4, "vgprs"),
        ("gfx908", (64, 128, 48), 256, 0, 2, "vgprs"),
        ("gfx1100", (128, 0, 128), 128, 0, 10, "vgprs"),
        ("gfx9999", (64, 0, 48), 256, 0, None, None),
        ("gfx90a", (0, 0, 0), 256, 0, None, None),
    ],
)
def test_occupancy(capture, architecture, registers, items, lds, waves, limit):
    capture.gpus[0]["architecture"] = architecture
    capture.gpus[0]["properties"] |= GFX1100 if architecture == "gfx1100" else GFX90A
    process = capture.process()
    process.symbol("k", **dict(zip(("vgprs", "accum_vgprs", "sgprs"), registers)))
    shaped(process, "k", 0, 10, items, lds_bytes=lds)
    occupancy = json_of("report", capture.write(), "--by=shape")["shapes"][0]["occupancy"] or {}
    assert (occupancy.get("waves_per_simd"), occupancy.get("limit")) == (waves, limit)


def test_endless_shapes_share_a_row(capture):
    process = capture.process()
    for index in range(20_010):
        shaped(process, "k", index, index + 1, 64, workgroups=index + 1)
    shapes = json_of("report", capture.write(), "--by=shape")["shapes"]
    assert (len(shapes), shapes[0]["calls"], "grid" in shapes[0]) == (20_001, 10, False)


def test_streams_are_apart_even_on_one_queue(capture):
    process = capture.process()
    process.kernel("gemm", 0, 500, stream_id=1)
    process.kernel("relu", 500, 600, stream_id=1, queue_id=2)
    process.kernel("nccl", 600, 900, stream_id=2, hip_stream=0x100)
    process.upload(64, 0, 50, stream_id=2, hip_stream=0x100)
    process.kernel("raw", 0, 10, queue_id=7, gpu_id=gpu_id(1))
    path = capture.write()

    keys = "name", "gpu", "queue_ids", "kernel_ns", "copy_ns", "bytes", "top_kernel"
    streams = json_of("report", path, "--by", "shape,stream")["streams"]
    assert [tuple(stream[key] for key in keys) for stream in streams] == [
        ("stream 1 (default)", 0, [1, 2], 600, 0, 0, "gemm"),
        ("stream 2", 0, [1], 300, 50, 64, "nccl"),
        ("queue 7", 1, [7], 10, 0, 0, "raw"),
    ]
    text = rocprofctl("report", "--by", "stream", path).stdout
    assert re.search(r"stream 1 \(default\) +1,2 +2 +600 ns .* 66.7% +gemm", text)


def kernel_table(path):
    text = rocprofctl("report", path, "--top", "0").stdout
    heading, *rows = text.split("\nKernels: ")[1].split("\n\n")[0].splitlines()[1:]
    return rows, [row[heading.index("NAME"):] for row in rows]


@pytest.mark.parametrize("columns", [None, 80, 120, 200])
def test_every_kernel_of_a_real_run_has_its_own_label(capture, shared_data, monkeypatch, columns):
    made.add_mi350x_run(capture.process(), shared_data)
    if columns:
        monkeypatch.setenv("COLUMNS", str(columns))
    rows, labels = kernel_table(capture.write())
    assert len(set(labels)) == len(labels) == 80
    assert max(map(len, rows if columns else labels)) == (columns or 72)
    if columns != 80:
        assert not any(re.search(r" #\d+$", label) for label in labels)
        for word in "MT64x80x256", "direct_copy_kernel_cuda", "FillFunctor<long":
            assert any(word in label for label in labels)


def test_a_label_keeps_what_differs(capture):
    long = "x" * 30 + "_" + "y" * 60
    names = {
        f"void a::{long}<Add>(float*)": "Add",
        f"void a::{long}<Multiply>(float*)": "Multiply",
        f"void overload(float*, {long})": "float",
        f"void overload(double*, {long})": "double",
        f"void left::same({long})": "left",
        f"void right::same({long})": "right",
        f"Cijk_{long}_WG16_4_{long}": "WG16",
        f"Cijk_{long}_WG32_4_{long}": "WG32",
        "é" * 100 + "a": "éa",
        "é" * 100 + "b": "éb",
        b"bytes\xfe": " #",
        b"bytes\xff": " #",
    }
    process = capture.process()
    for index, name in enumerate(names):
        process.kernel(name, 0, 100 - index)
    _, labels = kernel_table(capture.write())
    assert len(set(labels)) == len(names)
    assert [(word, label) for word, label in zip(names.values(), labels) if word not in label] == []
