"""A tagger's knowledge, ready to answer."""

from collections.abc import Iterator
from functools import cached_property

from handful.errors import DataError
from handful.inputs.items import Kind
from handful.inputs.words import Batch, Sentence, in_batches, sentences_of
from handful.tasks.knowledge import Knowledge
from handful.tasks.predictor import Answering
from handful.tasks.results import Entity, Tagged
from handful.tasks.spotters import OwnSpotter, TarsSpotter
from handful.tasks.streaming import Opened

DEFAULT_THRESHOLD = 0.25
"""Well under a half: F1 gains from any entity whose chance is over half of F1."""

# Enough to sort into batches of one length, and few enough for a long document's memory.
_WORDS_AT_A_TIME = 4000


class Tagging(Answering[Tagged]):
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.names = knowledge, [label.name for label in knowledge.classes]
        chosen = knowledge.settings.threshold
        self.threshold = DEFAULT_THRESHOLD if chosen is None else chosen

    @cached_property
    def spotter(self) -> OwnSpotter | TarsSpotter:
        backend = self.knowledge.backend
        if backend.encoder is None:
            return OwnSpotter(self.knowledge)
        if not backend.trained or backend.trained.card.kind != "entities":
            raise DataError(
                "A tagger's encoder is a folder from `handful train tars-tagger`. Leave it out, "
                "to use handful's own."
            )
        return TarsSpotter(self.knowledge, backend.trained)

    def revisions(self) -> dict[str, str]:
        return self.spotter.revisions

    def prepare(self) -> None:
        if isinstance(self.spotter, OwnSpotter) and self.names:
            _ = self.spotter.marker

    def tidied(self, text: str) -> str:
        return text

    def failure(self, shown: str, error: str) -> Tagged:
        return Tagged("", file=shown if shown.strip() else None, error=error)

    def answer(self, kind: Kind, chunk: list[Opened]) -> list[Tagged]:
        if not self.names:
            raise DataError("The tagger has no types. Give it labels or examples.")
        found: dict[str, list[Entity]] = {each.content: [] for each in chunk}
        sentences = (sentence for text in found for sentence in sentences_of(text))
        for batch in in_batches(sentences, _WORDS_AT_A_TIME):
            for sentence, entity in self._entities(batch):
                found[sentence.text].append(entity)
        return [Tagged(e.content, tuple(found[e.content]), e.source.file or None) for e in chunk]

    def _entities(self, batch: Batch) -> Iterator[tuple[Sentence, Entity]]:
        spotted = self.spotter.spot(batch, self.threshold)
        found = batch.places(spotted.spans), spotted.chances.tolist(), spotted.nearest
        for (sentence, start, end), chances, nearest in zip(*found, strict=True):
            scores = dict(zip(self.names, chances, strict=True))
            label, text = max(scores, key=scores.__getitem__), sentence.text[start:end]
            yield sentence, Entity(start, end, text, label, scores[label], scores, nearest)
