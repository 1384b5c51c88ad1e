"""The built-in pipeline with its defaults on XQuAD: retrieval, answers and abstention.

python benchmarks/pipeline_answers.py XQUAD_FOLDER
"""

import json
import sys
import time
from pathlib import Path

import ragmeter
from ragmeter.reports.blocks import cell_text


def main() -> None:
    folder = Path(sys.argv[1])
    target = {"kind": "pipeline", "corpus": str(folder / "corpus.jsonl")}
    rows = [json.loads(line) for line in (folder / "cases.jsonl").read_bytes().splitlines()]
    hidden = [row | {"without_sources": row["relevant_sources"]} for row in rows]
    for title, cases, metrics in (
        ("as given", rows, ["source_hit@1", "source_hit@5", "answer_match", "refusal_rate"]),
        ("without each question's source", hidden, ["refusal_rate"]),
    ):
        started, cpu = time.perf_counter(), time.process_time()
        report = ragmeter.evaluate(cases, target=target, metrics=metrics).to_dict()
        spent = f"{time.perf_counter() - started:.1f} s, {time.process_time() - cpu:.1f} s of CPU"
        print(f"{title} ({spent})")
        for name in metrics:
            print(f"  {name}: {cell_text(report['metrics'][name])}")


if __name__ == "__main__":
    main()
