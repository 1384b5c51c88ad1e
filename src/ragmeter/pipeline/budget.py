"""Cut a ranking down to what the generator is shown: fewer chunks, then fewer sentences."""

from collections.abc import Sequence

from msgspec.structs import replace

from ragmeter.pipeline.evidence import Hit, Question, Sentence

FEWEST, MOST = 2, 5
_LARGE_CORPUS = 10_000  # chunks


def adaptive_count(question: Question, hits: Sequence[Hit], corpus_size: int) -> int:
    """Choose 2 to 5 chunks: each reason to doubt the first hit adds one.

    Scores count by their place between the best and the worst of the hits, so that one rule
    serves BM25, cosines, fused ranks and a reranker's logits.
    """
    if len(hits) <= FEWEST:
        return len(hits)
    best, worst = hits[0], hits[-1]
    spread = best.score - worst.score
    closeness = [(hit.score - worst.score) / spread if spread > 0 else 1.0 for hit in hits]
    confidence = question.coverage(best.chunk) if best.relevance is None else best.relevance
    rivals = {hit.chunk.source for hit, near in zip(hits, closeness, strict=True) if near >= 0.4}
    doubts = (
        confidence < 0.6,
        confidence < 0.4,
        closeness[FEWEST] >= 0.25,  # no clear gap after the chunks that are always kept
        len(rivals) > FEWEST,
        corpus_size >= _LARGE_CORPUS,
    )
    return min(FEWEST + sum(doubts), MOST, len(hits))


def compress(question: Question, hits: Sequence[Hit], share: float) -> list[Hit]:
    """Keep the sentences that fit the question best, up to a share of the characters.

    Every chunk keeps its id and its place, even with no sentence left, so the sources do not
    change. Sentences stay word for word and in order, and a table row keeps its header.
    """
    sentences = question.best_sentences(hits)
    if not sentences or not sentences[0].fit:  # found by meaning alone, so words cannot choose
        return list(hits)
    kept: dict[int, list[Sentence]] = {}
    room = share * sum(len(hit.chunk.text) for hit in hits)
    for sentence in sentences:
        size = len(sentence.header) + len(sentence.text) + 1
        if not kept or (sentence.fit and size <= room):
            kept.setdefault(sentence.rank, []).append(sentence)
            room -= size
    return [_shortened(hit, kept.get(rank, [])) for rank, hit in enumerate(hits)]


def _shortened(hit: Hit, sentences: list[Sentence]) -> Hit:
    ordered = sorted(sentences, key=lambda sentence: sentence.start)
    lines = dict.fromkeys(line for s in ordered for line in (s.header, s.text) if line)
    return replace(hit, chunk=replace(hit.chunk, text="\n".join(lines)))
