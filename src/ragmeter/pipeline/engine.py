"""Takes a question through the pipeline (plan, retrieve, rerank, budget, answer), as a target."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ragmeter.config.root import Config
from ragmeter.config.target import PipelineConfig
from ragmeter.llm.client import Provider
from ragmeter.pipeline.answers import DECLINED, Generator, extract_answer, extract_overview
from ragmeter.pipeline.chunks import chunk_documents
from ragmeter.pipeline.documents import Corpus, read_corpus
from ragmeter.pipeline.evidence import Hit, Question, adaptive_count, compress
from ragmeter.pipeline.indexing import Indexer
from ragmeter.pipeline.keywords import Mask
from ragmeter.pipeline.planner import Routing, plan, standalone
from ragmeter.pipeline.tables import Tables, TableVocabulary, write_sql
from ragmeter.records.response import Context
from ragmeter.records.target import Ask, Reply, Target, TargetFacts

if TYPE_CHECKING:
    from ragmeter.local.encoders import Reranker

Timings = dict[str, float]

_OVERVIEW_DOCUMENTS = 10
_OVERVIEW_DEPTH = 100


class Engine:
    """The pipeline's parts, wired together. Creating one loads nothing and calls nobody.

    Call `open`, `indexer.update`, `answer` and `close` in that order, on one event loop.
    """

    def __init__(self, config: Config) -> None:
        assert isinstance(config.target, PipelineConfig)
        self._config, self.settings = config, config.target
        self.indexer = Indexer(config, self.settings)
        provider = self.settings.generator and Provider(self.settings.generator, config.secrets)
        self._generator = provider and Generator(provider, config.seed)
        self._reranker: Reranker | None = None
        self._tables: Tables | None = None

    async def open(self) -> dict[str, str]:
        """Check the providers, load the models and the tables, and return the models' digests."""
        self._config.require_environment("target")
        digests = await self._generator.provider.check() if self._generator else {}
        if embeddings := self.indexer.embeddings:
            await embeddings.open()
            digests[embeddings.name] = embeddings.digest
        if self.settings.rerank:
            from ragmeter.local.encoders import load_reranker

            self._reranker = load_reranker(self._config)
            digests[self._reranker.name] = self._reranker.digest
        if self._config.sql and self.settings.planner:
            self._config.require_environment("sql")
            self._tables = Tables(self._config.sql, self.indexer.analyse)
        return digests

    async def answer(self, ask: Ask) -> Reply:
        """Answer with at most one call to the generator, so that the plan's call cap holds."""
        timings: Timings = {}
        index, hidden = self.indexer.index, ask.metadata.get("without_sources") or ()
        with timed(timings, "plan"):
            visible = index.without(hidden)
            question = index.question(standalone(ask.question, ask.history), visible)
            tables = self._tables.without(hidden) if self._tables else []
            chosen = plan(question, index, visible, tables) if self.settings.planner else Routing()
        if self._tables and chosen.table:
            reply = await self._from_tables(ask, self._tables, chosen.table, timings)
        else:
            reply = await self._from_chunks(ask, question, chosen, visible, timings)
        strategies = {
            "documents": self.settings.strategy,
            "overview": "overview",
            "sql": "text2sql",
        }
        labels = {"route": chosen.route, "task": chosen.task, "strategy": strategies[chosen.route]}
        return Reply(replace(reply.response, labels=labels, timings=timings), reply.raw)

    async def rank(self, text: str, timings: Timings, visible: Mask | None = None) -> list[Hit]:
        """Return the best `k` chunks, before any budget."""
        settings = self.settings
        depth = max(settings.k, settings.rerank_depth) if settings.rerank else settings.k
        found = await self._retrieve(text, depth, timings, visible)
        return (await self._rerank(text, found, timings))[: settings.k]

    async def close(self) -> None:
        if self._tables:
            self._tables.close()
        if self._generator:
            await self._generator.provider.close()
        await self.indexer.close()

    async def _from_chunks(
        self, ask: Ask, question: Question, chosen: Routing, visible: Mask | None, timings: Timings
    ) -> Reply:
        settings = self.settings
        if chosen.route == "overview":
            with timed(timings, "retrieve"):
                ranking = shown = self._overview(chosen.topic, visible)
        else:
            ranking = await self.rank(question.text, timings, visible)
            shown = self._within_budget(question, ranking, timings)
        contexts = as_contexts(shown)
        with timed(timings, "answer"):
            if not shown:
                reply = Reply(DECLINED)
            elif self._generator:
                reply = await self._generator.answer(ask.question, ask.history, contexts, ask.trial)
            elif chosen.route == "overview":
                reply = Reply(extract_overview(shown))
            else:
                reply = Reply(extract_answer(question, shown, settings.min_evidence))
        retrieved = None if shown == ranking else as_contexts(ranking)
        return Reply(replace(reply.response, contexts=contexts, retrieved=retrieved), reply.raw)

    async def _retrieve(
        self, text: str, limit: int, timings: Timings, visible: Mask | None
    ) -> list[Hit]:
        index, embeddings = self.indexer.index, self.indexer.embeddings
        terms = [] if self.settings.retriever == "dense" else self.indexer.analyse(text)
        vector = None
        if embeddings:
            with timed(timings, "embed"):
                vector = await embeddings.of_question(text)

        def search() -> list[Hit]:
            documents = self.settings.source_first
            among = index.best_sources(terms, vector, documents, visible) if documents else visible
            return index.search(terms, vector, limit, among)

        with timed(timings, "retrieve"):  # a vector store may be a server, and so block
            return search() if vector is None else await asyncio.to_thread(search)

    async def _rerank(self, text: str, hits: Sequence[Hit], timings: Timings) -> list[Hit]:
        if not self._reranker or not hits:
            return list(hits)
        with timed(timings, "rerank"):
            pairs = [(text, hit.chunk.searched) for hit in hits]
            logits = await asyncio.to_thread(self._reranker.score, pairs, remember=False)
        scored = [
            Hit(hit.chunk, logit, (1 + math.tanh(logit / 2)) / 2)
            for hit, logit in zip(hits, logits, strict=True)
        ]
        return sorted(scored, key=lambda hit: -hit.score)

    def _within_budget(self, question: Question, hits: list[Hit], timings: Timings) -> list[Hit]:
        budget = self.settings.budget
        if budget == "adaptive":
            with timed(timings, "budget"):
                hits = hits[: adaptive_count(question, hits, len(self.indexer.index.chunks))]
        elif budget != "full":
            hits = hits[:budget]
        if self.settings.compress:
            with timed(timings, "compress"):
                hits = compress(question, hits, self.settings.compress_to)
        return hits

    def _overview(self, topic: list[str], visible: Mask | None) -> list[Hit]:
        """Return one chunk from each of several documents."""
        index, count = self.indexer.index, max(self.settings.k, _OVERVIEW_DOCUMENTS)
        if not topic:
            return index.openings(count, visible)
        best: dict[str, Hit] = {}
        for hit in index.search(topic, None, _OVERVIEW_DEPTH, visible):
            best.setdefault(hit.chunk.source, hit)
        return list(best.values())[:count]

    async def _from_tables(
        self, ask: Ask, tables: Tables, table: TableVocabulary, timings: Timings
    ) -> Reply:
        with timed(timings, "write_sql"):
            if self._generator:
                write = self._generator.write_sql
                reply = await write(ask.question, ask.history, tables.schema, ask.trial)
            else:
                sql = write_sql(ask.question, table, self.indexer.analyse)
                reply = Reply(replace(DECLINED, sql=sql))
        if reply.response.sql is None:  # the model's reply could not be read
            return reply
        with timed(timings, "run_sql"):
            return Reply(await asyncio.to_thread(tables.answer, reply.response), reply.raw)


def as_contexts(hits: Sequence[Hit]) -> list[Context]:
    return [Context(h.chunk.text, h.chunk.id, h.chunk.source, round(h.score, 6)) for h in hits]


@contextmanager
def timed(timings: Timings, stage: str) -> Iterator[None]:
    started = perf_counter()
    yield
    timings[stage] = round((perf_counter() - started) * 1000, 3)


class PipelineTarget(Target):
    """The pipeline as a target. It reads the corpus once, so it indexes what the plan hashed."""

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
