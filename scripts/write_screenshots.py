"""Write the README's screenshots, from the reports of a real run of the demo.

    python scripts/write_screenshots.py

It needs Chromium on PATH. The pages use the Inter font if it is installed (Debian's fonts-inter).
"""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

import ragmeter
from ragmeter.engine.plan import Options
from ragmeter.engine.report import Report
from ragmeter.project.demo import run_demo

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
WIDTH, SCALE = 1280, 1.25


def show(page: Page, report: Report, file: Path, height: int, place: str = "") -> None:
    file.write_text(report.to_html(), encoding="utf-8")
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.goto(file.as_uri() + place)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with TemporaryDirectory() as name:
        folder = Path(name)
        demo = run_demo(folder / "demo", Options())
        gated = replace(demo.worse, gate=ragmeter.gate(demo.worse, baseline=demo.baseline))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(device_scale_factor=SCALE)

            show(page, gated, folder / "overview.html", 782)
            page.wait_for_selector(".answers")
            page.screenshot(path=IMAGES / "overview.png")

            show(page, demo.collected, folder / "case.html", 564, "#case=refund-window")
            page.click(".claim.bad")
            page.screenshot(path=IMAGES / "case.png")


if __name__ == "__main__":
    main()
