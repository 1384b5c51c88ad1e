"""`watch PATH`, on files that grow, break off and rotate."""

import json
import shutil
from pathlib import Path

from support.watching import QUICK, Watching, until

TRACES = Path(__file__).parents[1] / "reading" / "traces"


def line(question, **more):
    return json.dumps({"asked": question, "answer": "Yes.", **more}, ensure_ascii=False) + "\n"


def append(path, text):
    with path.open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def questions(watching):
    return [case.question for run in watching.windows() for case in run.rows.cases()]


def test_every_line_counts_once_through_a_kill_a_rotation_and_a_truncation(tmp_path):
    log, cut = tmp_path / "log.jsonl", line("Thé?").encode()
    flags = (log, *QUICK, "--window", "0.1s", "--map", "question=asked")
    append(log, "\ufeff" + line("A?") + line("A?") + "Starting up\n" + line("B?", id=7) * 2)
    append(log, cut[:14])
    with Watching(tmp_path, *flags, listen=False) as watching:
        until(watching.windows)
    assert (
        "log.jsonl, byte 71: the line is not one JSON" in watching.windows()[0].summary.warnings[0]
    )

    append(log, cut[14:])
    log.rename(tmp_path / "log.jsonl.1")
    append(log, line("C?") + line("D?"))
    append(tmp_path / "other.jsonl", line("Not ours?"))
    with Watching(tmp_path, *flags, listen=False) as watching:
        until(lambda: len(questions(watching)) == 6)
        log.write_text(line("E?"))
        watching.stop()
    assert sorted(questions(watching)) == ["A?", "A?", "B?", "C?", "D?", "E?", "Thé?"]


def test_a_folder_may_gain_files_of_traces(tmp_path):
    (folder := tmp_path / "traces").mkdir()
    with Watching(tmp_path, folder, *QUICK, listen=False) as watching:
        shutil.copytree(TRACES, folder, dirs_exist_ok=True)
        done = watching.stop()
    # Two of the six files are exports of traces that are also there as OTLP.
    assert questions(watching) == ["How hot should the water be for green tea?"] * 4
    assert "warning" not in done.err


def test_a_long_log_that_was_there_before_is_read_whole(tmp_path):
    log = tmp_path / "log.jsonl"
    append(log, "".join(line(f"{number}?") for number in range(2500)))
    with Watching(tmp_path, log, *QUICK, "--map", "question=asked") as watching:
        until(lambda: watching.figure('watch_traces_total.*"scored"') == 2500)
        watching.stop()
    assert len(set(watching.ids())) == 2500
