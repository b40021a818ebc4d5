"""The kinds of failure in docs/faults.md that no other test covers, and that page's tables."""

import re

import pytest

from support import paths
from support.ground_truth import assert_equals_log
from support.product import AGENT
from support.runtime import Runtime, skip_outside_ci

OTHER_TOOL = paths.TEST_PROGRAMS / "libother_tool.so"


@pytest.mark.parametrize("mode", ["intercept", "7.2"])
def test_rocm_7_2_is_never_shown_a_batch_that_would_overrun_its_heap(product, mode):
    """No 7.2 is at hand, so 6.3.3 wears its version. `intercept` shows what the count would be."""
    runtime = Runtime("6.3.3")
    if not runtime.directory.is_dir():
        skip_outside_ci("the build has no ROCm 6.3.3")
    product.start_daemon()
    session = product.start("--kernel-trace")
    env = {"OTHER_TOOL": mode, "HSA_TOOLS_LIB": f"{OTHER_TOOL} {AGENT}"}
    program = product.spawn(runtime.program("hsa_habits"), "batch", env=env)
    (batch,) = re.findall(r"batch=(\d+)", program.finish())
    assert int(batch) == (1 if mode == "7.2" else 300)
    assert product.spawn(runtime.program("hsa_overflow"), env=env).finish()
    assert_equals_log(product.stop_and_fetch(session), product.node.dispatches())


def test_the_page_names_only_tests_that_exist():
    page = (paths.REPOSITORY / "docs" / "faults.md").read_text()
    named = set(re.findall(r"`(test_\w+|[A-Z]\w+Test\.\w+)`", page))
    python = "".join(file.read_text() for file in paths.REPOSITORY.glob("tests/test_*.py"))
    existing = set(re.findall(r"def (test_\w+)", python))
    for folder in ("agent-lib", "capture", "client", "daemon"):
        for file in (paths.REPOSITORY / folder).rglob("*_unittest.cc"):
            existing.update(map(".".join, re.findall(r"TEST\w*\((\w+),\s+(\w+)", file.read_text())))
    assert named and named - existing == set()
