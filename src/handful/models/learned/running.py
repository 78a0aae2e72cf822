"""Predicts with a trained network and head: NumPy arrays in and out, from any thread."""

import copy
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from handful.core.arrays import Array, unit
from handful.models.card import read_card
from handful.models.engine import chosen_device
from handful.models.learned.assembly import Assembly, read_assembly
from handful.models.learned.heads import Head

_ROWS_AT_A_TIME = 128


class Running:
    def __init__(self, assembly: Assembly, device: str | torch.device) -> None:
        self.assembly: Any = assembly.to(device).eval()
        self._device, self._views = device, len(getattr(assembly.network, "views", [0]))
        # Adapting swaps a module's weights for the length of a call.
        self._lock = threading.Lock()
        self._last: tuple[Array, Array, Any] | None = None

    def vectors(self, inputs: Array) -> Array:
        return unit(unit(self._outputs(inputs)).reshape(len(inputs), -1))

    def head_inputs(self, inputs: Array) -> Array:
        is_whole = getattr(self.assembly.head, "reads_inputs", False)
        return (inputs if is_whole else self._outputs(inputs)).reshape(len(inputs), -1).astype("f")

    def score(self, queries: Array, support: Array, members: Array) -> Array:
        """The head as a rule. It takes one episode at a time, which bounds its memory."""
        if queries.ndim > 2:
            return np.stack(list(map(self.score, queries, support, members, strict=True)))
        head = self.assembly.head
        with self._predicting():
            parts = self._by_view(queries).split(_ROWS_AT_A_TIME, dim=1)
            studied = self._studied(support, members)
            scores = [
                head.score(part, studied) if isinstance(head, Head) else head(part, *studied)
                for part in parts
            ]
            return torch.cat(scores, dim=1).mean(dim=0).cpu().numpy()

    def similarities(self, first: Array, second: Array) -> Array:
        with self._predicting():
            sides = map(self._by_view, (first, second))
            return self.assembly.head.similarity(*sides).mean(dim=0).cpu().numpy()

    def estimate(self, queries: Array, table: Array, shares: Array, steps: int) -> Array:
        """Return (tasks, queries) values, after adapting to each weighting of a table's rows."""
        curve = self.assembly.head
        with self._predicting():
            sides = (torch.as_tensor(side, device=self._device) for side in (queries, table))
            asked, given = (curve.standardised(side).expand(len(shares), -1, -1) for side in sides)
            found = curve(asked, given, self._tensor(shares), steps)
            return (found.double() * curve.spread[-1] + curve.centre[-1]).cpu().numpy()

    def _outputs(self, inputs: Array) -> Array:
        with self._predicting():
            parts = map(self.assembly.network.in_views, self._tensor(inputs).split(_ROWS_AT_A_TIME))
            return torch.cat(list(parts)).cpu().numpy()

    def _by_view(self, rows: Array) -> Tensor:
        """A head takes each view as an episode of its own, and its answers are averaged."""
        return self._tensor(rows).unflatten(-1, (self._views, -1)).movedim(-2, 0).contiguous()

    def _studied(self, support: Array, members: Array) -> Any:
        """One model asks about chunk after chunk with the same examples."""
        last, head = self._last, self.assembly.head
        if not (last and np.array_equal(last[0], support) and np.array_equal(last[1], members)):
            sides = self._by_view(support), self._tensor(members).expand(self._views, -1, -1)
            last = support, members, head.study(*sides) if isinstance(head, Head) else sides
            self._last = last
        return last[2]

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._device)

    @contextmanager
    def _predicting(self) -> Iterator[None]:
        # CUDA's default for convolutions rounds to ten bits, and differently for each batch size.
        with self._lock, torch.no_grad(), torch.backends.cudnn.flags(True, allow_tf32=False):
            yield


@lru_cache(maxsize=8)
def running(folder: Path, device: str, head: nn.Module | None, layers: nn.Module | None) -> Running:
    """Return a folder's network and head, loaded once. A user's own modules are left unchanged."""
    assembly = read_assembly(folder, read_card(folder), *copy.deepcopy((head, layers)))
    return Running(assembly, chosen_device(device))


def _after_fork() -> None:
    """A forked child has lost torch's threads, and would wait for them for ever."""
    torch.set_num_threads(1)
    running.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
