"""scripts/check_layers.py, on small trees that break each of its rules."""

import subprocess
import sys

import pytest

from support.paths import REPOSITORY


def check(tree, includes):
    for source, header in includes.items():
        (tree / source).parent.mkdir(parents=True, exist_ok=True)
        named = header if "<" in header else f'"{header}"'
        (tree / source).write_text(f"#include {named}\n")
    script = REPOSITORY / "scripts/check_layers.py"
    return subprocess.run([sys.executable, script, tree], capture_output=True, text=True)


def test_includes_of_lower_folders_pass(tmp_path):
    includes = {
        "agent-lib/agent.cc": "agent-lib/sources/a/b.h",
        "agent-lib/hsa/queues/a.cc": "agent-lib/hsa/b.h",
        "agent-lib/hsa/b.h": "agent-lib/core/c.h",
        "client/export/a.cc": "capture/schema.h",
    }
    checked = check(tmp_path, includes)
    assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.parametrize(
    "source, header",
    [
        ("agent-lib/core/a.cc", "agent-lib/hsa/b.h"),
        ("agent-lib/hsa/queues/a.h", "agent-lib/sources/thread_trace/b.h"),
        ("agent-lib/sources/a.cc", "agent-lib/runtime.h"),
        ("agent-lib/core/a.cc", "rocprofd/v1/session.pb.h"),
        ("client/analysis/a.h", "client/thread_trace/b.h"),
        ("client/cli/a.cc", "daemon/b.h"),
        ("daemon/sessions/a.cc", "daemon/sources/snapshots/b.h"),
    ],
)
def test_an_include_of_a_higher_folder_fails(tmp_path, source, header):
    checked = check(tmp_path, {source: header})
    assert (checked.returncode, checked.stderr) == (1, f"{source} may not include {header}\n")


def test_a_circle_of_sub_folders_fails(tmp_path):
    includes = {
        "client/cli/a.cc": "client/cli/one/b.h",
        "client/cli/one/b.cc": "client/cli/two/c.h",
        "client/cli/two/c.cc": "client/cli/a.h",
    }
    checked = check(tmp_path, includes)
    assert checked.returncode == 1 and "in a circle" in checked.stderr
    assert all(f"{a} includes {b}" in checked.stderr for a, b in includes.items())


def test_a_new_folder_must_be_given_its_place(tmp_path):
    checked = check(tmp_path, {"client/new/a.cc": "base/status.h"})
    assert checked.returncode == 1 and "has no place in ORDER" in checked.stderr


def test_grpc_stays_in_its_adapters(tmp_path):
    checked = check(tmp_path, {"client/merge/a.cc": "<grpcpp/grpcpp.h>"})
    assert checked.returncode == 1 and "includes gRPC" in checked.stderr
