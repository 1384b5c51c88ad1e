"""The ranking metrics against trec_eval's own output, and a whole run on XQuAD.

    python benchmarks/public_sets.py DATA

DATA holds trec/ (qrels.test, results.test and out.test.aq from trec_eval's tests) and xquad/.
"""

import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import RAGMETER, measure

OUR_NAMES = {
    "map": "map",
    "recip_rank": "mrr",
    "P": "precision",
    "recall": "recall",
    "success": "hit",
    "map_cut": "map",
    "ndcg_cut": "ndcg",
}


def trec_eval_values(path: Path) -> dict[tuple[str, str], float]:
    values = {}
    for line in path.read_text().splitlines():
        measure_name, query, value = line.split()
        stem, cutoff = re.fullmatch(r"(.*?)(?:_(\d+))?", measure_name).groups()
        if stem in OUR_NAMES:
            values[OUR_NAMES[stem] + (f"@{cutoff}" if cutoff else ""), query] = float(value)
    return values


def check_trec(folder: Path) -> None:
    theirs = trec_eval_values(folder / "out.test.aq")
    names = sorted({name for name, _ in theirs})
    files = ["--qrels", "qrels.test", "--trec-run", "results.test"]
    command = [*RAGMETER, "score", *files, "--metrics", ",".join(names), "--json"]
    report = json.loads(measure(command, folder).out)
    ours = {(name, row["id"]): row["scores"][name] for row in report["results"] for name in names}
    ours |= {(name, "all"): report["metrics"][name]["mean"] for name in names}
    equal = sum(f"{ours[key]:.4f}" == f"{value:.4f}" for key, value in theirs.items())
    print(
        f"trec_eval: {equal} of {len(theirs)} values equal to four places, for {len(names)} metrics"
    )


def run_xquad(folder: Path) -> None:
    config = f"""cases = {json.dumps(str(folder / "cases.jsonl"))}
metrics = ["source_hit@1", "source_hit@5", "answer_match", "pass_rate"]
target = {{ kind = "pipeline", corpus = {json.dumps(str(folder / "corpus.jsonl"))} }}"""
    with TemporaryDirectory() as scratch:
        Path(scratch, "ragmeter.toml").write_text(config)
        run = measure([*RAGMETER, "run", "--json"], scratch)
    report = json.loads(run.out)
    print(f"XQuAD: {report['cases']:,} questions in {run.wall_s:.1f} s")
    for name, metric in report["metrics"].items():
        print(f"  {name:14}{metric['mean']:.3f} ({metric['low']:.3f} to {metric['high']:.3f})")


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    check_trec(data / "trec")
    run_xquad(data / "xquad")
