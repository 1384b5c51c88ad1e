"""Running the ragmeter command from tests."""

import contextlib
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass

from ragmeter.cli.main import main


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def ragmeter(*args, cwd=None):
    """Run the command in this process, which is quick."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd or "."),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
    return Done(code, out.getvalue(), err.getvalue())


def start_ragmeter(*args, cwd=None, env=None, **options):
    """Start the command as a process, for signals and for what only a fresh Python shows."""
    return subprocess.Popen(
        [sys.executable, "-m", "ragmeter", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        **options,
    )


def finish(process, timeout_s=120):
    with process:
        try:
            out, err = process.communicate(timeout=timeout_s)
        finally:
            process.kill()
    return Done(process.returncode, out, err)


def ragmeter_process(*args, **options):
    return finish(start_ragmeter(*args, **options))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_config(folder, **keys):
    lines = [f"{key} = {_toml(value)}\n" for key, value in keys.items()]
    (folder / "ragmeter.toml").write_text("".join(lines), encoding="utf-8")


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {_toml(item)}' for key, item in value.items()) + "}"
    return json.dumps(value)


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
