"""Other tools' files. Those in peers/ were written by the tools: scripts/write_peer_files.py."""

import json
from pathlib import Path

import pytest
from support.reading import read, refusal, texts

from ragmeter.records.case import Turn
from ragmeter.records.response import Context

PEERS = Path(__file__).parent / "peers"
CONTENT = json.loads((PEERS / "content.json").read_text(encoding="utf-8"))


def content_of(found):
    assert {case.evidence_match for case in found.cases} == {"overlap"}
    return [
        {
            "question": case.question,
            "answer": response.answer,
            "reference": case.references[0],
            "contexts": texts(response),
            "gold": case.evidence,
        }
        for case, response in zip(found.cases, found.responses, strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        *[(f"ragas{end}", 3) for end in (".jsonl", ".csv", "-pandas.csv", "-numpy.csv")],
        ("deepeval.json", 3),
        ("deepeval.jsonl", 2),
        ("deepeval.csv", 2),
    ],
)
def test_a_real_file_loads_with_every_context_intact(name, rows):
    found = read(PEERS / name)
    assert content_of(found) == CONTENT[:rows]
    assert found.warnings == ""


def test_llamaindex_answers_come_from_its_predictions_file():
    found = read(PEERS / "llamaindex.json", responses=PEERS / "llamaindex-predictions.json")
    assert content_of(found) == CONTENT


def test_ragas_ids_match_whether_numbers_or_text():
    found = read(PEERS / "ragas.csv")
    assert [context.id for context in found.responses[0].contexts] == ["7", "8"]
    assert found.cases[0].relevant == {"7": 1.0}


def test_old_ragas_columns_and_hop_marks():
    row = {
        "question": "Q",
        "answer": "A",
        "contexts": ["C"],
        "ground_truths": ["R", "S"],
        "reference_contexts": ["<1-hop>\n\nTea is hot."],
    }
    (case,) = read([row]).cases
    assert (case.references, case.evidence) == (["R", "S"], ["Tea is hot."])


@pytest.mark.parametrize("name", ["deepeval-table.csv", "deepeval-table.jsonl"])
def test_a_markdown_table_in_deepevals_joined_lists_is_ambiguous(name):
    message = refusal(PEERS / name)
    assert "is ambiguous" in message
    assert "--list-separator none" in message
    assert texts(read(PEERS / name, list_separator="none").responses[2]) == CONTENT[2]["contexts"]


def test_deepeval_sources_metadata_and_camel_case():
    row = {
        "input": "Q",
        "actualOutput": "A",
        "retrievalContext": ["deepeval_source=tea.md,deepeval_context=Tea is hot."],
        "additionalMetadata": {"team": "tea"},
    }
    found = read([row])
    assert found.responses[0].contexts == [Context("Tea is hot.", source="tea.md")]
    assert (
        read(PEERS / "deepeval.csv").cases[0].metadata == found.cases[0].metadata == {"team": "tea"}
    )


@pytest.mark.parametrize(
    "name", ["ragas-conversation.jsonl", "deepeval-conversation.json", "deepeval-conversation.csv"]
)
def test_a_conversation_is_one_case_per_reply_in_one_group(name):
    found = read(PEERS / name)
    first, second = found.cases
    assert [response.answer for response in found.responses] == [
        row["answer"] for row in CONTENT[:2]
    ]
    assert (first.history, first.group) == ([], second.group)
    assert second.history == [Turn("user", first.question), Turn("assistant", "About 80 °C.")]
    assert second.group is not None


def test_an_azure_conversation_keeps_each_replys_context():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hot?"},
        {"role": "assistant", "content": "Yes", "context": "Tea is hot."},
        {"role": "user", "content": [{"type": "text", "text": "How hot?"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "80"},
        {"role": "assistant", "content": "80 °C"},
    ]
    found = read([{"id": "c", "conversation": {"messages": messages}, "ground_truth": "80"}])
    assert [(case.id, case.group, case.references) for case in found.cases] == [
        ("c-1", "c", []),
        ("c-2", "c", ["80"]),
    ]
    assert [response.contexts for response in found.responses] == [[Context("Tea is hot.")], None]
    assert found.cases[1].history == [Turn("user", "Hot?"), Turn("assistant", "Yes")]


def test_an_azure_row_has_one_context_even_with_bars():
    found = read([{"query": "Q", "response": "A", "context": "a|b", "ground_truth": "R"}])
    assert (texts(found.responses[0]), found.cases[0].evidence) == (["a|b"], [])


def test_azure_documents_are_ranked_by_score():
    row = {
        "query": "Q",
        "retrieval_ground_truth": [{"document_id": "1", "query_relevance_label": 4}],
        "retrieved_documents": [
            {"document_id": "2", "relevance_score": 1.5},
            {"document_id": "1", "relevance_score": 9},
        ],
    }
    found = read([row])
    assert found.cases[0].relevant == {"1": 4.0}
    assert [context.id for context in found.responses[0].contexts] == ["1", "2"]


def test_bedrock_turns_with_references_and_collected_answers():
    def text(words):
        return {"content": [{"text": words}]}

    results = {"retrievalResults": [{"name": "d1", "content": {"text": "Tea is hot."}}]}
    turns = [
        {"prompt": text("Hot?"), "output": {"text": "Yes", "retrievedPassages": results}},
        {
            "inputRecord": {"prompt": text("How hot?"), "referenceResponses": [text("80 °C")]},
            "output": {"retrievedResults": results},
        },
    ]
    found = read([{"conversationTurns": turns}])
    assert [case.references for case in found.cases] == [[], ["80 °C"]]
    assert found.cases[1].history == [Turn("user", "Hot?"), Turn("assistant", "Yes")]
    assert [response.answer for response in found.responses] == ["Yes", None]
    assert found.responses[1].contexts == [Context("Tea is hot.", "d1")]


@pytest.mark.parametrize(
    "content",
    [
        '[{"inputs": {"q": "Hot?"}, "outputs": {"a": "Yes"}}]',
        '{"inputs": {"question": "Hot?", "lang": "en"}, "outputs": {"answer": "Yes"}}',
        '{"inputs": {"messages": [["user", "Hot?"]]}, "outputs": {"output": "Yes"}}',
        "input_q,output_a\nHot?,Yes\n",
    ],
)
def test_a_langsmith_examples_outputs_are_the_reference(save, content):
    found = read(save(content))
    assert (found.cases[0].question, found.cases[0].references) == ("Hot?", ["Yes"])
    assert found.responses[0].answer is None


def test_a_langsmith_experiments_outputs_are_the_answer(save):
    header = "inputs.q,outputs.a,reference.a,feedback.correct,example_id,id,error"
    found = read(save(f"{header}\nHot?,No,Yes,0,e1,r1,\n"))
    assert (found.cases[0].references, found.responses[0].answer) == (["Yes"], "No")
    assert found.cases[0].metadata == {"feedback.correct": 0, "example_id": "e1", "run_id": "r1"}


def test_langsmith_keys_that_say_nothing_have_to_be_mapped():
    rows = [{"inputs": {"a": "Hot?", "b": "en"}, "outputs": None}]
    assert '"inputs.a", "inputs.b"' in refusal(rows)
    assert read(rows, columns={"question": "inputs.a"}).cases[0].question == "Hot?"


def test_promptfoo_assertions_become_labels(save):
    config = """
prompts: ['{{query}}']
defaultTest:
  assert: [{type: icontains, value: tea}]
tests:
  - description: heat
    vars: {query: Hot?, wanted: 'Yes', context: file://load.py}
    assert:
      - {type: equals, value: '{{wanted}}'}
      - {type: contains-all, value: [hot, 80]}
      - {type: javascript, value: output.length < 9}
"""
    found = read(save(config))
    (case,) = found.cases
    assert (case.question, case.references) == ("Hot?", ["Yes"])
    assert case.expected_keywords == ["tea", "hot", "80"]
    assert found.responses[0].contexts is None
    assert '"javascript"' in found.warnings
    assert "file://" in found.warnings


def test_promptfoo_csv(save):
    header = "ask,__expected1,__expected2,__metadata:tags[]"
    cases = read(
        save(f'{header}\nHot?,similar(0.8):Yes,contains: tea,"a,b"\nWhen?,Note: 9,is-json,')
    ).cases
    assert [case.references for case in cases] == [["Yes"], ["Note: 9"]]
    assert (cases[0].expected_keywords, cases[0].metadata) == (["tea"], {"tags": ["a", "b"]})


@pytest.mark.parametrize(
    ("cell", "references"),
    [
        *[(cell, []) for cell in ("finish-reason:stop", "word-count:5", "guardrails", "pi:Kind?")],
        *[(cell, []) for cell in ("perplexity-score(0.5)", "trajectory:tool-used:find")],
        ("similar:dot(0.8):Yes", ["Yes"]),
        ("e-mail: help desk", ["e-mail: help desk"]),
    ],
)
def test_promptfoo_csv_tells_types_from_expected_text_and_keeps_outputs(save, cell, references):
    found = read(save(f"ask,__expected,__providerOutput\nHot?,{cell},Very"))
    assert (found.cases[0].references, found.responses[0].answer) == (references, "Very")


@pytest.mark.parametrize(
    "location",
    [
        {"type": "S3", "s3Location": {"uri": "here"}},
        {"type": "WEB", "webLocation": {"url": "here"}},
        {"type": "CUSTOM", "customDocumentLocation": {"id": "here"}},
    ],
)
def test_a_bedrock_passage_of_any_connector_has_its_source_and_id(location):
    passage = {"content": {"text": "Tea."}, "location": location}
    passage["metadata"] = {"x-amz-bedrock-kb-chunk-id": "k1"}
    output = {"retrievedPassages": {"retrievalResults": [passage]}}
    turn = {"prompt": {"content": [{"text": "Hot?"}]}, "output": output}
    (response,) = read([{"conversationTurns": [turn]}]).responses
    assert response.contexts == [Context("Tea.", "k1", "here")]


def test_promptfoo_tests_in_another_file_are_not_followed(save):
    assert "Pass that file" in refusal(save("providers: [x]\ntests: file://tests.py\n"))


def test_squad_gives_references_a_passage_and_unanswerable_questions(save):
    asked = [
        {"id": "q1", "question": "How?", "answers": [{"text": "hot"}, {"text": "hot"}]},
        {
            "id": "q2",
            "question": "Why?",
            "answers": [],
            "is_impossible": True,
            "plausible_answers": [{"text": "hot"}],
        },
    ]
    article = {"title": "Tea", "paragraphs": [{"context": "Tea is hot.", "qas": asked}]}
    first, second = read(save({"version": "v2.0", "data": [article]})).cases
    assert (first.references, first.evidence, first.category) == (["hot"], ["Tea is hot."], "Tea")
    assert (second.references, second.evidence, second.expected_status) == ([], [], "not_in_docs")
    flat = {"id": "q1", "title": "Tea", "context": "Tea is hot.", "question": "How?"}
    assert read([flat | {"answers": {"text": ["hot"], "answer_start": [7]}}]).cases == [first]


def test_a_beir_folder_gives_the_queries_of_one_split(save):
    save('{"_id": "1", "text": "Hot?"}\n{"_id": "2", "text": "Cold?"}\n', "beir/queries.jsonl")
    save("query-id\tcorpus-id\tscore\n1\td7\t2\n1\td8\t0\n", "beir/qrels/test.tsv")
    save("query-id\tcorpus-id\tscore\n2\td9\t1\n", "beir/qrels/dev.tsv")
    (case,) = read("beir").cases
    assert (case.id, case.question, case.relevant_sources) == ("1", "Hot?", {"d7": 2.0, "d8": 0.0})
    assert [case.id for case in read("beir", sheet="dev").cases] == ["2"]


def test_top_level_yaml_keys_are_categories(save):
    text = """
multi_hop_queries:
  - query: Which suppliers ship parts used in the X2?
    expected_mode: local
    expected_keywords: [Norda, Keel]
    reference_answer: Norda and Keel.
    hop_depth: 2
simple:
  - query: Who makes the X2?
"""
    first, second = read(save(text)).cases
    assert (first.category, second.category) == ("multi_hop", "simple")
    assert first.expected_labels == {"mode": ["local"]}
    assert first.expected_keywords == ["Norda", "Keel"]
    assert (first.references, first.metadata) == (["Norda and Keel."], {"hop_depth": 2})


def test_a_golden_with_only_an_input_and_a_context_is_gold(save):
    found = read(save({"input": "Hot?", "context": "Tea is hot.|Ice is not."}))
    assert found.cases[0].evidence == ["Tea is hot.", "Ice is not."]
    assert found.responses[0].contexts is None


def test_a_langchain_result_with_the_same_keys_and_an_answer_is_retrieved():
    found = read([{"input": "Hot?", "context": "a|b", "answer": "Yes"}])
    assert (found.cases[0].evidence, texts(found.responses[0])) == ([], ["a|b"])


def test_llamaindex_queries_keep_their_relevant_nodes(save):
    pairs = {"queries": {"u": "Hot?"}, "corpus": {"n": "Tea"}, "relevant_docs": {"u": ["n"]}}
    (case,) = read(save(pairs)).cases
    assert (case.id, case.question, case.relevant) == ("u", "Hot?", {"n": 1.0})


def test_a_sharegpt_conversation():
    turns = [{"from": "human", "value": "Hot?"}, {"from": "gpt", "value": "Yes"}]
    found = read([{"conversations": turns}])
    assert (found.cases[0].question, found.responses[0].answer) == ("Hot?", "Yes")


def test_beir_ids_may_hold_spaces_and_a_judgment_may_be_repeated(save):
    save('{"_id": "1", "text": "Hot?"}\n', "beir/queries.jsonl")
    save("query-id\tcorpus-id\tscore\r\n" + "1\tGreen tea\t1\r\n" * 2, "beir/qrels/test.tsv")
    assert read("beir").cases[0].relevant_sources == {"Green tea": 1.0}


@pytest.mark.parametrize(
    "text",
    [
        "categories:\n  billing: [{query: A}]\n  ops: [{query: B}]",
        "billing:\n  about: Money\n  queries: [{query: A}]\nops:\n  queries: [{query: B}]",
        "categories:\n- {name: billing, questions: [A]}\n- {name: ops, questions: [{query: B}]}",
        "- {category: billing, questions: [{query: A}]}\n- {category: ops, questions: [B]}",
        "suite:\n  categories:\n    billing: [{query: A}]\n    ops: [{query: B}]",
    ],
)
def test_categories_may_lie_deeper(save, text):
    cases = read(save(text)).cases
    assert [(case.category, case.question) for case in cases] == [("billing", "A"), ("ops", "B")]


def test_a_lone_wrapper_is_no_category_and_a_nested_split_is_kept(save):
    (case,) = read(save("evaluation:\n  name: Tea\n  test_cases: [{query: A}]")).cases
    assert (case.category, case.question) == (None, "A")
    text = "development:\n  ops: [{query: A}]\nheld_out:\n  ops: [{query: B}]"
    assert [case.split for case in read(save(text)).cases] == ["development", "held_out"]
