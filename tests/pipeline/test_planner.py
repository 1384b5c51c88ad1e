import pytest

from ragmeter.pipeline.interface import Pipeline

ORDERS = """\
order_id,customer,plan,region,amount,ordered_on
1,Ames,Solo,Frankfurt,6,2025-01-10
2,Birch,Studio,Toronto,24,2025-03-02
3,Ames,Studio,Frankfurt,24,2025-03-20
4,O'Cole,Agency,Toronto,90,2026-01-05
5,Dune,Solo,Frankfurt,6,2026-02-11
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory, request):
    orders = tmp_path_factory.mktemp("tables") / "orders.csv"
    orders.write_text(ORDERS)
    with Pipeline(corpus=request.path.parent / "docs", sql={"tables": {"orders": orders}}) as made:
        yield made


@pytest.mark.parametrize(
    ("question", "route", "task"),
    [
        ("Which port does the agent use?", "documents", "lookup"),
        ("How many seats does the Studio plan have?", "documents", "lookup"),
        ("How much does the Agency plan cost?", "documents", "lookup"),
        ("Can I change the region of my workspace?", "documents", "lookup"),
        ("What is the difference between Solo and Studio?", "documents", "comparison"),
        ("Who wrote the summary for the board?", "documents", "lookup"),
        ("What topics do the documents cover?", "overview", "summary"),
        ("Give me an overview of the workspace.", "overview", "summary"),
        ("How many orders came from Toronto?", "sql", "aggregation"),
        ("Which plan is order 4 on?", "sql", "lookup"),
    ],
)
def test_questions_are_routed_and_labelled(shop, question, route, task):
    labels = shop.ask(question).labels
    assert (labels["route"], labels["task"]) == (route, task)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many orders are there?", "5"),
        ("How many Solo orders came from Frankfurt in 2025?", "1"),
        ("How many orders were placed in March 2025?", "2"),
        ("How many orders have an amount over 20?", "3"),
        ("How many different customers placed orders?", "4"),
        ("What is the total amount of O'Cole's orders?", "90"),
        ("What is the average order amount?", "30"),
        ("What is the highest order amount in Frankfurt?", "24"),
        ("Which region has the most orders?", "Frankfurt"),
        ("Which region has the highest total amount?", "Toronto"),
        ("What is the amount of order 2?", "24"),
        ("How many orders per region?", "| Frankfurt | 3 |\n| Toronto | 2 |"),
    ],
)
def test_plain_questions_about_a_table_need_no_provider(shop, question, answer):
    reply = shop.ask(question)
    assert reply.answer.split("--- |\n")[-1] == answer
    assert (reply.sources, reply.contexts[0].kind) == (["orders"], "table")
    assert reply.sql.startswith("SELECT")


def test_a_negation_is_declined_rather_than_ignored(shop):
    reply = shop.ask("How many orders are not from Toronto?")
    assert (reply.labels["route"], reply.status, reply.sql) == ("sql", "not_in_docs", None)


def test_an_overview_draws_on_every_document(shop):
    reply = shop.ask("What is this documentation about?")
    assert len(reply.sources) == 6
    assert "- Security: Files are encrypted at rest with AES-256." in reply.answer


def test_without_the_planner_everything_goes_to_the_documents(pipeline, docs):
    reply = pipeline(corpus=docs, planner=False).ask("What topics do the documents cover?")
    assert reply.labels["route"] == "documents"
