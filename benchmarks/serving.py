"""The HTTP API on loopback. The clients share the server's cores."""

import asyncio
import socket
import statistics
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import cycle

import aiohttp
import psutil

from benchmarks import data, tables
from benchmarks.processes import HANDFUL, scratch, seconds
from benchmarks.speed import peers_python
from handful import Classifier, load

CLIENTS = 32


@contextmanager
def serving(*command):
    """Yield a server's address and process, and kill it as `kill -9` does."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--port", str(port)], cwd=data.HERE.parent, **quiet) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.kill()


async def waits(address, requests, clients=1):
    """Return the seconds that each (path, body) took."""
    requests, found = iter(requests), []

    async def client(session):
        for path, body in requests:
            start = time.perf_counter()
            async with session.request("POST" if body else "GET", path, json=body) as response:
                response.raise_for_status()
                await response.read()
            found.append(time.perf_counter() - start)

    async with aiohttp.ClientSession(address) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return found


def _asking(texts):
    return [("/classify", {"text": text}) for text in texts]


def _median(address, requests):
    return 1000 * statistics.median(asyncio.run(waits(address, requests)))


def _rate(address, texts):
    return len(texts) / seconds(asyncio.run, waits(address, _asking(texts), CLIENTS))


def requests():
    header = (
        "Server",
        "Requests a second",
        "Its own bulk",
        "One client (ms)",
        "Python call",
        "Empty request",
    )
    tables.start(f"banking77, one text a request, {CLIENTS} clients", *header, "Teach and answer")
    texts, rows = (
        [text for text, _ in data.texts("banking77", "test")],
        data.texts("banking77", "train"),
    )
    for title, settings, count in (
        ("handful", {}, 800),
        ("handful, mpnet alone", {"encoder": "mpnet"}, 500),
        ("handful, `balanced`", {"preset": "balanced"}, 1200),
        ("handful, `fast`", {"preset": "fast"}, 2500),
    ):
        (model := Classifier(rows[:500], **settings)).save(file := scratch("served.handful"))
        bulk = count / seconds(model.predict, texts[:count])
        call = 1000 * statistics.median(seconds(model.predict, text) for text in texts[-100:])
        with serving(*HANDFUL, "serve", file) as (address, _):
            rate, one = _rate(address, texts[:count]), _median(address, _asking(texts[-100:]))
            edits = (("/add", {"examples": [{"text": t, "label": y}]}) for t, y in rows[500:515])
            teaching = (
                seconds(asyncio.run, waits(address, [e, *_asking(texts[:1])])) for e in edits
            )
            empty = _median(address, [("/health", None)] * 50)
            tables.row(title, rate, bulk, one, call, empty, 1000 * statistics.median(teaching))
    with serving(peers_python(), "-m", "uvicorn", "benchmarks.plain_app:app") as (address, _):
        rate, one = _rate(address, texts[:300]), _median(address, _asking(texts[-50:]))
        tables.row("FastAPI around sentence-transformers (mpnet)", rate, "", one, "", "", "")


async def _mixed(address, server, minutes):
    """One client adds examples and removes all but each tenth again, while the others ask."""
    statuses, kept, memory = Counter(), set(), []
    texts = cycle(text for text, _ in data.texts("clinc150", "train"))

    async def post(session, path, body):
        async with session.post(path, json=body) as response:
            statuses[path, response.status] += 1
            return response.status == 200

    async def ask(session):
        while True:
            await post(session, "/classify", {"text": next(texts)})

    async def teach(session):
        for number, (text, label) in enumerate(data.texts("banking77", "train")[500:]):
            if await post(session, "/add", {"examples": [{"text": text, "label": label}]}):
                if number % 10:
                    await post(session, "/undo", {})
                else:
                    kept.add(text.strip())

    async with aiohttp.ClientSession(address) as session:
        clients = [asyncio.create_task(job(session)) for job in (teach, *[ask] * 8)]
        for _ in range(minutes):
            await asyncio.sleep(60)
            memory.append(f"{server.memory_info().rss / 2**30:.2f}")
        server.kill()
        await asyncio.gather(*clients, return_exceptions=True)
    return statuses, kept, memory


def endurance():
    header = "Answers", "Edits", "Not 200", "GB at each minute", "Acknowledged and lost"
    tables.start("Five minutes of 8 clients asking and one editing, then `kill -9`", *header)
    Classifier(data.texts("banking77", "train")[:500]).save(file := scratch("endured.handful"))
    with serving(*HANDFUL, "serve", file) as (address, server):
        statuses, kept, memory = asyncio.run(_mixed(address, server, 5))
    answers, edits = statuses["/classify", 200], statuses["/add", 200] + statuses["/undo", 200]
    lost = kept - {example.content for example in load(file).examples}
    tables.row(
        answers,
        edits,
        statuses.total() - answers - edits,
        ", ".join(memory),
        f"{len(lost)} of {len(kept)}",
    )


SECTIONS = [requests, endurance]
