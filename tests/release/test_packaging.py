import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.command import ragmeter_process

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files(folder):
    found = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found if path.is_file()}


def test_the_wheel_holds_every_file_of_the_package(unpacked):
    assert files(unpacked / "ragmeter") == files(ROOT / "src/ragmeter")


def test_the_wheel_runs_the_demo_outside_the_checkout_and_without_models(unpacked, tmp_path):
    env = {"PYTHONPATH": os.fspath(unpacked), "HF_HUB_OFFLINE": "1", "HF_HOME": os.fspath(tmp_path)}
    done = ragmeter_process("demo", cwd=tmp_path, env=env)
    assert (done.code, "not run" in done.out) == (0, True), done.err
    assert (tmp_path / "ragmeter-demo/report.html").is_file()
