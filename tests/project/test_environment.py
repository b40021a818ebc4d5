"""The tests themselves leave the daemon and the job of whoever runs them alone."""

import os

from support.environment import isolate_environment


def test_the_users_set_up_is_dropped_and_other_tools_are_kept(product, monkeypatch):
    others = {"LD_PRELOAD": "libm.so.6:libdl.so.2", "HSA_TOOLS_LIB": "libone.so libtwo.so"}
    others["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    product.env |= others
    users = product.json("env", "--ring-wait=1s")
    users |= dict.fromkeys(["ROCPROFD_HOST", "ROCPROFD_TLS_KEY", "ROCPROFD_REMOTE_PROGRAM"], "x")
    users |= dict.fromkeys(["RANK", "WORLD_SIZE", "SLURM_PROCID", "SLURMD_NODENAME"], "1")
    monkeypatch.setattr(os, "environ", dict(users))
    isolate_environment()
    assert {name: os.environ[name] for name in users if name in os.environ} == others
