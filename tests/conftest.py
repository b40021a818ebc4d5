"""Fixtures of the end-to-end tests."""

import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import acceptance, paths
from support.cgroups import Cgroups
from support.environment import isolate_environment
from support.example_job import ExampleJob
from support.grpc_client import generate_stubs
from support.machine import Machine
from support.process import Processes
from support.product import Product
from support.public_build import PublicBuild
from support.runtime import ROCM7, SYSTEM, Runtime, require_root, skip_outside_ci
from support.sampling_lab import Lab
from support.virtual_node import VirtualNode

pytest.register_assert_rewrite("support.ground_truth")

# A shell's background jobs ignore SIGINT, and the programs that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

isolate_environment()


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    config.hook.pytest_deselected(items=[i for i in items if not acceptance.is_selected(i)])
    items[:] = filter(acceptance.is_selected, items)


@pytest.fixture(
    params=[SYSTEM.version, ROCM7.version], ids=["system", "7"] if acceptance.GROUPS else None
)
def runtime(request: pytest.FixtureRequest) -> Runtime:
    """Runs the test on the oldest ROCm and on the newest. support.runtime.on chooses others."""
    return Runtime(request.param).require()


@pytest.fixture
def shared_data() -> Path:
    """Recordings from real GPUs, which are not part of the repository."""
    if not paths.SHARED_DATA.is_dir():
        skip_outside_ci(f"{paths.SHARED_DATA} is absent")
    return paths.SHARED_DATA


@pytest.fixture(scope="session")
def stubs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Puts the gRPC API's Python modules on sys.path."""
    directory = tmp_path_factory.mktemp("stubs")
    generate_stubs(paths.REPOSITORY / "proto", directory)
    generate_stubs(paths.REPOSITORY / "tests" / "support", directory)
    sys.path.insert(0, str(directory))
    yield directory
    sys.path.remove(str(directory))


@pytest.fixture
def processes() -> Iterator[Processes]:
    started = Processes()
    yield started
    started.close()


@pytest.fixture
def node(tmp_path: Path) -> VirtualNode:
    return (acceptance.RealNode if acceptance.GROUPS else VirtualNode)(tmp_path / "node")


@pytest.fixture
def product(tmp_path: Path, node: VirtualNode, processes: Processes) -> Iterator[Product]:
    """rocprofd and rocprofctl on the test's node. The daemon is not started yet."""
    made = Product(tmp_path, node, processes)
    yield made
    made.close()


@pytest.fixture
def lab(product: Product) -> Lab:
    """A node for tests of PC sampling, whose daemon is not started yet."""
    return Lab(product)


@pytest.fixture
def cgroups() -> Iterator[Cgroups]:
    require_root("making cgroups")
    made = Cgroups()
    yield made
    made.close()


@pytest.fixture
def example_job(tmp_path: Path, cgroups: Cgroups, processes: Processes) -> Iterator[ExampleJob]:
    """The example job, whose daemons are running and whose ranks are not started yet."""
    made = ExampleJob(tmp_path, processes, cgroups)
    made.start_daemons()
    yield made
    made.close()


@pytest.fixture
def public_build() -> Iterator[PublicBuild]:
    with tempfile.TemporaryDirectory() as directory:
        yield PublicBuild(Path(directory))


@pytest.fixture
def machine(product: Product, public_build: PublicBuild) -> Machine:
    """The product, on a node that other users can run on. The daemon is not started yet."""
    require_root("acting as other users")
    return Machine(product, public_build)
