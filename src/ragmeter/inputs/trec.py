"""TREC judgments and runs, read as trec_eval 10 reads them with -c."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ragmeter.inputs.formats.judgments import read_judgments
from ragmeter.inputs.reading import Reading, ReadNotes, start_reading
from ragmeter.inputs.trec_run import Stretch, read_results
from ragmeter.records.case import Case
from ragmeter.records.response import Context, Record, Response

_BLANK = Context()
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Document ids, best first, with their scores and their hashes.
_Ranking = tuple[NDArray[np.bytes_], NDArray[np.float64], NDArray[np.uint64]]


def open_trec(
    qrels: str | Path, run: str | Path, notes: ReadNotes | None = None, *, sparse: bool = False
) -> tuple[list[Case], Callable[[], Iterator[Record]]]:
    """Return the judged queries, and a function that streams their rankings.

    A ranking is by score, then by document id, both descending.
    With `sparse`, a result that is neither judged nor the first is a blank context that holds its
    place. Ranking metrics cannot tell the difference, and millions of objects are never made.
    """
    notes = notes or ReadNotes()
    notes.format = "TREC"
    grades = read_judgments(start_reading(qrels, answers=False, notes=notes))
    reading = start_reading(run, answers=True, notes=notes)
    results = read_results(reading)
    if missing := [query for query in grades if query not in results]:
        reading.warn(
            f"{len(missing):,} of {len(grades):,} judged queries are missing from the run and "
            f'score 0, such as "{missing[0]}".'
        )
    if unjudged := [query for query in results if query not in grades]:
        reading.warn(
            f"{len(unjudged):,} of the run's {len(results):,} queries have no judgments and were "
            f'left out, such as "{unjudged[0]}".'
        )

    def records() -> Iterator[Record]:
        for query, relevant in grades.items():
            contexts = []
            if query in results:
                ranking = _ranking(query, results[query], reading)
                contexts = (
                    _sparse_contexts(ranking, relevant) if sparse else _contexts(*ranking[:2])
                )
            yield Record(query, Response(contexts=contexts))

    return [Case(query, query, relevant=relevant) for query, relevant in grades.items()], records


def _ranking(query: str, stretches: list[Stretch], reading: Reading) -> _Ranking:
    names, scores = map(np.concatenate, zip(*stretches, strict=True))
    digests = _digests(names)
    ordered = np.sort(digests)
    if (ordered[1:] == ordered[:-1]).any():
        name, times = Counter(names.tolist()).most_common(1)[0]
        if times > 1:
            cause = f'document "{name.decode()}" is listed twice. Remove one'
            raise reading.error(f'query "{query}"', cause)
    if (scores[:-1] > scores[1:]).all():
        return names, scores, digests
    order = np.lexsort((names, scores))[::-1]
    return names[order], scores[order], digests[order]


def _digests(names: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    """Hash ids of one width, since numbers sort far faster. Different ids may share a hash."""
    words = names.astype(f"S{-(-names.itemsize // 8) * 8}").view(np.uint64).reshape(len(names), -1)
    return reduce(lambda digest, word: digest * _MIXER + word, words.T)


def _contexts(names: NDArray[np.bytes_], scores: NDArray[np.float64]) -> list[Context]:
    ids = map(bytes.decode, names.tolist())
    return list(map(Context, repeat(""), ids, repeat(None), scores.tolist()))


def _sparse_contexts(ranking: _Ranking, relevant: dict[str, float]) -> list[Context]:
    names, scores, digests = ranking
    judged = np.sort(_digests(np.array([name.encode() for name in relevant], names.dtype)))
    is_judged = judged.take(judged.searchsorted(digests), mode="clip") == digests
    contexts = [_BLANK] * len(names)
    places = [0, *np.flatnonzero(is_judged).tolist()]
    for place, context in zip(places, _contexts(names[places], scores[places]), strict=True):
        contexts[place] = context
    return contexts
