"""Fixtures of the tests that boot nodes."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster.nodes import Cluster
from cluster.site import Site
from support import paths
from support.cgroups import Cgroups
from support.process import Processes, run


@pytest.fixture(scope="session")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Path:
    if made := os.environ.get("ROCPROFD_PACKAGES"):
        return Path(made).resolve()
    directory = tmp_path_factory.mktemp("packages")
    command = paths.REPOSITORY / "scripts" / "make-packages"
    run(command, "-o", directory, env={"ROCPROFD_BUILD_DIR": paths.BUILD})
    return directory


@pytest.fixture
def cluster(cgroups: Cgroups, processes: Processes) -> Iterator[Cluster]:
    """It takes `cgroups` so that its nodes end before those, in which Slurm keeps their jobs."""
    made = Cluster(processes)
    yield made
    made.close()


@pytest.fixture
def site(cluster: Cluster, cgroups: Cgroups, packages: Path) -> Site:
    return Site(cluster, cgroups, packages)
