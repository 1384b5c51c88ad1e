"""`evaluate` and `aevaluate`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ragmeter.config.load import config_from_dict, load_config, with_settings
from ragmeter.config.root import Config
from ragmeter.config.target import PythonConfig
from ragmeter.engine.evaluation import Options
from ragmeter.engine.report import Report
from ragmeter.engine.scoring import score_rows
from ragmeter.errors import InputError
from ragmeter.metrics.declare import metric_of
from ragmeter.metrics.registry import Wanted

if TYPE_CHECKING:
    from ragmeter.engine.planning import Plan

StrPath = str | os.PathLike[str]


class Keywords(TypedDict, total=False):
    """The optional arguments of `evaluate`. Those that the config also has take its place."""

    config: StrPath | Mapping[str, Any] | None
    name: str | None
    seed: int | None
    trials: int | None
    columns: Mapping[str, str] | None
    concurrency: int | None
    timeout_s: float | None
    retries: int | None
    metadata: Sequence[str] | None
    include_held_out: bool
    baseline: StrPath | None
    common_cases: bool
    resume: bool
    encoder: Any
    scheduler: str | None


_TOP_KEYS = ("name", "seed", "trials", "columns")
_TARGET_KEYS = ("concurrency", "timeout_s", "retries", "metadata")


def evaluate(
    cases: object = None,
    target: object = None,
    *,
    metrics: Sequence[Wanted] | None = None,
    out: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Score a system on some cases, and save the run in the new folder `out` if one is given.

    `cases` is a path, dicts or a data frame. `target` is a function of the question, a LangChain
    runnable, a LlamaIndex query engine or a `[target]` table. Without one, the rows must hold the
    answers. `metrics` takes names and `@metric` functions; left out, the cases' fields decide.
    `config` is a path or a dict with any key of ragmeter.toml, and may supply cases and target.

    Failed calls never raise: read `report.exit_code`. Bad input raises `InputError`.
    """
    job = _Job(cases, target, metrics, out, keywords)
    if not job.records:
        return job.score()
    from ragmeter.engine.running import run_plan

    return run_plan(job.plan(on_this_loop=False), job.options)


async def aevaluate(
    cases: object = None,
    target: object = None,
    *,
    metrics: Sequence[Wanted] | None = None,
    out: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Do what `evaluate` does without blocking. An async target runs on the caller's loop."""
    from asyncio import to_thread

    from ragmeter.engine.running import arun_plan

    job = _Job(cases, target, metrics, out, keywords)
    if not job.records:
        return await to_thread(job.score)
    return await arun_plan(await to_thread(job.plan, on_this_loop=True), job.options)


class _Job:
    """The arguments of one call, checked and merged into a config."""

    def __init__(
        self,
        cases: object,
        target: object,
        metrics: Sequence[Wanted] | None,
        out: StrPath | None,
        keywords: Keywords,
    ) -> None:
        if unknown := sorted(keywords.keys() - Keywords.__annotations__.keys()):
            raise TypeError(f"evaluate() got an unexpected keyword argument '{unknown[0]}'")
        self._cases, self._keywords = cases, keywords
        self._function = None if isinstance(target, Mapping) else target
        self._metrics = (
            metrics.split(",") if isinstance(metrics, str) else metrics and list(metrics)
        )
        config = _base_config(keywords.get("config"))
        self.records = target is not None or (cases is None and config.target is not None)
        if cases is None and not self.records:
            raise InputError(
                "evaluate()", None, "needs cases, or a config with cases and a target."
            )
        given: Mapping[str, Any] = keywords
        changes = {key: given.get(key) for key in _TOP_KEYS}
        if self._metrics is not None:
            changes["metrics"] = [metric_of(m).name if callable(m) else m for m in self._metrics]
        if self.records:
            tuned = {key: given[key] for key in _TARGET_KEYS if given.get(key) is not None}
            changes["target"] = _target_table(target, config) | tuned
        self._config = with_settings(config, **changes)
        baseline = keywords.get("baseline")
        self.options = Options(
            out=None if out is None else Path(out),
            resume=keywords.get("resume", False),
            baseline=None if baseline is None else Path(baseline),
            common_cases=keywords.get("common_cases", False),
            encoder=keywords.get("encoder"),
            scheduler=keywords.get("scheduler"),
        )

    def score(self) -> Report:
        return score_rows(self._cases, self._config, self.options, self._metrics)

    def plan(self, *, on_this_loop: bool) -> "Plan":
        from ragmeter.engine.freezing import Selection
        from ragmeter.engine.planning import make_plan, read_cases
        from ragmeter.targets.python import PythonTarget

        config, function = self._config, self._function
        target = None
        if function is not None and isinstance(config.target, PythonConfig):
            target = PythonTarget(config, config.target, function, on_this_loop)
        return make_plan(
            config,
            Selection(include_held_out=self._keywords.get("include_held_out", False)),
            cases=read_cases(config, self._cases),
            target=target,
            metrics=self._metrics,
        )


def _base_config(config: StrPath | Mapping[str, Any] | None) -> Config:
    if config is None or isinstance(config, Mapping):
        return config_from_dict(config or {})
    return load_config(config)


def _target_table(target: object, config: Config) -> dict[str, Any]:
    written: dict[str, Any] = config.written.get("target") or {}
    if target is None or isinstance(target, Mapping):
        return dict(written if target is None else target)
    if isinstance(target, str):
        cause = 'takes a function or a table, such as {"kind": "http", "url": ...}, not text.'
        raise InputError("evaluate()", "target", cause)
    name = getattr(target, "__qualname__", type(target).__qualname__)
    table = {"kind": "python", "callable": f"{getattr(target, '__module__', None)}:{name}"}
    return (written if written.get("kind") == "python" else {}) | table
