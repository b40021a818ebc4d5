"""A real kernel with an awkward name, through the outputs that need a running process.

test_report.py and test_exports.py take the same name through all the others.
"""

import gzip
import json
import subprocess

import pytest

from support import made_capture as made
from support.browser import render
from support.planted_kernel import PlantedKernel
from support.runtime import DEFAULT
from support.waiting import wait_until

# A symbol cannot hold a NUL, and the program reads the name as one word.
NAME = made.AWKWARD_NAME.translate(bytes.maketrans(b"\0\n ", b"___"))
SPELT_OUT = made.AWKWARD_NAME_SPELT_OUT.replace("\\x0a\\x00", "__").replace(" ", "_")
IN_JSON = NAME.replace(b"\xff\xfe", b"??").decode()


def is_plain(text):
    return text.replace("\n", "").isprintable()


@pytest.fixture
def program(product):
    """A program that dispatches the awkward kernel over and over."""
    stand_in = "k" * len(NAME)
    kernel = PlantedKernel(product.directory, stand_in, file_name="awkward")
    kernel.path.write_bytes(kernel.path.read_bytes().replace(stand_in.encode(), NAME))
    product.node.pc_weights.append(kernel.rule.replace(stand_in, "^k"))
    product.start_daemon("--flight-recorder", "--sampling-cpu-percent=50", "--att-packets=builtin")
    busy = product.interactive(DEFAULT.program("hsa_busy"), ["5ms"])
    busy.tell(f"run {kernel.path} {NAME.decode(errors='surrogateescape')}")
    return busy


def html_of(product, capture):
    path = capture.path.with_suffix(".html")
    product.ctl("export", capture.path, "-f", "html", "-o", path)
    page = render(path)
    assert "script" not in [tag for tag, _ in page.elements] and is_plain(page.text)
    return page


def test_in_a_snapshot(product, program):
    capture = product.new_capture()

    def has_ended_once():
        product.client("snapshot", "-o", capture.path).wait()
        return capture.kernel_calls()

    assert list(wait_until(has_ended_once)) == [IN_JSON]
    assert is_plain(product.ctl("report", capture.path, "--by=rank"))


def test_in_pc_samples(product, program):
    session = product.start("--pc-sampling")
    wait_until(lambda: product.samples(session) >= 500, "500 samples")
    capture = product.stop_and_fetch(session)

    text, as_json = (product.ctl("annotate", capture.path, *flags) for flags in ([], ["--json"]))
    assert is_plain(text + as_json) and SPELT_OUT[:100] in text
    (kernel,) = json.loads(as_json)["kernels"]
    assert kernel["name"] == IN_JSON

    hottest = kernel["instructions"][0]
    page = html_of(product, capture)
    assert f"Hot instructions: {kernel['samples']} PC samples\n{SPELT_OUT[:100]}" in page.text
    share = 100 * hottest["samples"] / kernel["samples"]
    row = "{samples}{0:.1f}%{offset}{instruction}{file}:{line}".format(share, **hottest)
    assert f"SOURCE\n{row}\n" in page.text

    profile = capture.path.with_suffix(".pb.gz")
    product.ctl("export", capture.path, "-f", "pprof", "-o", profile)
    assert SPELT_OUT.encode() in gzip.decompress(profile.read_bytes())
    pprof = ["/usr/lib/go-1.19/bin/go", "tool", "pprof", "-top", profile]
    assert is_plain(subprocess.run(pprof, capture_output=True, text=True, check=True).stdout)


def test_in_a_thread_trace(product, program):
    session = product.start("--pid", str(program.pid), "--att")
    product.await_end(session)
    capture = product.fetch(session)

    text, as_json = (product.ctl("att", "inspect", capture.path, *f) for f in ([], ["--json"]))
    assert is_plain(text + as_json) and SPELT_OUT[:20] in text
    (stream,) = json.loads(as_json)["streams"]
    assert stream["kernel"] == IN_JSON

    page = html_of(product, capture)
    occupancy = stream["occupancy"]
    assert "Wave occupancy" in page.text and f"peak {occupancy['peak_waves']}" in page.text
    outline = [attributes["d"] for tag, attributes in page.elements if tag == "path"][-1]
    drawn = [100 - int(step.removesuffix("h1")) for step in outline.split("V")[1:-1]]
    expected = [100 * waves / occupancy["peak_waves"] for waves in occupancy["mean_waves"]]
    assert max(expected) > 0 and drawn == pytest.approx(expected, abs=0.51)
