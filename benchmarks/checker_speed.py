"""Time `faithfulness` beside the usual script: every sentence and context pair under PyTorch.

    python benchmarks/checker_speed.py DATA --peer-python PYTHON

DATA holds xquad/corpus.jsonl. PYTHON is an interpreter with torch and transformers. A case has
five 500-character contexts and an answer of three sentences. None is a context's sentence word
for word, and no two cases share one, so nothing is saved by a shortcut or a cache.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

SMALL_MODEL = "cross-encoder/nli-deberta-v3-small"


def make_cases(data: Path, count: int, foreign_share: float) -> list[dict]:
    """Answers restate their contexts, but for a share of sentences taken from elsewhere."""
    from ragmeter.text.sentences import sentences

    rng = random.Random(7)
    lines = (data / "xquad/corpus.jsonl").read_bytes().splitlines()
    texts = [text[:500] for line in lines if len(text := json.loads(line)["text"]) >= 500]
    unused = {text: [s for s in sentences(text)[:-1] if 60 <= len(s) <= 220] for text in texts}
    cases = []
    for number in range(count):
        drawn = rng.sample([text for text in texts if unused[text]], 8)
        contexts, answer = drawn[:5], []
        for own, foreign in zip(rng.sample(contexts, 3), drawn[5:], strict=True):
            sentence = unused[foreign if rng.random() < foreign_share else own].pop()
            answer.append(f"In fact, {sentence.replace(' the ', ' ', 1)}")
        row = {"id": str(number), "question": "What is known?", "contexts": contexts}
        cases.append({**row, "answer": " ".join(answer), "sentences": answer})
    return cases


def timed(work: Callable[[list[dict]], object], cases: list[dict]) -> dict[str, float]:
    """Return the time for a case, after one case that loads the model."""
    work(cases[:1])
    wall, cpu = time.perf_counter(), time.process_time()
    work(cases[1:])
    count = len(cases) - 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "wall": (time.perf_counter() - wall) / count,
        "cpu": (time.process_time() - cpu) / count,
        "memory": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }


def peer(model_name: str) -> None:
    """Score the cases on standard input, with each case's 15 pairs as one batch."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model_name)
    model = AutoModelForSequenceClassification.from_pretrained(model_name, dtype=torch.float32)

    @torch.inference_mode()
    def work(cases: list[dict]) -> None:
        for case in cases:
            pairs = [[text, each] for each in case["sentences"] for text in case["contexts"]]
            model(**tokenizer(pairs, padding=True, truncation=True, return_tensors="pt"))

    print(json.dumps(timed(work, json.load(sys.stdin))))


def main() -> None:
    import ragmeter
    from ragmeter.config.models import ModelsConfig

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--unsupported", type=float, default=0.2, help="share of the sentences")
    options = parser.parse_args()
    cases = make_cases(options.data, options.cases + 1, options.unsupported)

    ours = timed(lambda rows: ragmeter.evaluate(rows, metrics=["faithfulness"]), cases)
    line = "{wall:.3f} s and {cpu:.3f} CPU s a case, {memory:,.0f} MB"
    print(f"ragmeter: {line.format(**ours)}")
    for model in (ModelsConfig().entailment, SMALL_MODEL):
        command = [options.peer_python, __file__, "--peer", model]
        given = json.dumps(cases[:5])
        done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
        theirs = json.loads(done.stdout)
        wall, cpu = theirs["wall"] / ours["wall"], theirs["cpu"] / ours["cpu"]
        print(f"PyTorch, {model}: {line.format(**theirs)}")
        print(f"  ragmeter is {wall:.1f} times as fast, and {cpu:.1f} times by CPU time")


if __name__ == "__main__":
    peer(sys.argv[2]) if sys.argv[1:2] == ["--peer"] else main()
