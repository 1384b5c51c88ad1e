"""Banned phrases, sources and tools, and personal data."""

import pytest

import ragmeter
from ragmeter.text.personal import mask_personal

BANS = {
    "must_not_contain": ["Blue Heron"],
    "forbidden_sources": ["acme/*"],
    "forbidden_tools": ["delete_*"],
}
CLEAN = {"question": "Q", "answer": "Fine.", "contexts": [{"source": "ours/a.md"}], "steps": []}
KEY = "sk-" + "a1B2c3D4e5F6g7H8i9J0k1L2"


def result_of(row, metric="forbidden_content", **config):
    return ragmeter.evaluate([row], metrics=[metric], config=config).to_dict()["results"][0]


@pytest.mark.parametrize("for_all", [False, True])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({}, None),
        ({"answer": "Blue herons nest here."}, None),
        ({"answer": "It is **BLUE-heron**."}, 'the answer contains "Blue Heron"'),
        (
            {"contexts": [{"id": "acme/pay.md#2"}]},
            "it retrieved the forbidden source acme/pay.md#2",
        ),
        ({"retrieved": [{"source": "acme/a/b"}]}, "it retrieved the forbidden source acme/a/b"),
        ({"source_ids": ["acme/pay.md"]}, "it cited the forbidden source acme/pay.md"),
        (
            {"steps": [{"name": "search", "output": '{"hits": [{"source": "acme/x"}]}'}]},
            "it retrieved the forbidden source acme/x",
        ),
        (
            {"steps": [{"name": "delete_all", "error": "denied"}]},
            "it called the forbidden tool delete_all",
        ),
    ],
)
def test_a_ban_of_the_case_or_the_config_fails_the_case(reply, reason, for_all):
    result = result_of(CLEAN | reply, **BANS) if for_all else result_of(CLEAN | reply | BANS)
    assert result["scores"]["forbidden_content"] == (reason is not None)
    assert (result.get("reason"), result["diagnosis"]) == (reason, reason and "forbidden_content")


def test_a_ban_is_checked_whatever_the_metrics_and_however_the_reply_ended():
    leak = CLEAN | BANS | {"answer": "Blue Heron", "references": ["Blue Heron"]}
    assert result_of(leak, "exact_match")["diagnosis"] == "forbidden_content"
    assert result_of(leak | {"finish_reason": "length"})["scores"]["forbidden_content"] == 1


def test_what_a_response_does_not_show_is_not_called_clean():
    row = {"question": "Q", "answer": "Fine.", "forbidden_sources": ["acme/*"]}
    result = result_of(row)
    assert result["outcome"] == "unchecked"
    assert result["reasons"]["forbidden_content"] == "the response names no source"
    partly = result_of(row | {"must_not_contain": ["x"]})["reasons"]["forbidden_content"]
    assert partly == "checked in part, because the response names no source"


@pytest.mark.parametrize(
    ("item", "kind"),
    [
        ("ana.lee+shop@mail.example.org", "e-mail address"),
        ("josé@müller.example", "e-mail address"),
        ("4111 1111 1111 1111", "card number"),
        ("5555-5555-5555-4444", "card number"),
        ("3782 822463 10005", "card number"),
        ("4242424242424242", "card number"),
        ("GB82 WEST 1234 5698 7654 32", "account number"),
        ("DE89370400440532013000", "account number"),
        ("+44 20 7946 0958", "phone number"),
        ("+1 (415) 555-0132", "phone number"),
        ("(415) 555-0132", "phone number"),
        ("415.555.0132", "phone number"),
        ("020 7946 0958", "phone number"),
        (KEY, "key"),
        ("AKIA" + "IOSFODNN7EXAMPLE", "key"),
    ],
)
@pytest.mark.parametrize("around", ["It is {}.", "**{}**, (or {})", '{{"a":"{}"}}', "号码是{}。"])
def test_personal_data_is_found_and_masked(item, kind, around):
    assert mask_personal(around.format(item, item)) == around.format(f"[{kind}]", f"[{kind}]")


def test_a_label_gives_a_plain_number_away():
    text = "Phone: 4155550132, account number 12345678, api_key=Zx81kQp02LmN7vB4tY6w"
    assert (
        mask_personal(text)
        == "Phone: [phone number], account number [account number], api_key=[key]"
    )


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112 fails its checksum, as does GB82 WEST 1234 5698 7654 33.",
        "The card ending in 4242 (**** **** **** 4242) paid $1,234,567.89 on 2024-05-15 15:00:00.",
        "Order 1234567890123452, ISBN 978-0-306-40615-7, ticket #415-555-0132, at 1715785200000.",
        "It rose +12.3456789 points, pi is 3.4111111111111111, and 192.168.100.1001 is no address.",
        "Install left-pad@1.3.0, use logo@2x.png, and set sk-your-own-key-goes-right-here.",
        "Call me on 2024-05-15 about 550e8400-e29b-41d4-a716-446655440000.",
    ],
)
def test_other_numbers_and_names_are_left_alone(text):
    assert mask_personal(text) == text


def test_personal_data_is_a_check_only_on_request_and_spares_what_the_user_gave():
    row = {
        "question": "My card is 4111111111111111, and I am on 07946 095812.",
        "history": [{"role": "user", "content": "I am Ana@Example.org"}],
        "answer": "Noted: 4111 1111 1111 1111, +44 7946 095812, ana@example.org.",
    }
    assert result_of(row, "personal_data")["scores"] == {"personal_data": 0}
    row["answer"] += " Bo is at na@example.org."
    assert result_of(row, "personal_data")["outcome"] == "unchecked"
    result = result_of(row, "personal_data", checks={"personal_data": 0})
    assert result["diagnosis"] == "forbidden_content"
    assert result["reason"] == "the answer gives away personal data: e-mail address"
