import os
import subprocess
import sys

import pytest

import priory as pr
from priory.cli.rehearsals import rehearse

pytestmark = pytest.mark.slow


def test_nothing_is_left_to_compile_afterwards():
    def run(*arguments):
        command, always = [sys.executable, "-m", "priory", *arguments], {"PRIORY_COMPILE": "always"}
        return subprocess.run(
            command, env=os.environ | always, check=True, capture_output=True, text=True
        )

    assert run("compile", "decisions").stdout == "Compiled decisions.\n"
    assert "Compiling" not in run("decide", "oil").stderr


@pytest.mark.parametrize("subject", ["decisions", "inference", "kalman", "learning", "sampling"])
def test_a_rehearsal_runs_compiled(subject, monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "auto")
    rehearse(subject)
    assert pr.settings.compile == "always"
