"""Carrying out a plan: record, then score, or both at once where that cannot slow the target."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from ragmeter.calls.blocking import run_blocking
from ragmeter.engine.evaluation import Evaluation, Options
from ragmeter.engine.planning import Plan
from ragmeter.engine.provenance import new_info
from ragmeter.engine.report import Report, load
from ragmeter.engine.resuming import EarlierRun, plan_changes, resumed_info
from ragmeter.errors import InputError
from ragmeter.records.run import RunInfo
from ragmeter.records.target import TargetFacts
from ragmeter.store.run_folder import is_finished
from ragmeter.store.run_writer import RunWriter, check_out, claim
from ragmeter.targets.recorder import record
from ragmeter.text.safe import counted

T = TypeVar("T")

# How long scoring may keep the interpreter from the thread that times the calls. Python's own
# 5 ms would be added to a latency several times over.
_SWITCH_INTERVAL_S = 0.00005
# After Ctrl-C, the judge needs this long to save the replies that are under way.
_JUDGE_GRACE_S = 6


def run_plan(plan: Plan, options: Options | None = None, retry: EarlierRun | None = None) -> Report:
    """Record and score. With `retry`, only the calls that failed in that run are made."""
    return run_blocking(arun_plan(plan, options or Options(), retry))


async def arun_plan(plan: Plan, options: Options, retry: EarlierRun | None = None) -> Report:
    config, out = plan.config, options.out
    check_out(out, resume=options.resume)
    earlier = resumed_info(out, plan) if out and options.resume else None
    if out and earlier and is_finished(out):
        return load(out)
    evaluation = Evaluation(config, plan.frozen, plan.choice, options)
    scoring_thread = ThreadPoolExecutor(1, "ragmeter-scoring")

    def in_background(work: Callable[[], T]) -> "asyncio.Future[T]":
        return asyncio.wrap_future(scoring_thread.submit(work))

    async with AsyncExitStack() as stack:
        stack.callback(scoring_thread.shutdown, wait=False)
        paid = any(metric.paid for metric in (*plan.choice.metrics, *plan.choice.hidden))
        grace_s = _JUDGE_GRACE_S if paid else 0
        stack.callback(lambda: wait([scoring_thread.submit(evaluation.close)], grace_s))
        stack.callback(evaluation.session.stop.set)
        await in_background(evaluation.prepare)
        stack.push_async_callback(plan.target.close)
        facts = await plan.target.open()
        info = _info(plan, facts, earlier, retry)
        stack.enter_context(claim(out, resume=options.resume))
        if out and is_finished(out):  # another process ended it meanwhile
            return load(out)
        writer = RunWriter(out, info, plan.frozen.cases)
        score = partial(evaluation.score, writer, config.trials)
        scoring = None if plan.target.in_process else in_background(score)
        try:
            recorded = await _record(plan, writer, options, facts, retry, scoring is not None)
        except BaseException:
            evaluation.session.stop.set()
            if scoring is not None:
                scoring.cancel()
            raise
        finally:
            writer.records.complete()
        await (scoring or in_background(score))
        recorded["warnings"] += facts.warnings
        conclude = partial(evaluation.conclude, setup_ms=facts.setup_ms, **recorded)
        return await in_background(partial(conclude, writer, info, plan.sources))


def _info(
    plan: Plan, facts: TargetFacts, earlier: RunInfo | None, retry: EarlierRun | None
) -> RunInfo:
    info = new_info(
        "run",
        plan.config,
        plan.frozen,
        plan_sha256=plan.sha256,
        parent=retry and str(retry.folder),
        level=plan.level,
        trials=plan.config.trials,
        fingerprints=plan.fingerprints,
        models=plan.config.secrets.hide_in(facts.models),
    )
    if earlier is None:
        return info
    for name, digest in earlier.models.items():
        if info.models.get(name, digest) != digest:
            raise InputError(name, None, "this model changed, so the run cannot be resumed.")
    return replace(info, created=earlier.created, parent=earlier.parent)


async def _record(
    plan: Plan,
    writer: RunWriter,
    options: Options,
    facts: TargetFacts,
    retry: EarlierRun | None,
    overlap: bool,
) -> dict[str, Any]:
    """Make the calls, and return the summary's fields about them."""
    tables = {key: value for key, value in plan.fingerprints.items() if key.startswith("table:")}
    with _quick_turns(overlap):
        recorded = await record(
            plan.target,
            plan.config,
            plan.frozen.cases,
            writer.records,
            calls=plan.calls,
            folder=writer.folder,
            identity=plan.target.fingerprint() | plan.target.sources() | facts.models | tables,
            reusable=retry.good_records(plan.calls) if retry else None,
            on_progress=lambda done: options.progress("recording", done, plan.calls),
        )
    calls, notes, warnings = recorded.calls, [], []
    if retry is not None:
        asked = counted(plan.calls - calls.reused, "failed call")
        notes.append(f"Retried {asked} of {retry.folder}, and reused its other {calls.reused:,}.")
        if changes := plan_changes(retry.info, plan):
            warnings.append(f"The reused responses predate a change of {'; '.join(changes)}.")
    return {
        "stopped": recorded.stopped,
        "calls": calls,
        "wall_ms": recorded.wall_ms,
        "notes": notes,
        "warnings": warnings + recorded.warnings,
    }


@contextmanager
def _quick_turns(wanted: bool) -> Iterator[None]:
    before = sys.getswitchinterval()
    if not wanted or before <= _SWITCH_INTERVAL_S * 1.1:
        yield
        return
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    try:
        yield
    finally:
        sys.setswitchinterval(before)
