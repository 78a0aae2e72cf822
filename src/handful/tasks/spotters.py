"""What finds likely entities in sentences: handful's own head, or a trained TARS tagger."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from weakref import WeakKeyDictionary

import numpy as np

from handful import __version__
from handful.core import boundaries, span_head
from handful.core.arrays import Array, log_softmax, unit
from handful.core.folds import evenly
from handful.core.marker import Marked, Marker, describe, fit_marker
from handful.core.spans import best_apart, tagged_spans
from handful.errors import DataError
from handful.feedback import notice, progress
from handful.files import digest
from handful.inputs.examples import Example
from handful.inputs.labels import Label, fold, in_words, is_meaningful
from handful.inputs.words import Batch, Sentence, sentences_of
from handful.models.trained import TrainedEncoder
from handful.models.word_reader import WORD_READERS
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import FIT_VERSION
from handful.tasks.results import Neighbour

MOST_EXAMPLES = 1000
_EXAMPLES_AT_A_TIME = 64

# So that an edit need read only what is new. A removed example takes its vectors with it.
_word_vectors = {preset: WeakKeyDictionary[Example, Array]() for preset in WORD_READERS}


@dataclass(frozen=True)
class Spotted:
    spans: Array
    chances: Array
    """(spans, types)."""
    nearest: Sequence[tuple[Neighbour, ...]]


def chosen(spans: Array, chances: Array, threshold: float) -> tuple[Array, Array]:
    """Return those spans, with their chances, that are given as entities."""
    best = chances.max(axis=1)
    rows = best_apart(spans, np.where(best >= threshold, best, 0))
    return spans[rows], chances[rows]


def wordings_of(label: Label) -> list[str]:
    """Return what says which things are of a type. A code says nothing."""
    name = [in_words(label.name)] * is_meaningful(label.name)
    return name + [label.description] * bool(label.description)


class OwnSpotter:
    """Each sentence is read once, however many types there are."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._reader = WORD_READERS[knowledge.settings.preset]
        self._known, self._head = knowledge, self._reader.head
        self._device, self.revisions = knowledge.backend.device, self._reader.revisions
        self._columns = {fold(label.name): at for at, label in enumerate(knowledge.classes)}

    def spot(self, batch: Batch, threshold: float) -> Spotted:
        vectors = self._reader.word_vectors(batch.words, self._device)
        reading = boundaries.read(self._head, batch.words, vectors)
        spans, chances = chosen(*self.marker.chances(self._head, reading), threshold)
        if not (entities := self.marker.entities):
            return Spotted(spans, chances, [()] * len(spans))
        cosines = describe(self._head, reading, spans)[1] @ entities.vectors.T
        cosines[chances.argmax(axis=1)[:, None] != entities.types] = -np.inf
        found = zip(cosines.argmax(axis=1), cosines.max(axis=1).tolist(), strict=True)
        nearest = [
            (replace(self._entities[at], similarity=c),) if c > -np.inf else () for at, c in found
        ]
        return Spotted(spans, chances, nearest)

    @cached_property
    def marker(self) -> Marker:
        known = self._known
        key = digest(__version__, FIT_VERSION, self.revisions, known.classes, known.ids)
        return known.memo.state(key, Marker, self._fit)

    @cached_property
    def examples(self) -> list[Example]:
        """Those that are learned from. Of too many, as many of each type as can be."""
        known = self._known
        if len(known.examples) <= MOST_EXAMPLES:
            return list(known.examples)
        rarest = [
            min(known.labels_of(e), key=known.counts.__getitem__, default="")
            for e in known.examples
        ]
        members = np.array(rarest)[:, None] == np.unique(rarest)
        return [known.examples[row] for row in evenly(members, MOST_EXAMPLES)]

    @cached_property
    def taught(self) -> tuple[Batch, Array, Array, Array]:
        """The examples' sentences, the example of each, and the entities' spans and types."""
        cut = [(at, s) for at, e in enumerate(self.examples) for s in sentences_of(str(e.content))]
        batch = Batch([sentence for _, sentence in cut])
        spans, labels = batch.marked([self.examples[at].marks for at, _ in cut])
        types = np.array([self._columns[fold(label)] for label in labels], int)
        return batch, np.array([at for at, _ in cut], int), spans, types

    @cached_property
    def _entities(self) -> list[Neighbour]:
        batch, examples, spans, types = self.taught
        ids = (self.examples[at].id for at in examples[batch.owners[spans[:, 0]]])
        labels = (self._known.classes[column].name for column in types)
        return [
            Neighbour(*each, similarity=1)
            for each in zip(ids, batch.texts(spans), labels, strict=True)
        ]

    def _fit(self) -> Marker:
        wordings = list(map(wordings_of, self._known.classes))
        said = [wording for each in wordings for wording in each] or ["unused"]
        places = span_head.name_places(self._head, self._reader.name_vectors(said, self._device))
        names = unit(
            np.array([[w in each for w in said] for each in wordings], np.float32) @ places
        )
        batch, examples, spans, types = self.taught
        if not len(spans):
            return fit_marker(self._head, names, None)
        if len(self.examples) < len(self._known.examples):
            notice(f"Learning from {MOST_EXAMPLES:,} of the examples. The rest are kept.")
        are_names = np.array(list(map(is_name, self.examples)))[examples]
        groups = dict(zip(self._known.examples, self._known.groups, strict=True))
        numbers = np.array([groups[example] for example in self.examples])[examples]
        vectors = self._example_vectors(batch.sentences, examples)
        reading = boundaries.read(self._head, batch.words, vectors)
        return fit_marker(self._head, names, Marked(reading, spans, types, are_names, numbers))

    def _example_vectors(self, sentences: Sequence[Sentence], examples: Array) -> Array:
        known = _word_vectors[self._known.settings.preset]
        new = defaultdict[Example, list[list[str]]](list)
        for sentence, at in zip(sentences, examples, strict=True):
            if self.examples[at] not in known:
                new[self.examples[at]].append(sentence.words)
        with progress("Learning", len(new)) as advance:
            for some in batched(new, _EXAMPLES_AT_A_TIME, strict=False):
                vectors = self._reader.word_vectors(
                    [w for each in some for w in new[each]], self._device
                )
                ends = np.cumsum([sum(map(len, new[each])) for each in some])
                parts = (part.astype(np.float16) for part in np.split(vectors, ends[:-1]))
                known.update(zip(some, parts, strict=True))
                advance(len(some))
        return np.concatenate([known[self.examples[at]] for at in np.unique(examples)])


def is_name(example: Example) -> bool:
    spans = [str(example.content)[start:end] for start, end, _ in example.marks]
    return spans == [str(example.content).strip()]


class TarsSpotter:
    """Each sentence is read once for each type."""

    def __init__(self, knowledge: Knowledge, trained: TrainedEncoder) -> None:
        if knowledge.examples:
            raise DataError(
                "A TARS tagger learns from examples only by training. Give it labels alone, or "
                "train it further: handful train tars-tagger EXAMPLES --backbone FOLDER."
            )
        self._trained, self.revisions = trained, trained.revisions
        self._names = [(wordings_of(label) or [label.name])[0] for label in knowledge.classes]

    def spot(self, batch: Batch, threshold: float) -> Spotted:
        logits = (self._trained.word_tags(batch.words, name) for name in self._names)
        found = [tagged_spans(log_softmax(each), batch.owners) for each in logits]
        spans, rows = np.unique(np.concatenate([s for s, _ in found]), axis=0, return_inverse=True)
        columns = np.repeat(np.arange(len(found)), [len(each) for each, _ in found])
        chances = np.zeros((len(spans), len(found)))
        chances[rows, columns] = np.concatenate([each for _, each in found])
        spans, chances = chosen(
            spans, chances / chances.sum(axis=1, keepdims=True).clip(1), threshold
        )
        return Spotted(spans, chances, [()] * len(spans))
