"""Which documents an index holds, as chunks. A named index saves this between processes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from ragmeter.errors import InputError
from ragmeter.pipeline.chunks import Chunk, chunk_documents
from ragmeter.pipeline.documents import Corpus, file_name
from ragmeter.store.files import sha256_of, write_atomic, writing

INDEX_FORMAT = 1
_FILE = "index.json"
_LOCK_WAIT_S = 60


class Entry(Struct, frozen=True):
    """A document's chunks. `digest` covers its text and how it was split."""

    file: str
    digest: str
    chunks: list[Chunk]


class Catalogue(Struct, frozen=True):
    """Documents by source, and the embedding model once one has been used on them."""

    format: int = INDEX_FORMAT
    embedding_model: str | None = None
    embedding_digest: str | None = None
    documents: dict[str, Entry] = {}

    @property
    def chunks(self) -> list[Chunk]:
        return [chunk for entry in self.documents.values() for chunk in entry.chunks]


class _Version(Struct):
    format: int


def updated_entries(
    before: dict[str, Entry],
    corpus: Corpus,
    roots: Sequence[Path] | None,
    size: int,
    overlap: int | None,
) -> dict[str, Entry]:
    """Return the entries after reading `roots` again. Only changed documents are split again.

    Documents from elsewhere stay. With no roots, the corpus is all there is.
    """
    covered = [file_name(root) for root in roots or ()]
    entries = {
        source: entry
        for source, entry in before.items()
        if roots is not None and not any(map(Path(entry.file).is_relative_to, covered))
    }
    for document in corpus.documents:
        source, file = document.source, corpus.files[document.source]
        if source in entries and Path(entries[source].file).exists():  # else it has only moved
            cause = f'the index has the source "{source}" already, from {entries[source].file}.'
            raise InputError(file, None, f"{cause} Rename one, or ingest a folder above both.")
        digest, known = sha256_of([document, size, overlap]), before.get(source)
        same = known and known.digest == digest
        chunks = known.chunks if known and same else chunk_documents([document], size, overlap)
        entries[source] = Entry(file, digest, chunks)
    return entries


def index_folder(caches: Path, name: str) -> Path:
    return caches / "indexes" / name


def read_index(caches: Path, name: str) -> list[Chunk]:
    """Return the chunks of a named index, which must exist."""
    folder = index_folder(caches, name)
    if not (folder / _FILE).exists():
        names = sorted(path.parent.name for path in (caches / "indexes").glob(f"*/{_FILE}"))
        advice = f"It has: {', '.join(names)}." if names else "Give a corpus to build it from."
        raise InputError(caches, None, f'there is no index named "{name}". {advice}')
    return load_catalogue(folder).chunks


def load_catalogue(folder: Path) -> Catalogue:
    """Return the saved catalogue, or an empty one if there is none yet."""
    path = folder / _FILE
    try:
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_Version).format) > INDEX_FORMAT:
            cause = f"the index has format {found}, and this ragmeter reads up to {INDEX_FORMAT}."
            raise InputError(path, None, f"{cause} Upgrade ragmeter, or use another index name.")
        return msgspec.json.decode(data, type=Catalogue)
    except FileNotFoundError:
        return Catalogue()
    except OSError as error:
        raise InputError(path, None, f"cannot be read: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = f"the index is damaged ({error}). Delete its folder, and it is built again."
        raise InputError(path, None, cause) from None


def save_catalogue(folder: Path, catalogue: Catalogue) -> None:
    write_atomic(folder / _FILE, msgspec.json.encode(catalogue))


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold an index's lock, which the system releases if the process dies."""
    lock = FileLock(folder / "lock", timeout=_LOCK_WAIT_S)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            cause = "another process is updating this index. Try again when it has finished."
            raise InputError(folder, None, cause) from None
    try:
        yield
    finally:
        lock.release()
