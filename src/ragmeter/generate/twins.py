"""Write cases with their twins to a file, which freezes a provider's paraphrases for good."""

from collections import Counter
from itertools import count
from pathlib import Path

from ragmeter.config.root import Config
from ragmeter.config.sections import PARAPHRASE, RobustnessConfig
from ragmeter.errors import InputError
from ragmeter.generate.checks import RejectedError
from ragmeter.generate.model import Model
from ragmeter.generate.output import Dropped, Generated, check_output, write_rows
from ragmeter.generate.progress import Progress
from ragmeter.generate.prompts import paraphrase
from ragmeter.inputs.reader import ReadNotes, read_rows
from ragmeter.inputs.twins import reworded, with_twins
from ragmeter.records.case import Case
from ragmeter.text.tokens import has_phrase, tokens


async def generate_twins(
    source: Path,
    output: Path,
    config: Config,
    model: Model | None,
    *,
    seed: int,
    progress: Progress,
) -> Generated:
    """Copy the cases to `output`, each with its reworded twins and, given a model, a paraphrase."""
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(output, None, "is also the input. Choose another --output.")
    check_output(output, lambda rows: any(b'"twin_of"' in row for row in rows))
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
        started = count()

        async def write(case: Case) -> Case:
            progress("paraphrasing", next(started), len(wanted))
            return await _paraphrased(case, model)

        async with model:
            written = await model.each(write, wanted)
        rows += [twin for twin in written if isinstance(twin, Case)]
        failures = (twin for twin in written if isinstance(twin, RejectedError))
        drops = [Dropped(PARAPHRASE, failure.reason, failure.question) for failure in failures]
    write_rows(output, rows)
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


async def _paraphrased(case: Case, model: Model) -> Case:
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
