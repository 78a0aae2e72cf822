"""Requests that wait at the same time go through the model together."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

Job = tuple[list[Any], asyncio.Future[list[Any]]]

_MOST_ITEMS = 256
_TURNS_FOR_THE_OTHERS = 0.002


class Batcher:
    """A lone request starts at once. Those that come while the model is busy make the next batch.

    Args:
        answer: gives a result for each item. It runs in a thread of its own.
    """

    def __init__(self, answer: Callable[[list[Any]], list[Any]]) -> None:
        self._answer, self._thread = answer, ThreadPoolExecutor(1)
        self._waiting = deque[Job]()
        self._worker: asyncio.Task[None] | None = None

    async def ask(self, items: list[Any]) -> list[Any]:
        answered: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self._waiting.append((items, answered))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(answered)

    async def _work(self) -> None:
        while self._waiting:
            jobs = [self._waiting.popleft()]
            size = len(jobs[0][0])
            while self._waiting and (size := size + len(self._waiting[0][0])) <= _MOST_ITEMS:
                jobs.append(self._waiting.popleft())
            await self._settle(jobs)
            if len(jobs) > 1:  # Under load, those just answered are about to ask again.
                await asyncio.sleep(_TURNS_FOR_THE_OTHERS)

    async def _settle(self, jobs: list[Job]) -> None:
        every, loop = [item for items, _ in jobs for item in items], asyncio.get_running_loop()
        try:
            results = iter(await loop.run_in_executor(self._thread, self._answer, every))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0][1].set_exception(error)
                return
            for job in jobs:  # One request's mistake is no other's.
                await self._settle([job])
            return
        for items, answered in jobs:
            answered.set_result(list(islice(results, len(items))))
