"""Makes a release's fixtures in FOLDER. scripts/freeze-release runs it under neutral names."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from compatibility import commands, layouts, protos, records, scenes
from support import paths
from support.process import Processes
from support.product import CLIENT, DAEMON, Json, Product
from support.virtual_node import LAUNCHER, VirtualNode

INCLUDE = paths.REPOSITORY / "include"
_BOOT_ID = "00000000-0000-0000-0000-000000000001"  # That of scripts/freeze-release.
_EVER = "36500d"

# Each gives today's lines for a release's NAME.txt, from that release's folder.
INTERFACES: dict[str, Callable[[Path], set[str]]] = {
    "function_ids": lambda _: layouts.function_ids(INCLUDE),
    "c_api": lambda _: layouts.c_api(INCLUDE, layouts.exported_functions(records.LIBRARY)),
    "protos": lambda _: protos.descriptors(paths.REPOSITORY / "proto"),
    "flags": lambda _: commands.flags(CLIENT) | commands.flags(DAEMON) | commands.flags(LAUNCHER),
    "configuration_keys": lambda _: commands.configuration_keys(DAEMON),
    "reading_keys": lambda release: commands.reading_keys(CLIENT, release),
}


def account_of(session: Json) -> set[str]:
    """What `session show` says, but for sentences, which may be reworded."""
    if session["state"] == "SESSION_STATE_INTERRUPTED":
        session = session | {"stopped": None}  # That is when a daemon first finds it.
    found = commands.leaves(session)
    return {f"{path} = {value}" for path, value in found if " " not in str(value)}


def start_daemon_on(state: Path, product: Product) -> None:
    """Starts a daemon on a copy of a state directory, on the fixtures' host and in their boot."""
    shutil.copytree(state, product.state_dir)
    boot_id = product.directory / "boot_id"
    boot_id.write_text(_BOOT_ID + "\n")
    script = 'hostname node1 && mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"'
    product.start_daemon(
        *("--flight-recorder", f"--flight-recorder-keep={_EVER}", f"--retention={_EVER}"),
        under=("unshare", "--uts", "--mount", "sh", "-c", script, boot_id),
    )


def history_of(product: Product) -> list[str]:
    """The records that the flight recorder has. The time without a daemon is a gap."""
    capture = product.new_capture()
    client = product.client("snapshot", f"--last={_EVER}", "-o", capture.path)
    assert client.wait() in (0, 3), client.stderr
    return records.read(capture.path)


def jobs_of(product: Product) -> set[str]:
    jobs = product.json("jobs", "--since=all")["jobs"]
    return {f"{path} = {value}" for path, value in commands.leaves(jobs)}


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in sorted(lines)))


@contextmanager
def _product() -> Iterator[Product]:
    with tempfile.TemporaryDirectory() as name:
        processes = Processes()
        product = Product(Path(name), VirtualNode(Path(name, "node")), processes)
        with closing(product), closing(processes):
            yield product


def main(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    state = folder / "state"
    sessions: dict[str, str] = {}
    for scene in scenes.SCENES:
        with _product() as product:
            sessions |= scene(product)
            shutil.copytree(product.state_dir / "sessions", state / "sessions", dirs_exist_ok=True)
            if scene is scenes.SCENES[-1]:
                for part in ("history", "jobs"):
                    shutil.copytree(product.state_dir / part, state / part)
    with _product() as product:
        start_daemon_on(state, product)
        for name, session in sessions.items():
            capture = product.fetch(session, status=3 if name == "interrupted" else 0)
            shutil.copyfile(capture.path, folder / f"{name}.rocap")
            _write(folder / f"{name}.records", records.read(capture.path))
            _write(folder / f"{name}.account", account_of(product.show(session)))
        _write(folder / "history.txt", history_of(product))
        _write(folder / "jobs.txt", jobs_of(product))
    (folder / "sessions.json").write_text(json.dumps(sessions, indent=2) + "\n")
    with _product() as product:
        _write(folder / "live_names.txt", scenes.BusyNode(product).names())
    for name, lines_of in INTERFACES.items():
        _write(folder / f"{name}.txt", lines_of(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
