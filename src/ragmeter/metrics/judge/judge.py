"""The judge of one run: it picks the cases, asks once for all their metrics, and reports."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import ExitStack, closing
from hashlib import sha256
from heapq import nsmallest
from time import perf_counter

from msgspec.structs import replace

from ragmeter.data.score import Score
from ragmeter.errors import CallError, StoppedError
from ragmeter.metrics.base import Sample, Session, failed
from ragmeter.metrics.judge import cascade
from ragmeter.metrics.judge.caller import Caller
from ragmeter.metrics.judge.criteria import Cascade, agenda_of
from ragmeter.metrics.judge.material import Material
from ragmeter.metrics.judge.prompt import build_prompt
from ragmeter.metrics.judge.repeats import Spread, averaged, spread_table
from ragmeter.metrics.judge.spend import Spend
from ragmeter.metrics.judge.tasks import PROMPT_VERSION, Task
from ragmeter.net.blocking import BackgroundLoop
from ragmeter.providers.client import Provider
from ragmeter.store.cache import Cache

Scores = dict[str, Score]

_SKIPPED = Score(None, "not in the judge's sample", missing="skipped")
_STOP_CHECK_S = 0.05


class Judge:
    """A session's resource. Making it checks the provider, before anything is spent."""

    def __init__(self, session: Session) -> None:
        config = session.config
        agenda = agenda_of(config, session.metrics)
        assert agenda is not None
        config.require_environment("judge")
        self._session, self._agenda, self._config = session, agenda, agenda.config
        self._seed = config.seed or 0
        self._names = [c.name for c in agenda.criteria] + [c.name for c in agenda.cascades]
        self._chosen: set[str] | None = None
        self._caller: Caller | None = None
        self._spreads: dict[str, Spread] = defaultdict(Spread)
        self._workers: list[asyncio.Task[None]] = []
        self._calls_saved = 0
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
        caller = self._caller or self._begin()
        places = [
            place
            for place, sample in enumerate(samples)
            if self._chosen is None or sample.case.id in self._chosen
        ]
        chosen = [samples[place] for place in places]
        local = {c: cascade.local_scores(c, chosen, self._session) for c in self._agenda.cascades}
        start = perf_counter()
        work = self._loop.submit(self._judge_all(caller, chosen, local))
        while not wait([work], _STOP_CHECK_S).done:
            if self._session.stop.is_set():
                raise StoppedError("the run was interrupted while it was judged")
        self._wall_ms += (perf_counter() - start) * 1000
        if caller.stopped:
            self._session.findings.stopped = self._session.findings.stopped or caller.stopped
        judged = dict(zip(places, work.result(), strict=True))
        skipped = dict.fromkeys(self._names, _SKIPPED)
        return [judged.get(place, skipped) for place in range(len(samples))]

    def _begin(self) -> Caller:
        """Set up what needs the run's folder and cases, which exist once scoring starts."""
        if self._config.sample is not None:
            ids = (case.id for case in self._session.cases() if not case.twin_of)
            self._chosen = set(nsmallest(self._config.sample, ids, key=self._lot))
        spend = self._open.enter_context(closing(Spend(self._config, self._session.folder)))
        caller = self._caller = Caller(self._config, self._provider, self._cache, spend)
        self._open.callback(self._report, spend)
        self._open.callback(lambda: self._loop.submit(self._end_work(caller)).result())
        return caller

    def _lot(self, case_id: str) -> bytes:
        """A draw by id, so that the sample survives reordering and two runs share theirs."""
        return sha256(f"{self._seed} {case_id}".encode()).digest()

    async def _judge_all(
        self, caller: Caller, samples: Sequence[Sample], local: dict[Cascade, list[Score]]
    ) -> list[Scores]:
        results: list[Scores] = [{}] * len(samples)
        waiting, turn = enumerate(samples), asyncio.Lock()

        async def work() -> None:
            for place, sample in waiting:
                # One case starts per turn of the loop. Otherwise the workers move in lockstep, and
                # each request waits, with its clock running, until all the others are built.
                async with turn:
                    await asyncio.sleep(0)
                own = {each: column[place] for each, column in local.items()}
                try:
                    results[place] = await self._judge_one(caller, sample, own)
                except Exception as error:
                    results[place] = dict.fromkeys(self._names, failed(error))

        count = min(self._config.concurrency, len(samples))
        self._workers = [asyncio.create_task(work()) for _ in range(count)]
        await asyncio.gather(*self._workers)
        return results

    async def _end_work(self, caller: Caller) -> None:
        await caller.drain()
        for worker in self._workers:
            worker.cancel()
        await asyncio.gather(*self._workers, return_exceptions=True)

    async def _judge_one(
        self, caller: Caller, sample: Sample, local: dict[Cascade, Score]
    ) -> Scores:
        material = Material(sample.case, sample.response)
        unsure = [c for c, score in local.items() if cascade.is_unsure(score, self._config.unsure)]
        posed = self._agenda.pose(sample, material, unsure)
        rulings = {name: [score] for name, score in posed.items() if isinstance(score, Score)}
        if tasks := {name: task for name, task in posed.items() if isinstance(task, Task)}:
            rulings |= await self._ask(caller, sample, material, tasks)
        elif any(
            score.value is not None and isinstance(c.criterion.pose(material), Task)
            for c, score in local.items()
        ):
            self._calls_saved += self._config.repeats
        scores = {
            c.name: averaged(rulings[c.task]) for c in self._agenda.criteria if c.task in rulings
        }
        for each, score in local.items():
            if each in unsure:
                judged = rulings[each.criterion.task]
                scores[each.name] = averaged(
                    [cascade.judge_verdict(each, score, j) for j in judged]
                )
            else:
                scores[each.name] = cascade.local_verdict(score)
        for name, score in scores.items():
            if score.details and "spread" in score.details:
                self._spreads[name].add(score.details["spread"])
        return scores

    async def _ask(
        self, caller: Caller, sample: Sample, material: Material, tasks: dict[str, Task]
    ) -> dict[str, list[Score]]:
        """Return each task's score in every repeat. One bad reply fails all of the case's tasks."""
        findings = self._session.findings
        prompt = build_prompt(material, tasks, cap_reason=self._config.provider == "ollama")
        wording = sha256(prompt.system.encode()).hexdigest()[:8]
        findings.archive[f"judge-prompt-v{PROMPT_VERSION}-{wording}.txt"] = prompt.system
        try:
            repeats = [
                await caller.ask(sample, replace(prompt, seed=self._seed + number), tasks, number)
                for number in range(self._config.repeats)
            ]
        except CallError as error:
            failure = failed(error, None if error.raw is None else {"raw": error.raw})
        except StoppedError as error:
            failure = failed(f"not judged: {error}")
        else:
            for caveat in filter(None, (task.caveat for task in tasks.values())):
                findings.note(caveat)
            return {name: [scores[name] for scores in repeats] for name in tasks}
        return {name: [failure] for name in tasks}

    def _report(self, spend: Spend) -> None:
        findings = self._session.findings
        findings.judge = spend.totals(self._calls_saved, self._wall_ms)
        if spend.unpriced:
            findings.warn(
                "the judge's cost leaves out replies without token counts", spend.unpriced
            )
        if self._spreads:
            findings.sections["judge_repeats"] = spread_table(self._spreads, self._config.repeats)

    def close(self) -> None:
        self._open.close()
