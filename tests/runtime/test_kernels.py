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


def test_the_private_parts_of_numba_that_the_cache_uses_are_still_there():
    import numba

    compiled = numba.njit(_twice, cache=True)
    for name in ("load_overload", "save_overload", "flush"):
        assert hasattr(compiled._cache, name), f"runtime/kernel_cache.py needs Numba's {name}"
    assert numba.njit(_twice, _nrt=False)(2) == 4, "lean_kernel needs Numba's option _nrt"


def _twice(x):
    return 2 * x
