"""The HTML reports, with what they need from the metrics, the summary and the gate.

A document is the JSON that one page draws. A file embeds it, and `ragmeter view` serves it.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ragmeter.metrics.relevance import Judged, judge_chunks
from ragmeter.records.case import Case
from ragmeter.records.comparison import Comparison
from ragmeter.records.response import Context
from ragmeter.records.run import Run
from ragmeter.records.score import DIAGNOSES
from ragmeter.reports.blocks import to_text
from ragmeter.reports.comparison_blocks import comparison_blocks
from ragmeter.reports.html.cases import FILE_ROOM, NOTEBOOK_ROOM, Mark, Packed, Room
from ragmeter.reports.html.shell import Shelves, file_page, framed
from ragmeter.reports.run_blocks import review_line, run_blocks
from ragmeter.store.run_folder import SavedRows

Document = dict[str, Any]


def relevance_marks(case: Case, contexts: Sequence[Context]) -> list[Mark]:
    """Say of each context whether the ranking metrics count it, or its source, as relevant."""
    judged = judge_chunks(case, contexts)
    ranks = {rank for rank, _ in judged.hits} if isinstance(judged, Judged) else set()
    sources = {source for source, grade in case.relevant_sources.items() if grade > 0}
    by_source: Mark = "near" if isinstance(judged, Judged) else "relevant"
    return [
        "relevant" if rank in ranks else by_source if context.source in sources else None
        for rank, context in enumerate(contexts, 1)
    ]


def run_document(report: Run) -> Document:
    info, folder = report.info, report.path and report.path.resolve().name
    return {
        "kind": "run",
        "title": info.name or folder or "Evaluation",
        "folder": folder,
        # A report gets passed around, and need not tell where its author keeps their files.
        "info": msgspec.structs.replace(info, config_folder=None),
        "summary": report.summary,
        "gate": report.gate,
        "flipped_questions": _flipped_questions(report),
        "too_many_errors": report.too_many_errors,
        "reviews": report.path and review_line(report.summary.reviews),
        "stages": {name: each.stage for name, each in DIAGNOSES.items() if each.stage},
        "advice": {name: each.advice for name, each in DIAGNOSES.items()},
    }


def _flipped_questions(report: Run) -> list[tuple[str, str]]:
    """A saved gate names its flipped cases by id alone."""
    gate = report.gate
    ids = {flip.id for flip in (*gate.broke.cases, *gate.fixed.cases)} if gate is not None else ()
    cases = report.rows.cases() if ids else ()
    return [(case.id, case.question) for case in cases if case.id in ids]


def run_page(report: Run, room: Room = FILE_ROOM) -> Iterator[bytes]:
    """Yield a run's report as one file."""
    packed = Packed(report, relevance_marks, room)
    document = run_document(report) | {"held": len(packed.rows), "left_out": packed.left_out}
    shelves: Shelves = {
        "rows": packed.rows,
        "details": packed.details,
        "passages": list(packed.passages),
    }
    return file_page(document, to_text(run_blocks(report, report.gate)), shelves)


def notebook_frame(report: Run) -> str:
    """Return a run's report for a notebook, which saves its outputs and so gets fewer cases."""
    return framed(run_page(report, NOTEBOOK_ROOM), "ragmeter report")


def comparison_document(comparisons: Sequence[Comparison]) -> Document:
    return {
        "kind": "comparison",
        "title": "Comparison",
        "comparisons": comparisons,
        "marks": [list(_flip_marks(each)) for each in comparisons],
        "advice": {name: each.advice for name, each in DIAGNOSES.items()},
    }


def _flip_marks(comparison: Comparison) -> Iterator[tuple[str, list[list[Mark]]]]:
    """Mark the contexts on both sides of each flipped case, by the saved candidate's labels."""
    flips = {flip.id: flip for flip in (*comparison.broke.cases, *comparison.fixed.cases)}
    folder = comparison.candidate.path
    for case in SavedRows(Path(folder)).cases() if flips and folder else ():
        if flip := flips.get(case.id):
            responses = (flip.base.response, flip.candidate.response)
            sides = [relevance_marks(case, (each and each.contexts) or []) for each in responses]
            yield case.id, sides


def comparison_page(comparisons: Sequence[Comparison]) -> Iterator[bytes]:
    """Yield comparisons that have their texts, or a gate's result, as one file."""
    blocks = [block for each in comparisons for block in comparison_blocks(each)]
    return file_page(comparison_document(comparisons), to_text(blocks))
