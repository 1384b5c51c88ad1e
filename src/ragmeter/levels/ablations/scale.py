"""Synthetic scale stress: how retrieval holds up when distractors are cloned into the index."""

from collections.abc import Sequence
from contextlib import closing
from itertools import cycle, islice
from time import perf_counter

from msgspec.structs import replace

from ragmeter.levels.ablations.measures import Row, estimate, recall
from ragmeter.pipeline.chunks import Chunk
from ragmeter.pipeline.retrieval import Index
from ragmeter.pipeline.vectors import QdrantStore, Vectors
from ragmeter.records.case import Case
from ragmeter.records.summary import Table
from ragmeter.stats.timing import timing
from ragmeter.text.safe import counted
from ragmeter.text.tokens import token_line

SCALE = "Scale stress (synthetic)"
FACTORS = (1, 10, 100)
MAX_CHUNKS = 250_000  # embedded Qdrant holds everything in memory
_MAX_CASES = 100
_BATCH = 2048


def probes(cases: Sequence[Case], chunks: Sequence[Chunk]) -> tuple[list[Case], list[int]]:
    """Pick cases whose labels cover at most half the chunks. The other chunks are distractors."""
    picked: list[Case] = []
    labelled: set[int] = set()
    lines = [token_line(chunk.text) for chunk in chunks]
    for case in cases:
        wider = labelled | _labelled(case, chunks, lines)
        if 2 * len(wider) <= len(chunks):
            picked.append(case)
            labelled = wider
        if len(picked) == _MAX_CASES:
            break
    return picked, [at for at in range(len(chunks)) if at not in labelled]


def scale_table(
    cases: Sequence[Case],
    queries: Sequence[tuple[list[str], Vectors]],
    index: Index,
    distractors: Sequence[int],
    k: int,
) -> Table:
    """Search ever larger copies of an index with each case's terms and vector."""
    assert index.vectors is not None
    originals, vectors, rows = index.chunks, index.vectors.matrix(), list[Row]()
    sizes = [len(originals) * factor for factor in FACTORS]
    with closing(QdrantStore("cloned")) as store:
        for size in (size for size in sizes if size <= MAX_CHUNKS):
            copied = [*range(len(originals)), *islice(cycle(distractors), size - len(originals))]
            chunks = [
                _clone(originals[of], at) if at != of else originals[of]
                for at, of in enumerate(copied)
            ]
            missing = store.align(chunks)
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                store.add(batch, vectors[[copied[at] for at in batch]])
            larger, rankings, spent_ms = Index(chunks, index.analyse, store), [], []
            for terms, vector in queries:
                started = perf_counter()
                rankings.append(larger.search(terms, vector, k))
                spent_ms.append((perf_counter() - started) * 1000)
            latency = timing(spent_ms)
            rows.append(
                {
                    "chunks": size,
                    f"recall@{k}": estimate(cases, recall(cases, rankings)),
                    "p50 ms": latency.p50,
                    "p95 ms": None if "p95" in latency.unsupported else latency.p95,
                }
            )
    note = (
        f"{counted(len(cases), 'case')}, through embedded Qdrant, BM25 and fusion. Synthetic: the "
        "added chunks are copies of unlabelled ones with their vectors, so one distractor can fill "
        "the ranking, and a Qdrant server would search faster."
    )
    if sizes[-1] > MAX_CHUNKS:
        note += f" Sizes above {MAX_CHUNKS:,} chunks were not run."
    return Table(SCALE, rows, note, x="chunks")


def _labelled(case: Case, chunks: Sequence[Chunk], lines: Sequence[str]) -> set[int]:
    if case.relevant_sources or case.relevant:
        sources, ids = case.relevant_sources, case.relevant
        return {at for at, chunk in enumerate(chunks) if chunk.source in sources or chunk.id in ids}
    phrases = list(map(token_line, case.evidence))
    return {at for phrase in phrases for at, line in enumerate(lines) if phrase in line}


def _clone(chunk: Chunk, number: int) -> Chunk:
    return replace(chunk, id=f"{chunk.id}~{number}", source=f"{chunk.source}~{number}")
