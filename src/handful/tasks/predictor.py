"""A model that answers for inputs one by one, streaming them in chunks."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from handful.errors import DataError
from handful.feedback import progress
from handful.files import digest
from handful.inputs.items import Kind
from handful.inputs.queries import Input, is_single
from handful.tasks.display import Results
from handful.tasks.learner import ColumnNames, Fitted, Learner
from handful.tasks.results import Estimate, Prediction, Tagged
from handful.tasks.streaming import Opened, opened_chunks


class Answering[Result: (Prediction, Estimate, Tagged)](Fitted):
    @abstractmethod
    def answer(self, kind: Kind, chunk: list[Opened]) -> list[Result]:
        """Return a result for each input, all of which could be read."""

    @abstractmethod
    def failure(self, shown: str, error: str) -> Result: ...

    def tidied(self, text: str) -> str:
        """Return the part of a text that is answered for."""
        return self.knowledge.tidied(text)


class Predictor[Result: (Prediction, Estimate, Tagged)](Learner):
    fitted: Answering[Result]

    def predict(self, inputs: Any, *, text_column: ColumnNames = None) -> Any:
        """Return one result for one input, and a list for a list, a folder or a table.

        One input that cannot be read raises `DataError`. Among many, its result has an `error`.
        """
        results = Results(result for _, result in self.answers(inputs, text_column=text_column))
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

    def identity(self) -> str:
        """Return a digest of all that the answers depend on."""
        known = self.fitted.knowledge
        encoder = known.backend.trained.key if known.backend.trained else known.backend.name
        return digest(known.settings, encoder, known.labels, known.ids)

    def _chunks(
        self, inputs: Any, text_column: ColumnNames, total: int | None = None
    ) -> Iterator[tuple[Kind, list[Opened]]]:
        tidy = self.fitted.tidied
        found: Iterable[Input] = self.read(inputs, text_column=text_column)
        if not isinstance(inputs, Iterator):
            found = list(found)
            total = len(found)
        with progress("Answering", total) as advance:
            for found_kind, chunk in opened_chunks(found, self.kind, tidy):
                yield found_kind, chunk
                advance(len(chunk))
