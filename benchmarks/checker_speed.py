"""Time `faithfulness` beside the usual script: every sentence and context pair under PyTorch.

    python benchmarks/checker_speed.py DATA [--cases 60] [--unsupported 0.2]

DATA holds xquad/corpus.jsonl, from which typical_cases.py makes the cases.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

PEER_CASES = 8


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
    from measure import peer_python
    from typical_cases import typical_cases

    import ragmeter
    from ragmeter.config.sections import ModelsConfig

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--unsupported", type=float, default=0.2, help="share of the sentences")
    parser.add_argument("--model", default=ModelsConfig().entailment)
    options = parser.parse_args()
    cases = typical_cases(options.data, options.cases + 1, options.unsupported)

    config = {"metrics": ["faithfulness"], "models": {"entailment": options.model}}
    ours = timed(lambda rows: ragmeter.evaluate(rows, config=config), cases)
    line = "{wall:.3f} s and {cpu:.3f} CPU s a case, {memory:,.0f} MB"
    print(f"ragmeter: {line.format(**ours)}")
    command = [peer_python("torch"), __file__, "--peer", options.model]
    given = json.dumps(cases[: PEER_CASES + 1])
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
    theirs = json.loads(done.stdout)
    print(f"PyTorch:  {line.format(**theirs)}")
    print(f"ragmeter is {theirs['wall'] / ours['wall']:.1f} times as fast")


if __name__ == "__main__":
    peer(sys.argv[2]) if sys.argv[1:2] == ["--peer"] else main()
