"""Break one stage of a real system at a time, and see which stage gets the blame.

    python benchmarks/blame.py DATA

DATA holds xquad/corpus.jsonl and xquad/cases.jsonl. The system is the built-in pipeline. Some
faults change its config or corpus. The others rewrite a third of its replies, as a faulty generator
would. Each broken run is compared with the sound one by `ragmeter.compare`.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import to_builtins

import ragmeter
from ragmeter.text.sentences import sentences

METRICS = ["source_hit@5", "answer_match"]


def run_pipeline(cases, corpus, **settings):
    target = {"kind": "pipeline", "corpus": str(corpus), **settings}
    return ragmeter.evaluate(cases, target, metrics=METRICS)


def with_corpus(cases, documents):
    with TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.jsonl")
        corpus.write_text("\n".join(map(json.dumps, documents)))
        return run_pipeline(cases, corpus)


def rewritten(sound, fault):
    """Score the sound run's replies after `fault` has changed a third of those that answered."""
    luck, rows = random.Random(0), []
    for case, record, _ in sound.trials():
        reply = to_builtins(record.response)
        if reply["status"] == "answered" and luck.random() < 1 / 3:
            reply |= fault(reply, luck)
        rows.append(to_builtins(case) | reply)
    return ragmeter.evaluate(rows, metrics=METRICS)


def decline_in_words(reply, luck):
    return {"answer": "I could not find that in the documents.", "status": None, "source_ids": []}


def quote_another_sentence(reply, luck):
    cited = next(each for each in reply["contexts"] if each["id"] in reply["source_ids"])
    return {"answer": luck.choice(sentences(cited["text"]))}


def answer_from_another_passage(reply, luck):
    passage = luck.choice(reply["contexts"])
    return {"answer": sentences(passage["text"])[0], "source_ids": [passage["id"]]}


def cite_another_passage(reply, luck):
    return {"source_ids": [luck.choice(reply["contexts"])["id"]]}


def mark_a_missing_passage(reply, luck):
    return {"answer": f"{reply['answer']} [9]"}


def cite_a_made_up_id(reply, luck):
    return {"source_ids": ["doc-0"]}


def cite_nothing(reply, luck):
    return {"source_ids": []}


def broken_runs(sound, cases, corpus):
    documents = [json.loads(line) for line in corpus.read_text(encoding="utf-8").splitlines()]
    kept = [document for at, document in enumerate(documents) if at % 3]
    yield "retrieval", "a third of the corpus is not indexed", with_corpus(cases, kept)
    yield "retrieval", "k = 1", run_pipeline(cases, corpus, k=1)
    yield "refusing", "min_evidence = 0.8", run_pipeline(cases, corpus, min_evidence=0.8)
    for stage, fault in (
        ("refusing", decline_in_words),
        ("answering", quote_another_sentence),
        ("answering", answer_from_another_passage),
        ("citing", cite_another_passage),
        ("citing", mark_a_missing_passage),
        ("citing", cite_a_made_up_id),
        ("citing", cite_nothing),
    ):
        yield stage, fault.__name__.replace("_", " "), rewritten(sound, fault)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    folder = parser.parse_args().data.resolve() / "xquad"
    cases, corpus = folder / "cases.jsonl", folder / "corpus.jsonl"
    sound = run_pipeline(cases, corpus)
    print(
        f"The sound run passes {sound.summary.outcomes['passed']:,} of {sound.summary.cases:,}.\n"
    )
    print("| stage | fault | cases that broke | blamed on that stage | diagnoses |")
    print("| --- | --- | --- | --- | --- |")
    broken, blamed = Counter(), Counter()
    for stage, fault, run in broken_runs(sound, cases, corpus):
        broke = ragmeter.compare(sound, run).broke
        right = broke.by_stage.get(stage, 0)
        broken[stage] += broke.count
        blamed[stage] += right
        causes = ", ".join(f"{count} {cause}" for cause, count in broke.by_diagnosis.items())
        print(f"| {stage} | {fault} | {broke.count} | {right} | {causes} |", flush=True)
    shares = {stage: blamed[stage] / count for stage, count in broken.items()}
    print("\nBlamed on the broken stage:", ", ".join(f"{k} {v:.3f}" for k, v in shares.items()))
    # Smaller chunks hurt the answerer too, even when they hold the answer.
    mixed = ragmeter.compare(sound, run_pipeline(cases, corpus, k=1, chunk_size=300))
    print("With k = 1 and chunk_size = 300, which breaks several stages:", mixed.broke.by_stage)
    raise SystemExit(0 if min(shares.values()) >= 0.95 else "A stage is below 0.95.")


if __name__ == "__main__":
    main()
