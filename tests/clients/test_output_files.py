"""Where captures and exports end up. client/output has the unit tests of each kind of name."""

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support import made_capture as made
from support.made_capture import MadeCapture, json_of, rocprofctl
from support.product import CLIENT, Capture
from support.record_kinds import Kind
from support.remedies import advised_fetch
from support.runtime import DEFAULT, require_root
from support.waiting import wait_until

INTERACTIVE = DEFAULT.directory / "hsa_interactive"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def session(product):
    """A finished session with three kernels."""
    product.start_daemon()
    program = product.interactive(INTERACTIVE)
    started = product.start()
    program.tell("dispatch relu 3")
    product.ctl("session", "stop", started)
    return started


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


def kernels_in(product, path):
    return Capture(path, product.processes).kernel_calls()


def start_run(product, output, kernels, under=(), env=None):
    """Returns when the kernels have run. The command ends with its input."""
    command = product.node.command(CLIENT, "run", "-o", output, "--", INTERACTIVE)
    run = product.processes.spawn([*under, *command], product.env | (env or {}))
    run.expect("ready")
    run.tell(f"dispatch relu {kernels}")
    return run


class TestCaptures:
    def test_only_a_capture_with_records_replaces_one(self, product, session, out):
        good, script = out / "t.rocap", out / "train.py"
        product.ctl("session", "fetch", session, "-o", good)
        script.write_text("print(1)")
        said = product.error("run", "-o", good, "--", "false")
        assert f"is not replaced by an empty one, so the output is {out}/t.1.rocap" in said
        assert f"{script} is not a capture" in product.error(
            "session", "fetch", session, "-o", script, status=0
        )
        assert (kernels_in(product, good), script.read_text()) == ({"relu": 3}, "print(1)")
        assert kernels_in(product, out / "train.py.1.rocap") == {"relu": 3}

        start_run(product, good, 5).finish()
        assert kernels_in(product, good) == {"relu": 5}
        assert names_in(out) == ["t.1.rocap", "t.rocap", "train.py", "train.py.1.rocap"]

    def test_two_ranks_with_one_name_keep_both(self, product, session, out):
        product.ctl("session", "fetch", session, "-o", out / "t.rocap")
        ranks = [start_run(product, out / "t.rocap", kernels) for kernels in (1, 2)]
        for rank in ranks:
            rank.finish()
        assert "was written by somebody else meanwhile" in ranks[1].stderr
        found = {name: kernels_in(product, out / name) for name in names_in(out)}
        assert found == {"t.rocap": {"relu": 1}, "t.1.rocap": {"relu": 2}}

    def test_the_name_counts_and_not_what_had_it(self, product, session, out):
        product.ctl("session", "fetch", session, "-o", out / "t.rocap")
        run = start_run(product, out / "t.rocap", 1)
        baseline = (out / "t.rocap").rename(out.parent / "baseline.rocap")
        shutil.rmtree(out)
        run.finish()
        assert kernels_in(product, out / "t.rocap") == {"relu": 1}
        assert kernels_in(product, baseline) == {"relu": 3}

    @pytest.mark.parametrize("script", ['"$@" - | cat >"$0"', '"$@" /dev/stdout >"$0"'])
    def test_standard_output_gets_the_capture_and_nothing_else(self, product, session, out, script):
        fetch = ["sh", "-c", script, out / "piped", CLIENT, "--json", "session", "fetch", session]
        client = product.processes.spawn([*fetch, "-o"], product.env)
        assert client.finish() == "" and '"completeness"' in client.stderr
        assert (out / "piped").read_bytes() == product.fetch(session).path.read_bytes()

    def test_a_commands_output_stays_out_of_a_piped_capture(self, product, out):
        run = product.node.command(CLIENT, "run", "-o", "/dev/stdout", "--", INTERACTIVE)
        script = 'echo "dispatch relu 2" | "$@" | cat >"$0"'
        shell = product.processes.spawn(["sh", "-c", script, out / "piped", *run], product.env)
        shell.finish()
        assert "ready\nok\n" in shell.stderr and kernels_in(product, out / "piped") == {"relu": 2}

    def test_a_stream_that_messages_share_is_refused(self, product):
        assert "also standard error" in product.error("run", "-o", "/dev/stderr", "true", status=2)

    def test_a_reader_that_has_gone_costs_no_session(self, product, out):
        product.start_daemon()
        os.mkfifo(out / "fifo")
        reader = product.processes.spawn(["sh", "-c", ': <"$0"', out / "fifo"])
        run = start_run(product, out / "fifo", 2)
        reader.finish()
        run.finish(1)
        assert "Broken pipe" in run.stderr
        product.ctl(*advised_fetch(run.stderr, out / "t.rocap"))
        assert kernels_in(product, out / "t.rocap") == {"relu": 2}

    def test_a_standard_error_without_a_reader_costs_no_capture(self, product, out):
        reading, writing = os.pipe()
        os.close(reading)
        quiet = ["sh", "-c", 'exec "$0" 2>/dev/null', INTERACTIVE]
        run = product.node.command(CLIENT, "run", "-o", out / "t.rocap", "--", *quiet)
        (out / "t.rocap").write_text("not a capture, which there is something to say about")
        env = os.environ | product.env | {"TMPDIR": out}
        done = subprocess.run(run, input=b"dispatch relu 2\n", stderr=writing, env=env)
        os.close(writing)
        assert (done.returncode, names_in(out)) == (0, ["t.1.rocap", "t.rocap"])

    def test_messages_stay_out_of_a_capture_that_has_no_standard_error(self, product, session):
        capture = product.new_capture()
        fetch = [CLIENT, "session", "fetch", session, "-o", capture.path]
        product.processes.run(["sh", "-c", 'exec "$@" 2>&-', "sh", *fetch], product.env)
        assert capture.path.read_bytes() == product.fetch(session).path.read_bytes()

    def test_a_full_disk_keeps_the_old_capture_and_the_session(self, product, session, out):
        require_root("mounting")
        old = product.fetch(session).path
        script = (
            'mount -t tmpfs -o size=64k none "$0" && cp "$1" "$0/t.rocap" && old=$1 && shift && '
            '{ cat /dev/zero >"$0/ballast" 2>/dev/null; "$@"; echo $?; } && '
            'cmp "$old" "$0/t.rocap" && ls -A "$0"'
        )
        full = ["unshare", "--mount", "sh", "-c", script, out, old]
        # Without a daemon of its own, so that the session is a private daemon's.
        scratch = product.runtime_dir / "tmp"
        scratch.mkdir()
        env = {"ROCPROFD_RUNTIME_DIR": scratch / "none", "TMPDIR": scratch}
        run = start_run(product, out / "t.rocap", 2, full, env)
        assert run.finish().split()[2:] == ["1", "ballast", "t.rocap"]
        assert "No space left" in run.stderr

        fetch = advised_fetch(run.stderr)
        product.ctl(*fetch)
        assert kernels_in(product, out / "t.rocap") == {"relu": 2}
        product.ctl(*fetch[:3], "delete", fetch[4])
        assert names_in(scratch) == []

    def test_an_interrupted_fetch_leaves_what_can_be_resumed(self, product, out):
        product.start_daemon()
        program = product.interactive(INTERACTIVE)
        session = product.start("--watermark=0")
        follower = product.client("session", "fetch", session, "--follow", "-o", out / "t.rocap")
        program.tell("dispatch relu 1")
        wait_until(lambda: (out / "t.rocap").exists() and kernels_in(product, out / "t.rocap"))
        follower.send_signal(signal.SIGTERM)
        follower.finish(-signal.SIGTERM)
        program.tell("dispatch relu 2")
        assert "--resume" in advised_fetch(follower.stderr)
        product.ctl(*advised_fetch(follower.stderr))
        assert (names_in(out), kernels_in(product, out / "t.rocap")) == (["t.rocap"], {"relu": 3})

    def test_a_follower_without_records_replaces_nothing(self, product, session, out):
        product.ctl("session", "fetch", session, "-o", out / "t.rocap")
        empty = product.start("--duration=50ms")
        product.ctl("session", "fetch", empty, "--follow", "-o", out / "t.rocap", status=3)
        assert kernels_in(product, out / "t.rocap") == {"relu": 3}


class TestExports:
    @pytest.fixture
    def capture(self, tmp_path):
        capture = MadeCapture(tmp_path / "made.rocap")
        process = capture.process()
        process.kernel("first", 0, 10)
        process.kernel("second", 20, 30)
        return capture.write()

    @staticmethod
    def export(capture, form, output, *flags, status=0):
        return json_of("export", capture, "-f", form, "-o", output, *flags, status=status)["output"]

    @pytest.mark.parametrize(
        "form, extension, anothers",
        [
            ("pftrace", "pftrace", "\n\x04text that begins as a packet does"),
            ("chrome", "json", '{"schemaVersion": 1, "traceEvents": []}'),
            ("html", "html", "<!DOCTYPE html><title>My page</title>"),
            ("rocpd", "db", None),
        ],
    )
    def test_an_export_replaces_only_an_export(self, capture, out, form, extension, anothers):
        ours, theirs = out / "ours", out / f"theirs.{extension}"
        if anothers is None:
            with closing(sqlite3.connect(theirs)) as database:
                database.execute("CREATE TABLE rocpd_string (string)")
        else:
            theirs.write_text(anothers)
        before = theirs.read_bytes()
        assert self.export(capture, form, theirs) == f"{out}/theirs.1.{extension}"
        assert theirs.read_bytes() == before

        self.export(capture, form, ours)
        assert self.export(capture, form, ours, "--kernel=second") == str(ours)
        empty = self.export(capture, form, ours, "--kernel=neither", status=3)
        assert empty == f"{ours}.1.{extension}"
        assert b"second" in ours.read_bytes() and len(names_in(out)) == 4

    @pytest.mark.parametrize("form", ["chrome", "rocpd"])
    def test_a_pipe_gets_the_export_and_nothing_else(self, capture, out, form):
        command = [CLIENT, "--json", "export", capture, "-f", form, "-o", "/dev/stdout"]
        piped = subprocess.run(command, capture_output=True, check=True)
        assert b'"completeness"' in piped.stderr and b'"completeness"' not in piped.stdout
        (out / "piped").write_bytes(piped.stdout)
        assert self.export(capture, form, out / "piped") == str(out / "piped")

    @pytest.mark.parametrize("form", ["csv", "html", "rocpd"])
    def test_a_failed_export_leaves_the_last_one(self, capture, out, form):
        def everything():
            return {file: file.is_file() and file.read_bytes() for file in out.rglob("*")}

        self.export(capture, form, out / "last")
        before = everything()
        command = ["prlimit", "--fsize=400", CLIENT, "export", capture, "-f", form, "-o"]
        failed = subprocess.run([*command, out / "last"], capture_output=True, text=True)
        assert failed.returncode == 1 and f"{out}/last" in failed.stderr
        assert ".part" not in failed.stderr and everything() == before

    def test_an_interrupted_export_leaves_nothing(self, product, capture, out):
        os.mkfifo(out / "100_kernel_trace.csv")  # It holds the export up, with its draft written.
        client = product.client("export", capture, "-f", "csv", "-o", out)
        wait_until((out / "100_kernel_stats.csv").exists)
        client.send_signal(signal.SIGINT)
        client.finish(-signal.SIGINT)
        assert not list(out.glob(".*"))

    def test_thread_traces_are_exported_again_over_their_own(self, tmp_path, out):
        capture = MadeCapture(tmp_path / "traced.rocap")
        capture.process().add(
            Kind.SHADER_DATA, 0, 10, trace_id=1, gpu_id=made.gpu_id(0), is_last=1, data="11"
        )
        for _ in range(2):
            rocprofctl("export", capture.write(), "-f", "att", "-o", out)
        assert [name.rpartition(".")[2] for name in names_in(out)] == ["att"]
