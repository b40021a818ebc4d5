"""llama-server answers a few requests, on a Unix socket so that it opens no port."""

import http.client
import json
import os
import re
import signal
import socket
import statistics
import struct
from itertools import pairwise
from pathlib import Path
from typing import Any

from real_software import llama_model
from real_software.debian_root import DebianRoot
from real_software.recording import TIMEOUT_SECONDS, Recording
from support.ground_truth import assert_steps_equal_log
from support.process import run
from support.product import Capture
from support.waiting import wait_until

_REQUESTS = 4
_TOKENS = 32


def _connect(path: Path) -> socket.socket:
    connected = socket.socket(socket.AF_UNIX)
    connected.settimeout(TIMEOUT_SECONDS)
    try:
        connected.connect(str(path))
    except OSError:
        connected.close()
        raise
    return connected


def _ask(path: Path, url: str, body: Any = None) -> Any:
    """Returns None while the server is not ready."""
    connection = http.client.HTTPConnection("localhost")
    try:
        connection.sock = _connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        return None
    connection.request("POST" if body else "GET", url, json.dumps(body) if body else None)
    response = connection.getresponse()
    answer = json.load(response)
    connection.close()
    return answer if response.status == http.HTTPStatus.OK else None


def _pid_behind(path: Path) -> int:
    with _connect(path) as connected:
        peer = connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    return int(struct.unpack("3i", peer)[0])


def _copy_coverage(capture: Capture) -> str:
    calls = [row for row in capture.rows("hip_api_trace") if "hipMemcpy" in row["Function"]]
    causes = {row["Correlation_Id"] for row in capture.rows("memory_copy_trace")}
    covered = sum(call["Correlation_Id"] in causes for call in calls)
    return f"{covered:,} of {len(calls):,} hipMemcpy* calls have a copy record"


def _token_time(recording: Recording) -> str:
    """Holds each step against the log, where the last layer gathers rows twice a token."""
    (steps,) = recording.report("--by=step")["steps"]
    logged = recording.node.dispatches()
    assert_steps_equal_log(steps, logged)
    gathers = [dispatch.end_ns for dispatch in logged if "k_get_rows" in dispatch.kernel][::2]
    truth = statistics.median_low(later - earlier for earlier, later in pairwise(gathers))
    typical = steps["typical"]["duration_ns"]
    assert _REQUESTS * (_TOKENS - 3) <= len(steps["each"]) <= len(gathers), len(steps["each"])
    assert abs(typical - truth) <= truth / 10, (typical, truth)
    return f"{len(steps['each'])} steps of {typical / 1e6:.3f} ms ({truth / 1e6:.3f} in the log)"


def _hip_version(root: DebianRoot) -> str:
    """Debian may have built the back end for an older HIP, which then runs on the newer ROCr."""
    linked = run("readelf", "--dynamic", root.find("usr/lib/*/ggml/backends*/libggml-hip.so"))
    name: str = re.findall(r"libamdhip64\.so\.\d+", linked)[0]
    return (root.libraries / name).resolve().name.removeprefix("libamdhip64.so.")


def serve(recording: Recording) -> str:
    root = recording.root
    model, path = recording.directory / "model.gguf", recording.directory / "llama.sock"
    llama_model.write(model)
    flags = "--offline --no-webui --n-gpu-layers 99 --ctx-size 512 --threads 1".split()
    server = recording.start(
        root.command(root.path / "usr/bin/llama-server", "--model", model, "--host", path, *flags),
        {"ROCBLAS_TENSILE_LIBPATH": root.find("usr/lib/*/rocblas/*/library")},
        cwd=root.find("usr/lib/*/ggml/backends*"),  # It looks for its back ends there too.
    )

    def is_ready() -> Any:
        assert server.status is None, server.stderr
        return _ask(path, "/health")

    wait_until(is_ready, "llama-server", TIMEOUT_SECONDS)
    for request in range(1, _REQUESTS + 1):
        # No kernel computes, so the logits mean nothing. The bias picks a word whatever they are.
        question = {
            "prompt": [llama_model.FIRST_WORD + request] * 16 * request,
            "n_predict": _TOKENS,
            "temperature": 0,
            "logit_bias": [[llama_model.FIRST_WORD, 1e30]],
        }
        answer = _ask(path, "/completion", question)
        assert answer and answer["tokens_predicted"] == _TOKENS, (answer, server.stderr)
    os.kill(_pid_behind(path), signal.SIGTERM)
    server.finish(timeout=TIMEOUT_SECONDS)
    recording.assert_ran("mul_mat")
    facts = _copy_coverage(recording.capture), _token_time(recording)
    return f"{'; '.join(facts)}; runs on HIP {_hip_version(root)}"
