"""The verdict at the top of a page, and the meanings under it, in Chromium."""

import pytest
from playwright.sync_api import expect
from support.headlines import HEADLINES, KINDS
from support.pages import viewing

# What the cards under the headline answer, first and last.
CARDS = {
    "worse": ("Gate failed", "Retrieval"),
    "retriever worse": ("Gate failed", "Retrieval"),
    "ceiling": ("latency_mean_ms", "latency_mean_ms"),
    "critical": ("A critical case", "A critical case"),
    "trials": ("6 of 9 trials passed", "Answering 3 of 3 failures"),
}


def open_report(page, report, folder):
    file = folder / "report.html"
    file.write_text(report.to_html(), "utf-8")
    page.goto(file.as_uri())


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_shows_the_headline_of_each_kind_of_run(kind, page, tmp_path):
    open_report(page, KINDS[kind](tmp_path), tmp_path)
    expect(page.locator(".headline")).to_have_text(HEADLINES[kind].replace("`", ""))
    if kind in CARDS:
        answers = page.locator(".big").all_text_contents()
        assert (answers[0], answers[-1]) == CARDS[kind]


def test_the_viewer_compares_in_the_same_words_and_lists_the_queries_that_fell(page, tmp_path):
    KINDS["retriever worse"](tmp_path)
    with viewing(tmp_path) as viewer:
        page.goto(f"{viewer.url}#base=before&candidate=after")
        compared = HEADLINES["retriever worse"].removeprefix("The gate failed. ")
        expect(page.locator(".headline")).to_have_text(compared)
        expect(page.locator(".falls .row").first).to_contain_text("Question 0?hit@5 1.000 → 0.000")


def test_a_tap_explains_a_diagnosis_or_a_metric(page, tmp_path):
    open_report(page, KINDS["no gate"](tmp_path), tmp_path)
    page.get_by_label("What retrieval_miss means").click()
    expect(page.locator(".meaning")).to_contain_text("lack the answer")
    page.keyboard.press("Escape")
    expect(page.locator(".meaning")).to_have_count(0)
    page.get_by_label("What answer_match means").click()
    expect(page.locator(".meaning")).to_contain_text("reference")
