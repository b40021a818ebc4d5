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
    with _product() as product:
        sessions = scenes.record_sessions(product, folder)
        for name, session in sessions.items():
            _write(folder / f"{name}.records", records.read(folder / f"{name}.rocap"))
            _write(folder / f"{name}.account", account_of(product.show(session)))
    (folder / "sessions.json").write_text(json.dumps(sessions, indent=2) + "\n")
    with _product() as product:
        _write(folder / "live_names.txt", scenes.BusyNode(product).names())
    for name, lines_of in INTERFACES.items():
        _write(folder / f"{name}.txt", lines_of(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
