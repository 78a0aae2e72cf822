"""The model that is served, kept in step with its file."""

import copy
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from handful.errors import DataError, HandfulError
from handful.files import locked
from handful.tasks.knowledge import Knowledge
from handful.tasks.loading import load
from handful.tasks.memo import Memo

_UNDOABLE = 50


class Desk:
    """An edit is made on a copy, which is served only once it is on disk.

    Args:
        new: the model to serve until the file exists.
    """

    def __init__(self, file: Path, device: str = "auto", new: Any = None) -> None:
        self.file, self._device = file, device
        self._lock, self._history = threading.Lock(), deque[Knowledge](maxlen=_UNDOABLE)
        self._stamp = self._stamp_now()
        self._model = new if new and not self._stamp else load(file, device=device)

    @property
    def served(self) -> Any:
        """The model as it was last seen. Unlike `model`, this never waits for the disk."""
        return self._model

    @property
    def model(self) -> Any:
        """The model as it stands, with anything that `handful add` has since put in the file."""
        if self._lock.acquire(blocking=False):
            try:
                with suppress(HandfulError):  # The old one still answers. An edit names the fault.
                    self._follow_file()
            finally:
                self._lock.release()
        return self._model

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def edit(self, change: Callable[[Any], object]) -> None:
        with self._alone():
            before, edited = self._model.fitted.knowledge, copy.copy(self._model)
            change(edited)
            self._serve(edited)
            self._history.append(replace(before, memo=Memo()))

    def undo(self) -> None:
        with self._alone():
            if not self._history:
                raise DataError("There is nothing to undo.")
            earlier, edited = self._history[-1], copy.copy(self._model)
            edited.restore(earlier)
            self._serve(edited)
            self._history.pop()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._lock, locked(self.file):
            self._follow_file()
            yield

    def _serve(self, model: Any) -> None:
        model.save(self.file)
        self._model, self._stamp = model, self._stamp_now()

    def _follow_file(self) -> None:
        if (stamp := self._stamp_now()) and stamp != self._stamp:
            self._model, self._stamp = load(self.file, device=self._device), stamp
            self._history.clear()  # Going back would lose the other writer's work.

    def _stamp_now(self) -> tuple[int, int, int] | None:
        with suppress(FileNotFoundError):
            facts = self.file.stat()
            return facts.st_ino, facts.st_mtime_ns, facts.st_size
        return None
