"""The saved runs of a folder, and how their numbers have moved."""

from pathlib import Path
from statistics import fmean

from ragmeter.errors import InputError
from ragmeter.gating.baselines import list_runs
from ragmeter.gating.columns import estimates, metric_info
from ragmeter.gating.compare import why_not_comparable
from ragmeter.records.history import History, PastRun, Trend
from ragmeter.records.run import Run

DEFAULT_WINDOW = 5


def read_history(folder: Path, *, window: int = DEFAULT_WINDOW, last: int | None = None) -> History:
    """List the runs under a folder, or the `last` few. Only their summaries are read."""
    if not folder.is_dir():
        raise InputError(folder, None, "no such folder. `ragmeter run` saves its runs in runs/.")
    runs, unreadable = list_runs(folder)
    return history_of(folder, runs[-last:] if last else runs, unreadable, window)


def history_of(
    folder: Path, runs: list[Run], unreadable: dict[Path, str], window: int = DEFAULT_WINDOW
) -> History:
    """Describe these runs of a folder, which come oldest first."""
    named = {_relative(run.path or folder, folder): run for run in runs}
    return History(
        folder=str(folder),
        window=window,
        runs=[_in_brief(run, name) for name, run in named.items()],
        trends=_trends(named, runs[-1], window) if runs else {},
        unreadable={_relative(path, folder): why for path, why in unreadable.items()},
    )


def _relative(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _in_brief(run: Run, folder: str) -> PastRun:
    return PastRun(
        folder=folder,
        name=run.info.name,
        created=run.info.created,
        git_commit=run.info.git_commit,
        cases=run.summary.cases,
        cases_sha256=run.info.cases_sha256,
        error_cases=run.summary.error_cases,
        metrics=estimates(run),
        latency_p50_ms=run.summary.latency_ms.p50,
        latency_p95_ms=run.summary.latency_ms.p95,
        cost_per_case=run.summary.cost.per_case,
    )


def _trends(runs: dict[str, Run], newest: Run, window: int) -> dict[str, Trend]:
    alike = {
        folder: run
        for folder, run in runs.items()
        if run.info.cases_sha256 == newest.info.cases_sha256
        and (run is newest or not run.too_many_errors)
    }
    trends = {}
    for name, latest in estimates(newest).items():
        if latest.mean is None:
            continue
        means = {
            folder: mean
            for folder, run in alike.items()
            if not why_not_comparable(run, newest, name)
            and (mean := estimates(run)[name].mean) is not None
        }
        earlier = list(means.values())[-window - 1 : -1]
        rolling = fmean(earlier) if earlier else None
        trends[name] = Trend(
            folders=list(means),
            means=list(means.values()),
            rolling=rolling,
            change=None if rolling is None else round(latest.mean - rolling, 12),
            direction=metric_info(newest, name).direction,
        )
    return trends
