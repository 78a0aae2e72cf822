"""What the Classifier and the Regressor share: examples, edits, streaming and the file."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from handful.errors import DataError
from handful.feedback import listing, progress
from handful.files import digest
from handful.inputs.columns import Columns
from handful.inputs.examples import Example
from handful.inputs.items import Kind
from handful.inputs.queries import Input, is_single, read_inputs
from handful.tasks import archive
from handful.tasks.knowledge import Knowledge
from handful.tasks.results import Estimate, Prediction
from handful.tasks.streaming import Opened, opened_chunks

Result = TypeVar("Result", Prediction, Estimate)
ColumnNames = str | Sequence[str] | None

# Edits are rare, and one lock for all models keeps each of them picklable.
_editing = threading.Lock()


class Fitted(ABC, Generic[Result]):
    """Knowledge, ready to answer."""

    knowledge: Knowledge

    @abstractmethod
    def answer(self, kind: Kind, chunk: list[Opened]) -> list[Result]:
        """Return a result for each input, all of which could be read."""

    @abstractmethod
    def failure(self, shown: str, error: str) -> Result: ...

    @abstractmethod
    def revisions(self) -> dict[str, str]:
        """Return the revision of each pretrained network in use."""

    @abstractmethod
    def prepare(self) -> None:
        """Do the learning now, so that its errors come before an edit takes effect."""


class Learner(ABC, Generic[Result]):
    task: ClassVar[str]
    fitted: Fitted[Result]
    """Swapped whole by an edit, so a prediction sees the model before it or after it."""

    @staticmethod
    @abstractmethod
    def _fit(knowledge: Knowledge) -> Fitted[Result]: ...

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

    def predict(self, inputs: Any, *, text_column: ColumnNames = None) -> Any:
        """Return one result for one input, and a list for a list, a folder or a table.

        One input that cannot be read raises `DataError`. Among many, its result has an `error`.
        """
        results = [result for _, result in self.answers(inputs, text_column=text_column)]
        if not is_single(inputs, self.kind):
            return results
        if results[0].error:
            raise DataError(results[0].error)
        return results[0]

    def stream(self, inputs: Any, *, text_column: ColumnNames = None) -> Iterator[Result]:
        """Yield results in order, holding only a chunk of the inputs at a time."""
        return (result for _, result in self.answers(self.read(inputs, text_column=text_column)))

    def answers(
        self, inputs: Any, *, text_column: ColumnNames = None, total: int | None = None
    ) -> Iterator[tuple[Input, Result]]:
        """Yield each input, with its file or table row, beside its result.

        `total` tells the progress bar how long an iterator is.
        """
        fitted = self.fitted
        for kind, chunk in self._chunks(inputs, text_column, total):
            # A text that is repeated within a chunk is answered once.
            keys = [(e.content, e.source.shown) if kind == "text" else id(e) for e in chunk]
            distinct = {key: each for key, each in zip(keys, chunk, strict=True) if not each.error}
            answered = fitted.answer(kind, list(distinct.values())) if distinct else []
            results = dict(zip(distinct, answered, strict=True))
            for key, each in zip(keys, chunk, strict=True):
                failed = each.error and fitted.failure(each.source.shown, each.error)
                yield each.source, failed or results[key]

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
        encoder = knowledge.backend.encoder
        return {
            "task": self.task,
            "kind": knowledge.kind,
            "examples": len(knowledge.examples),
            "preset": knowledge.settings.preset,
            "encoder": encoder if isinstance(encoder, str | None) else type(encoder).__name__,
            "revisions": self.fitted.revisions(),
        }

    def identity(self) -> str:
        """Return a digest of all that the answers depend on."""
        known = self.fitted.knowledge
        ids = [example.id for example in known.examples]
        return digest(known.settings, self.info()["encoder"], known.labels, ids)

    def _chunks(
        self, inputs: Any, text_column: ColumnNames, total: int | None = None
    ) -> Iterator[tuple[Kind, list[Opened]]]:
        known = self.fitted.knowledge
        found: Iterable[Input] = self.read(inputs, text_column=text_column)
        if not isinstance(inputs, Iterator):
            found = list(found)
            total = len(found)
        with progress("Answering", total) as advance:
            for found_kind, chunk in opened_chunks(found, self.kind, known.tidied):
                yield found_kind, chunk
                advance(len(chunk))

    def _edit(self, change: Callable[[Knowledge], Knowledge]) -> None:
        with _editing:
            fitted = self._fit(change(self.fitted.knowledge))
            fitted.prepare()
            self.fitted = fitted


def with_examples(knowledge: Knowledge, new: Sequence[Example]) -> Knowledge:
    """Return the knowledge with more examples. They replace a model's guesses at the same items."""
    told = {example.fingerprint for example in new}
    old = [e for e in knowledge.examples if not (e.guessed and e.fingerprint in told)]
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
