"""Where -o writes, and what it leaves behind. Links to descriptors are the tests' own."""

import io
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

SUMS = ("run", "CumSum", "[1,2]")
SCAN = ("run", "Scan", "10", "[1,2]")


def arrays_in(data):
    stream = io.BytesIO(data)
    arrays = []
    while stream.tell() < len(data):
        arrays.append(np.load(stream).tolist())
    return arrays


def names():
    return sorted(os.listdir())


@pytest.fixture(params=["-", "link", "link to link", "folder/1"])
def standard_output(request):
    Path("link").symlink_to("/proc/self/fd/1")
    Path("link to link").symlink_to("link")
    Path("folder").symlink_to("/proc/self/fd")
    return request.param


@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_standard_output_is_written_at_its_position(upsweep, standard_output, mode):
    with open("log", mode, buffering=0) as log:
        log.write(b"before")
        upsweep(*SUMS, "-o", standard_output, stdout=log)
        log.write(b"after")
    data = Path("log").read_bytes()
    assert (data[:6], arrays_in(data[6:-5]), data[-5:]) == (b"before", [[1, 3]], b"after")


def test_standard_output_may_be_an_unlinked_file(upsweep, standard_output):
    with open("gone", "w+b") as gone:
        os.unlink("gone")
        before = names()
        upsweep(*SCAN, "-o", standard_output, "-o", standard_output, stdout=gone)
        gone.seek(0)
        assert arrays_in(gone.read()) == [13, [11, 13]]
    assert names() == before and Path("link").is_symlink()


def test_another_process_descriptor_is_appended_to(upsweep):
    with open("log", "ab", buffering=0) as log:
        log.write(b"before")
        upsweep(*SUMS, "-o", f"/proc/{os.getpid()}/fd/{log.fileno()}")
    assert arrays_in(Path("log").read_bytes().removeprefix(b"before")) == [[1, 3]]
    assert Path("log").read_bytes().startswith(b"before")


def test_a_descriptor_that_is_closed_or_read_only_is_refused(refused):
    Path("input").write_text("old")
    for number in (0, 77):
        Path(f"link{number}").symlink_to(f"/proc/self/fd/{number}")
        with open("input") as file:
            assert "Bad file descriptor" in refused(*SUMS, "-o", f"link{number}", stdin=file)
    assert Path("input").read_text() == "old"


def test_the_file_behind_standard_output_is_not_another_output(refused):
    with open("y.npy", "wb") as file:
        assert "named for two outputs" in refused(*SCAN, "-o", "-", "-o", "y.npy", stdout=file)


def test_a_link_is_kept_and_so_are_permissions(upsweep):
    Path("real.npy").touch(0o640)
    Path("link.npy").symlink_to("real.npy")
    upsweep(*SUMS, "-o", "link.npy")
    assert Path("link.npy").is_symlink()
    assert Path("real.npy").stat().st_mode & 0o777 == 0o640
    assert np.load("real.npy").tolist() == [1, 3]


def test_a_dangling_link_gets_its_file(upsweep):
    Path("folder").mkdir()
    Path("folder/link.npy").symlink_to("../new.npy")
    upsweep(*SUMS, "-o", "folder/link.npy")
    assert Path("folder/link.npy").is_symlink()
    assert np.load("new.npy").tolist() == [1, 3]


@pytest.mark.parametrize(("target", "words"), [("link", "Too many"), ("none/y", "No such file")])
def test_a_link_that_leads_nowhere_is_refused(refused, target, words):
    Path("link").symlink_to(target)
    assert words in refused(*SUMS, "-o", "link")
    assert Path("link").is_symlink()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_no_temporary_file(number):
    Path("state.npy").write_text("old")
    os.mkfifo("pipe")  # Nothing reads it, so the command waits with its temporary file in place.
    before = names()
    command = ["upsweep", *SCAN, "-o", "state.npy", "-o", "pipe"]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as child:
        while names() == before and child.poll() is None:
            time.sleep(0.01)
        while child.poll() is None:
            child.send_signal(number)
            time.sleep(0.05)
    assert child.returncode == -number
    assert names() == before and Path("state.npy").read_text() == "old"


def test_a_closed_pipe_leaves_no_temporary_file(upsweep):
    reader, writer = os.pipe()
    os.close(reader)
    upsweep(*SCAN, "-o", "state.npy", "-o", "-", stdout=writer, status=-signal.SIGPIPE)
    os.close(writer)
    assert names() == []


def test_outputs_are_written_all_or_none_when_space_runs_out(refused):
    np.save("steps.npy", np.ones(100_000))
    Path("state.npy").write_text("old")

    def little_space():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    command = ("run", "Scan", "0", "steps.npy", "-o", "state.npy", "-o", "all.npy")
    assert "all.npy: cannot be written" in refused(*command, status=1, preexec_fn=little_space)
    assert Path("state.npy").read_text() == "old"


@pytest.mark.parametrize("output", [(), ("-o", "-")])
def test_a_full_standard_output_is_a_failure(refused, output):
    def no_space():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    with open("log", "w") as log:
        line = refused(*SUMS, *output, status=1, stdout=log, preexec_fn=no_space)
    assert "standard output" in line and "File too large" in line
