import json

import pytest
from support.fake_server import FakeServer, Reply, html, refused_url

from ragmeter.cli.main import main

TOKEN = "ghs_not_a_real_token"


class GitHub:
    """The comments of pull request 7, a hundred to a page."""

    def __init__(self, bodies=(), writable=True):
        self.comments = [{"id": at, "body": body} for at, body in enumerate(bodies, 1)]
        self.writable = writable

    def __call__(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply({"message": "Bad credentials"}, 401)
        if request.method == "GET":
            return self.page(request)
        if not self.writable:
            return Reply({"message": f"Resource not accessible by {TOKEN}"}, 403)
        if len(request.json["body"]) > 65_536:
            return Reply({"message": "Validation Failed"}, 422)
        if request.method == "POST" and request.path == "/repos/acme/rag/issues/7/comments":
            self.comments.append({"id": len(self.comments) + 1, **request.json})
            return Reply(self.comments[-1], 201)
        comment = self.comments[int(request.path.split("/repos/acme/rag/issues/comments/")[1]) - 1]
        comment.update(request.json)
        return comment

    def page(self, request):
        number = int(request.query.partition("&page=")[2] or 1)
        following = f"http://{request.headers['Host']}{request.path}?per_page=100&page={number + 1}"
        more = {"Link": f'<{following}>; rel="next"'} if len(self.comments) > number * 100 else {}
        return Reply(self.comments[(number - 1) * 100 : number * 100], headers=more)


@pytest.fixture
def comment(tmp_path, monkeypatch):
    """Run the command in a pull request's job, and return its exit code and the job summary."""
    event, summary = tmp_path / "event.json", tmp_path / "summary.md"
    event.write_text(json.dumps({"pull_request": {"number": 7}}))
    summary.touch()
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(event))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/rag")
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)

    def run(url, text, *flags):
        monkeypatch.setenv("GITHUB_API_URL", url)
        (tmp_path / "gate.md").write_text(text, encoding="utf-8")
        code = main(["comment", str(tmp_path / "gate.md"), *flags])
        return code, summary.read_text(encoding="utf-8")

    return run


def test_a_second_report_replaces_the_first_even_on_a_later_page(comment):
    github = GitHub(["> <!-- ragmeter: ragmeter -->\n> quoted"] + ["Looks good"] * 230)
    with FakeServer(github) as server:
        assert comment(server.url, "first") == (0, "")
        assert comment(server.url, "second") == (0, "")
    assert len(github.comments) == 232
    assert github.comments[-1]["body"] == "<!-- ragmeter: ragmeter -->\nsecond"


def test_each_key_keeps_its_own_comment(comment):
    github = GitHub()
    with FakeServer(github) as server:
        for key, text in [("docs-en", "a"), ("docs", "b"), ("docs-en", "c")]:
            comment(server.url, text, "--key", key)
    assert [each["body"][-1] for each in github.comments] == ["c", "b"]


def test_a_long_report_is_cut_to_both_limits_at_the_end_of_a_line(comment):
    github = GitHub()
    with FakeServer(github) as server:
        code, summary = comment(server.url, "| 答案 😀 |\n" * 100_000, "--summary")
    body = github.comments[0]["body"]
    assert code == 0
    assert 65_000 < len(body.encode()) <= 65_536
    assert 1_040_000 < len(summary.encode()) <= 1_048_576
    assert "| 答案 😀 |\n\n*Cut short" in body


def test_a_read_only_token_falls_back_to_the_job_summary_once(comment, capsys):
    with FakeServer(GitHub(writable=False)) as server:
        assert comment(server.url, "the report", "--summary") == (0, "\nthe report\n")
    said = capsys.readouterr()
    assert "403" in said.err
    assert TOKEN not in said.out + said.err


@pytest.mark.parametrize("reply", [html, {"not": "a list"}, Reply(status=500)])
def test_a_broken_api_falls_back_to_the_job_summary(comment, reply):
    with FakeServer(lambda request: reply) as server:
        assert comment(server.url, "the report") == (0, "\nthe report\n")


def test_the_token_does_not_follow_a_link_to_another_server(comment):
    with FakeServer(lambda request: []) as other:
        link = Reply([], headers={"Link": f'<{other.url}/more>; rel="next"'})
        with FakeServer(lambda request: link) as server:
            assert comment(server.url, "the report") == (0, "\nthe report\n")
    assert other.requests == []


def test_a_push_writes_the_job_summary_and_calls_nothing(comment, tmp_path):
    (tmp_path / "event.json").write_text('{"ref": "refs/heads/main"}')
    with FakeServer(GitHub()) as server:
        assert comment(server.url, "the report") == (0, "\nthe report\n")
    assert server.requests == []


def test_a_report_that_went_nowhere_is_an_error(comment, monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY")
    assert comment(refused_url(), "the report") == (2, "")
    assert "GITHUB_STEP_SUMMARY" in capsys.readouterr().err
