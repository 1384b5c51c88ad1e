"""Vectors for chunks and questions, from a local model or from Ollama."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from ragmeter.calls.limits import Budget
from ragmeter.config.root import Config
from ragmeter.config.target import PipelineConfig
from ragmeter.errors import CallError
from ragmeter.llm.client import EmbeddingCall, Provider
from ragmeter.pipeline.vectors import Vectors, unit_rows
from ragmeter.store.cache import Cache, cache_key

if TYPE_CHECKING:
    from ragmeter.local.encoders import Embedder

_STORED = np.dtype("<f4")


class Embeddings:
    """One embedding model. `computed` counts the chunks that it has been run on.

    With a named index or `cache_vectors`, each chunk's vector is saved as soon as it is made, so
    that a killed job, another variant or the next day's run never makes it again. `budget`
    bounds the calls that embed chunks remotely. A question's is part of the target's own call.
    """

    _model: "Embedder | Provider"

    def __init__(self, config: Config, settings: PipelineConfig) -> None:
        self._config, self._settings = config, settings
        self._provider = settings.embedder and Provider(settings.embedder, config.secrets)
        self._cache: Cache | None = None
        self.name = self.digest = ""
        self.computed = 0
        self.budget = Budget("the embedder")

    async def open(self) -> None:
        config, settings = self._config, self._settings
        if self._provider:
            [(self.name, self.digest)] = (await self._provider.check()).items()
            self._model = self._provider
        else:
            from ragmeter.local.encoders import load_embedder

            models = replace(
                config.models, embedding=settings.embedding_model or config.models.embedding
            )
            self._model = load_embedder(replace(config, models=models))
            self.name, self.digest = self._model.name, self._model.digest
        if settings.cache_vectors or (settings.index and settings.vector_store == "memory"):
            self._cache = Cache(config.caches / "vectors.sqlite")

    @property
    def identity(self) -> str:
        return f"{self.name} ({self.digest[:12]})"

    async def of_question(self, question: str) -> Vectors:
        texts = [self._settings.query_instruction + question]
        if isinstance(self._model, Provider):
            vectors = self._checked(await self._model.embed(texts))
        else:
            vectors = await self._compute(texts)
        vector: Vectors = vectors[0]
        return vector

    async def of_chunks(self, texts: Sequence[str]) -> Vectors:
        keys = {text: cache_key(self.digest, text) for text in texts}
        saved = {text: self._cache.get(key) for text, key in keys.items()} if self._cache else {}
        vectors = {text: np.frombuffer(data, _STORED) for text, data in saved.items() if data}
        if new := [text for text in keys if text not in vectors]:
            vectors.update(zip(new, await self._compute(new), strict=True))
            self.computed += len(new)
        if self._cache:
            for text in new:
                self._cache.put(keys[text], vectors[text].astype(_STORED).tobytes())
        return np.stack([vectors[text] for text in texts])

    async def close(self) -> None:
        if self._cache:
            self._cache.close()
        if self._provider:
            await self._provider.close()

    async def _compute(self, texts: list[str]) -> Vectors:
        if not isinstance(self._model, Provider):
            return await asyncio.to_thread(self._model.embed, texts, remember=False)
        with closing(self._model.caller(self.budget)) as caller:
            return self._checked(await caller.call(EmbeddingCall(self._model, texts)))

    def _checked(self, rows: list[list[float]]) -> Vectors:
        if len({len(row) for row in rows}) != 1 or not rows[0]:
            raise CallError(f"{self.name} returned empty vectors, or vectors of several lengths")
        return unit_rows(np.array(rows, np.float32))
