"""The configuration file, reloads, and the daemon's side of systemd."""

import os
import signal
import socket

import pytest

from support.environment import sanitizer_settings
from support.product import DAEMON, READY
from support.waiting import TIMEOUT_SECONDS, wait_until

TYPED = "# Ours\n\nSession_Quota = 1\n\n[[quota]]\nuser = 'root'\ndisk-quota = '1.5 mb'\n"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "rocprofd.toml"


@pytest.mark.parametrize(
    "text", [TYPED, TYPED.replace("\n", "\r\n"), "\ufeff" + TYPED], ids=["lf", "crlf", "bom"]
)
def test_a_file_reads_the_same_however_it_was_saved(product, config, text):
    config.write_bytes(text.encode())
    product.start_daemon("--config", config)
    assert "disk quota of 1.50 MB" in product.error("session", "start", "--policy=ring")
    product.start()
    assert "running 1 session, and your quota is 1" in product.error("session", "start")


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("retention = '1d'\n\ndisk-qouta = '1GB'", 3, "no key 'disk-qouta'"),
        ("retention = 7", 1, "--retention"),
        ("\ndisk-quota = 16GB", 2, "go in quotes"),
        ("session-quota = -1", 1, "--session-quota"),
        ("flight-recorder = 'perhaps'", 1, "perhaps"),
        ("listen = '7000'", 1, "not HOST:PORT"),
        ("disk-quota = '1GB'\ndisk_quota = '2GB'", 2, "set twice"),
        ("[tls]\ncert = 'a'", 1, "the only tables are"),
        ("[[clients]]\nname = 'a'", 1, "no table [[clients]]"),
        ("[[client]]\nname = 'a'\nrole = 'boss'", 3, "boss"),
        ("[[client]]\nname = 'a'", 1, "has a user, or else"),
        ("[[client]]\nname = 'a'\nuser = 'root'", 1, "root sees all"),
        ("disk-quota = 8", 1, "only 8 bytes; add a unit, as in 8MB or 8GB"),
        ("node-memory-limit = '65536'", 1, "add a unit"),
        ("[[quota]]\nuser = 5\nmemory-quota = 1.5", 3, "add a unit"),
        ("[[quota]]\nuser = 5\nretention = '1d'", 3, "go above the first table"),
        ("[[quota]]\nuser = 5\n[[quota]]\nuser = '5'", 3, "already has"),
    ],
)
def test_a_mistake_names_its_line(processes, config, text, line, cause):
    config.write_text(text)
    daemon = processes.spawn([DAEMON, "--check-config", "--config", config])
    daemon.finish(2)
    assert f"{config}:{line}: " in daemon.stderr
    assert cause in daemon.stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ("state-dir = 'rocprofd.toml/state'", "rocprofd.toml is no directory"),
        ("state-dir = ''", "cannot be empty"),
        ("runtime-dir = 'locked/run'", "cannot be written"),
    ],
)
def test_checking_finds_a_directory_that_cannot_be_used(processes, config, text, cause):
    config.write_text(text)
    (config.parent / "locked").mkdir(0o555)
    # Without its capabilities, root too is held to a directory's mode.
    limited = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    daemon = processes.spawn([*limited, DAEMON, "--check-config", "--config", config])
    daemon.finish(2)
    assert cause in daemon.stderr


def test_a_user_who_is_gone_is_left_out_with_a_warning(product, config):
    config.write_text(
        "session-quota = 1\n[[quota]]\nuser = 'nobody-at-all'\nsession-quota = 0\n"
        "[[client]]\nname = 'a'\nuser = 'nobody-at-all'\n"
    )
    check = product.processes.spawn([DAEMON, "--check-config", "--config", config])
    check.finish()
    for log in (check.stderr, product.start_daemon("--config", config).stderr):
        assert all(f"{config}:{line}: this node has no user" in log for line in (2, 5))
    product.start()


def test_a_reload_names_the_changes_that_need_a_restart(product, config):
    config.write_text("retention = '1d'\nring-size = '4MB'\nflight-recorder = true")
    product.start_daemon("--config", config, "--ring-size=1MB")
    config.write_text("retention = '2d'\nring-size = '8MB'\nsession-quota = 0")
    for _ in range(2):
        assert "change of flight-recorder, retention needs a restart" in product.reload()
    assert "your quota is 0" in product.error("session", "start")
    config.write_text("retention = '24h'\nflight_recorder = true")
    assert "restart" not in product.reload()


def test_the_journal_gets_each_lines_priority(product, config):
    # As systemd does, the shell names the stream that is the daemon's standard error.
    script = 'JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2) exec "$@"'
    flags = ["--state-dir", product.state_dir, "--config", config]
    command = ["sh", "-c", script, "sh", DAEMON, *flags]
    config.write_text("[[quota]]\nuser = 'nobody-at-all'")
    daemon = product.processes.spawn(command, product.env)
    wait_until(lambda: "<6>ready in" in daemon.stderr, "the daemon")
    assert f"<4>{config}:1: this node has no user" in daemon.stderr
    second = product.processes.spawn(command, product.env)
    second.finish(1)
    assert second.stderr.startswith("<3>another rocprofd is using")


def test_checking_starts_nothing(processes, config, tmp_path):
    config.write_text("state-dir = 'state'\nruntime-dir = 'run'\nflight-recorder = true")
    assert "valid" in processes.spawn([DAEMON, "--check-config", "--config", config]).finish()
    assert [path.name for path in tmp_path.iterdir()] == [config.name]


def test_a_flag_overrides_the_file_and_paths_are_beside_it(product, config, tmp_path):
    config.write_text("state-dir = 'kept-here'\nsession-quota = 0")
    daemon = product.processes.spawn([DAEMON, "--config", config, "--session-quota=1"], product.env)
    wait_until(lambda: READY in daemon.stderr, "the daemon")
    assert (tmp_path / "kept-here" / "sessions" / product.start()).is_dir()


def test_sighup_reloads_quotas_and_survives_a_bad_file(product, config):
    config.write_text("session-quota = 1")
    product.start_daemon("--config", config)
    running = product.start()

    config.write_text("session-quota = 2\noops = 1")
    assert f"{config}:2" in product.reload()
    assert "your quota is 1" in product.error("session", "start")

    config.write_text("session-quota = 2")
    assert "reloaded" in product.reload()
    product.start()
    assert product.show(running)["state"] == "SESSION_STATE_RUNNING"


def test_systemd_hears_of_each_state_and_its_watchdog_is_fed(product):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.settimeout(TIMEOUT_SECONDS)
        manager.bind(str(product.runtime_dir / "notify"))
        product.env |= {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "300000"}
        daemon = product.processes.spawn([DAEMON, "--state-dir", product.state_dir], product.env)

        def next_state():
            return next(said for said in iter(lambda: manager.recv(99), 0) if b"WATCH" not in said)

        assert manager.recv(99) == b"READY=1\nSTATUS="
        assert [manager.recv(99) for _ in range(2)] == [b"WATCHDOG=1", b"WATCHDOG=1"]
        daemon.send_signal(signal.SIGHUP)
        assert [next_state(), next_state()] == [b"RELOADING=1", b"READY=1\nSTATUS="]
        daemon.send_signal(signal.SIGTERM)
        assert next_state() == b"STOPPING=1"
    daemon.finish()


def activate(product, *addresses):
    listen = [f"--listen={address}" for address in addresses]
    daemon = [DAEMON, "--state-dir", product.state_dir, "--runtime-dir", product.runtime_dir]
    kept = [f"--setenv={setting}" for setting in sanitizer_settings()]
    activator = product.processes.spawn(["systemd-socket-activate", *listen, *kept, *daemon])
    wait_until(lambda: activator.stderr.count("Listening on") == len(listen), "the sockets")
    return activator


def test_a_client_starts_the_daemon_through_systemds_socket(product):
    path = product.runtime_dir / "client.sock"
    daemon = activate(product, path)
    made_by_systemd = path.stat().st_ino
    assert product.json("session", "list") == {"sessions": []}
    daemon.send_signal(signal.SIGTERM)
    daemon.finish()
    assert path.stat().st_ino == made_by_systemd
    assert not (product.runtime_dir / "agent.sock").exists()
