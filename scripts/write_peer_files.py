"""Write the test fixtures in tests/reading/peers with the tools whose files they stand for.

Run it once per tool, with the Python of an environment that has that tool:

    python scripts/write_peer_files.py ragas|deepeval|llamaindex
"""

import json
import os
import sys
from pathlib import Path

OUT = Path(__file__).parent.parent / "tests" / "reading" / "peers"
TABLE = "Steeping times:\n| Tea | Minutes |\n| --- | --- |\n| Green | 2 |"
ROWS = [
    {
        "question": "How hot should the water be for green tea?",
        "answer": "About 80 °C.",
        "reference": "80 °C",
        "contexts": ['Green tea\'s leaves scald, so use 80 °C, "never boiling".', "绿茶很清香。"],
        "gold": ["Use water at 80 °C for green tea."],
    },
    {
        "question": "Where is the kettle's log?",
        "answer": "In C:\\kettle\\new.log",
        "reference": "NA",
        "contexts": ["The log is C:\\kettle\\new.log.\nIt rotates daily.", "[1] See ['a', 'b']."],
        "gold": ["The log is on drive C.", "It rotates daily."],
    },
    {
        "question": "How long does green tea steep?",
        "answer": "Two minutes.",
        "reference": "3.10",
        "contexts": [TABLE],
        "gold": ["Green tea steeps for 2 minutes."],
    },
]


def ragas() -> None:
    from ragas import EvaluationDataset, MultiTurnSample, SingleTurnSample
    from ragas.messages import AIMessage, HumanMessage

    samples = [
        SingleTurnSample(
            user_input=row["question"],
            response=row["answer"],
            reference=row["reference"],
            retrieved_contexts=row["contexts"],
            reference_contexts=row["gold"],
            retrieved_context_ids=list(range(7, 7 + len(row["contexts"]))),
            reference_context_ids=["7"],
        )
        for row in ROWS
    ]
    dataset = EvaluationDataset(samples)
    dataset.to_jsonl(OUT / "ragas.jsonl")
    dataset.to_csv(OUT / "ragas.csv")
    dataset.to_pandas().to_csv(OUT / "ragas-pandas.csv")
    # By way of Arrow the lists become NumPy arrays, which print without commas.
    dataset.to_hf_dataset().to_pandas().to_csv(OUT / "ragas-numpy.csv", index=False)
    messages = [
        message
        for row in ROWS[:2]
        for message in (HumanMessage(content=row["question"]), AIMessage(content=row["answer"]))
    ]
    conversation = MultiTurnSample(user_input=messages, reference="On drive C.")
    EvaluationDataset([conversation]).to_jsonl(OUT / "ragas-conversation.jsonl")


def deepeval() -> None:
    from deepeval.dataset import ConversationalGolden, EvaluationDataset, Golden
    from deepeval.test_case import Turn

    goldens = [
        Golden(
            input=row["question"],
            actual_output=row["answer"],
            expected_output=row["reference"],
            retrieval_context=row["contexts"],
            context=row["gold"],
            additional_metadata={"team": "tea"},
        )
        for row in ROWS
    ]
    turns = [
        turn
        for row in ROWS[:2]
        for turn in (
            Turn(role="user", content=row["question"]),
            Turn(role="assistant", content=row["answer"], retrieval_context=row["contexts"]),
        )
    ]
    conversation = ConversationalGolden(scenario="A customer makes tea.", turns=turns)
    EvaluationDataset(goldens).save_as("json", str(OUT), "deepeval")
    for kind in ("csv", "jsonl"):
        EvaluationDataset(goldens[:2]).save_as(kind, str(OUT), "deepeval")
        EvaluationDataset(goldens).save_as(kind, str(OUT), "deepeval-table")
    for kind in ("csv", "json"):
        EvaluationDataset([conversation]).save_as(kind, str(OUT), "deepeval-conversation")


def llamaindex() -> None:
    """Needs llama-index-core 0.14.9 or another release that still has llama_dataset."""
    from llama_index.core.llama_dataset import (
        CreatedBy,
        LabelledRagDataExample,
        LabelledRagDataset,
        RagExamplePrediction,
        RagPredictionDataset,
    )

    examples = [
        LabelledRagDataExample(
            query=row["question"],
            query_by=CreatedBy(type="ai", model_name="a-model"),
            reference_answer=row["reference"],
            reference_contexts=row["gold"],
        )
        for row in ROWS
    ]
    LabelledRagDataset(examples=examples).save_json(str(OUT / "llamaindex.json"))
    predictions = [
        RagExamplePrediction(response=row["answer"], contexts=row["contexts"]) for row in ROWS
    ]
    RagPredictionDataset(predictions=predictions).save_json(
        str(OUT / "llamaindex-predictions.json")
    )


if __name__ == "__main__":
    os.environ.update(RAGAS_DO_NOT_TRACK="true", DEEPEVAL_TELEMETRY_OPT_OUT="1")
    {"ragas": ragas, "deepeval": deepeval, "llamaindex": llamaindex}[sys.argv[1]]()
    content = json.dumps(ROWS, ensure_ascii=False, indent=1)
    (OUT / "content.json").write_text(content + "\n", encoding="utf-8")
