import pytest

from ragmeter.local.values import same_value

HOW_MUCH = "How much was it?"


@pytest.mark.parametrize(
    ("reference", "answer", "agrees"),
    [
        ("0.314", "It was 31.4%.", True),
        ("31.4%", "It was 31.4.", True),
        ("31.4%", "About 31%.", True),
        ("31.4%", "It was 3.14%.", False),
        ("31.4%", "It was 31.9%.", False),
        ("2", "It was 2.4.", False),
        ("$1.2 billion", "1,200 million", True),
        ("$1.2 billion", "It was $1.2bn.", True),
        ("$1.2 billion", "It was $1.2 million.", False),
        ("$5", "It was $5 million.", False),
        ("-5%", "It fell by 5%.", True),
        ("-5%", "It rose by 5%.", False),
        ("-1577", "It was $(1,577).", True),
        ("24 months", "Two years.", True),
        ("1.5 TB", "1,500 GB", True),
        ("15 basis points", "0.15 percentage points", True),
        ("$40", "It was a lot.", None),
        ("$38", "It went from $38 to $45.", False),
        ("$38", "Fees were $30 and tax $8 [2].\n\n30 + 8 = 38\n\nSo it was **$38**.", True),
        ("$30", "Fees were $30 and tax $8 [2].\n\n30 + 8 = 38\n\nSo it was **$38**.", False),
    ],
)
def test_figures_are_compared_as_numbers(reference, answer, agrees):
    assert same_value(HOW_MUCH, answer, reference) is agrees


def test_a_reference_may_be_in_the_scale_that_the_question_names():
    assert same_value("What was capex, in USD millions?", "It was $1.577 billion.", "$1577.00")


def test_a_version_is_not_rounded():
    assert same_value("Which version do I need?", "You need 3.1.", "3.11") is None


@pytest.mark.parametrize(
    ("answer", "agrees"),
    [
        ("No, it is 0.96.", True),
        ("The ratio is 0.96. So no, it is not.", True),
        ("Yes, it is 0.96.", False),
        ("No, the ratio is 0.41.", False),
    ],
)
def test_a_yes_or_no_must_agree(answer, agrees):
    assert same_value("Is the ratio healthy?", answer, "No. The ratio is 0.96.") is agrees
