"""Do generated cases rank pipeline variants as real questions do?

    python benchmarks/generate_ranking.py DATA [--seeds 3] [-c ragmeter.toml]

DATA holds xquad/corpus.jsonl and xquad/cases.jsonl. The generator sees only the corpus. It is
rule-based unless the config names a provider.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import RAGMETER, measure
from scipy.stats import kendalltau

import ragmeter

# Chosen by their scores on the real questions alone, to differ clearly in the pass rate.
VARIANTS = {
    "hybrid": {"retriever": "hybrid"},
    "dense, k=1": {"retriever": "dense", "k": 1},
    "bm25, 150-character chunks": {"chunk_size": 150},
    "bm25, 100-character chunks": {"chunk_size": 100},
    "dense, 100-character chunks, k=1": {"retriever": "dense", "chunk_size": 100, "k": 1},
    "bm25, 50-character chunks, k=1": {"chunk_size": 50, "k": 1},
}
METRICS = ["pass_rate", "answer_match", "context_recall", "source_mrr"]


def generated(corpus, seed, config, folder):
    output = folder / f"cases-{seed}.jsonl"
    command = [*RAGMETER, "generate", corpus, "--output", output, "--json"]
    flags = ["--count", "200", "--seed", str(seed), "--held-out", "0"]
    flags += ["-c", config] if config else ["--rules"]
    report = json.loads(measure([*command, *flags], ".").out)
    return f"{report['generator']}, seed {seed}", output


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("-c", "--config")
    args = parser.parse_args()
    corpus = args.data / "xquad" / "corpus.jsonl"
    with TemporaryDirectory() as scratch:
        sets = {"real": args.data / "xquad" / "cases.jsonl"}
        sets.update(generated(corpus, n, args.config, Path(scratch)) for n in range(args.seeds))
        means = {(name, metric): [] for name in sets for metric in METRICS}
        for settings in VARIANTS.values():
            shared = {"corpus": corpus, "cache_dir": scratch, "cache_vectors": True}
            with ragmeter.Pipeline(**shared, **settings) as pipeline:
                for name, cases in sets.items():
                    summary = ragmeter.evaluate(cases, target=pipeline.ask, metrics=METRICS).summary
                    for metric in METRICS:
                        means[name, metric].append(summary.metrics[metric].mean)
    print("Variants:", "; ".join(VARIANTS))
    for metric in METRICS:
        print(f"\n{metric}")
        for name in sets:
            tau = kendalltau(means["real", metric], means[name, metric]).statistic
            row = " ".join(f"{mean:.3f}" for mean in means[name, metric])
            print(f"  {name:<16} {row}" + (f"  tau {tau:.2f}" if name != "real" else ""))


if __name__ == "__main__":
    main()
