"""Writing a file of cases from a corpus, or of twins from cases, and the account of either."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from msgspec import Struct, json

from ragmeter.config.root import Config
from ragmeter.config.sections import PARAPHRASE, RobustnessConfig
from ragmeter.errors import InputError
from ragmeter.generate.checks import RejectedError
from ragmeter.generate.corpus import IndexedCorpus, OnProgress, tracked
from ragmeter.generate.drafting import KINDS, Drafting, Dropped, case_rows
from ragmeter.generate.model import GeneratorModel, Spend, paraphrase
from ragmeter.inputs.reader import ReadNotes, read_rows
from ragmeter.inputs.twins import reworded, with_twins
from ragmeter.pipeline.chunks import Chunk, chunk_documents
from ragmeter.pipeline.documents import read_corpus
from ragmeter.pipeline.indexing import read_index
from ragmeter.records.case import Case
from ragmeter.store.files import write_atomic, writing
from ragmeter.text.tokens import has_phrase, tokens

_SMOKE_SET = (
    "This is a rule-based smoke set: its questions reuse the documents' words, so they are easier "
    "than real ones. Add [generator] to the config to have a language model write them."
)


class Generated(Struct, frozen=True, kw_only=True):
    """`kinds` counts what was kept and `dropped` counts reasons. With nothing kept, no file."""

    format: int = 1
    output: str | None
    generator: str
    requested: int | None = None
    kept: int
    kinds: dict[str, int]
    dropped: dict[str, int]
    drops: list[Dropped]
    notes: list[str] = []
    warnings: list[str] = []
    spend: Spend | None = None


async def generate_cases(
    source: str,
    output: Path,
    config: Config,
    model: GeneratorModel | None,
    *,
    count: int,
    seed: int,
    kinds: Collection[str] = KINDS,
    held_out: float = 0.2,
    progress: OnProgress,
) -> Generated:
    """Write `count` cases to `output`, or fewer with the reason. With no model, use rules."""
    _check_output(output, lambda rows: all(b'"generated"' in row for row in rows))
    chunks, warnings = _read_chunks(source, config, progress)
    corpus = IndexedCorpus(chunks, seed, progress)
    drafting = Drafting(corpus, model, lambda kept: progress("generating", kept, count))
    async with AsyncExitStack() as stack:
        if model is not None:
            await stack.enter_async_context(model)
        await drafting.fill_all(count, kinds)
    name, notes = (model.name, []) if model else ("rules", [_SMOKE_SET])
    kept = sorted(drafting.kept, key=lambda pair: KINDS.index(pair[0].kind))
    if kept:
        _write_rows(output, case_rows(kept, corpus, name, held_out))
    return Generated(
        output=str(output) if kept else None,
        generator=name,
        requested=count,
        kept=len(kept),
        kinds={kind: drafting.counts[kind] for kind in KINDS if kind in kinds},
        dropped=dict(Counter(drop.reason for drop in drafting.dropped).most_common()),
        drops=drafting.dropped,
        notes=notes + drafting.shortfalls(count, kinds),
        warnings=warnings,
        spend=model.spend if model else None,
    )


def _read_chunks(
    source: str, config: Config, progress: OnProgress
) -> tuple[list[Chunk], list[str]]:
    path = Path(source)
    if not path.exists() and path.name == source and not path.suffix:
        try:
            return read_index(config.caches, source), []
        except InputError as error:
            raise InputError(source, None, f"no such file or folder, and {error.cause}") from None
    found = read_corpus(path)
    chunks = chunk_documents(tracked(found.documents, "splitting", progress))
    if not chunks:
        skipped = "".join(f" {warning}" for warning in found.warnings[:-1])
        raise InputError(source, None, f"the corpus holds no text to ask about.{skipped}")
    return chunks, found.warnings


async def generate_twins(
    source: Path,
    output: Path,
    config: Config,
    model: GeneratorModel | None,
    *,
    seed: int,
    progress: OnProgress,
) -> Generated:
    """Copy the cases to `output`, each with its reworded twins and, given a model, a paraphrase."""
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(output, None, "is also the input. Choose another --output.")
    _check_output(output, lambda rows: any(b'"twin_of"' in row for row in rows))
    notes = ReadNotes()
    cases = [
        case
        for case, _ in read_rows(
            source, answers=False, columns=config.columns, notes=notes, options=config.read
        )
    ]
    settings = config.robustness or RobustnessConfig()
    rows = list(with_twins(lambda: cases, settings, seed, can_hide=False))
    drops = []
    if model is not None:
        done = {case.twin_of for case in cases if case.twin_kind == PARAPHRASE}
        wanted = [case for case in cases if not case.twin_of and case.id not in done]
        started = itertools.count()

        async def write(case: Case) -> Case:
            progress("paraphrasing", next(started), len(wanted))
            return await _paraphrased(case, model)

        async with model:
            written = await model.each(write, wanted)
        rows += [twin for twin in written if isinstance(twin, Case)]
        failures = (twin for twin in written if isinstance(twin, RejectedError))
        drops = [Dropped(PARAPHRASE, failure.reason, failure.question) for failure in failures]
    _write_rows(output, rows)
    kinds = Counter(case.twin_kind or "other" for case in rows if case.twin_of)
    return Generated(
        output=str(output),
        generator=model.name if model else "rules",
        kept=kinds.total(),
        kinds=dict(kinds),
        dropped=dict(Counter(drop.reason for drop in drops).most_common()),
        drops=drops,
        notes=[] if model else ["Paraphrases were not run: they need [generator] in the config."],
        warnings=list(notes.warnings),
        spend=model.spend if model else None,
    )


async def _paraphrased(case: Case, model: GeneratorModel) -> Case:
    question = await paraphrase(case.question, model)
    before, after = tokens(case.question), tokens(question)
    twin = reworded(case, PARAPHRASE, question)
    if twin is None or before == after:
        raise RejectedError("it repeats the question", question)
    if len(after) > 3 * len(before) + 10:
        raise RejectedError("it is far longer than the question", question)
    if any(word[-1].isdigit() for word in set(before) ^ set(after)):
        raise RejectedError("it changes a number", question)
    if any(has_phrase(question, r) and not has_phrase(case.question, r) for r in case.references):
        raise RejectedError("the question contains its answer", question)
    return twin


def _check_output(path: Path, is_ours: Callable[[Iterable[bytes]], bool]) -> None:
    """Refuse a place that cannot be written, or a file that this command did not write."""
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError(path, None, "the cases are written as JSONL. End the name with .jsonl")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise InputError(path, None, "its folder cannot be written.")
        if path.exists() and path.stat().st_size:
            with path.open("rb") as lines:
                if not is_ours(filter(bytes.strip, lines)):
                    raise InputError(
                        path, None, "holds rows that were not generated. Choose another --output."
                    )


def _write_rows(path: Path, rows: Iterable[Any]) -> None:
    write_atomic(path, json.Encoder().encode_lines(rows))
