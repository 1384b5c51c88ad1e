"""The pipeline as a target."""

from functools import cached_property

from ragmeter.config.root import Config
from ragmeter.config.target import PipelineConfig
from ragmeter.llm.client import Provider
from ragmeter.pipeline.chunks import chunk_documents
from ragmeter.pipeline.documents import Corpus, read_corpus
from ragmeter.pipeline.engine import Engine, Timings, timed
from ragmeter.records.target import Ask, Reply, Target, TargetFacts


class PipelineTarget(Target):
    """The corpus is read once, so what the plan hashed is what gets indexed."""

    hides_sources = True

    def __init__(self, config: Config, settings: PipelineConfig) -> None:
        self._config = config
        self._engine = Engine(config)
        self._setup_ms: Timings = {}
        self.uses_tokens = settings.generator is not None
        self.contexts_per_answer = settings.k
        if settings.generator is not None:
            self.service = Provider(settings.generator, config.secrets).service
        if embeddings := self._engine.indexer.embeddings:
            embeddings.budget.max_calls = config.max_calls

    @cached_property
    def _corpus(self) -> Corpus:
        with timed(self._setup_ms, "read"):
            return read_corpus(self._engine.settings.corpus)

    def fingerprint(self) -> dict[str, str]:
        return {"corpus": self._corpus.sha256}

    def contents(self) -> tuple[dict[str, str], set[str]]:
        documents, settings = self._corpus.documents, self._engine.settings
        chunks = chunk_documents(documents, settings.chunk_size, settings.chunk_overlap)
        tables = dict.fromkeys(self._config.sql.tables if self._config.sql else (), "")
        return tables | {d.source: d.text for d in documents}, {chunk.id for chunk in chunks}

    async def open(self) -> TargetFacts:
        with timed(self._setup_ms, "load"):
            models = await self._engine.open()
        ingested = await self._engine.indexer.update(self._corpus, None)
        setup_ms = {**self._setup_ms, "index": ingested.indexing_ms}
        return TargetFacts(models, setup_ms, ingested.warnings)

    async def call(self, ask: Ask) -> Reply:
        return await self._engine.answer(ask)

    async def close(self) -> None:
        await self._engine.close()
