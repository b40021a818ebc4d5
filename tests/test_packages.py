"""The Debian packages, and the manual pages and completion in them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import paths
from support.process import run
from support.runtime import skip_outside_ci
from support.scratch_machine import HIP_PROGRAM, ScratchMachine

PROGRAMS = {"rocprofctl": 1, "rocprofd": 8, "rocprofd-vgpu": 1}
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
CONFIGURATION = "/etc/rocprofd/rocprofd.toml"


def check_dependencies(packages):
    depends = {name: run("dpkg-deb", "-f", file, "Depends") for name, file in packages.items()}
    assert set(depends) == {"rocprofd", "rocprofd-client", "rocprofd-dev", "rocprofd-vgpu"}
    assert not re.search(r"hsa|hip|rocm|amd|hsakmt", " ".join(depends.values()))
    assert "libgrpc++" in depends["rocprofd-client"] and "libpciaccess0" in depends["rocprofd"]
    assert "rocprofd-client (= " in depends["rocprofd"]
    assert "rocprofd-client (= " in depends["rocprofd-dev"]


def check_unpacked(packages, directory, processes):
    for file in packages.values():
        run("dpkg-deb", "-x", file, directory)
    programs, capture = directory / "usr" / "bin", directory / "train.rocap"
    example = shutil.copy(paths.BIN / "rocprofd-example", directory)
    record = [programs / "rocprofctl", "run", "-o", capture, "--", example]
    env = {"ROCPROFD_RUNTIME_DIR": "/nonexistent/rocprofd"}
    processes.spawn([programs / "rocprofd-vgpu", "--", *record], env, cwd=directory).finish()
    assert "matmul" in run(programs / "rocprofctl", "report", capture)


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
def test_the_packages_record_a_hip_program_unpacked_and_installed(tmp_path, processes):
    if not shutil.which("dpkg-shlibdeps"):
        skip_outside_ci("making packages needs dpkg-dev")
    configuration = paths.BUILD / "CPackConfig.cmake"
    run("cpack", "--config", configuration, "-B", tmp_path, "-DCPACK_DEBIAN_COMPRESSION_TYPE=zstd")
    packages = {file.name.split("_")[0]: file for file in tmp_path.glob("*.deb")}
    check_dependencies(packages)
    check_unpacked(packages, tmp_path / "unpacked", processes)
    check_installed(packages, ScratchMachine(processes))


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
