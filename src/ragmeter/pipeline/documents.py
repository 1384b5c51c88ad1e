"""Read a corpus: folders of documents, single files, and JSONL with `id` and `text`."""

import codecs
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path

import msgspec
from msgspec import Struct

from ragmeter.errors import InputError
from ragmeter.pipeline.formats import html_text, markdown_text, pdf_text, plain_text

StrPath = str | PathLike[str]
MAX_FILE_BYTES = 256 * 2**20  # of one document; a JSONL file may be any size

_READERS: dict[str, Callable[[bytes], str]] = {
    ".htm": html_text,
    ".html": html_text,
    ".markdown": markdown_text,
    ".md": markdown_text,
    ".mdx": markdown_text,
    ".pdf": pdf_text,
    ".rst": plain_text,
    ".txt": plain_text,
}


class Document(Struct, frozen=True):
    """A text with its source: a row's `id`, or a file's path within the corpus."""

    source: str
    text: str
    title: str = ""


class Corpus(Struct, frozen=True):
    """The documents that were read, each source's file, and why other files were skipped."""

    documents: list[Document] = []
    files: dict[str, str] = {}
    skipped: dict[str, str] = {}

    @property
    def sha256(self) -> str:
        """A hash of the content, which no file's date or the folder's place changes."""
        digest = hashlib.sha256()
        for document in self.documents:
            digest.update(msgspec.json.encode(document))
        return digest.hexdigest()

    @property
    def warnings(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            by_reason.setdefault(reason, []).append(name)
        return [f"Skipped {', '.join(names)}: {reason}." for reason, names in by_reason.items()]


class _Row(Struct):
    text: str
    id: str | int | None = None
    beir_id: str | int | None = msgspec.field(name="_id", default=None)
    title: str | None = None

    def __post_init__(self) -> None:
        self.id = self.beir_id if self.id is None else self.id
        if self.id is None:
            raise ValueError("Object missing required field `id`")


def read_corpus(paths: StrPath | Iterable[StrPath]) -> Corpus:
    """Read every document under the paths, in a fixed order.

    A file that cannot be read is skipped and named. A bad JSONL row or a repeated source is an
    error, since labels that point at it would silently go wrong.
    """
    corpus = Corpus()
    places: dict[str, str] = {}
    for root in as_paths(paths):
        if not root.exists():
            raise InputError(root, None, "there is no such corpus file or folder.")
        for path in _walk(root) if root.is_dir() else [root]:
            name = path.name if path == root else path.relative_to(root).as_posix()
            name = name.encode(errors="backslashreplace").decode()
            try:
                found = _read_file(path, name, named=path == root)
            except (ValueError, OSError) as error:
                corpus.skipped[name] = getattr(error, "strerror", None) or str(error)
                continue
            for place, document in found:
                if document.source in places:
                    cause = f'the source "{document.source}" is also in {places[document.source]}.'
                    raise InputError(path, place, f"{cause} Rename one.")
                places[document.source] = f"{path}, {place}" if place else str(path)
                corpus.documents.append(document)
                corpus.files[document.source] = file_name(path)
    return corpus


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def file_name(path: Path) -> str:
    """Return an absolute path as text that can be saved, whatever bytes its name has."""
    return os.path.normpath(path.absolute()).encode(errors="backslashreplace").decode()


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the files under a folder, and the folders that are not entered."""
    waiting = _listing(folder)
    while waiting:
        path = waiting.pop()
        if path.is_dir() and not path.is_symlink() and not path.name.startswith("."):
            waiting += _listing(path)
        elif path.name not in (".git", ".ragmeter"):
            yield path


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir(), key=lambda path: path.name, reverse=True)
    except OSError as error:
        raise InputError(folder, None, f"the folder cannot be read: {error.strerror}.") from error


def _read_file(path: Path, name: str, *, named: bool) -> list[tuple[str | None, Document]]:
    suffix = path.suffix.lower()
    if path.name.startswith(".") and not named:
        raise ValueError("it is hidden")
    if not path.is_file():
        raise ValueError("it is a link to a folder, a broken link or a special file")
    if suffix in (".jsonl", ".ndjson"):
        return list(_read_rows(path, named=named))
    if suffix not in _READERS:
        raise ValueError("only Markdown, text, HTML, PDF and JSONL are read")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
    text = _READERS[suffix](path.read_bytes())
    if not text.strip():
        raise ValueError("it has no text")
    return [(None, Document(name, text.encode(errors="replace").decode()))]  # no lone surrogates


def _read_rows(path: Path, *, named: bool) -> Iterator[tuple[str, Document]]:
    """Read JSONL. In a folder, a file that starts with another kind of row is only skipped."""
    decoder = msgspec.json.Decoder(_Row)
    holds_documents = named
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                row = decoder.decode(line.removeprefix(codecs.BOM_UTF8))
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                if not holds_documents:
                    raise ValueError('its rows are not documents with "id" and "text"') from error
                cause = f'a document is a JSON object with "id" and "text". {error}.'
                raise InputError(path, f"line {number}", cause) from error
            holds_documents = True
            yield f"line {number}", Document(str(row.id), row.text, row.title or "")
