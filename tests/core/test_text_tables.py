from ragmeter.records.summary import Table
from ragmeter.reports.blocks import to_text


def lines(rows, width):
    return to_text([Table("", rows)], width).splitlines()


def test_a_heading_wraps_before_any_cell_does():
    rows = [{"metric": "source_coverage", "interval": "0.094 to 0.992", "share passing": 0.5}]
    assert lines(rows, 40) == [
        "metric           interval          share",
        "                                 passing",
        "source_coverage  0.094 to 0.992    0.500",
    ]


def test_prose_wraps_before_a_name_is_broken():
    rows = [{"metric": "judge_citation_support", "reason": "the cited passage says less"}]
    assert lines(rows, 40)[1:] == [
        "judge_citation_support  the cited",
        "                        passage says",
        "                        less",
    ]


def test_a_word_longer_than_the_line_is_broken_and_kept_whole():
    drawn = lines([{"id": "x" * 5000, "n": 1}], 40)
    assert max(map(len, drawn)) <= 40
    assert "".join(drawn).count("x") == 5000
