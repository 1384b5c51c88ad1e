import pytest
from playwright.sync_api import expect, sync_playwright
from support.command import ragmeter
from support.pages import program


# Playwright keeps an event loop running in this thread, so it must not outlive a module.
@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab that fails its test on a console error, and lists what it asked for in `requested`."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.problems, page.requested = [], []
    page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()
    assert page.problems == []


@pytest.fixture
def show(page, tmp_path):
    """Run a command with --format html, and open what it wrote from the disk."""

    def show(*command, at=""):
        file = tmp_path / "page.html"
        done = ragmeter(*command, "--format", "html", "--output", file, cwd=tmp_path)
        assert done.code in (0, 1), done.err
        page.goto(file.as_uri() + at)
        page.wait_for_selector("h1", state="attached")
        return page

    return show
