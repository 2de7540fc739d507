import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import priory as pr

pytestmark = pytest.mark.slow


def test_an_edit_to_a_helper_in_another_file_reaches_a_cached_kernel(tmp_path):
    package = tmp_path / "priory"
    shutil.copytree(Path(pr.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "loop.py").write_text(
        "from priory.helper import step\nfrom priory.runtime.kernel import kernel\n"
        "@kernel\ndef run(x):\n    return step(x)\n"
    )
    program = [sys.executable, "-B", "-c", "from priory.loop import run; print(run.sized(1e9)(1))"]
    for added in (1, 2):
        (package / "helper.py").write_text(f"def step(x):\n    return x + {added}\n")
        printed = subprocess.check_output(program, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert int(printed) == 1 + added


def test_the_private_parts_of_numba_that_are_used_are_still_there():
    import numba
    from numba.core.codegen import JITCodeLibrary

    compiled = numba.njit(_twice, cache=True)
    for name in ("load_overload", "_load_overload", "save_overload", "flush"):
        assert hasattr(compiled._cache, name), f"runtime/kernel_cache.py needs Numba's {name}"
    for name in ("_optimize_final_module", "_finalize_specific", "_get_module_for_linking"):
        assert hasattr(JITCodeLibrary, name), f"runtime/compilers.py needs Numba's {name}"
    assert hasattr(numba.core.llvm_bindings.llvm, "create_pipeline_tuning_options"), "short_loops"
    assert numba.njit(_twice, _nrt=False)(2) == 4, "lean_kernel needs Numba's option _nrt"


def _twice(x):
    return 2 * x


LOOP = """
import sys, threading, time
from priory.runtime.kernel import kernel

@kernel
def total(count):
    result = 0
    for i in range(count):
        result += i
    return result

def run():
    waits = []
    class Watch:
        def find_spec(name, *_):
            if name == "numba" and threading.current_thread() is threading.main_thread():
                waits.append("import")
    sys.meta_path.insert(0, Watch)
    while not hasattr(total.sized(20_000), "overloads"):
        assert total.sized(20_000)(20_000) == 199_990_000
    assert total.sized(20_000)(20_000) == 199_990_000
    print(*waits, *["compile"] * sum(total.compiled.stats.cache_misses.values()))
"""


@pytest.fixture
def run_with_loop(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "PRIORY_THREADS": "2", "PRIORY_VERBOSE": "1"}

    def run(code, before="pass"):
        program = [sys.executable, "-B", "-c", f"{before}; import loop, sys; {code}"]
        options = {"cwd": tmp_path, "env": os.environ | settings, "capture_output": True}
        done = subprocess.run(program, text=True, check=True, timeout=100, **options)
        return done.stdout.strip(), "Compiling" in done.stderr

    return run


def test_a_loop_of_short_calls_waits_for_neither_the_import_nor_the_compiler(run_with_loop):
    assert run_with_loop("loop.run()")[0] == ""


def test_a_job_waits_as_it_ends_only_if_the_next_run_will_gain(run_with_loop):
    brief = "import numba; print(loop.total.sized(20_000)(4))"
    assert run_with_loop(brief) == ("6", False)
    long = "import numba; (k := loop.total).sized(20_000)(5 * 10**7); print(k.compiled.signatures)"
    assert run_with_loop(long)[0] == "[]"
    assert run_with_loop(long) == ("[(int64,)]", False)


def test_a_job_compiles_for_itself_if_no_other_process_starts(run_with_loop):
    assert run_with_loop("sys.executable = 'no/python'; loop.run()") == ("compile", True)


def test_numba_can_be_switched_off(run_with_loop):
    off = "import os; os.environ['NUMBA_DISABLE_JIT'] = '1'; import numba"
    assert run_with_loop("print(loop.total.sized(20_000)(4))", off) == ("6", False)
