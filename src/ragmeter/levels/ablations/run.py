"""Run the ablations and the scale stress for one config."""

import heapq
import random
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from msgspec.structs import replace

from ragmeter.calls.blocking import run_blocking
from ragmeter.config.root import Config
from ragmeter.config.target import PipelineConfig
from ragmeter.errors import CallError, UnavailableError
from ragmeter.levels.ablations import scale, stages
from ragmeter.pipeline.documents import read_corpus
from ragmeter.pipeline.engine import Engine
from ragmeter.pipeline.planner import standalone
from ragmeter.records.case import Case
from ragmeter.records.summary import Table

_TITLES = {
    "ablation_reranker": stages.RERANKER,
    "ablation_budget": stages.BUDGET,
    "ablation_compression": stages.COMPRESSION,
    "scale_stress": scale.SCALE,
}
_STEPS = (("bm25", False), ("dense", False), ("hybrid", False), ("hybrid", True))


def ablation_tables(
    config: Config, cases: Iterable[Case], max_cases: int = 500
) -> dict[str, Table]:
    """Return the four tables, from a seeded sample of the labelled development cases.

    A table that needs a model or an extra that is missing says so in `not_run`.
    """
    if not isinstance(config.target, PipelineConfig):
        return _none_run("the target is not the built-in pipeline")
    sample = _sample(cases, max_cases, config.seed or 0)
    if not sample:
        return _none_run("no development case has relevant_sources, relevant or evidence")
    with TemporaryDirectory(prefix="ragmeter-vectors-") as scratch:
        # The arms share their vectors, but only a config that keeps vectors is left with them.
        keeps = config.target.cache_vectors or config.target.index
        bench = _Bench(config if keeps else replace(config, cache_dir=Path(scratch)), sample)
        return run_blocking(bench.tables())


def _none_run(reason: str) -> dict[str, Table]:
    return {key: Table(title, not_run=reason) for key, title in _TITLES.items()}


def _sample(cases: Iterable[Case], count: int, seed: int) -> list[Case]:
    """Draw usable cases in one pass, and return them in a random order."""
    draw = random.Random(seed)
    usable = (
        case
        for case in cases
        if case.split == "development"
        and case.twin_of is None
        and (case.evidence or max([0, *case.relevant.values(), *case.relevant_sources.values()]))
    )
    return heapq.nsmallest(count, usable, key=lambda _: draw.random())


class _Bench:
    """Runs each way of retrieving once, however many tables need it."""

    def __init__(self, config: Config, cases: list[Case]) -> None:
        assert isinstance(config.target, PipelineConfig)
        self._config, self._cases = config, cases
        self._corpus = read_corpus(config.target.corpus)
        self._settings = replace(
            config.target,
            generator=None,
            planner=False,
            index=None,
            cache_vectors=True,
            vector_store="memory",
            qdrant_url=None,
        )
        self._arms: dict[str, stages.Arm] = {}

    async def tables(self) -> dict[str, Table]:
        makers = (self._reranker, self._budget, self._compression, self._scale)
        tables = {}
        for (key, title), make in zip(_TITLES.items(), makers, strict=True):
            try:
                tables[key] = await make()
            except (UnavailableError, CallError) as error:
                tables[key] = Table(title, not_run=str(error))
        return tables

    async def _reranker(self) -> Table:
        steps = [self._step(retriever, rerank) for retriever, rerank in _STEPS]
        arms = {step.strategy: await self._arm(step) for step in steps}
        return stages.reranker_table(self._cases, arms, self._settings.k)

    async def _budget(self) -> Table:
        return stages.budget_table(self._cases, await self._arm(self._settings), self._settings.k)

    async def _compression(self) -> Table:
        settings = self._settings
        arm = await self._arm(settings)
        return stages.compression_table(self._cases, arm, settings.k, settings.compress_to)

    async def _scale(self) -> Table:
        async with self._engine(self._step("hybrid", False)) as engine:
            index, model = engine.indexer.index, engine.indexer.embeddings
            if len(index.chunks) * scale.FACTORS[1] > scale.MAX_CHUNKS:
                reason = f"ten times this index is over the limit of {scale.MAX_CHUNKS:,} chunks"
                return Table(scale.SCALE, not_run=reason)
            cases, distractors = scale.probes(self._cases, index.chunks)
            if not cases or not distractors:
                return Table(
                    scale.SCALE, not_run="the corpus has too few chunks that no case needs"
                )
            assert model is not None
            texts = [standalone(case.question, case.history) for case in cases]
            queries = [(index.analyse(text), await model.of_question(text)) for text in texts]
        return scale.scale_table(cases, queries, index, distractors, self._settings.k)

    def _step(self, retriever: str, rerank: bool) -> PipelineConfig:
        return replace(self._settings, retriever=retriever, rerank=rerank, source_first=None)

    async def _arm(self, settings: PipelineConfig) -> stages.Arm:
        if settings.strategy not in self._arms:
            texts = [standalone(case.question, case.history) for case in self._cases]
            async with self._engine(settings) as engine:
                started = perf_counter()
                rankings = [await engine.rank(text, {}) for text in texts]
                mean_ms = (perf_counter() - started) * 1000 / len(texts)
                index = engine.indexer.index
            questions = [index.question(text) for text in texts]
            self._arms[settings.strategy] = stages.Arm(index, questions, rankings, mean_ms)
        return self._arms[settings.strategy]

    @asynccontextmanager
    async def _engine(self, settings: PipelineConfig) -> AsyncIterator[Engine]:
        engine = Engine(replace(self._config, target=settings))
        try:
            await engine.open()
            await engine.indexer.update(self._corpus, None)
            yield engine
        finally:
            await engine.close()
