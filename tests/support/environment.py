"""Keeps the set-up of whoever runs the tests away from the programs that the tests start."""

import os
import re

# The variables that choose a daemon, that `rocprofctl env` sets, or that give a job's identity.
_OF_THE_USER = re.compile(
    r"ROCPROFD_(HOST|TLS_.*|REMOTE_PROGRAM|RUNTIME_DIR|RING_WAIT_US|TAG)"
    r"|HSA_TOOLS_ROCPROFILER_V1_TOOLS"
    r"|RANK|WORLD_SIZE|SLURMD?_.*|OMPI_COMM_WORLD_.*|PMIX?_(RANK|SIZE)"
)
# Only the agent is taken out of these lists, so a sanitizer's or the virtual GPU's library stays.
_SEPARATORS = {"LD_PRELOAD": ":", "HSA_TOOLS_LIB": " "}
_AGENT_NAME = "librocprofd-agent.so"


def isolate_environment() -> None:
    """Without this, a test would start and delete sessions on the user's own ROCPROFD_HOST."""
    for name in list(filter(_OF_THE_USER.fullmatch, os.environ)):
        del os.environ[name]
    for name, separator in _SEPARATORS.items():
        libraries = re.findall(rf"[^\s{separator}]+", os.environ.pop(name, ""))
        if others := [library for library in libraries if _AGENT_NAME not in library]:
            os.environ[name] = separator.join(others)
    # The virtual GPU executes nothing, so AMD's real decoder could not follow its traces.
    os.environ["ROCPROF_ATT_LIBRARY_PATH"] = "/nonexistent"
    # A Slurm that is not set up looks for its controller in DNS, and no test may leave the machine.
    os.environ["RES_OPTIONS"] = "attempts:0"


def sanitizer_settings() -> list[str]:
    """Returns the sanitizers' options as NAME=VALUE, for commands that clear the environment."""
    names = os.environ.keys() & {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}
    return [f"{name}={os.environ[name]}" for name in names]
