"""Give checked questions their labels, groups and splits, as the rows of a cases file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ragmeter.generate.briefs import Brief, Draft
from ragmeter.generate.material import Material
from ragmeter.inputs.identity import question_id
from ragmeter.text.tokens import has_phrase, tokens

_SHORT_ANSWER = 4  # tokens; all of such a reference is one keyword


def case_rows(
    kept: Sequence[tuple[Brief, Draft]], material: Material, generator: str, held_out: float
) -> Iterator[dict[str, Any]]:
    groups = _groups(kept)
    held = _held_out(groups, held_out, material)
    for (brief, draft), group in zip(kept, groups, strict=True):
        row: dict[str, Any] = {
            "id": question_id(draft.question),
            "question": draft.question,
            "category": brief.kind,
            "group": group,
            "split": "held_out" if group in held else "development",
            "expected_status": "not_in_docs" if brief.kind == "unanswerable" else "answered",
        }
        if brief.kind != "unanswerable":
            row |= {
                "references": [draft.reference],
                "relevant_sources": list(dict.fromkeys(chunk.source for chunk in brief.chunks)),
                "evidence": draft.evidence,
                "expected_keywords": _keywords(brief, draft, material),
                "expected_entities": _entities(brief, draft, material),
            }
        yield row | {"generated": True, "generator": generator}


def _groups(kept: Sequence[tuple[Brief, Draft]]) -> list[str]:
    """Name a group by a chunk. A multi-hop case joins the groups of its two chunks.

    An overview stands alone: joining all of its chunks would leave a small corpus one group.
    """
    joined: dict[str, str] = {}

    def root(chunk_id: str) -> str:
        while chunk_id in joined:
            chunk_id = joined[chunk_id]
        return chunk_id

    for brief, _ in kept:
        if brief.kind == "multi_hop":
            first, second = sorted(root(chunk.id) for chunk in brief.chunks)
            if first != second:
                joined[second] = first
    return [
        f"overview:{brief.name}" if brief.kind == "overview" else root(brief.chunks[0].id)
        for brief, _ in kept
    ]


def _held_out(groups: Sequence[str], share: float, material: Material) -> set[str]:
    """Draw whole groups for as long as their cases stay within the share."""
    room, held = share * len(groups), set()
    sizes = list(Counter(groups).items())
    material.random("split").shuffle(sizes)
    for group, size in sizes:
        if size <= room:
            room -= size
            held.add(group)
    return held


def _keywords(brief: Brief, draft: Draft, material: Material) -> list[str]:
    """Return what any right answer must say: a short reference, or its most telling word."""
    if brief.kind == "overview" and brief.name:
        return [brief.name]
    text = " ".join(chunk.text for chunk in brief.chunks)
    words = tokens(draft.reference)
    if len(words) <= _SHORT_ANSWER and has_phrase(text, draft.reference):
        return [draft.reference]
    return _rarest(draft.reference, text, material)


def _entities(brief: Brief, draft: Draft, material: Material) -> list[str]:
    """Return the names that the case is about, or failing those its question's rarest word."""
    text = " ".join(chunk.searched for chunk in brief.chunks)
    names = [brief.name] if brief.name else []
    if not names or brief.kind != "overview":
        names += [name for name in material.names.within(draft.question) if name != brief.alias]
        names += material.names.within(f"of {draft.reference}")
    found = [name for name in dict.fromkeys(names) if has_phrase(text, name)]
    return found or _rarest(f"{draft.question} {draft.reference}", text, material)


def _rarest(words: str, text: str, material: Material) -> list[str]:
    present = [word for word in tokens(words) if has_phrase(text, word)]
    return sorted(present, key=lambda word: (-material.rarity(word), -len(word)))[:1]
