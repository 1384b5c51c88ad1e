import asyncio
import json

import pytest

from ragmeter.errors import InputError, RagmeterError


@pytest.mark.parametrize(
    ("question", "answer", "source"),
    [
        ("When does a shared link expire?", "expires after 14 days", "sharing.md"),
        ("What is the minimum password length?", "at least 14 characters", "security.md"),
        ("How much does the Studio plan cost?", "Plan: Studio, Price: $24,", "plans.md"),
        ("How do I install the agent on Ubuntu?", "sudo apt install lantern-agent", "install.md"),
        ("How do I remove the agent?", "3. Run `lantern-agent purge`.", "install.md"),
        ("When is support open?", "Monday to Friday", "support.txt"),
        ("How long does an account stay locked?", "after 20 minutes", "security.md"),
    ],
)
def test_the_answer_is_the_passage_with_what_it_needs(pipeline, docs, question, answer, source):
    reply = pipeline(corpus=docs).ask(question)
    assert answer in reply.answer
    assert len(reply.answer) < 160
    assert (reply.status, reply.sources) == ("answered", [source])


@pytest.mark.parametrize(
    "question",
    [
        "What does error E99 mean?",
        "How much does the Enterprise plan cost?",
        "Who founded Lanternbox?",
    ],
)
def test_weak_evidence_is_declined_and_the_contexts_are_still_returned(pipeline, docs, question):
    reply = pipeline(corpus=docs).ask(question)
    assert (reply.status, reply.source_ids) == ("not_in_docs", [])
    assert reply.contexts


@pytest.mark.parametrize("question", ["Wer zahlt?", "?!", "the"])
def test_a_question_that_shares_no_word_retrieves_nothing(pipeline, docs, question):
    reply = pipeline(corpus=docs).ask(question)
    assert (reply.status, reply.contexts) == ("not_in_docs", [])


def test_an_empty_corpus_declines(pipeline, tmp_path):
    (tmp_path / "none").mkdir()
    empty = pipeline(corpus=tmp_path / "none", source_first=2)
    assert empty.ask("Which port?").status == "not_in_docs"
    assert empty.ask("What topics do the documents cover?").status == "not_in_docs"


def test_scripts_without_spaces_and_other_languages_are_searched(pipeline, tmp_path):
    rows = {
        "1": "东京是日本的首都。人口很多。",
        "2": "北京是中国的首都。历史很长。",
        "3": "Die Häuser sind rot.",
    }
    corpus = tmp_path / "corpus.jsonl"
    corpus.write_text("\n".join(json.dumps({"id": k, "text": text}) for k, text in rows.items()))
    assert pipeline(corpus=corpus).ask("中国的首都是哪里？").answer == "北京是中国的首都。"
    assert pipeline(corpus=corpus, language="german").ask("Ist das Haus rot?").sources == ["3"]


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("Morning! My sister recommended this gadget. Which port does the agent use?", "7410"),
        ("When does a shared link expire? Our quarterly audit starts tomorrow.", "14 days"),
        ("We are on the Agency plan. How many seats are there?", "Seats: 50"),
    ],
)
def test_sentences_around_the_question_can_help_but_do_not_cause_a_refusal(
    pipeline, docs, message, answer
):
    assert answer in pipeline(corpus=docs).ask(message).answer


def test_a_follow_up_is_searched_with_the_turn_before_it(pipeline, docs):
    history = [{"role": "user", "content": "What is the trash?"}]
    assert "45 days" in pipeline(corpus=docs).ask("How long do files stay in it?", history).answer


def test_a_fixed_budget_cuts_the_contexts_and_keeps_the_ranking(pipeline, docs):
    reply = pipeline(corpus=docs, chunk_size=200, k=8, budget=3).ask("How many days do files stay?")
    assert (len(reply.contexts), len(reply.retrieved)) == (3, 8)
    assert reply.contexts == reply.retrieved[:3]


def test_the_adaptive_budget_is_small_when_sure_and_large_when_not(pipeline, docs):
    adaptive = pipeline(corpus=docs, chunk_size=200, k=10, budget="adaptive")
    assert len(adaptive.ask("How many days do deleted files stay in the trash?").contexts) == 2
    assert len(adaptive.ask("Is a workspace file or plan portable for days offline?").contexts) == 5


def test_compression_keeps_the_answer_and_the_sources(pipeline, docs):
    question = "How many days do deleted files stay in the trash?"
    whole = pipeline(corpus=docs).ask(question)
    short = pipeline(corpus=docs, compress=True).ask(question)
    assert [(c.id, c.source) for c in short.contexts] == [(c.id, c.source) for c in whole.contexts]
    assert short.retrieved == whole.contexts
    assert sum(len(c.text) for c in short.contexts) < sum(len(c.text) for c in whole.contexts) / 2
    assert short.answer == "Deleted files stay in the trash for 45 days."


def test_source_first_takes_chunks_only_from_the_best_documents(pipeline, docs):
    question = "How many days does the agent keep logs?"
    plain = pipeline(corpus=docs, chunk_size=200).ask(question)
    first = pipeline(corpus=docs, chunk_size=200, source_first=1).ask(question)
    assert len({context.source for context in plain.contexts}) > 1
    assert {context.source for context in first.contexts} == {"install.md"}
    assert first.labels["strategy"] == "source_first+bm25"


@pytest.mark.models
def test_the_models_find_a_passage_that_shares_no_word_with_the_question(pipeline, docs):
    question = "Is my cash reimbursed?"
    assert pipeline(corpus=docs, chunk_size=300).ask(question).contexts == []
    reply = pipeline(corpus=docs, chunk_size=300, retriever="hybrid", rerank=True).ask(question)
    assert "ask for a refund" in reply.contexts[0].text
    assert reply.labels == {"route": "documents", "task": "lookup", "strategy": "hybrid+rerank"}
    assert list(reply.timings) == ["plan", "embed", "retrieve", "rerank", "answer"]


@pytest.mark.models
def test_a_low_reranker_score_alone_is_no_reason_to_decline(pipeline, docs):
    reply = pipeline(corpus=docs, rerank=True).ask("What is the minimum password length?")
    assert reply.contexts[0].score < 0
    assert reply.answer == "Passwords must have at least 14 characters."


def test_it_answers_inside_a_running_event_loop(pipeline, docs):
    async def notebook():
        return pipeline(corpus=docs).ask("Which port does the agent use?")

    assert "7410" in asyncio.run(notebook()).answer


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chunk_size": 100, "chunk_overlap": 80}, "at most half of chunk_size"),
        ({"language": "klingon"}, '"klingon" is not one of'),
        ({"index": "../up"}, "index"),
        ({"budget": 0}, "budget"),
        ({"generator": {"model": "m", "retries": 2}}, "generator cannot have retries"),
        ({"qdrant_url": "http://127.0.0.1:6333"}, 'needs vector_store = "qdrant"'),
    ],
)
def test_bad_settings_are_refused_by_name(pipeline, settings, message):
    with pytest.raises(InputError, match=message):
        pipeline(**settings)


def test_asking_too_early_too_late_or_without_a_question_says_so(pipeline, docs):
    unfilled = pipeline()
    with pytest.raises(RagmeterError, match="Call ingest"):
        unfilled.ask("Which port?")
    unfilled.ingest(docs)
    for question in (" ", "port \udcff", None):
        with pytest.raises(RagmeterError, match="The question"):
            unfilled.ask(question)
    unfilled.close()
    with pytest.raises(RagmeterError, match="closed"):
        unfilled.ask("Which port?")
