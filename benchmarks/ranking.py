"""From TREC files to five metrics, as whole processes: ragmeter, pytrec_eval and ranx.

python benchmarks/ranking.py [--queries 7000] [--results 1000]

Our run is saved, so every result is also written and hashed. The peers save nothing.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from measure import RAGMETER, measure, peer_python

PYTREC_EVAL = """
import json, sys, pytrec_eval
with open(sys.argv[1]) as qrels, open(sys.argv[2]) as run:
    qrels, run = pytrec_eval.parse_qrel(qrels), pytrec_eval.parse_run(run)
names = ["map", "recip_rank", "ndcg_cut_10", "P_10", "recall_100"]
scores = pytrec_eval.RelevanceEvaluator(qrels, set(names)).evaluate(run).values()
print(json.dumps([sum(query[name] for query in scores) / len(scores) for name in names]))
"""
RANX = """
import json, sys, ranx
qrels, run = ranx.Qrels.from_file(sys.argv[1], "trec"), ranx.Run.from_file(sys.argv[2], "trec")
print(json.dumps(list(ranx.evaluate(qrels, run, sys.argv[3].split(",")).values())))
"""
METRICS = "map,mrr,ndcg@10,precision@10,recall@100"


def write_files(qrels, run, queries, results):
    """Ten graded judgments a query, most of them retrieved and near the top. No scores tie."""
    draw = random.Random(7)
    with qrels.open("w") as judged, run.open("w") as ranked:
        for query in range(queries):
            documents = draw.sample(range(9_000_000), results + 2)
            near_top = draw.sample(documents[: max(8, results // 5)], 8)
            for document in near_top + documents[-2:]:
                judged.write(f"q{query} 0 d{document} {draw.randint(1, 3)}\n")
            ranked.writelines(
                f"q{query} Q0 d{document} {rank} {30 - rank / 50:.4f} run\n"
                for rank, document in enumerate(documents[:results], 1)
            )


def means_in(printed):
    """Return the means in our report or in a peer's list."""
    means = json.loads(printed)
    if isinstance(means, dict):
        means = [means["metrics"][metric]["mean"] for metric in METRICS.split(",")]
    return means


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=7000)
    parser.add_argument("--results", type=int, default=1000)
    args = parser.parse_args()
    ours = [*RAGMETER, "score", "--qrels", "qrels", "--trec-run", "run"]
    peer = [peer_python("ranking"), "-W", "ignore", "-c"]
    commands = {
        "ragmeter": [*ours, "--metrics", METRICS, "--json", "--out", "saved"],
        "pytrec_eval": [*peer, PYTREC_EVAL, "qrels", "run"],
        "ranx": [*peer, RANX, "qrels", "run", METRICS],
    }
    with tempfile.TemporaryDirectory() as folder:
        qrels, run = Path(folder, "qrels"), Path(folder, "run")
        write_files(qrels, run, 20, args.results)
        for command in commands.values():  # compiles modules, and ranx's kernels
            measure(command, folder)
        shutil.rmtree(Path(folder, "saved"))
        write_files(qrels, run, args.queries, args.results)
        runs = {name: measure(command, folder) for name, command in commands.items()}
    print(f"{'':12}{'wall s':>8}{'CPU s':>8}{'MB':>7}{'wall / ours':>13}  {METRICS}")
    for name, one in runs.items():
        cost = f"{one.wall_s:8.1f}{one.cpu_s:8.1f}{one.memory_mb:7}"
        means = " ".join(f"{mean:.4f}" for mean in means_in(one.out))
        print(f"{name:12}{cost}{one.wall_s / runs['ragmeter'].wall_s:13.2f}  {means}")
    by_metric = zip(*(means_in(one.out) for one in runs.values()), strict=True)
    if any(max(means) - min(means) > 0.00005 for means in by_metric):
        sys.exit("The means differ.")


if __name__ == "__main__":
    main()
