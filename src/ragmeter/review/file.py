"""The review file in a run's folder. It is outside the manifest, so it never changes the run.

Every change takes a lock, reads the file afresh and replaces it in one step. So writers never undo
each other or an edit made by hand, and a killed process leaves the old file or the new one.
"""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from itertools import count
from pathlib import Path

import msgspec

from ragmeter.errors import InputError, StoppedError
from ragmeter.parsing.encoding import WINDOWS_1252, decode, encoding_of
from ragmeter.parsing.values import shown
from ragmeter.records.run import Run
from ragmeter.records.summary import ReviewCounts
from ragmeter.review.document import (
    RUBRIC,
    Judgment,
    Review,
    ReviewDocument,
    ReviewEntry,
    ReviewSet,
    as_judgment,
    key_of,
    merge,
    normalise,
    review_set,
)
from ragmeter.review.formats import parse_csv, parse_json, render_csv, render_json
from ragmeter.store.files import remove_drafts, write_atomic, writing
from ragmeter.store.run_folder import REVIEW_FILES

_STEM = "human-review"
_LOCK_WAIT_S = 30


def read_reviews(place: Path) -> ReviewSet:
    """Return the reviews in a run's folder, none if it has no review file, or those in a file."""
    paths = _paths(place) if place.is_dir() else [place]
    return review_set(_read_all(paths)) if paths else ReviewSet()


def count_reviews(reviews: ReviewSet) -> ReviewCounts:
    total = len(reviews.reviews)
    pending = sum(review.pending for review in reviews.reviews)
    partial = sum(bool(review.unanswered) and not review.pending for review in reviews.reviews)
    return ReviewCounts(total=total, reviewed=total - pending, pending=pending, partial=partial)


def with_review_counts(run: Run) -> Run:
    """Return a saved run with its reviews counted in the summary. A damaged file is a warning."""
    if run.path is None:
        return run
    warnings = run.summary.warnings
    try:
        counts = count_reviews(read_reviews(run.path))
    except InputError as error:
        counts = ReviewCounts(None, None, None, None)
        warnings = [*warnings, f"the reviews were not counted: {error}"]
    summary = msgspec.structs.replace(run.summary, reviews=counts, warnings=warnings)
    return dataclasses.replace(run, summary=summary)


def add_sample(folder: Path, sample: ReviewSet, form: str | None = None) -> ReviewSet:
    """Add a random sample's reviews and criteria, keeping all that the file has.

    With `form`, "json" or "csv", the file is converted, and the old one stays as a backup.
    """
    with _editing(folder, form) as document:
        head = document.head
        head["seed"] = sample.seed
        head["rubric"] |= {k: v for k, v in sample.rubric.items() if k not in head["rubric"]}
        known = {key_of(entry): entry for entry in document.entries}
        asked = review_set(document).asked
        for review in sample.reviews:
            if review.key in known:
                _fill_in(known[review.key], review, asked)
            else:
                document.entries.append(msgspec.to_builtins(review))
    return review_set(document)


def _fill_in(entry: ReviewEntry, review: Review, asked_before: Collection[str]) -> None:
    """Give an entry the texts and criteria that it lacks, and change nothing that it has."""
    criteria = list(review.judgments)
    if entry["judgments"] and "picked" not in entry:
        # It was given every earlier criterion, so a missing one was taken out on purpose.
        criteria = [name for name in criteria if name not in asked_before]
    entry["judgments"] = dict.fromkeys(criteria) | entry["judgments"]
    for key, value in msgspec.to_builtins(review).items():
        entry.setdefault(key, value)
    if not review.picked:
        entry.pop("picked", None)


def save_judgments(
    folder: Path,
    key: tuple[str, int],
    judgments: Mapping[str, Judgment],
    note: str | None = None,
    *,
    remark: str = "",
) -> ReviewSet:
    """Save judgments for a case's id and trial. A judgment of None clears one.

    `note` replaces the note, and `remark` adds a line to it. A response that is not in the file is
    added as picked. The caller checks that the run has it.
    """
    with _editing(folder) as document:
        entry = next((entry for entry in document.entries if key_of(entry) == key), None)
        if entry is None:
            entry = {"id": key[0], "trial": key[1], "judgments": {}, "note": "", "picked": True}
            document.entries.append(entry)
        rubric = document.head["rubric"]
        for name, judgment in judgments.items():
            if name not in rubric and name not in RUBRIC:
                raise InputError(document.path, None, f"{shown(name)} is not in the rubric.")
            rubric.setdefault(name, RUBRIC.get(name))
            try:
                entry["judgments"][name] = as_judgment(judgment)
            except ValueError as error:
                raise InputError(document.path, None, f"{shown(name)} {error}.") from None
        if note is not None:
            entry["note"] = note
        if remark:
            entry["note"] = f"{entry['note']}\n{remark}".lstrip("\n")
    return review_set(document)


@contextmanager
def _editing(folder: Path, form: str | None = None) -> Iterator[ReviewDocument]:
    with _locked(folder):
        paths = _paths(folder)
        empty = ReviewDocument(folder / f"{_STEM}.json", {"rubric": {}, "seed": None})
        document = _read_all(paths) if paths else empty
        path = document.path = folder / f"{_STEM}.{form}" if form else document.path
        yield document
        if path in paths and _decoded(path)[1] == WINDOWS_1252:  # it may be another code page
            _back_up(path)
        render = render_csv if path.suffix == ".csv" else render_json
        write_atomic(path, render(document))
        for other in paths:
            if other != path:
                _back_up(other)
                other.unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import, and readers need no lock

    lock = FileLock(folder / f".{_STEM}.lock", timeout=_LOCK_WAIT_S)
    with writing(folder):
        try:
            lock.acquire()
        except Timeout:
            raise StoppedError(f"{folder}: another process keeps the reviews locked.") from None
        try:
            remove_drafts(folder, f"{_STEM}.*")
            yield
        finally:
            lock.release()


def _back_up(path: Path) -> None:
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    write_atomic(next(name for name in names if not name.exists()), _content(path))


def _paths(folder: Path) -> list[Path]:
    return [folder / name for name in REVIEW_FILES if (folder / name).exists()]


def _read_all(paths: Iterable[Path]) -> ReviewDocument:
    """Read a run's file. If it has both forms, as after an interrupted conversion, join them."""
    document, *others = map(_read, paths)
    for other in others:
        merge(document, other)
    return document


def _read(path: Path) -> ReviewDocument:
    parse = parse_csv if path.suffix.lower() == ".csv" else parse_json
    document = parse(_decoded(path)[0], path)
    normalise(document)
    return document


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, None, f"cannot be read: {error.strerror}.") from None


def _decoded(path: Path) -> tuple[str, str]:
    """Return a file's text and its encoding. A garbled note is no reason to lose the judgments."""
    content = _content(path)
    try:
        encoding = encoding_of(BytesIO(content), allow_garbled=True)
        return decode(content, encoding), encoding
    except ValueError as error:
        raise InputError(path, None, f"{error}. Save the file as UTF-8.") from None
