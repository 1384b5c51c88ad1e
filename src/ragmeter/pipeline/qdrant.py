"""Chunk vectors in Qdrant: embedded in this process, or on a server."""

import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from math import ceil
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from ragmeter.errors import CallError, InputError, RagmeterError, describe, import_extra
from ragmeter.pipeline.chunks import Chunk
from ragmeter.pipeline.keywords import Mask
from ragmeter.pipeline.vectors import Ranking, Vectors
from ragmeter.text.safe import Secrets, one_line, public_url

_PAGE = 1024


class QdrantStore:
    """A collection `ragmeter-NAME`. Without a name it is temporary, and closing deletes it.

    Each point holds the digest of the model that made it, so that a server shared by several
    machines refuses another model too.
    """

    def __init__(
        self,
        model: str,
        name: str | None = None,
        *,
        folder: Path | None = None,
        url: str | None = None,
        api_key: str | None = None,
        timeout_s: float = 60,
    ) -> None:
        library = import_extra("qdrant_client", "pipeline", "Keeping vectors in Qdrant")
        self._types = library.models
        self._model, self._temporary, self._remote = model, name is None, url is not None
        self._collection = f"ragmeter-{name or uuid.uuid4().hex}"
        self._place = public_url(url) if url else str(folder or "memory")
        self._secrets = Secrets([api_key or ""])
        self._lock = Lock()  # the embedded client is not safe across threads
        self._chunks: Sequence[Chunk] = []
        self._ids: list[str] = []
        self._positions: dict[str, int] = {}
        with self._using(), _without_advice():
            if url:
                options = {"api_key": api_key, "timeout": ceil(timeout_s)}
                self._client = library.QdrantClient(url=url, check_compatibility=False, **options)
            else:
                where = {"path": str(folder)} if folder else {"location": ":memory:"}
                self._client = library.QdrantClient(**where, force_disable_check_same_thread=True)

    def align(self, chunks: Sequence[Chunk]) -> list[int]:
        self._chunks = chunks
        self._ids = [str(uuid.uuid5(uuid.NAMESPACE_OID, f"{c.id}\n{c.heading}")) for c in chunks]
        self._positions = {point: at for at, point in enumerate(self._ids)}
        with self._using():
            made_by = {str(p.id): (p.payload or {}).get("model") for p in self._points(False)}
            if set(made_by.values()) - {self._model}:
                raise InputError(
                    self._place,
                    f"collection {self._collection}",
                    "it was built with another embedding model. Use that model, or give the index "
                    "another name.",
                )
            if stale := [point for point in made_by if point not in self._positions]:
                self._client.delete(self._collection, self._types.PointIdsList(points=stale))
        return [at for at, point in enumerate(self._ids) if point not in made_by]

    def add(self, positions: Sequence[int], vectors: Vectors) -> None:
        batch = self._types.Batch.model_construct(  # checking every float would double the time
            ids=[self._ids[at] for at in positions],
            vectors=vectors.tolist(),
            payloads=[
                {"source": self._chunks[at].source, "model": self._model} for at in positions
            ],
        )
        with self._using(), _without_advice():
            if not self._client.collection_exists(self._collection):
                shape = self._types.VectorParams(size=vectors.shape[1], distance="Cosine")
                self._client.create_collection(self._collection, vectors_config=shape)
                if self._remote:
                    self._client.create_payload_index(self._collection, "source", "keyword")
            self._client.upsert(self._collection, batch)

    def matrix(self) -> Vectors:
        with self._using():
            found = {str(point.id): np.float32(point.vector) for point in self._points(True)}
        return np.array([found[point] for point in self._ids], np.float32)

    def search(self, vector: Vectors, limit: int, visible: Mask | None) -> Ranking:
        with self._using():
            found = self._client.query_points(
                self._collection,
                query=vector.tolist(),
                limit=limit,
                query_filter=None if visible is None else self._filter(visible),
                with_payload=False,
            )
        scores = {self._positions.get(str(point.id)): float(point.score) for point in found.points}
        ranking = [(at, score) for at, score in scores.items() if at is not None]
        return sorted(ranking, key=lambda pair: (-pair[1], pair[0]))

    def close(self) -> None:
        if self._temporary and self._remote and self._ids:
            with suppress(CallError), self._using():  # its fault has been reported already
                self._client.delete_collection(self._collection)
        self._client.close()

    def _points(self, with_vectors: bool) -> Iterator[Any]:
        more, offset = self._client.collection_exists(self._collection), None
        while more:
            points, offset = self._client.scroll(
                self._collection,
                limit=_PAGE if self._remote else 2**31,  # the embedded client sorts on every page
                offset=offset,
                with_payload=["model"],
                with_vectors=with_vectors,
            )
            yield from points
            more = offset is not None

    def _filter(self, visible: Mask) -> Any:
        """Name the sources to search or those to leave out, whichever list is shorter."""
        few = visible.mean() < 0.5
        sources = {chunk.source for chunk in compress(self._chunks, visible if few else ~visible)}
        named = self._types.FieldCondition(key="source", match={"any": sorted(sources)})
        return self._types.Filter(**{"must" if few else "must_not": [named] if sources else []})

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except RagmeterError:
            raise
        except Exception as error:  # the client raises its own, httpx's and built-in types
            cause = one_line(self._secrets.hide(describe(error)), 300)
            raise CallError(f"Qdrant at {self._place} failed: {cause}") from None


@contextmanager
def _without_advice() -> Iterator[None]:
    """Silence the client's advice to move a large embedded collection to a server."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Local mode is not recommended")
        yield
