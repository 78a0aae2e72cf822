"""Unlabelled items that a user has dropped in: which to label next, and the answers for all."""

import csv
import io
import random
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from handful.cells import as_text
from handful.core.arrays import Array
from handful.core.selection import choose_to_label
from handful.errors import DataError
from handful.inputs.examples import to_example
from handful.inputs.items import common_kind
from handful.inputs.queries import Input, portable
from handful.tasks.rows import Layout
from handful.tasks.streaming import opened_chunks

MOST_ITEMS = {"text": 200_000, "numbers": 200_000, "picture": 10_000}
# Each round reads some seconds' worth more of the pool, so that the first suggestion comes soon.
_MORE_A_ROUND, _ENOUGH_CANDIDATES = {"text": 128, "picture": 16}, 2000


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self.inputs: list[Input] = []
            self._offered: set[int] = set()
            self._vectors: dict[int, Array | None] = {}
            self._space = ""

    def extend(self, inputs: Iterable[Input]) -> None:
        new = [portable(each, reduced=True) for each in inputs]
        with self._lock:
            every = self.inputs + new
            kind = common_kind("The batch", (each.item for each in every if each.item != ""))
            if len(every) > (most := MOST_ITEMS[kind or "text"]):
                raise DataError(f"The batch is over {most:,} items. Use `handful classify`.")
            self.inputs = every

    def __getitem__(self, number: int) -> Input:
        if not 0 <= number < len(inputs := self.inputs):
            raise DataError(f"The batch has no item {number}. It may have been cleared.")
        return inputs[number]

    def suggest(self, model: Any, count: int, afresh: bool) -> list[int]:
        """Return the numbers of the items most worth labelling, of those not yet offered."""
        with self._lock:
            if afresh:
                self._offered.clear()
            kind = common_kind("", (each.item for each in self.inputs if each.item != ""))
            if not kind:
                return []
            panel = model.fitted.home(model.kind or kind)
            if self._space != (space := panel.knowledge.space(panel.encoder.key)):
                self._space, self._vectors = space, {}
            while True:
                is_all_read = self._read_more(model, panel.encoder)
                waiting = {
                    n: v
                    for n, v in self._vectors.items()
                    if v is not None and n not in self._offered
                }
                vectors = np.array(list(waiting.values()))
                rows = choose_to_label(panel.judge, panel.lesson, vectors, count) if waiting else []
                chosen = [list(waiting)[row] for row in rows]
                self._offered.update(chosen or waiting)
                if chosen or is_all_read:
                    return chosen

    def _read_more(self, model: Any, encoder: Any) -> bool:
        unread = [n for n in range(len(self.inputs)) if n not in self._vectors]
        is_enough = len(self._vectors) - len(self._offered) >= _ENOUGH_CANDIDATES
        count = 0 if is_enough else min(len(unread), _MORE_A_ROUND[encoder.kind])
        numbers = random.Random(0).sample(unread, count)
        chunks = opened_chunks((self.inputs[n] for n in numbers), encoder.kind, model.fitted.tidied)
        opened = zip(numbers, (each for _, chunk in chunks for each in chunk), strict=True)
        readable = {number: each.content for number, each in opened if not each.error}
        vectors = encoder.encode(list(readable.values())) if readable else []
        self._vectors |= dict.fromkeys(numbers) | dict(zip(readable, vectors, strict=True))
        return count == len(unread)

    def results(self, model: Any) -> Iterator[str]:
        """Return the lines of a CSV file of every item's answer. A mistake is raised at once."""
        layout, inputs = Layout(model), self.inputs
        for source in inputs:
            layout.include(source)
        answers = model.answers(iter(inputs))
        answers = chain(list(islice(answers, 1)), answers)
        if model.task == "classify":
            answers = _with_own_labels(model, answers)
        rows = chain([layout.header()], (row for each in answers for row in layout.rows(*each)))
        return chain("\N{BYTE ORDER MARK}", map(_line, rows))  # Excel needs it to see UTF-8.


def _with_own_labels(model: Any, answers: Iterable[Any]) -> Iterator[Any]:
    """What the user has labelled keeps that label, whatever the model now makes of it."""
    known = model.fitted.knowledge
    told = {each.fingerprint: known.labels_of(each) for each in known.examples if not each.guessed}
    for source, result in answers:
        labels = None if result.error else told.get(to_example(source.item).fingerprint)
        if labels is not None:
            several = tuple(labels) if known.settings.multi_label else None
            result = replace(result, label=next(iter(labels), None), labels=several, unknown=False)
        yield source, result


def _line(cells: list[Any]) -> str:
    csv.writer(line := io.StringIO()).writerow(map(as_text, cells))
    return line.getvalue()
