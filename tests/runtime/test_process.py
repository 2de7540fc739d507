"""Commands that are interrupted, or whose disk, pipe or installation will not be written to."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import priory as pr

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="These rely on Linux processes."),
]

ENDLESS = "sample burglary -n 99999999999 -o"
DROP_CAPABILITY, OVERRIDE_PERMISSIONS = 24, 1


@pytest.fixture
def start(tmp_path):
    """Start a command in a folder that also takes its temporary files, and holds cases.csv."""
    (tmp_path / "cases.csv").write_text("John,Mary,Alarm\n" + "yes,no,no\nno,yes,yes\n" * 50)
    started = []

    def launch(command, largest_file=None, **options):
        def prepare():
            import resource

            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A job in the background ignores it.
            ctypes.CDLL(None).prctl(DROP_CAPABILITY, OVERRIDE_PERMISSIONS)  # Bind root too.
            if largest_file is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        environment = os.environ | {"TMPDIR": str(tmp_path)} | options.pop("env", {})
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": tmp_path}
        arguments = [sys.executable, "-B", "-m", "priory", *command.split()]
        started.append(
            subprocess.Popen(
                arguments, text=True, env=environment, preexec_fn=prepare, **defaults | options
            )
        )
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def left_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != "cases.csv")


@pytest.mark.parametrize(("stop", "name"), [("SIGINT", "out.csv"), ("SIGTERM", "out.parquet")])
def test_an_interrupt_keeps_the_old_file_and_leaves_no_other(start, tmp_path, stop, name):
    (tmp_path / name).write_text("old")
    process = start(f"{ENDLESS} {name}")
    parts = "priory-*/*" if "parquet" in name else ".priory-*"
    wait_for(lambda: any(path.stat().st_size for path in tmp_path.glob(parts)))
    process.send_signal(getattr(signal, stop))
    assert process.communicate(timeout=5)[1].strip() in ("", "Aborted!")
    assert process.returncode > 0
    assert (left_in(tmp_path), (tmp_path / name).read_text()) == ([name], "old")


@pytest.mark.parametrize("command", ["query burglary", "predict burglary cases.csv"])
def test_output_to_a_full_disk_or_a_closed_pipe(start, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(writer, "w") as closed:
        to_disk, to_pipe = start(command, stdout=full), start(command, stdout=closed)
    assert to_disk.communicate()[1].splitlines()[-1] == "priory: No space left on device."
    assert "Error" not in to_pipe.communicate()[1]
    assert (to_disk.returncode, to_pipe.returncode) == (1, 1)


@pytest.mark.parametrize(
    "command", ["convert burglary out.bif", "predict burglary cases.csv -o out.csv"]
)
def test_a_disk_that_fills_leaves_no_file(start, tmp_path, command):
    message = start(command, largest_file=200).communicate()[1].splitlines()[-1]
    assert message == f"priory: {command.split()[-1]}: File too large."
    assert left_in(tmp_path) == []


def test_parquet_on_a_full_disk(start, tmp_path):
    (tmp_path / "out.parquet").symlink_to("/dev/full")
    message = start("sample burglary -n 99999 -o out.parquet").communicate()[1].splitlines()[-1]
    assert message.endswith("No space left on device.")


def test_closed_standard_streams(tmp_path):
    command = '"$0" -m priory convert burglary out.bif <&- >&- 2>&-'
    subprocess.run(["sh", "-c", command, sys.executable], cwd=tmp_path, check=True)
    assert pr.load(tmp_path / "out.bif").variables == pr.example("burglary").variables


def test_a_read_only_installation_caches_in_a_private_temporary_folder(start, tmp_path):
    folder = tmp_path / "installed"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(pr.__file__).parent, folder / "priory", ignore=ignored)
    pr.save(pr.example("burglary"), folder / "model.bif")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    places = ("PYTHONPATH", "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    environment = dict.fromkeys(places, str(folder)) | {"PRIORY_COMPILE": "always"}
    process = start("sample model.bif -o cases.csv", cwd=folder, env=environment)
    assert process.communicate()[1].splitlines()[-1] == "priory: cases.csv: Permission denied."
    process = start("sample model.bif -n 2", cwd=folder, env=environment)
    cases, messages = process.communicate()
    assert messages.startswith("Compiling")
    assert len(cases.splitlines()) == 3
    assert start("sample model.bif -n 2", cwd=folder, env=environment).communicate()[1] == ""
    (cache,) = tmp_path.glob("priory-kernels-*")
    cache.chmod(0o777)
    process = start("sample model.bif -n 2", cwd=folder, env=environment)
    assert "on every run" in process.communicate()[1]


def test_a_terminal_shows_a_bar_and_gets_its_cursor_back(start):
    import pty
    import select

    screen, terminal = pty.openpty()
    process = start(f"{ENDLESS} /dev/null", stderr=terminal, env={"TERM": "xterm"})
    shown = bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return text in shown

    try:
        wait_for(lambda: shows(b"Sampling"))
        process.send_signal(signal.SIGINT)
        wait_for(lambda: shows(b"Aborted"))
    finally:
        os.close(screen)
        os.close(terminal)
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l") >= 0
