"""Judging one case: what to ask, and how repeats and cascades become its scores."""

from collections import defaultdict
from hashlib import sha256

from msgspec.structs import replace

from ragmeter.errors import CallError, StoppedError
from ragmeter.metrics.base import Sample, ScoringFindings, failed
from ragmeter.metrics.judge.calls import JudgeCalls
from ragmeter.metrics.judge.cascade import is_unsure, judge_verdict, local_verdict
from ragmeter.metrics.judge.criteria import Agenda, Cascade
from ragmeter.metrics.judge.material import Material
from ragmeter.metrics.judge.prompt import build_prompt
from ragmeter.metrics.judge.repeats import Spread, averaged
from ragmeter.metrics.judge.tasks import PROMPT_VERSION, Task
from ragmeter.records.score import Score

Scores = dict[str, Score]


class Rulings:
    """Rules on a run's cases, and counts the calls saved and the spread of repeats."""

    def __init__(
        self, agenda: Agenda, calls: JudgeCalls, seed: int, findings: ScoringFindings
    ) -> None:
        self._agenda, self._config, self.calls = agenda, agenda.config, calls
        self._seed, self._findings = seed, findings
        self.spreads: dict[str, Spread] = defaultdict(Spread)
        self.calls_saved = 0

    async def rule(self, sample: Sample, local: dict[Cascade, Score]) -> Scores:
        """Return the scores by metric. `local` holds each cascade's score by its local model."""
        material = Material(sample.case, sample.response)
        unsure = [each for each, score in local.items() if is_unsure(score, self._config.unsure)]
        posed = self._agenda.pose(sample, material, unsure)
        repeats = {name: [score] for name, score in posed.items() if isinstance(score, Score)}
        if tasks := {name: task for name, task in posed.items() if isinstance(task, Task)}:
            repeats |= await self._ask(sample, material, tasks)
        elif _spared_a_call(local, material):
            self.calls_saved += self._config.repeats

        criteria = (each for each in self._agenda.criteria if each.task in repeats)
        scores = {each.name: averaged(repeats[each.task]) for each in criteria}
        scores |= {each.name: local_verdict(score) for each, score in local.items()}
        for each in unsure:
            judged = repeats[each.criterion.task]
            scores[each.name] = averaged([judge_verdict(each, local[each], one) for one in judged])
        for name, score in scores.items():
            if score.details and "spread" in score.details:
                self.spreads[name].add(score.details["spread"])
        return scores

    async def _ask(
        self, sample: Sample, material: Material, tasks: dict[str, Task]
    ) -> dict[str, list[Score]]:
        """Return each task's score in every repeat. One bad reply fails all of the case's tasks."""
        prompt = build_prompt(material, tasks, cap_reason=self._config.provider == "ollama")
        wording = sha256(prompt.system.encode()).hexdigest()[:8]
        self._findings.archive[f"judge-prompt-v{PROMPT_VERSION}-{wording}.txt"] = prompt.system
        try:
            replies = [
                await self.calls.ask(sample, replace(prompt, seed=self._seed + n), tasks, n)
                for n in range(self._config.repeats)
            ]
        except CallError as error:
            failure = failed(error, None if error.raw is None else {"raw": error.raw})
        except StoppedError as error:
            failure = failed(f"not judged: {error}")
        else:
            for caveat in filter(None, (task.caveat for task in tasks.values())):
                self._findings.note(caveat)
            return {name: [scores[name] for scores in replies] for name in tasks}
        return {name: [failure] for name in tasks}


def _spared_a_call(local: dict[Cascade, Score], material: Material) -> bool:
    """Tell whether a local model settled something that the judge alone would have been asked."""
    settled = (each for each, score in local.items() if score.value is not None)
    return any(isinstance(each.criterion.pose(material), Task) for each in settled)
