"""Follows docs/tutorial.md as a reader would, and holds each command to the output shown."""

import re
import shlex
from pathlib import Path

from support.command import ragmeter_process

TUTORIAL = Path(__file__).resolve().parents[2] / "docs/tutorial.md"
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.S | re.M)


def edit(path, diff):
    removed, added = (line[1:] for line in diff.splitlines())
    text = path.read_text(encoding="utf-8")
    assert removed in text
    path.write_text(text.replace(removed, added), encoding="utf-8")


def shows(shown, printed):
    lines = (
        "(?:.*\n)*" if line == "..." else re.escape(line + "\n") for line in shown.splitlines()
    )
    return re.fullmatch("".join(lines), printed)


def test_the_tutorial_goes_from_a_function_to_a_failed_gate_and_its_fix(tmp_path):
    codes = []
    for name, language, text in BLOCK.findall(TUTORIAL.read_text(encoding="utf-8")):
        if language == "diff":
            edit(tmp_path / name, text)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                if command == "echo $?":
                    assert codes[-1] == int(shown)
                    continue
                done = ragmeter_process(*shlex.split(command)[1:], cwd=tmp_path)
                assert shows(shown, done.out), f"{command} printed:\n{done.out}{done.err}"
                codes.append(done.code)
        else:
            (tmp_path / name).write_text(text, encoding="utf-8")
    assert codes == [0, 1, 0, 0]
