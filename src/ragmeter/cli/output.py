"""All writing to the terminal: results go to standard output, the rest to standard error."""

import argparse
import codecs
import os
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from shutil import get_terminal_size
from time import monotonic
from typing import Any, TextIO

from ragmeter.errors import InputError, RagmeterError, StoppedError
from ragmeter.reports.blocks import WIDTH, Block, to_markdown, to_text
from ragmeter.store.files import pretty_json, writing
from ragmeter.text.safe import Secrets, printable, printable_json

_BAR_AFTER_S = 0.5
_LINE_EVERY_S = 15.0

# The running command's real standard output, and what it must never show.
_results: list[TextIO] = []
secrets: list[Secrets] = []


def run_command(command: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    """Run a command, turning an error into one message. What users' code prints goes to stderr."""
    _results.append(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            try:
                return command(args)
            finally:
                progress.close()
    except StoppedError as error:
        return _fail(_with_resume_advice(str(error), args), error.exit_code, args)
    except RagmeterError as error:
        return _fail(str(error), error.exit_code, args)
    except KeyboardInterrupt:
        return _fail(_with_resume_advice("interrupted.", args), 3, args)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    finally:
        _results.pop()
        secrets.clear()


def _with_resume_advice(message: str, args: argparse.Namespace) -> str:
    out = getattr(args, "out", None)
    if not (out and hasattr(args, "resume") and Path(out).is_dir()) or "--resume" in message:
        return message
    return f"{message.rstrip('.')}. To go on, repeat the command with --out {out} --resume."


def _fail(message: str, code: int, args: argparse.Namespace) -> int:
    say(f"ragmeter: {message}")
    if code == 3 and getattr(args, "json", False):
        emit_json({"format": 1, "stopped": _hidden(message)})
    return code


def _hidden(text: str) -> str:
    for each in secrets:
        text = each.hide(text)
    return text


def say(message: str) -> None:
    """Write a line to standard error."""
    progress.close()
    with suppress(OSError):
        sys.stderr.write(printable(_hidden(message)) + "\n")
        sys.stderr.flush()


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def write(chunks: Iterable[str | bytes], path: Path | None = None, *, bom: bool = False) -> None:
    """Write UTF-8 to a file, or else to standard output. `bom` marks a file as UTF-8 for Excel."""
    progress.close()
    data = (chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    mark = codecs.BOM_UTF8 if bom else b""
    if path is not None:
        protect(path)
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.write(mark)
                file.writelines(data)
        return
    stream = _results[-1] if _results else sys.stdout
    stream.flush()
    if not hasattr(stream, "buffer"):
        stream.writelines(chunk.decode() for chunk in data)
        return
    with writing("standard output"):
        stream.buffer.write(mark if mark and _is_file(stream) else b"")
        stream.buffer.writelines(data)
        stream.buffer.flush()


def protect(path: Path) -> None:
    """Refuse to write over a file of a run."""
    from ragmeter.store.run_folder import INFO, is_finished, owns

    folder = Path(os.path.realpath(path)).parent
    with writing(path):
        if (folder / INFO).is_file() and is_finished(folder) and owns(folder, path):
            cause = "is part of the run, which never changes. Choose another name."
            raise InputError(path, None, cause)


def _is_file(stream: TextIO) -> bool:
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError):
        return False


def emit(text: str, path: Path | None = None) -> None:
    """Write text that is already safe to show, and a newline."""
    write([text, "\n"], path)


def emit_json(value: Any, path: Path | None = None) -> None:
    write([printable_json(pretty_json(value))], path)


def emit_blocks(
    blocks: Iterable[Block], path: Path | None = None, *, markdown: bool = False
) -> None:
    if markdown:
        emit(to_markdown(blocks), path)
    else:
        columns = WIDTH if path else get_terminal_size((WIDTH, 24)).columns
        emit(to_text(blocks, min(max(columns, 60), 160)), path)


class _ProgressDisplay:
    """A bar on a terminal, and an occasional line in a log. Quick work shows neither."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._doing: str | None = None
        self._since = 0.0
        self._unfinished = False

    def __call__(self, doing: str, done: int, total: int) -> None:
        if doing != self._doing:
            if self._unfinished and (self._doing, doing) == ("recording", "scoring"):
                return  # scoring overlaps the recording, which keeps the bar
            self.close()
            self._doing, self._since = doing, monotonic()
        self._unfinished = done < total
        waited = monotonic() - self._since
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif waited > _BAR_AFTER_S and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(desc=doing, total=total, initial=done, unit="", leave=False)
        elif waited > _LINE_EVERY_S:
            self._since = monotonic()
            sys.stderr.write(f"{doing}: {done:,} of {total:,}\n")

    def close(self) -> None:
        bar, self._bar, self._doing, self._unfinished = self._bar, None, None, False
        if bar is not None:
            bar.close()


progress = _ProgressDisplay()
