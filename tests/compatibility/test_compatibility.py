"""Holds this tree to what each release in tests/compatibility promised."""

import json
import re
import shutil

import pytest

from compatibility import commands, layouts, protos, records
from compatibility.release import (
    INCLUDE,
    INTERFACES,
    account_of,
    history_of,
    jobs_of,
    start_daemon_on,
)
from compatibility.scenes import BusyNode
from support import paths
from support.product import CLIENT, DAEMON
from support.runtime import require_root
from support.waiting import wait_until

RELEASES = sorted((paths.REPOSITORY / "tests/compatibility").glob("[0-9]*"))
FIRST = RELEASES[0]


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


def lines_of(path):
    lines = path.read_text().splitlines()
    assert lines
    return lines


def broken(promises, today):
    return [line for line in lines_of(promises) if line not in today]


@pytest.mark.parametrize("interface", INTERFACES)
def test_an_interface_has_only_grown(release, interface):
    assert broken(release / f"{interface}.txt", INTERFACES[interface](release)) == []


def test_a_running_node_gives_the_same_names(release, product):
    node, seen = BusyNode(product), set()

    def all_were_seen():
        seen.update(node.names())
        return not broken(release / "live_names.txt", seen)

    try:
        wait_until(all_were_seen)
    except TimeoutError:
        assert broken(release / "live_names.txt", seen) == []


def test_captures_read_the_same(release):
    kinds = set()
    for capture in release.glob("*.rocap"):
        expected = lines_of(capture.with_suffix(".records"))
        assert records.read(capture) == expected
        kinds.update(line.split()[0] for line in expected)
    c_api = (release / "c_api.txt").read_text()
    assert kinds == set(re.findall(r"ROCPROFD_KIND_\w+ = (\d+)", c_api))


def test_a_daemon_takes_over_the_state_directory(release, product):
    require_root("reading root's stored sessions")
    start_daemon_on(release / "state", product)
    sessions = json.loads((release / "sessions.json").read_text())
    assert {each["id"] for each in product.json("session", "list")["sessions"]} == {
        *sessions.values()
    }
    for name, session in sessions.items():
        assert broken(release / f"{name}.account", account_of(product.show(session))) == []
        capture = product.fetch(session, status=3 if name == "interrupted" else 0)
        assert records.read(capture.path) == lines_of(release / f"{name}.records")


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name)
def test_a_daemon_takes_over_the_history_and_the_job_summaries(release, product):
    """The first release stored neither."""
    require_root("reading root's stored history")
    start_daemon_on(release / "state", product)
    assert history_of(product) == lines_of(release / "history.txt")
    assert broken(release / "jobs.txt", jobs_of(product)) == []


def test_fixtures_name_only_the_neutral_machine(release):
    for file in release.glob("*.records"):
        assert set(re.findall(r"file://(/\w+)", file.read_text())) <= {"/opt", "/usr"}
    for capture in release.glob("*.rocap"):
        assert b"node1" in capture.read_bytes()
        assert not re.search(rb"/(home|root|tmp|work)/", capture.read_bytes())


# The checks above, tried on copies with changes that break a promise and changes that only add.


def changed_copy(folder, copy, *changes):
    shutil.copytree(folder, copy)
    for name, old, new in changes:
        (file,) = copy.rglob(name)
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))
    return copy


def assert_breaks(promises, today, *beginnings):
    """Each beginning is that of a broken promise, and there are no others."""
    lines = broken(promises, today)
    assert [line for line in lines if not line.startswith(beginnings)] == []
    assert [each for each in beginnings if not any(line.startswith(each) for line in lines)] == []


def test_changes_to_the_headers_are_told_from_additions(tmp_path):
    include = changed_copy(
        INCLUDE,
        tmp_path / "include",
        # These only add.
        ("rocprofd.h", "} rocprofd_batch_t;", "uint64_t appended;\n} rocprofd_batch_t;"),
        ("records.h", "} rocprofd_kind_t;", "ROCPROFD_KIND_NEW = 61,\n} rocprofd_kind_t;"),
        # These do not.
        ("hsa_functions.h", " hsa_init,", " hsa_start,"),
        ("records.h", "ROCPROFD_KIND_MARKER = 6", "ROCPROFD_KIND_MARKER = 30"),
        ("rocprofd.h", "rocprofd_function_name(uint32_t", "rocprofd_function_name(uint64_t"),
        ("rocprofd.h", "} rocprofd_trace_counter_t;", "int appended;\n} rocprofd_trace_counter_t;"),
    )
    assert_breaks(FIRST / "function_ids.txt", layouts.function_ids(include), "id::hsa_init ")
    symbols = {*layouts.exported_functions(records.LIBRARY)} - {"rocprofd_last_error"}
    assert_breaks(
        FIRST / "c_api.txt",
        layouts.c_api(include, sorted(symbols)),
        *("rocprofd_kind::ROCPROFD_KIND_MARKER", "rocprofd_function_name is char"),
        *("rocprofd_trace_counter has", "rocprofd_last_error"),
    )


def test_changes_to_the_protos_are_told_from_additions(tmp_path):
    root = changed_copy(
        paths.REPOSITORY / "proto",
        tmp_path / "proto",
        # These only add.
        ("node.proto", "message Cpu {", "message New {}\nmessage Cpu {\n New added = 999;"),
        ("session.proto", "enum Policy {", "enum Added { ADDED = 0; }\nenum Policy {"),
        # These do not.
        ("node.proto", "uint64 unix_ns = 2", "uint64 unix_ns = 999"),
        ("node.proto", "string boot_id", "string boot"),
        ("session.proto", "uint64 held", "uint32 held"),
        ("session.proto", "POLICY_RING = 2", "POLICY_RING = 999"),
        ("profiler.proto", "rpc StartSession", "rpc BeginSession"),
    )
    names = ("ClockPair.unix_ns", "Node.boot_id", "BufferStatus.held", "Policy.POLICY_RING")
    beginnings = (f"rocprofd.v1.{name}" for name in (*names, "Profiler.StartSession"))
    assert_breaks(FIRST / "protos.txt", protos.descriptors(root), *beginnings)


def with_changed_output(program, directory, *substitutions):
    wrapper = directory / program.name
    wrapper.write_text(f"#!/bin/sh\n'{program}' \"$@\" | sed '{';'.join(substitutions)}'\n")
    wrapper.chmod(0o755)
    return wrapper


def test_changes_to_the_output_are_told_from_additions(tmp_path):
    daemon = with_changed_output(
        DAEMON, tmp_path, "s/^  --state-dir/&,--new/", "s/^  --retention/  --keep/"
    )
    assert commands.flags(DAEMON) - commands.flags(daemon) == {"rocprofd --retention"}
    assert commands.configuration_keys(DAEMON) - commands.configuration_keys(daemon) == {
        "retention"
    }
    client = with_changed_output(
        CLIENT, tmp_path, 's/"gaps":/"new": 1, &/', 's/"waves_started":/"waves":/'
    )
    lost = broken(FIRST / "reading_keys.txt", commands.reading_keys(client, FIRST))
    assert lost and all(".waves_started " in line for line in lost)


def test_a_releases_folder_is_not_replaced_by_accident(processes, tmp_path):
    """On a copy of the script, which can reach none of the real folders."""
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(paths.REPOSITORY / "scripts" / "freeze-release", tmp_path / "scripts")
    version = processes.run([DAEMON, "--version"]).split()[-1]
    (tmp_path / "tests" / "compatibility" / version).mkdir(parents=True)
    refused = processes.spawn([script], {"ROCPROFD_BUILD_DIR": paths.BUILD})
    refused.finish(1)
    assert f"tests/compatibility/{version} exists" in refused.stderr
