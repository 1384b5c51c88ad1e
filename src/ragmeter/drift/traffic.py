"""Runs on different questions as one table, with a row for each session on either side."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from ragmeter.gating.columns import RunColumns, estimates, metric_info
from ragmeter.gating.compare import why_not_comparable
from ragmeter.metrics.reply_kind import expects_refusal, refused
from ragmeter.metrics.silence import lacks_contexts
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.score import Diagnosis, MetricInfo, Result
from ragmeter.stats.units import Floats, unit_means
from ragmeter.stats.unpaired import Flags
from ragmeter.summary.topics import Words, topic_words
from ragmeter.text.tokens import normalise

REFUSALS, ERRORS, UNRELATED = "refusal_rate", "error_rate", "unrelated_contexts"
# What is read from the replies themselves, whichever metrics scored them.
SIGNALS = {
    REFUSALS: MetricInfo(stage="reply", direction="lower", diagnosis="over_refusal"),
    ERRORS: MetricInfo(stage="reply", direction="lower"),
    UNRELATED: MetricInfo(stage="retrieval", direction="lower"),
}
_STEM = 5  # letters, so that "invoices" is found in "invoice"


@dataclass(frozen=True)
class Traffic:
    """The baselines' units and then the candidate's. Every array has an entry for each.

    `causes` holds the share of a unit's trials with each diagnosis, and `words` its questions'.
    """

    is_candidate: Flags
    scores: dict[str, Floats]
    infos: dict[str, MetricInfo]
    causes: dict[Diagnosis, Floats]
    words: list[Words]
    categories: list[str | None]


def read_traffic(baselines: Sequence[RunColumns], candidate: RunColumns) -> Traffic:
    """Pool the baselines. A session that spans several of them is still one unit."""
    run, reader = candidate.run, _Reader()
    names = [
        name
        for name in estimates(run)
        if any(not why_not_comparable(base.run, run, name) for base in baselines)
    ]
    parts: dict[str, list[Floats]] = {name: [] for name in names}
    for columns in (*baselines, candidate):
        reader.add(columns, is_candidate=columns is candidate)
        for name in names:
            if why_not_comparable(columns.run, run, name):
                parts[name].append(np.full(len(columns.ids), nan))
            else:
                parts[name].append(columns.metrics[name].means)
    of_case, of_trial = np.array(reader.unit_of_case), np.array(reader.unit_of_trial)
    scores = {name: unit_means(np.concatenate(parts[name]), of_case) for name in names}
    infos = {name: metric_info(run, name) for name in names}
    for name, values in zip(SIGNALS, np.array(reader.signals).T, strict=True):
        is_users_own = name in names and name != REFUSALS
        if not is_users_own and (name != UNRELATED or reader.saw_contexts):
            scores[name], infos[name] = unit_means(values, of_trial), SIGNALS[name]
    trials = np.bincount(of_trial)
    causes = {
        cause: np.bincount(list(units), list(units.values()), len(trials)) / trials
        for cause, units in reader.causes.items()
    }
    is_candidate = np.array([side for side, _ in reader.units])
    return Traffic(is_candidate, scores, infos, causes, reader.words, reader.categories)


class _Reader:
    def __init__(self) -> None:
        self.units: dict[tuple[bool, Hashable], int] = {}
        self.unit_of_case: list[int] = []
        self.unit_of_trial: list[int] = []
        self.signals: list[tuple[float, float, float]] = []
        self.causes: defaultdict[Diagnosis, Counter[int]] = defaultdict(Counter)
        self.words: list[Words] = []
        self.categories: list[str | None] = []
        self.saw_contexts = False

    def add(self, columns: RunColumns, *, is_candidate: bool) -> None:
        latest = None
        for case, record, result in columns.run.trials():
            if case.twin_of is not None:
                continue
            if case.id != latest:
                latest, words = case.id, topic_words(case.question)
                self._add_case(case, words, is_candidate)
            unit, response = self.unit_of_case[-1], record.response
            self.unit_of_trial.append(unit)
            broke = float(result.outcome in ("error", "incomplete"))
            self.signals.append((_refusal(case, response, result), broke, _missed(words, response)))
            self.saw_contexts |= response.ranking is not None
            if result.diagnosis:
                self.causes[result.diagnosis][unit] += 1

    def _add_case(self, case: Case, words: Words, is_candidate: bool) -> None:
        # The same case in two baselines is one unit. The same id on another question is not.
        key = case.group if case.group is not None else (case.id, hash(case.question))
        unit = self.units.setdefault((is_candidate, key), len(self.units))
        self.unit_of_case.append(unit)
        if unit == len(self.words):
            self.words.append(words)
            self.categories.append(case.category)
        else:
            self.words[unit] |= words


def _refusal(case: Case, response: Response, result: Result) -> float:
    if response.error is not None or expects_refusal(case):
        return nan
    scored = result.scores.get(REFUSALS)
    return float(refused(response, case.question)) if scored is None else scored


def _missed(words: Words, response: Response) -> float:
    """Return 1 if retrieval failed, found nothing, or nothing with a word of the question."""
    if not (contexts := response.ranking):
        failed = any(step.kind == "retrieval" and step.error for step in response.steps or ())
        return 1.0 if failed or contexts == [] or lacks_contexts(response) else nan
    texts = [context.text for context in contexts if context.text]
    if not texts or not words:
        return nan
    stems = [word[:_STEM] for word in words]
    return float(not any(stem in text for text in map(normalise, texts) for stem in stems))
