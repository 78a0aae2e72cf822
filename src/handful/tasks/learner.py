"""What every model shares: its examples, edits and file."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from handful.errors import DataError
from handful.feedback import listing
from handful.inputs.columns import Columns
from handful.inputs.examples import Example
from handful.inputs.items import Kind
from handful.inputs.queries import Input, read_inputs
from handful.tasks import archive
from handful.tasks.knowledge import Knowledge

FIT_VERSION = 1
"""Raise this when a change to the core makes a stored fit differ from a fresh one."""

ColumnNames = str | Sequence[str] | None

# Edits are rare, and one lock for all models keeps each of them picklable.
_editing = threading.Lock()


class Fitted(ABC):
    """Knowledge, ready to use."""

    knowledge: Knowledge

    @abstractmethod
    def revisions(self) -> dict[str, str]:
        """Return the revision of each pretrained network in use."""

    @abstractmethod
    def prepare(self) -> None:
        """Do the learning now, so that its errors come before an edit takes effect."""


class Learner(ABC):
    task: ClassVar[str]
    fitted: Fitted
    """Swapped whole by an edit, so a prediction sees the model before it or after it."""

    @staticmethod
    @abstractmethod
    def _fit(knowledge: Knowledge) -> Fitted: ...

    @classmethod
    def from_knowledge(cls, knowledge: Knowledge) -> Self:
        model = cls.__new__(cls)
        model.fitted = cls._fit(knowledge)
        return model

    @property
    def kind(self) -> Kind | None:
        """What the model takes, or None if it has only names and so takes either."""
        return self.fitted.knowledge.kind

    @property
    def examples(self) -> list[Example]:
        return list(self.fitted.knowledge.examples)

    def read(self, inputs: Any, *, text_column: ColumnNames = None) -> Iterator[Input]:
        """Yield the inputs as this model takes them."""
        features = self.fitted.knowledge.settings.features
        return read_inputs(inputs, columns_named(text_column), self.kind, features)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its examples, to one file. A failure leaves the old file whole."""
        fitted = self.fitted
        archive.write(Path(path), self.task, fitted.knowledge, fitted.revisions())

    def info(self) -> dict[str, Any]:
        """Return what the model knows and how it was made."""
        knowledge = self.fitted.knowledge
        return {
            "task": self.task,
            "kind": knowledge.kind,
            "examples": len(knowledge.examples),
            "preset": knowledge.settings.preset,
            "encoder": knowledge.backend.name,
            "revisions": self.fitted.revisions(),
        }

    def restore(self, earlier: Knowledge) -> None:
        """Go back to earlier knowledge, keeping what has since been worked out of its examples."""
        self._edit(
            lambda now: replace(earlier, memo=now.memo).edited(earlier.examples, earlier.labels)
        )

    def _edit(self, change: Callable[[Knowledge], Knowledge]) -> None:
        with _editing:
            fitted = self._fit(change(self.fitted.knowledge))
            fitted.prepare()
            fitted.knowledge.memo.earlier_states.clear()
            self.fitted = fitted


def with_examples(knowledge: Knowledge, new: Sequence[Example], correct: bool) -> Knowledge:
    """Return the knowledge with more examples.

    They replace a model's guesses at the same items and, to `correct`, any example of those.
    """
    told = {example.fingerprint for example in new}
    old = [e for e in knowledge.examples if not (e.fingerprint in told and (correct or e.guessed))]
    added = knowledge.added or bool(new)
    return replace(knowledge, added=added).edited([*old, *new], knowledge.labels)


def with_group(knowledge: Knowledge, columns: Columns) -> tuple[Knowledge, Columns]:
    """Remember the group column, so that a table added later is grouped in the same way."""
    group = columns.group or knowledge.settings.group
    remembering = replace(knowledge, settings=replace(knowledge.settings, group=group))
    return remembering, replace(columns, earlier_group=group)


def without_examples(knowledge: Knowledge, ids: str | Iterable[str]) -> Knowledge:
    unwanted = {ids} if isinstance(ids, str) else set(ids)
    if missing := unwanted - {example.id for example in knowledge.examples}:
        raise DataError(
            f"No example has the id {listing(sorted(missing))}. "
            "`handful info FILE --examples` lists the ids, as does `model.examples`."
        )
    kept = [example for example in knowledge.examples if example.id not in unwanted]
    return knowledge.edited(kept, knowledge.labels)


def columns_named(text: ColumnNames, label: str | None = None, group: str | None = None) -> Columns:
    return Columns((text,) if isinstance(text, str) else tuple(text or ()), label, group)
