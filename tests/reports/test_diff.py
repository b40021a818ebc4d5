"""`rocprofctl diff`, on pairs of captures whose differences are known."""

import random
import re

import pytest

from support import made_capture as made
from support.made_capture import MS, US, MadeCapture, json_of, pick, rocprofctl
from support.record_kinds import Kind


def run_with(tmp_path, seed, gemm=1.0, pause=1.0, last="old"):
    """300 steps of a steady kernel, a pause and a noisy kernel."""
    capture = MadeCapture(tmp_path / f"{seed}.rocap")
    chance, process, now = random.Random(seed), capture.process(), 0
    for _ in range(300):
        for name, gap, length in [
            ("gemm", chance.uniform(1, 3), 100 * gemm * chance.uniform(0.95, 1.05)),
            ("noisy", 50 * pause * chance.uniform(0.9, 1.1), chance.expovariate(1 / 50)),
        ]:
            start = now + int(gap * US)
            now = start + int(length * US)
            process.kernel(name, start, now)
    process.kernel("once", now, now + seed * MS)
    process.kernel(last, now, now + 1)
    return capture.write()


def verdicts(changes):
    return {change["name"]: change["verdict"] for change in changes}


def test_diff_passes_two_runs_that_differ_by_chance(tmp_path):
    diff = json_of("diff", run_with(tmp_path, 1), run_with(tmp_path, 2), "--threshold", "0")
    expected = {"gemm": "within_noise", "noisy": "within_noise"}
    expected |= {"once": "too_few_calls", "old": "too_few_calls"}
    assert verdicts(diff["kernels"]) == verdicts(diff["gaps"]) == expected


def test_diff_fails_a_kernel_that_grew_past_the_threshold(tmp_path):
    before, after = run_with(tmp_path, 1), run_with(tmp_path, 2, gemm=1.1, last=made.AWKWARD_NAME)

    diff = json_of("diff", before, after, "--threshold", "5%", status=1)
    assert pick(diff["kernels"][:1], "name", "verdict", "growth") == [
        ("gemm", "grew", pytest.approx(0.1, abs=0.01))
    ]
    assert (diff["regressions"], len(diff["added"]), diff["removed"][0]["name"]) == (1, 1, "old")
    text = rocprofctl("diff", before, after).stdout
    assert re.search(r"\+\d+\.\d% .* gemm\n1 grew, 0 shrank", text)
    assert text.replace("\n", "").isprintable()
    rocprofctl("diff", before, after, "--threshold", "15")
    rocprofctl("diff", after, before, "--threshold", "5")
    rocprofctl("diff", before, after, "--threshold", "5", "--kernel", "once")
    rocprofctl("diff", before, after, "--threshold", "lots", status=2)


def test_diff_fails_a_gap_that_grew(tmp_path):
    before, after = run_with(tmp_path, 1), run_with(tmp_path, 2, pause=2)
    diff = json_of("diff", before, after, "--threshold", "5", status=1)
    assert pick(diff["gaps"][:1], "name", "verdict") == [("noisy", "grew")]
    assert "grew" not in verdicts(diff["kernels"]).values()


def run_of(path, kernels, steps=20, joined=False):
    """A session that has `joined` a running program holds only a part of it."""
    capture = MadeCapture(path)
    process, now = capture.process(), 0
    for _ in range(steps):
        for name, length in kernels:
            process.kernel(name, now, now + length)
            now += length
    if joined:
        capture.span = (0, now)
        process.add(Kind.QUEUE, -MS, -MS, queue_id=1, gpu_id=made.gpu_id(0))
    return capture.write()


@pytest.mark.parametrize(
    "old, new",
    [
        ("void gemm<16>(float*)", "void gemm<32>(float*)"),
        ("void gemm<float>(float*)", "void gemm<half, true>(half*)"),
        ("Cijk_Alik_BBS_MT64x64_GSU1", "Cijk_Alik_BBS_MT128x32_GSU4_WG16"),
    ],
)
def test_diff_pairs_a_kernel_whose_template_arguments_changed(tmp_path, old, new):
    before = run_of(tmp_path / "before", [("relu", 9000), (old, 100)])
    after = run_of(tmp_path / "after", [("relu", 9000), (new, 300)])
    diff = json_of("diff", before, after, "--threshold=5%", status=1)
    assert pick(diff["kernels"][:1], "name_before", "name", "growth") == [(old, new, 2)]
    assert (diff["added"], diff["removed"]) == ([], [])
    assert f"before  {old}\nafter   {new}\n" in rocprofctl("diff", before, after).stdout


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("extra", ["a", "new"])
def test_diff_guards_the_total(tmp_path, extra, joined):
    kernels = [("a", 100), ("b", 100), ("c", 200)]
    before = run_of(tmp_path / "before", kernels, joined=joined)
    after = run_of(tmp_path / "after", [*kernels, (extra, 100)], 60 if joined else 20, joined)
    diff = json_of("diff", before, after, "--threshold=5%", status=1)
    assert (diff["regressions"], diff["total"]["growth"]) == (1, 0.25)
    failed = rocprofctl("diff", before, after, "--threshold=5", status=1)
    assert "the time of all kernels grew" in failed.stderr
    rocprofctl("diff", before, after, "--threshold=30%")


def test_diff_passes_a_longer_look_at_the_same_job(tmp_path):
    before, after = (run_of(tmp_path / str(n), [("a", 100)], n, joined=True) for n in (20, 70))
    text = rocprofctl("diff", before, after, "--threshold=0").stdout
    assert "for 3.5 times the work: +0.0%, within noise" in text


def test_diff_of_unrelated_captures_does_not_pass(tmp_path, varied):
    result = rocprofctl("diff", run_with(tmp_path, 1), varied, "--threshold", "5", status=3)
    assert "no kernel in common" in result.stderr
