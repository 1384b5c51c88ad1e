"""Seeded cases with five 500-character contexts and an answer of three sentences.

No sentence is a context's word for word, and no two cases share one, so nothing is saved by a
shortcut or a cache.
"""

import json
import random
from itertools import product
from pathlib import Path

from ragmeter.text.sentences import sentences

OPENINGS = ("In fact, ", "Notably, ", "Indeed, ", "Also, ", "Moreover, ", "In short, ")


def typical_cases(data: Path, count: int, unsupported: float = 0.2) -> list[dict]:
    """Answers restate their contexts, but for a share of sentences taken from elsewhere."""
    rng = random.Random(7)
    lines = (data / "xquad/corpus.jsonl").read_bytes().splitlines()
    texts = [text[:500] for line in lines if len(text := json.loads(line)["text"]) >= 500]
    unused = {
        text: [
            opening + sentence.replace(" the ", " ", 1)
            for opening, sentence in product(OPENINGS, sentences(text)[:-1])
            if 60 <= len(sentence) <= 220
        ]
        for text in texts
    }
    cases = []
    for number in range(count):
        drawn = rng.sample([text for text in texts if unused[text]], 8)
        contexts = drawn[:5]
        answer = [
            unused[foreign if rng.random() < unsupported else own].pop()
            for own, foreign in zip(rng.sample(contexts, 3), drawn[5:], strict=True)
        ]
        row = {"id": str(number), "question": "What is known?", "contexts": contexts}
        cases.append({**row, "answer": " ".join(answer), "sentences": answer})
    return cases
