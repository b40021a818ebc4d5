"""`rocprofctl doctor` finds what is wrong, and says how to fix it."""

import json
import os
import shutil

import pytest

from support import paths
from support.product import AGENT, CLIENT
from support.runtime import DEFAULT

PROGRAM = DEFAULT.program("hsa_interactive")


def findings(product, status=0):
    """Each check's result and detail, as a user on the node gets them."""
    doctor = product.processes.spawn(product.node.command(CLIENT, "--json", "doctor"), product.env)
    checks = json.loads(doctor.finish(status))["checks"]
    return {check["name"]: f"{check['result']} {check['detail']}" for check in checks}


def test_a_healthy_node_has_every_part_checked(product, runtime):
    product.start_daemon("--flight-recorder", "--att-packets=builtin")
    product.interactive(runtime.program("hsa_interactive"))
    found = findings(product)
    assert {name for name, text in found.items() if text.startswith("RESULT_OK")} >= {
        *("daemon", "daemon.storage", "flight_recorder", "permissions", "permissions.gpu"),
        *("quota", "driver", "gpu", "thread_trace", "runtime", "installation"),
    }
    assert f"ROCm {runtime.version[:3]}, which is tested" in found["runtime"]
    assert "agent" not in found


@pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="this machine has a GPU")
def test_what_keeps_all_from_being_recorded_fails(product):
    product.start_daemon("--session-quota=0", on_node=False)
    found = findings(product, status=1)
    assert "RESULT_FAILED" in found["quota"]
    assert "--flight-recorder" in found["flight_recorder"]
    assert "RESULT_FAILED" in found["driver"] and "modprobe amdgpu" in found["driver"]


def test_a_runtime_that_the_agent_does_not_know_is_named(product):
    product.start_daemon()
    tools = f"{paths.TEST_PROGRAMS / 'libother_tool.so'} {AGENT}"
    variables = {"HSA_TOOLS_LIB": tools, "OTHER_TOOL": "future"}
    program = product.processes.spawn(product.node.command(PROGRAM), product.env | variables)
    program.expect("ready")
    assert f"process {program.pid} (hsa_interactive) is not traced" in findings(product)["runtime"]


@pytest.mark.parametrize(
    "variables, advice",
    [
        ({}, "restart it with `rocprofctl exec"),
        ({"LD_PRELOAD": "/absent/librocprofd-agent.so"}, "mount the agent"),
        ({"HSA_TOOLS_LIB": "/absent/librocprofd-agent.so"}, "`rocprofctl env`"),
        ({"HSA_TOOLS_LIB": AGENT, "ROCPROFD_RUNTIME_DIR": "/absent"}, "set ROCPROFD_RUNTIME_DIR="),
    ],
)
def test_a_process_without_an_agent_gets_its_reason(product, variables, advice):
    product.start_daemon()
    program = product.processes.spawn(product.node.command(PROGRAM), product.env | variables)
    program.expect("ready")
    finding = findings(product)["agent"]
    assert f"process {program.pid} (hsa_interactive) has no agent" in finding
    assert advice in finding


def test_an_agent_that_is_skipped_beside_the_sdk_is_explained(product, tmp_path):
    """No SDK is packaged, so a library with its name stands in, and the agent finds no daemon."""
    product.start_daemon()
    sdk = shutil.copy(paths.TEST_PROGRAMS / "libother_tool.so", tmp_path / "librocprofiler-sdk.so")
    variables = {"LD_PRELOAD": f"{sdk}:{AGENT}", "ROCPROFD_RUNTIME_DIR": "/absent"}
    program = product.processes.spawn(product.node.command(PROGRAM), variables)
    program.expect("ready")
    assert "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1" in findings(product)["agent"]


@pytest.mark.parametrize("command", [["doctor"], ["top", "--frames=1"]])
def test_a_silent_host_gets_the_connect_timeout(product, tmp_path, command):
    ssh = tmp_path / "ssh"
    ssh.write_text('#!/bin/sh\necho "$@" >&2\nexit 255\n')
    ssh.chmod(0o755)
    product.env["PATH"] = tmp_path
    client = product.client("--host=ssh://box", "--connect-timeout=77s", *command)
    client.finish(1)
    assert "-oConnectTimeout=77 " in client.stdout + client.stderr
