import runpy
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("typed_program.py")


@pytest.mark.slow
def test_a_type_checker_knows_what_each_call_gives(tmp_path):
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", str(PROGRAM)]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_those_types_are_true(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for answer, kind in runpy.run_path(str(PROGRAM))["answers"]:
        assert isinstance(answer, kind)
