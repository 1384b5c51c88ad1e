from datetime import date

import pytest


@pytest.mark.parametrize(
    ("query", "expected", "score"),
    [
        ("SELECT count(*) FROM orders", 4, 1),
        ("SELECT count(*) FROM orders", 5, 0),
        ("SELECT count(*) FROM orders WHERE false", 0, 1),
        ("SELECT 0.1::DOUBLE + 0.2::DOUBLE", 0.3, 1),
        ("SELECT 42", 42.0, 1),
        ("SELECT 42.0", 42, 1),
        ("SELECT sum(total) FROM orders", 35.31, 0),
        ("SELECT 1234567.89", 1234568.89, 0),
        ("SELECT 10000000000001", 10000000000002, 0),
        ("SELECT 1200.5", "1,200.50", 1),
        ("SELECT 7", "007", 0),
        ("SELECT '7'", 7, 0),
        ("SELECT NULL", 0, 0),
        ("SELECT NULL", "", 0),
        ("SELECT bool_and(paid) FROM orders", False, 1),
        ("SELECT bool_or(paid) FROM orders", "True", 1),
        ("SELECT 1", True, 0),
        ("SELECT true", 1, 0),
        ("SELECT min(customer) FROM orders", " ada", 1),
        ("SELECT min(customer) FROM orders", "Ad", 0),
        ("SELECT min(placed) FROM orders", "2024-01-05", 1),
        ("SELECT min(placed) FROM orders", date(2024, 1, 5), 1),
        ("SELECT min(placed) FROM orders", "2024-05-01", 0),
        ("SELECT TIMESTAMP '2024-01-05 00:00:00'", "2024-01-05", 1),
        ("SELECT TIMESTAMP '2024-01-05 09:00:00'", "2024-01-05", 0),
        ("SELECT TIMESTAMPTZ '2024-01-05 09:00:00+01'", "2024-01-05 08:00Z", 1),
        ("SELECT DISTINCT customer FROM orders", ["Cy", "Bo", "Ada"], 1),
        ("SELECT customer FROM orders", ["Cy", "Bo", "Ada"], 0),
        ("SELECT id, customer FROM orders WHERE id = 3", [3, "Bo"], 1),
        ("SELECT id, customer FROM orders WHERE id > 2", [[4, "Cy"], [3, "Bo"]], 1),
        ("SELECT id, customer FROM orders WHERE id = 3", 3, 0),
        ("SELECT id FROM orders", 1, 0),
    ],
)
def test_an_expected_value_is_compared_by_its_type(sql_match, query, expected, score):
    assert sql_match(query, expected_value=expected).value == score


@pytest.mark.parametrize(
    ("query", "reference", "score"),
    [
        ("VALUES (1), (1), (2)", "VALUES (1), (2)", 0),
        ("VALUES (1), (1), (2)", "VALUES (1), (2), (2)", 0),
        ("VALUES (2), (1)", "VALUES (1), (2)", 1),
        ("SELECT id AS x FROM orders", "SELECT id AS y FROM orders", 1),
        ("SELECT id, customer FROM orders", "SELECT id FROM orders", 0),
        ("SELECT 0.1::DOUBLE + 0.2::DOUBLE", "SELECT 0.3", 1),
        ("SELECT 42", "SELECT 42.0::DOUBLE", 1),
        ("SELECT NULL", "SELECT 0", 0),
        ("SELECT NULL", "SELECT ''", 0),
        ("SELECT NULL", "SELECT NULL::INT", 1),
        ("SELECT 'ada'", "SELECT 'Ada'", 0),
        ("SELECT true", "SELECT 1", 0),
        ("SELECT 'nan'::DOUBLE, 1", "SELECT 'nan'::DOUBLE, 1.0::DOUBLE", 1),
        ("SELECT [0.1::DOUBLE + 0.2]", "SELECT [0.3]", 1),
        ("VALUES (0.30000001, 1), (0.3, 2)", "VALUES (0.3, 1), (0.30000001, 2)", 1),
        ("SELECT range / 3 * 3 FROM range(20000) ORDER BY 1 DESC", "FROM range(20000)", 1),
    ],
)
def test_rows_are_compared_with_their_repeats_and_without_names(sql_match, query, reference, score):
    assert sql_match(query, reference_sql=reference).value == score


@pytest.mark.parametrize(
    ("reference", "score"),
    [
        ("SELECT id FROM orders", 1),
        ("SELECT id FROM orders ORDER BY id", 0),
        ("select id from orders order\n by 1 desc", 1),
        ("SELECT id FROM orders ORDER BY ALL", 0),
        ("SELECT id FROM orders ORDER BY placed, total DESC", 0),
        ("SELECT id FROM orders UNION SELECT 1 ORDER BY 1", 0),
        ("SELECT id FROM orders -- ORDER BY id", 1),
        ("SELECT id FROM orders WHERE customer <> 'ORDER BY id'", 1),
        ("SELECT id FROM (FROM orders ORDER BY id)", 1),
        ("SELECT row_number() OVER (ORDER BY id) FROM orders", 1),
    ],
)
def test_order_counts_only_when_the_outermost_reference_orders(sql_match, reference, score):
    query = "SELECT id FROM orders ORDER BY id DESC"
    assert sql_match(query, reference_sql=reference).value == score


@pytest.mark.parametrize("key", ["n", "2", "count(*)"])
def test_rows_that_tie_in_the_reference_may_come_in_either_order(sql_match, key):
    counts = "SELECT customer, count(*) AS n FROM orders GROUP BY 1 ORDER BY"
    scores = [
        sql_match(f"{counts} {order}", reference_sql=f"{counts} {key} DESC").value
        for order in ("n DESC, customer", "n DESC, customer DESC", "n, customer")
    ]
    assert scores == [1, 1, 0]


def test_a_miss_says_what_came_back(sql_match):
    assert sql_match("SELECT 3", expected_value=4).reason == "the query returns 3, not 4"
    broken = sql_match("SELECT price FROM orders", expected_value=4)
    assert broken.value == 0
    assert broken.reason.startswith(
        'the query does not run: Binder Error: Referenced column "price"'
    )


def test_a_response_without_sql_is_not_applicable(sql_match):
    score = sql_match(None, expected_value=4)
    assert (score.value, score.missing) == (None, None)
