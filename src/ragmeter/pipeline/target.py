"""The pipeline as a target."""

import time
from functools import cached_property

import numpy as np

from ragmeter.config.pipeline import PipelineConfig
from ragmeter.config.root import Config
from ragmeter.data.response import Context, Response
from ragmeter.data.target import Ask, Reply, Target, TargetFacts
from ragmeter.pipeline.chunks import chunk_documents
from ragmeter.pipeline.documents import Corpus, read_corpus
from ragmeter.pipeline.keywords import Analyser, KeywordIndex
from ragmeter.text.sentences import sentences


def make_target(config: Config) -> Target:
    assert isinstance(config.target, PipelineConfig)
    return PipelineTarget(config.target)


class PipelineTarget(Target):
    def __init__(self, settings: PipelineConfig) -> None:
        self._settings = settings

    @cached_property
    def _corpus(self) -> Corpus:
        return read_corpus(self._settings.corpus)

    def fingerprint(self) -> dict[str, str]:
        return {"corpus": self._corpus.sha256}

    async def open(self) -> TargetFacts:
        started, settings = time.perf_counter(), self._settings
        documents = self._corpus.documents
        self._chunks = chunk_documents(documents, settings.chunk_size, settings.chunk_overlap)
        self._terms = Analyser(settings.language)
        self._index = KeywordIndex([self._terms(chunk.searched) for chunk in self._chunks])
        spent = {"index": (time.perf_counter() - started) * 1000}
        return TargetFacts(setup_ms=spent, warnings=self._corpus.warnings)

    async def call(self, ask: Ask) -> Reply:
        hidden = ask.metadata.get("without_sources", [])
        visible = np.array([hidden != "*" and c.source not in hidden for c in self._chunks], bool)
        terms = self._terms(ask.question)
        scores = self._index.scores(terms) * visible
        top = [i for i in np.argsort(-scores, kind="stable")[: self._settings.k] if scores[i] > 0]
        chunks = [self._chunks[i] for i in top]
        contexts = [
            Context(chunk.text, chunk.id, chunk.source, float(scores[i]))
            for i, chunk in zip(top, chunks, strict=True)
        ]
        weights = self._index.weights(terms, visible)

        def coverage(text: str) -> float:
            held = set(self._terms(text))
            return sum(weights[term] for term in weights if term in held) / sum(weights.values())

        if not chunks or coverage(chunks[0].searched) < self._settings.min_evidence:
            answer = "The documents do not contain the answer."
            return Reply(Response(answer, contexts, status="not_in_docs", source_ids=[]))
        answer = max(sentences(chunks[0].text), key=coverage)
        return Reply(Response(answer, contexts, status="answered", source_ids=[chunks[0].id]))
