"""A small run, a real browser and a viewer, for the tests of the pages."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

import ragmeter
from ragmeter.viewer.server import Viewer

METRICS = ["hit@2", "answer_match"]
PORT = {"id": "ports", "text": "The server listens on port 8080."}
LOGS = {"id": "logs", "text": "Logs are kept for 30 days."}
PLANS = {"id": "plans", "text": "The team plan costs 12 euros."}


def row(id, question, reference, relevant, answer, contexts, category):
    labels = {"references": [reference], "relevant": [relevant], "category": category}
    return {"id": id, "question": question, "answer": answer, "contexts": contexts, **labels}


ROWS = [
    row("port", "Which port?", "8080", "ports", "Port 8080.", [LOGS, PORT], "setup"),
    row("logs", "How long are logs kept?", "30 days", "logs", "A week.", [LOGS], "setup"),
    row("price", "What does it cost?", "12 euros", "plans", "It is free.", [PORT], "billing"),
    row("team", "Is there a team plan?", "yes", "plans", "No.", [LOGS], "billing"),
    row("euros", "Which currency?", "euros", "plans", "In euros.", [PLANS], "billing"),
]


def saved(folder, rows=ROWS, metrics=METRICS, **keywords):
    """By default 2 cases pass, 2 are retrieval misses and 1 is a wrong answer."""
    return ragmeter.evaluate(rows, metrics=metrics, out=folder, **keywords)


def numbered(count, failing):
    """Return rows of which those whose number is in `failing` fail."""
    return [
        {"id": f"q{n}", "question": f"Number {n}?", "references": ["yes"], "answer": answer}
        for n in range(count)
        for answer in ["no" if n in failing else "yes"]
    ]


def program(*names):
    """Return the path of a program, or skip the test."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not on PATH")


@contextmanager
def viewing(folder, port=0):
    with Viewer(folder, port) as viewer:
        thread = threading.Thread(target=viewer.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield viewer
        finally:
            viewer.shutdown()
            thread.join()


def request(port, path, body=None, **headers):
    """Return the status and the text of a reply. With a body, it is a POST of JSON."""
    sent = {name.replace("_", "-"): value for name, value in headers.items()}
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        if body is None:
            connection.request("GET", path, headers=sent)
        else:
            sent = {"Content-Type": "application/json"} | sent
            connection.request("POST", path, json.dumps(body), sent)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


def serious_findings(page):
    from axe_playwright_python.sync_playwright import Axe

    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((r) => r.violations)")
    return [
        (each["id"], each["nodes"][0]["html"])
        for each in violations
        if each["impact"] in ("serious", "critical")
    ]


def assert_usable(page):
    """Check the page wide and light, then narrow and dark."""
    assert serious_findings(page) == []
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    assert serious_findings(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="light")
