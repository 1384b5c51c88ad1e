"""From a corpus to a file of cases."""

from collections import Counter
from collections.abc import Collection
from contextlib import AsyncExitStack
from pathlib import Path

from ragmeter.config.root import Config
from ragmeter.errors import InputError
from ragmeter.generate.drafting import KINDS, Drafting
from ragmeter.generate.labels import case_rows
from ragmeter.generate.material import Material
from ragmeter.generate.model import Model
from ragmeter.generate.output import Generated, check_output, write_rows
from ragmeter.generate.progress import Progress, tracked
from ragmeter.pipeline.chunks import Chunk, chunk_documents
from ragmeter.pipeline.documents import read_corpus
from ragmeter.pipeline.indexing import read_index

_SMOKE_SET = (
    "This is a rule-based smoke set: its questions reuse the documents' words, so they are easier "
    "than real ones. Add [generator] to the config to have a language model write them."
)


async def generate_cases(
    corpus: str,
    output: Path,
    config: Config,
    model: Model | None,
    *,
    count: int,
    seed: int,
    kinds: Collection[str] = KINDS,
    held_out: float = 0.2,
    progress: Progress,
) -> Generated:
    """Write `count` cases to `output`, or fewer with the reason. With no model, use rules."""
    check_output(output, lambda rows: all(b'"generated"' in row for row in rows))
    chunks, warnings = _read_chunks(corpus, config, progress)
    material = Material(chunks, seed, progress)
    drafting = Drafting(material, model, lambda kept: progress("generating", kept, count))
    async with AsyncExitStack() as stack:
        if model is not None:
            await stack.enter_async_context(model)
        await drafting.fill_all(count, kinds)
    name = model.name if model else "rules"
    kept = sorted(drafting.kept, key=lambda pair: KINDS.index(pair[0].kind))
    if kept:
        write_rows(output, case_rows(kept, material, name, held_out))
    return Generated(
        output=str(output) if kept else None,
        generator=name,
        requested=count,
        kept=len(kept),
        kinds={kind: drafting.counts[kind] for kind in KINDS if kind in kinds},
        dropped=dict(Counter(drop.reason for drop in drafting.dropped).most_common()),
        drops=drafting.dropped,
        notes=[*([] if model else [_SMOKE_SET]), *drafting.shortfalls(count, kinds)],
        warnings=warnings,
        spend=model.spend if model else None,
    )


def _read_chunks(corpus: str, config: Config, progress: Progress) -> tuple[list[Chunk], list[str]]:
    path = Path(corpus)
    if not path.exists() and path.name == corpus and not path.suffix:
        try:
            return read_index(config.caches, corpus), []
        except InputError as error:
            raise InputError(corpus, None, f"no such file or folder, and {error.cause}") from None
    found = read_corpus(path)
    chunks = chunk_documents(tracked(found.documents, "splitting", progress))
    if not chunks:
        skipped = "".join(f" {warning}" for warning in found.warnings[:-1])
        raise InputError(corpus, None, f"the corpus holds no text to ask about.{skipped}")
    return chunks, found.warnings
