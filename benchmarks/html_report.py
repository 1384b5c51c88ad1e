"""Time writing, opening and filtering a large HTML report, and paging through it in the viewer.

    python benchmarks/html_report.py XQUAD_FOLDER [--cases 10000]

Every case gets five contexts of its own, each one of XQuAD's paragraphs, so that nothing in the
file can be shared. "And filtered" runs from the same start as "overview", and includes reading the
whole file. It needs Chromium on PATH.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from time import perf_counter, process_time
from typing import Any

from playwright.sync_api import Browser, sync_playwright

import ragmeter
from ragmeter.viewer.server import Viewer

REPEATS = 5


def rows(folder: Path, count: int) -> Iterator[dict[str, Any]]:
    corpus, cases = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in ("corpus.jsonl", "cases.jsonl")
    )
    for at in range(count):
        case = cases[at % len(cases)]
        passages = [corpus[(at * 5 + rank) % len(corpus)] for rank in range(5)]
        yield {
            **case,
            "id": f"case-{at}",
            "answer": f"The answer is {case['references'][0] if at % 5 else 'something else'}.",
            "contexts": [{"source": p["id"], "text": f"{p['text']} ({at})"} for p in passages],
        }


def seconds(browser: Browser, work: Callable[[], object]) -> tuple[float, float]:
    """Return the wall time, and the CPU time of this process and all of Chromium's."""
    session = browser.new_browser_cdp_session()

    def spent() -> dict[int, float]:
        processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
        return {0: process_time()} | {each["id"]: each["cpuTime"] for each in processes}

    before, start = spent(), perf_counter()
    work()
    wall = perf_counter() - start
    return wall, sum(cpu - before.get(pid, 0) for pid, cpu in spent().items())


def show(doing: str, times: Sequence[tuple[float, float]]) -> None:
    wall, cpu = map(median, zip(*times, strict=True))
    print(f"{doing:<22}{wall:6.2f} s, CPU {cpu:5.2f} s; the first time {times[0][0]:.2f} s")


def visit(browser: Browser, address: str, wanted: str) -> list[tuple[float, float]]:
    """Time a new tab's way to the overview, and on to one failing case that is searched for."""
    page = browser.new_page()

    def open_it() -> None:
        page.goto(address, wait_until="commit")
        page.wait_for_selector(".answers")

    def filter_it() -> None:
        page.click("#tabs >> text=Cases")
        page.select_option("[aria-label=Outcome]", "failed")
        page.fill("[aria-label=Search]", wanted)
        page.wait_for_selector(f".case-id:text-is('{wanted}')")
        page.wait_for_load_state()

    opened, filtered = seconds(browser, open_it), seconds(browser, filter_it)
    page.close()
    return [opened, (opened[0] + filtered[0], opened[1] + filtered[1])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xquad", type=Path)
    parser.add_argument("--cases", type=int, default=10_000)
    args = parser.parse_args()
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, file = Path(name), Path(name) / "report.html"
        metrics = ["source_hit@5", "source_mrr", "answer_match", "token_f1"]
        report = ragmeter.evaluate(rows(args.xquad, args.cases), metrics=metrics, out=folder / "a")
        last_failing = f"case-{(args.cases - 1) // 5 * 5}"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        show(
            "write the file",
            [seconds(browser, lambda: file.write_bytes(report.to_html().encode()))],
        )
        print(f"{args.cases:,} cases, {file.stat().st_size / 1e6:.0f} MB; medians of {REPEATS}")
        with Viewer(folder, 0) as viewer:
            Thread(target=viewer.serve_forever, daemon=True).start()
            for way, address in (("file", file.as_uri()), ("viewer", f"{viewer.url}#run=a")):
                visits = [visit(browser, address, last_failing) for _ in range(REPEATS)]
                opened, filtered = zip(*visits, strict=True)
                show(f"{way}: overview", opened)
                show(f"{way}: and filtered", filtered)
            viewer.shutdown()


if __name__ == "__main__":
    main()
