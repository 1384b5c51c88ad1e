"""The recorder's rate and latency against a server that takes 100 ms, with the ledger on.

    python benchmarks/recording_speed.py [CASES]

Scoring overlaps the recording: first with the default text metrics, then with a metric that keeps
the interpreter busy all the time. A bare aiohttp loop makes the same calls for comparison.
"""

import asyncio
import json
import multiprocessing
import socket
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import aiohttp
from aiohttp import web

import ragmeter

CONCURRENCY, DELAY_S = 64, 0.1
IDEAL = CONCURRENCY / DELAY_S
PASSAGE = "The tower stands on the Champ de Mars in Paris, and was finished in 1889. " * 7
METRICS = ["hit@5", "mrr", "ndcg@5", "answer_match", "token_f1"]


def serve(listener: socket.socket) -> None:
    spans = []
    contexts = [{"id": str(rank), "text": PASSAGE[:500]} for rank in range(5)]
    reply = json.dumps({"answer": "It was finished in 1889.", "contexts": contexts}).encode()

    async def answer(request: web.Request) -> web.Response:
        start = time.perf_counter()
        await request.read()
        await asyncio.sleep(DELAY_S - (time.perf_counter() - start))
        spans.append((start, time.perf_counter()))
        return web.Response(body=reply)

    async def figures(_request: web.Request) -> web.Response:
        rate = len(spans) / (spans[-1][1] - spans[0][0])
        p50 = median(end - start for start, end in spans) * 1000
        spans.clear()
        return web.json_response([rate, p50])

    app = web.Application()
    app.add_routes([web.post("/", answer), web.get("/", figures)])
    web.run_app(app, sock=listener, print=None, access_log=None)


async def server_figures(url: str, bare_calls: int = 0) -> list[float]:
    """Make some calls with nothing else to do, then return the server's rate and p50."""
    async with aiohttp.ClientSession() as session:
        waiting = iter(range(bare_calls))

        async def work() -> None:
            for _ in waiting:
                async with session.post(url, json={"question": "When?"}) as response:
                    await response.read()

        await asyncio.gather(*(work() for _ in range(CONCURRENCY)))
        async with session.get(url) as response:
            return await response.json()


def busy(case, response):
    """Two milliseconds of pure Python a case, which is more than the calls leave free."""
    until = time.thread_time() + 0.002
    while time.thread_time() < until:
        sum(range(300))
    return 1.0


def main(count: int) -> None:
    sys.setswitchinterval(0.00005)  # as the command does
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    cases = [
        {"question": f"When was tower {n} built?", "references": ["1889"], "relevant": ["1"]}
        for n in range(count)
    ]
    target = {"kind": "http", "url": url, "concurrency": CONCURRENCY}
    print(f"{'':24}{'calls/s':>8}{'of ideal':>10}{'our p50':>9}{'its p50':>9}{'whole s':>9}")
    for name, metrics in (("text metrics", METRICS), ("a busy Python metric", [busy])):
        with TemporaryDirectory() as folder:
            start = time.perf_counter()
            report = ragmeter.evaluate(cases, target, metrics=metrics, out=Path(folder, "run"))
            whole_s = time.perf_counter() - start
        rate, p50 = asyncio.run(server_figures(url))
        ours = report.summary.latency_ms.p50
        print(f"{name:24}{rate:8.0f}{rate / IDEAL:10.1%}{ours:9.1f}{p50:9.1f}{whole_s:9.1f}")
    rate, p50 = asyncio.run(server_figures(url, count))
    print(f"{'bare aiohttp':24}{rate:8.0f}{rate / IDEAL:10.1%}{'':9}{p50:9.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 6400)
