"""The programs in programs/ were written for the first release. They are never edited."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_a_program_written_for_a_release_still_runs(program, tmp_path):
    copy = shutil.copy(program, tmp_path)
    done = subprocess.run([sys.executable, copy], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
