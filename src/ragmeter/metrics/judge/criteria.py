"""The judge's metrics as data, and which of them a run asks for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from zlib import crc32

from msgspec import json
from msgspec.structs import replace

from ragmeter.config.provider import JudgeConfig
from ragmeter.config.root import Config
from ragmeter.errors import InputError
from ragmeter.metrics.base import Need, Sample
from ragmeter.metrics.judge import tasks
from ragmeter.metrics.judge.material import Material
from ragmeter.metrics.judge.tasks import PROMPT_VERSION, Pose, Task
from ragmeter.metrics.reply_kind import incomplete_reason
from ragmeter.records.score import Diagnosis, Score, Stage

_ANSWER = "response.answer|response.status"
_CONTEXTS = "response.contexts"
_REFERENCES = "case.references"


@dataclass(frozen=True)
class Criterion:
    """What the judge rules on. `task` is its name in the prompt."""

    task: str
    pose: Pose
    needs: tuple[str, ...]
    meaning: str
    advice: str
    stage: Stage = "answer"
    version: int = PROMPT_VERSION
    diagnosis: Diagnosis | None = None
    reviewed_as: str | None = None
    aliases: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"judge_{self.task}"

    def applies(self, sample: Sample) -> bool:
        if self.stage != "retrieval" and incomplete_reason(sample.response):
            return False
        return all(Need.parse(need).met_by(sample) for need in self.needs)


@dataclass(frozen=True)
class Cascade:
    """A local metric's verdict, or where it is unsure whether `criterion` reaches `bar`."""

    local: str
    criterion: Criterion
    bar: float
    needs: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"cascade_{self.local}"


_FAITHFULNESS = Criterion(
    "faithfulness",
    tasks.faithfulness,
    (_ANSWER, _CONTEXTS),
    "The share of the answer's claims that the judge finds supported by the contexts.",
    "Read the unsupported claims, and tell the generator to use the contexts alone.",
    diagnosis="unsupported_claim",
    reviewed_as="grounded",
)
_CORRECTNESS = Criterion(
    "correctness",
    tasks.correctness,
    (_ANSWER,),
    "The judge's grade for agreement with a reference, or without one with its own knowledge.",
    "Check retrieval first. If the right passage was there, work on the generator.",
    diagnosis="wrong_answer",
)
CRITERIA = [
    _FAITHFULNESS,
    Criterion(
        "context_precision",
        tasks.context_precision,
        (_CONTEXTS,),
        "Average precision over the contexts that the judge finds useful.",
        "Rerank, so that the useful contexts come first.",
        "retrieval",
        reviewed_as="focused",
        aliases=("llm_context_precision_without_reference", "llm_context_precision_with_reference"),
    ),
    Criterion(
        "context_recall",
        tasks.context_recall,
        (_REFERENCES, _CONTEXTS),
        "The share of a reference's sentences that the judge finds in the contexts.",
        "Retrieve more, or check that the corpus holds the missing facts.",
        "retrieval",
        aliases=("llm_context_recall",),
    ),
    Criterion(
        "relevance",
        tasks.relevance,
        (_ANSWER,),
        "The judge's grade for how directly the answer addresses the question.",
        "Look for refusals, and for answers that retell the contexts.",
        diagnosis="wrong_answer",
        reviewed_as="relevant",
    ),
    _CORRECTNESS,
    Criterion(
        "completeness",
        tasks.completeness,
        (_ANSWER,),
        "The share of a reference's sentences in the answer, or without one the judge's grade.",
        "If the contexts hold what is missing, allow longer answers. If not, retrieve more.",
        diagnosis="wrong_answer",
        reviewed_as="complete",
    ),
    Criterion(
        "citation_support",
        tasks.citation_support,
        (_ANSWER, _CONTEXTS),
        "The share of citing claims that the judge finds supported by the contexts that they cite.",
        "Label the contexts clearly in the generator's prompt, and ask for a citation per claim.",
        diagnosis="bad_citation",
        reviewed_as="cited",
    ),
]
CASCADES = [
    Cascade("grounded", _FAITHFULNESS, 1.0, (_ANSWER, _CONTEXTS)),
    Cascade("correctness", _CORRECTNESS, 0.5, (_REFERENCES, _ANSWER)),
]


def rubrics(config: Config) -> list[Criterion]:
    """Return the config's own criteria. Editing one changes its version, as it does its scores."""
    found = []
    for task, rubric in config.judge.rubrics.items() if config.judge else ():
        if any(task == criterion.task for criterion in CRITERIA):
            cause = f"judge_{task} is built in. Rename the rubric."
            raise InputError(config.origin, f"judge.rubrics.{task}", cause)
        shown = [_CONTEXTS if part == "contexts" else _REFERENCES for part in rubric.shows]
        version = crc32(json.encode([PROMPT_VERSION, rubric])) % 999_999 + 1
        pose, advice = tasks.of_rubric(rubric), "Read the judge's reasons."
        found.append(
            Criterion(
                task,
                pose,
                (_ANSWER, *shown),
                rubric.criteria,
                advice,
                version=version,
                reviewed_as=f"judge_{task}",
            )
        )
    return found


@dataclass(frozen=True)
class Agenda:
    """All that one run wants from the judge."""

    config: JudgeConfig
    criteria: list[Criterion]
    cascades: list[Cascade]

    def pose(
        self, sample: Sample, material: Material, unsure: Collection[Cascade]
    ) -> dict[str, Task | Score]:
        """Return the sample's tasks by name, with those that the `unsure` cascades hand on."""
        wanted = [
            *self.criteria,
            *(c.criterion for c in unsure if c.criterion not in self.criteria),
        ]
        return {each.task: each.pose(material) for each in wanted if each.applies(sample)}


def agenda_of(config: Config, metrics: Sequence[str]) -> Agenda | None:
    """Return what these metrics ask of the judge, or None if nothing."""
    criteria = [each for each in (*CRITERIA, *rubrics(config)) if each.name in metrics]
    cascades = [each for each in CASCADES if each.name in metrics]
    if not criteria and not cascades:
        return None
    if config.judge is None:
        name = (criteria or cascades)[0].name
        cause = f'{name} needs a judge. Add [judge] to the config, such as model = "qwen3:8b".'
        raise InputError(config.origin, None, cause)
    judge = config.judge
    if config.target is None:  # the top-level limits can then mean no other calls
        if judge.max_calls is None:
            judge = replace(judge, max_calls=config.max_calls)
        if judge.max_cost is None and config.max_cost is not None:
            if judge.prices is None:
                raise InputError(config.origin, "max_cost", "needs prices in [judge].")
            judge = replace(judge, max_cost=config.max_cost)
    return Agenda(judge, criteria, cascades)
