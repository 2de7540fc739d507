"""Containers, code pages and caches that are not as on a developer's machine."""

import io
import math
import os
import subprocess
import sys

import pytest

import priory as pr
from priory.cli import app
from priory.runtime import containers, kernel_cache
from priory.runtime.settings import _machine_memory, memory_limit, thread_count


@pytest.mark.parametrize(
    ("text", "size"),
    [("1GiB", 2**30), ("1GB", 10**9), ("1.5 mi", 3 * 2**19), ("2kb", 2000), (5e8, 5 * 10**8)],
)
def test_sizes(monkeypatch, text, size):
    monkeypatch.setattr(pr.settings, "memory_limit", text)
    assert memory_limit() == size


@pytest.fixture
def container(tmp_path, monkeypatch):
    def enter(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    def forget():
        for function in (containers.allowed_cores, containers.allowed_memory, _machine_memory):
            function.cache_clear()

    monkeypatch.setattr(containers, "_ROOT", str(tmp_path))
    monkeypatch.setattr(containers, "_MEMBERSHIP", str(tmp_path / "membership"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(pr.settings, "memory_limit", None)
    monkeypatch.setattr(pr.settings, "threads", None)
    forget()
    yield enter
    forget()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "200000000", "cpu.max": "250000 100000"}),
        (
            "0::/jobs/7",
            {
                "jobs/memory.max": "200000000",
                "jobs/7/memory.max": "max",
                "jobs/cpu.max": "max 100000",
                "jobs/7/cpu.max": "300000 100000",
            },
        ),
        (
            "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/",
            {
                "memory/memory.limit_in_bytes": "200000000",
                "cpu/cpu.cfs_quota_us": "150000",
                "cpu/cpu.cfs_period_us": "50000",
            },
        ),
    ],
    ids=["version 2", "nested", "version 1"],
)
def test_a_containers_limits_are_respected(container, membership, files):
    container(membership, files)
    assert (memory_limit(), thread_count()) == (10**8, 3)


def test_a_container_without_limits(container):
    container("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"})
    assert (containers.allowed_memory(), thread_count()) == (math.inf, 64)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_results_print_in_any_code_page(monkeypatch, encoding):
    calls = pr.example("burglary").given(John=True, Mary=True)
    results = [calls.query("Burglary"), calls.explain("Burglary"), pr.BayesNet({"雨": 0.5})]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
        print(*results, pr.example("wildcatter").solve(), flush=True)
    printed = stream.buffer.getvalue().decode(encoding)
    assert "0.2842" in printed
    assert printed.count("\\u") == printed.count("\\u96e8") == 1


def test_a_star_is_not_expanded_on_windows(monkeypatch):
    calls = []
    monkeypatch.setattr(app._root, "main", lambda **options: calls.append(options))
    for name in ("_prepare_streams", "_clean_up_when_stopped", "gc.set_threshold"):
        monkeypatch.setattr(f"priory.cli.app.{name}", lambda *_: None)
    monkeypatch.setattr(pr.settings, "verbose", False)
    app.main()
    assert calls[0]["windows_expand_args"] is False


@pytest.mark.slow
@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_compiled_again(tmp_path, damaged):
    (tmp_path / "job.py").write_text(
        "from priory.runtime.kernel import kernel\n"
        "@kernel\ndef double(x): return 2 * x\n"
        "print(double.sized(1)(21))"
    )
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "PRIORY_COMPILE": "always", "PRIORY_VERBOSE": "1"}

    def run():
        command = [sys.executable, tmp_path / "job.py"]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        return done.stdout, "Compiling" in done.stderr

    run()
    (file,) = tmp_path.rglob(damaged)
    file.write_bytes(b"")
    assert [run(), run()] == [("42\n", True), ("42\n", False)]


@pytest.mark.skipif(sys.platform == "win32", reason="There, each user has a temporary folder.")
def test_a_cache_that_others_could_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    os.chmod(kernel_cache._private_folder(), 0o777)
    with pytest.raises(PermissionError):
        kernel_cache._private_folder()
