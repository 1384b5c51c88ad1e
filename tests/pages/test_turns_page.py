from playwright.sync_api import expect

import ragmeter


def test_a_turns_page_shows_the_earlier_turns_in_order(show, tmp_path):
    def ask(question, history):
        return f"{question}, after {len(history)} messages"

    cases = [{"id": "c", "turns": ["One", "Two", "Three"]}]
    ragmeter.evaluate(cases, target=ask, metrics=["refusal_rate"], out=tmp_path / "run")
    page = show("report", "run", at="#case=c-3")
    expect(page.locator("div.turn .rendered")).to_have_text(
        ["One", "One, after 0 messages", "Two", "Two, after 2 messages"]
    )
    expect(page.locator("p.case-head")).to_contain_text("turn 3 of 3 in c")
