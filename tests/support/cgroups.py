"""Real cgroups with the names that Slurm and the kubelet give them, in a hierarchy of our own."""

import atexit
import contextlib
import hashlib
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from support.process import Command
from support.waiting import wait_until


def _release(options: str) -> None:
    """The kernel frees removed cgroups late, and keeps a hierarchy that was unmounted before."""
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["mount", "-t", "cgroup", "-o", options, "none", directory], check=True)
        subprocess.run(["umount", "--lazy", directory], check=True)


class Cgroups:
    """Each method returns a prefix, which execs the rest of a command in that cgroup."""

    def __init__(self) -> None:
        self._directory = Path(tempfile.mkdtemp(prefix="rocprofd-cgroups-"))
        self._directory.chmod(0o755)
        self.root = self._directory / "hierarchy"
        self.root.mkdir()
        # For the daemon's --kubelet-log-dir.
        self.kubelet_log_dir = self._directory / "log"
        options = f"none,name=rocprofd-{uuid.uuid4().hex}"
        subprocess.run(["mount", "-t", "cgroup", "-o", options, "none", self.root], check=True)
        atexit.register(_release, options)

    def at(self, path: str) -> Command:
        members = self.root / path / "cgroup.procs"
        members.parent.mkdir(parents=True, exist_ok=True)
        members.chmod(0o666)
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', members]

    def job(self, job: int) -> Command:
        return self.at(f"system.slice/slurmstepd.scope/job_{job}/step_0/user/task_0")

    def pod(self, name: str, namespace: str = "default", container: str = "main") -> Command:
        uid = self.pod_uid(name, namespace)
        container_id = hashlib.sha256(f"{uid}/{container}".encode()).hexdigest()
        pods, containers = (self.kubelet_log_dir / kind for kind in ("pods", "containers"))
        (pods / f"{namespace}_{name}_{uid}" / container).mkdir(parents=True, exist_ok=True)
        containers.mkdir(exist_ok=True)
        (containers / f"{name}_{namespace}_{container}-{container_id}.log").touch()
        pod = f"kubepods-burstable-pod{uid.replace('-', '_')}.slice"
        scope = f"cri-containerd-{container_id}.scope"
        return self.at(f"kubepods.slice/kubepods-burstable.slice/{pod}/{scope}")

    @staticmethod
    def pod_uid(name: str, namespace: str = "default") -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{namespace}/{name}"))

    def close(self) -> None:
        wait_until(self._remove_children, "the cgroups to empty")
        subprocess.run(["umount", "--lazy", self.root], check=True)
        shutil.rmtree(self._directory)

    def _remove_children(self) -> bool:
        children = [path for path in self.root.rglob("*") if path.is_dir()]
        for child in sorted(children, reverse=True):
            with contextlib.suppress(OSError):  # A member has just ended, or forked.
                for pid in (child / "cgroup.procs").read_text().split():
                    (self.root / "cgroup.procs").write_text(pid)
                child.rmdir()
        return not children
