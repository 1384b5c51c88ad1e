"""What the viewer's page can ask for. No route calls a target, a judge or a model."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from ragmeter.ci.history import history_of
from ragmeter.gating.compare import compare_runs
from ragmeter.gating.flips import with_texts
from ragmeter.records.comparison import Comparison
from ragmeter.records.run import Run
from ragmeter.reports.html.cases import FILE_LIMIT
from ragmeter.reports.html.changes import changed_cases, changed_rows
from ragmeter.reports.html.pages import PageData, browser_facts, comparison_document, run_document
from ragmeter.review.document import RUBRIC, Judgment, ReviewSet
from ragmeter.review.file import read_reviews, save_judgments
from ragmeter.review.sample import draw_sample
from ragmeter.store.run_folder import INFO, is_finished, open_run
from ragmeter.sweep.result import open_sweep, sweep_document
from ragmeter.viewer.case_index import Filters
from ragmeter.viewer.folder import NotFoundError, ServedFolder, gate_of

_UrlQuery = dict[str, str]

# What is asked about a picked case while the run has no review file.
_FIRST_CRITERIA = ("correct", "grounded")


class _InRun(msgspec.Struct):
    run: str


class _Trial(_InRun):
    id: str
    trial: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 1


class _JudgmentsOfTrial(_Trial):
    judgments: dict[str, Judgment] = {}
    note: str | None = None


def _home(served: ServedFolder, query: _UrlQuery) -> PageData:
    """List everything. Trends are of one set of cases: `series`, or the last to be repeated."""
    found = served.listing()
    newest = {run.info.cases_sha256: run for run in found.runs}
    hashes = [run.info.cases_sha256 for run in reversed(found.runs)]
    repeated = (each for each in hashes if hashes.count(each) > 1)
    chosen = query.get("series") or next(repeated, hashes[0] if hashes else None)
    alike = [run for run in found.runs if run.info.cases_sha256 == chosen]
    history = history_of(served.path, found.runs, found.unreadable)
    trends = history_of(served.path, alike, {}).trends
    sweeps = sorted(found.sweeps.items(), key=lambda pair: pair[1].created, reverse=True)
    return {
        "history": msgspec.structs.replace(history, trends=trends),
        "series": chosen,
        "all_series": [_series(run) for run in newest.values()],
        "gates": {
            served.name_of(run.path): gate.verdict
            for run in found.runs
            if run.path and (gate := gate_of(run)) is not None
        },
        "unfinished": [served.name_of(path) for path in found.unfinished],
        "sweeps": [
            {
                "folder": served.name_of(path),
                "created": sweep.created,
                "variants": len(sweep.variants),
                "best": sweep.best,
            }
            for path, sweep in sweeps
        ],
    }


def _series(run: Run) -> PageData:
    name = run.info.cases_name or run.info.name
    return {"hash": run.info.cases_sha256, "name": name, "cases": run.summary.cases}


def _run(served: ServedFolder, query: _UrlQuery) -> PageData:
    path = served.find(query.get("run", ""))
    if (path / INFO).is_file() and not is_finished(path):
        return served.progress(path).document()
    return run_document(served.run(path))


def _cases(served: ServedFolder, query: _UrlQuery) -> PageData:
    filters = msgspec.convert(query, Filters, strict=False)
    total, rows, page = served.index(query.get("run", "")).find(filters)
    return {"total": total, "rows": rows, "page": page}


def _case(served: ServedFolder, query: _UrlQuery) -> PageData | None:
    wanted = msgspec.convert(query, _Trial, strict=False)
    return served.index(wanted.run).detail(wanted.id, wanted.trial)


def _compared(served: ServedFolder, query: _UrlQuery) -> tuple[Comparison, Run, Run]:
    base, candidate = (served.run(served.find(query.get(key, ""))) for key in ("base", "candidate"))
    # Unlike `ragmeter compare`, this scores nothing again, and settles for the cases in common.
    rules = msgspec.structs.replace(served.gate_rules, common_cases=True)
    return compare_runs([base], candidate, rules), base, candidate


def _comparison(served: ServedFolder, query: _UrlQuery) -> PageData:
    comparison, base, candidate = _compared(served, query)
    changed = changed_cases(comparison, base, candidate)
    browser = browser_facts(changed, min(len(changed), FILE_LIMIT.rows), candidate)
    return comparison_document([with_texts(comparison, base, candidate)]) | {"browsers": [browser]}


def _changes(served: ServedFolder, query: _UrlQuery) -> PageData:
    comparison, base, candidate = _compared(served, query)
    changed = changed_cases(comparison, base, candidate)
    return {"rows": changed_rows(changed[: FILE_LIMIT.rows], candidate)}


def _sweep(served: ServedFolder, query: _UrlQuery) -> PageData:
    return sweep_document(open_sweep(served.find(query.get("sweep", ""))))


def _reviews(served: ServedFolder, query: _UrlQuery) -> PageData:
    return _without_texts(read_reviews(served.find(query.get("run", ""))))


def _draw_sample(served: ServedFolder, body: bytes) -> PageData:
    wanted = msgspec.json.decode(body, type=_InRun)
    return _without_texts(draw_sample(open_run(served.find(wanted.run))))


def _save_review(served: ServedFolder, body: bytes) -> PageData:
    judged = msgspec.json.decode(body, type=_JudgmentsOfTrial)
    if served.index(judged.run).detail(judged.id, judged.trial) is None:
        raise NotFoundError(f'The run has no trial {judged.trial} of a case "{judged.id}".')
    save_judgments(
        served.find(judged.run), (judged.id, judged.trial), judged.judgments, judged.note
    )
    return {}


def _without_texts(saved: ReviewSet) -> PageData:
    fields = ("id", "trial", "judgments", "note", "picked")
    return {
        "rubric": saved.rubric or {name: RUBRIC[name] for name in _FIRST_CRITERIA},
        "reviews": [{name: getattr(each, name) for name in fields} for each in saved.reviews],
    }


READS: dict[str, Callable[[ServedFolder, _UrlQuery], Any]] = {
    "/api/home": _home,
    "/api/run": _run,
    "/api/cases": _cases,
    "/api/case": _case,
    "/api/comparison": _comparison,
    "/api/changes": _changes,
    "/api/sweep": _sweep,
    "/api/reviews": _reviews,
}
WRITES: dict[str, Callable[[ServedFolder, bytes], Any]] = {
    "/api/sample": _draw_sample,
    "/api/review": _save_review,
}
