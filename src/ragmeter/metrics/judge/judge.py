"""The judge of one run: it picks the cases, keeps its workers busy, and reports."""

from concurrent.futures import wait
from contextlib import ExitStack, closing
from hashlib import sha256
from heapq import nsmallest
from time import perf_counter

from ragmeter.calls.blocking import BackgroundLoop
from ragmeter.calls.pool import Pool
from ragmeter.errors import StoppedError
from ragmeter.llm.client import Provider
from ragmeter.metrics.base import Sample, ScoringContext, failed
from ragmeter.metrics.judge import cascade
from ragmeter.metrics.judge.calls import JudgeCalls, check_journal
from ragmeter.metrics.judge.criteria import Cascade, agenda_of
from ragmeter.metrics.judge.repeats import spread_table
from ragmeter.metrics.judge.rulings import Rulings, Scores
from ragmeter.records.score import Score
from ragmeter.store.cache import Cache

_SKIPPED = Score(None, "not in the judge's sample", missing="skipped")
_STOP_CHECK_S = 0.05
_READY_AHEAD = 8  # prompts that are built before a call can go, so that no slot waits for one


class Judge:
    """A session's resource. Making it checks the provider, before anything is spent."""

    def __init__(self, session: ScoringContext) -> None:
        config = session.config
        agenda = agenda_of(config, session.metrics)
        assert agenda is not None
        config.require_environment("judge")
        if session.folder is not None:
            check_journal(session.folder)
        self._session, self._agenda, self._config = session, agenda, agenda.config
        self._seed = config.seed or 0
        self._names = [c.name for c in agenda.criteria] + [c.name for c in agenda.cascades]
        self._chosen: set[str] | None = None
        self._rulings: Rulings | None = None
        self._pool = Pool(self._config.concurrency + _READY_AHEAD)
        self._wall_ms = 0.0
        with ExitStack() as stack:
            self._loop = stack.enter_context(closing(BackgroundLoop()))
            self._provider = Provider(self._config, config.secrets)
            stack.callback(lambda: self._loop.submit(self._provider.close()).result())
            digests = self._loop.submit(self._provider.check()).result()
            self._cache = None
            if session.folder or config.cache_dir or config.origin != "config":
                self._cache = stack.enter_context(closing(Cache(config.caches / "judge.sqlite")))
            for each in agenda.cascades:
                cascade.prepare_local(each, session)
            self._open = stack.pop_all()
        model = config.secrets.hide(f"{self._config.provider}/{self._config.model}")
        session.findings.models["judge"] = "@".join([model, *digests.values()])

    def score(self, samples: list[Sample]) -> list[Scores]:
        """Return each sample's scores for all of the run's judge metrics that apply to it."""
        rulings = self._rulings or self._begin()
        chosen = {
            place: sample
            for place, sample in enumerate(samples)
            if self._chosen is None or sample.case.id in self._chosen
        }
        local = {
            each: cascade.local_scores(each, list(chosen.values()), self._session)
            for each in self._agenda.cascades
        }
        start = perf_counter()
        judged: dict[int, Scores] = {}
        work = self._loop.submit(self._judge_all(rulings, chosen, local, judged))
        while not wait([work], _STOP_CHECK_S).done:
            if self._session.stop.is_set():
                raise StoppedError("the run was interrupted while it was judged")
            self._session.progress(len(judged))
        work.result()
        self._wall_ms += (perf_counter() - start) * 1000
        self._session.findings.stopped = (
            self._session.findings.stopped or rulings.calls.caller.stopped
        )
        skipped = dict.fromkeys(self._names, _SKIPPED)
        return [judged.get(place, skipped) for place in range(len(samples))]

    def _begin(self) -> Rulings:
        """Set up what needs the run's folder and cases, which exist once scoring starts."""
        if self._config.sample is not None:
            ids = (case.id for case in self._session.cases() if not case.twin_of)
            self._chosen = set(nsmallest(self._config.sample, ids, key=self._lot))
        calls = JudgeCalls(self._config, self._provider, self._cache, self._session.folder)
        self._open.callback(calls.close)
        self._rulings = Rulings(self._agenda, calls, self._seed, self._session.findings)
        self._open.callback(self._report, self._rulings)
        self._open.callback(lambda: self._loop.submit(self._end_work(calls)).result())
        return self._rulings

    def _lot(self, case_id: str) -> bytes:
        """A draw by id, so that the sample survives reordering and two runs share theirs."""
        return sha256(f"{self._seed} {case_id}".encode()).digest()

    async def _judge_all(
        self,
        rulings: Rulings,
        samples: dict[int, Sample],
        local: dict[Cascade, list[Score]],
        results: dict[int, Scores],
    ) -> None:
        """Fill `results` as the cases finish. It and `samples` go by place in the batch."""

        async def work(job: tuple[int, tuple[int, Sample]]) -> None:
            row, (place, sample) = job
            own = {each: column[row] for each, column in local.items()}
            try:
                results[place] = await rulings.rule(sample, own)
            except Exception as error:
                results[place] = dict.fromkeys(self._names, failed(error))

        await self._pool.submit(work, enumerate(samples.items()))

    async def _end_work(self, calls: JudgeCalls) -> None:
        calls.caller.stop("the run was interrupted")
        await self._pool.close()

    def _report(self, rulings: Rulings) -> None:
        findings = self._session.findings
        findings.judge = rulings.calls.totals(rulings.calls_saved, self._wall_ms)
        if unpriced := rulings.calls.budget.unpriced:
            findings.warn("the judge's cost leaves out replies without token counts", unpriced)
        if rulings.spreads:
            findings.sections["judge_repeats"] = spread_table(rulings.spreads, self._config.repeats)

    def close(self) -> None:
        self._open.close()
