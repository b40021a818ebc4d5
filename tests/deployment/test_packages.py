"""The packages, and the manual pages and completion in them."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import paths
from support.old_root import OldRoot
from support.process import run
from support.product import READY
from support.runtime import skip_outside_ci
from support.scratch_machine import HIP_PROGRAM, ScratchMachine
from support.waiting import wait_until

PROGRAMS = {"rocprofctl": 1, "rocprofd": 8, "rocprofd-vgpu": 1}
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
CONFIGURATION = "/etc/rocprofd/rocprofd.toml"


def check_dependencies(packages, directory):
    depends = {name: run("dpkg-deb", "-f", file, "Depends") for name, file in packages.items()}
    assert set(depends) == {"rocprofd", "rocprofd-client", "rocprofd-dev", "rocprofd-vgpu"}
    assert depends["rocprofd-client"] == "libc6 (>= 2.28)\n"
    names = set(re.findall(r"([a-z][\w-]+) \(", " ".join(depends.values())))
    assert names == {"libc6", "rocprofd-client", "init-system-helpers"}

    def query(*arguments):
        return run("rpm", f"--dbpath={directory}/db", "--query", *arguments).splitlines()

    needs = {line.split()[0] for line in query("--requires", *directory.glob("*.rpm"))}
    assert {n for n in needs if "rpmlib(" not in n} == {"glibc", "rocprofd-client", "/bin/sh"}
    (daemon,) = directory.glob("rocprofd-[0-9]*.rpm")
    assert query("--configfiles", daemon) == [CONFIGURATION]
    in_deb = run("dpkg-deb", "--contents", packages["rocprofd"])
    assert all(f".{path}" in in_deb for path in query("--list", daemon))


def check_on_old_glibc(directory, root):
    (tarball,) = directory.glob("*.tar.gz")
    run("tar", "-xf", tarball, "-C", root.make("/opt"), "--strip-components=1")
    unresolved = root.unresolved("/opt")
    assert all("undefined symbol: spank_" in line for line in unresolved.pop("spank.so"))
    assert {name: lines for name, lines in unresolved.items() if lines} == {}
    assert {"rocprofd", "rocprofd-cleanup", "librocprofd.so"} <= unresolved.keys()

    # The user is known only to that root's own C library.
    root.write("/etc/passwd", "old-root-user:x:0:0::/:/bin/sh\n")
    root.write("/tmp/rocprofd.toml", "[[quota]]\nuser = 'old-root-user'\nsession-quota = 7\n")
    on_gpu = ["/opt/bin/rocprofd-vgpu", "--node=/tmp/node", "--"]
    settings = ["--config=/tmp/rocprofd.toml", "--flight-recorder", "--metrics-listen=127.0.0.1:0"]
    daemon = root.spawn(*on_gpu, "/opt/bin/rocprofd", *settings)
    wait_until(lambda: READY in daemon.stderr or daemon.status is not None, "the daemon")
    assert "GPU 0" in daemon.stderr and "no user" not in daemon.stderr
    address = re.search(r"metrics at (\S+)", daemon.stderr)[1]
    assert "rocprofd_" in run("curl", "--silent", "--noproxy", "*", address)

    record = ["/opt/bin/rocprofctl", "run", "-o", "/tmp/a.rocap", "--", root.hip_example()]
    root.spawn(*on_gpu, *record).finish()
    root.spawn(*on_gpu, "/opt/bin/rocprofctl", "doctor").finish()
    # The client is one file, and needs nothing beside it.
    run("cp", directory / "rocprofctl", root.make("/laptop"))
    assert "matmul" in root.spawn("/laptop/rocprofctl", "report", "/tmp/a.rocap").finish()
    query = ["query", "/tmp/a.rocap", "select name from kernels"]
    assert "matmul" in root.spawn("/laptop/rocprofctl", *query).finish()

    example = paths.REPOSITORY / "examples" / "c" / "kernel_times.c"
    library = [f"-I{root.make('/opt/include')}", root.make("/opt/lib") / "librocprofd.so"]
    user = root.spawn(root.link("times", example, *library, "-Wl,-rpath=/opt/lib"), "4000000")
    assert user.wait() == 1 and "you have no process 4000000" in user.stderr, user.stderr
    daemon.send_signal(signal.SIGTERM)
    daemon.finish()


def check_installed(packages, machine):
    enabled = machine.file("/etc/systemd/system/multi-user.target.wants/rocprofd.service")
    install = ["dpkg", "--no-triggers", "--force-unsafe-io", "--install"]
    machine.run(*install, *packages.values())
    assert enabled.is_symlink()
    machine.run("rocprofd", "--config", CONFIGURATION, "--check-config")
    machine.install_test_programs()
    machine.run("rocprofd-vgpu", "--", "rocprofctl", "run", "-o", "/run/a.rocap", "--", HIP_PROGRAM)
    assert json.loads(machine.run("rocprofctl", "--json", "report", "/run/a.rocap"))["kernels"]

    # An upgrade keeps the operator's choices, and only a purge removes the data.
    machine.write(CONFIGURATION, 'retention = "1d"\n')
    machine.write("/var/lib/rocprofd/session", "")
    machine.run("systemctl", "disable", "rocprofd")
    machine.run(*install, packages["rocprofd"])
    assert not enabled.is_symlink()
    machine.run("dpkg", "--no-triggers", "--remove", "rocprofd")
    assert machine.file(CONFIGURATION).read_text() == 'retention = "1d"\n'
    assert machine.file("/var/lib/rocprofd/session").exists()
    machine.run("dpkg", "--no-triggers", "--purge", "rocprofd")
    assert not machine.file("/etc/rocprofd").exists()
    assert not machine.file("/var/lib/rocprofd").exists()


# One test, since making the packages takes most of its time.
@pytest.mark.timeout(600)
def test_the_packages_record_a_hip_program_on_glibc_2_28_and_installed(tmp_path, processes):
    root, machine = OldRoot(tmp_path / "root", processes), ScratchMachine(processes)
    command = paths.REPOSITORY / "scripts" / "make-packages"
    made = run(command, "-o", tmp_path, env={"ROCPROFD_BUILD_DIR": paths.BUILD}).split()
    packages = {Path(file).name.split("_")[0]: file for file in made if file.endswith(".deb")}
    check_dependencies(packages, tmp_path)
    check_on_old_glibc(tmp_path, root)
    check_installed(packages, machine)


def helps(*command):
    """The --help of a command, and of each of its subcommands."""
    text = run(paths.BIN / command[0], *command[1:], "--help")
    yield command, text
    for name in re.findall(r"^  (\S+)", text.partition("\nSubcommands:")[2], re.M):
        yield from helps(*command, name)


def flags_in(help):
    names = " ".join(re.findall(r"^  (-\S+)", help, re.M))
    return set(re.findall(r"--?[a-zA-Z][a-z0-9-]*", names))


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_manual_page_has_every_command_and_flag(program):
    page = paths.BUILD / f"{program}.{PROGRAMS[program]}"
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=1000n", page]
    formatted = subprocess.run(groff, capture_output=True, text=True, check=True)
    assert formatted.stderr == ""
    sections = re.split(r"^   (?=rocprofctl )", formatted.stdout, flags=re.M)
    for command, help in helps(program):
        if len(command) > 1 and "Subcommands:" in help:
            continue
        named = (each for each in sections if each.startswith(" ".join(command) + " "))
        section = next(named) if len(command) > 1 else sections[0]
        assert flags_in(help) - {"-h", "--help"} <= set(re.split(r"[\s,]+", section)), command
        for meaning in re.findall(r"^ {30}(\S.*)", help, re.M):
            assert " ".join(meaning.split()) in " ".join(section.split()), command


def complete(line, cwd=None):
    """What bash offers for the end of a line."""
    if not BASH_COMPLETION.exists():
        skip_outside_ci("bash-completion is not installed")
    words = re.split(r" |(=)", line)
    script = f"""
        source {BASH_COMPLETION}; source '{paths.REPOSITORY}/man/completion.bash'
        COMP_LINE=$0 COMP_POINT=${{#0}} COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _rocprofd; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    words = [word for word in words if word is not None]
    env = {"PATH": f"{paths.BIN}:/usr/bin:/bin"}
    return set(run("bash", "-c", script, line, *words, env=env, cwd=cwd).split())


@pytest.mark.parametrize(
    "command", ["rocprofd", "rocprofd-vgpu", "rocprofctl", "rocprofctl session start"]
)
def test_completion_offers_the_real_flags(command):
    flags = flags_in(next(helps(*command.split()))[1])
    inherited = flags_in(next(helps(command.split()[0]))[1])
    assert complete(f"{command} -") == flags | inherited


def test_completion_offers_commands_values_and_files(tmp_path):
    (tmp_path / "train.rocap").touch()
    (tmp_path / "traces").mkdir()
    assert complete("rocprofctl --json sess") == {"session"}
    assert complete("rocprofctl session st") == {"start", "stop"}
    assert complete("rocprofctl export a.rocap -f p") == {"pftrace", "pprof"}
    assert complete("rocprofctl export a.rocap --format=ch") == {"chrome"}
    assert complete("rocprofctl session start --wait --dur") == {"--duration"}
    assert complete("rocprofctl session start --duration ", tmp_path) == set()
    assert complete("rocprofctl report tra", tmp_path) == {"train.rocap", "traces"}
    assert complete("rocprofd --state-dir tra", tmp_path) == {"traces"}
    assert complete("rocprofd-vgpu --gpus=2 -- rocprofctl repo") == {"report"}
