"""A verifier's knowledge, fitted for each encoder that its inputs call for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from handful import __version__
from handful.core.arrays import Array
from handful.core.verification import FEWEST_IDENTITIES, Examiner, fit_examiner, similarities
from handful.errors import DataError
from handful.feedback import notice
from handful.files import digest
from handful.inputs.items import Kind
from handful.models.catalogue import Reader
from handful.models.trained import LearnedHead, TrainedEncoder
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import FIT_VERSION, Fitted
from handful.tasks.results import Comparison
from handful.tasks.settings import OpenEncoder
from handful.tasks.streaming import Opened


@dataclass(frozen=True)
class Lens:
    """One encoder, with what the examples teach about its vectors."""

    knowledge: Knowledge
    reader: Reader

    @cached_property
    def encoder(self) -> OpenEncoder:
        return self.knowledge.backend.open(self.knowledge.settings.preset, self.reader)

    @cached_property
    def copy_distance(self) -> float:
        known = self.knowledge
        return known.backend.constants(known.settings.preset, self.reader).copy_distance

    @cached_property
    def head(self) -> LearnedHead | None:
        """What was trained to compare pairs, if anything was."""
        head = self.encoder.head if isinstance(self.encoder, TrainedEncoder) else None
        return head if head and head.compares_pairs else None

    @cached_property
    def examiner(self) -> Examiner | None:
        known = self.knowledge
        if not known.examples:
            return None
        key = digest(__version__, FIT_VERSION, "verify", known.space(self.encoder.key), known.ids)
        return known.memo.state(key, Examiner, self._fit_examiner)

    def _fit_examiner(self) -> Examiner:
        known = self.knowledge
        if known.backend.trained:
            known = replace(known, examples=tuple(compress(known.examples, _untrained(known))))
        head = (self.head.similarities, known.head_inputs(self.head)) if self.head else None
        vectors = known.vectors(self.encoder)
        return fit_examiner(vectors, known.class_numbers, known.groups, self.copy_distance, head)

    @cached_property
    def threshold(self) -> float | None:
        settings = self.knowledge.settings
        if settings.threshold is None and self.examiner:
            return self.examiner.threshold(settings.false_accept_rate)
        return settings.threshold

    def place(self, vectors: Array) -> Array:
        """Return the vectors, or the head's inputs, as `similarities` takes them."""
        metric = self.examiner and self.examiner.metric
        return metric.place(vectors) if metric else vectors

    def similarities(self, first: Array, second: Array) -> Array:
        return (self.head.similarities if self.head else similarities)(first, second)

    def compare(self, contents: Sequence[object], pairs: Array) -> list[Comparison]:
        """Return a result for each of (pairs, 2) positions among the contents."""
        used, sides = np.unique(pairs, return_inverse=True)
        placed = self.place((self.head or self.encoder).encode([contents[at] for at in used]))
        first, second = placed[sides.reshape(pairs.shape).T, None]
        return list(map(self._verdict, self.similarities(first, second).ravel().tolist()))

    def _verdict(self, similarity: float) -> Comparison:
        similarity = round(similarity, 5)  # An item with itself must pass a threshold of 1.
        same = None if self.threshold is None else similarity >= self.threshold
        if not self.examiner:
            return Comparison(similarity, same)
        alike = float(self.examiner.chance_alike(np.array(similarity)))
        return Comparison(similarity, same, alike if same else 1 - alike)


def _untrained(known: Knowledge) -> Array:
    """Say which examples can set a threshold. Those that were trained on lie too far apart."""

    def is_enough(usable: Array) -> bool:
        return len(np.unique(known.class_numbers[usable])) >= FEWEST_IDENTITIES

    if is_enough(new := ~known.in_trained_classes(or_validated=False)):
        return new
    if not is_enough(~known.trained_on):
        raise DataError(
            "The encoder was trained on these examples, so they cannot set a threshold. Give "
            f"others, of at least {FEWEST_IDENTITIES} identities, or a threshold of your own."
        )
    notice(
        "The encoder was trained on these identities, so the false-accept rate holds for them "
        f"alone. For new ones, give examples of {FEWEST_IDENTITIES} that it has not seen."
    )
    return ~known.trained_on


class Verifying(Fitted):
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._lenses: dict[Reader, Lens] = {}

    def lens(self, reader: Reader) -> Lens:
        return self._lenses.setdefault(reader, Lens(self.knowledge, reader))

    def home(self, kind: Kind | None = None) -> Lens:
        return self.lens(self.knowledge.home_reader(kind or self.knowledge.kind or "text"))

    def prepare(self) -> None:
        known = self.knowledge
        if known.labels:
            raise DataError("A verifier learns from examples, not from names. Give it examples.")
        if known.examples and len(known.counts) < FEWEST_IDENTITIES:
            raise DataError(
                f"Verifying takes examples of at least {FEWEST_IDENTITIES} identities, not "
                f"{len(known.counts)}. Add more, or give no examples and a threshold of your own."
            )
        self.home().examiner  # noqa: B018  Reading it fits it.

    def revisions(self) -> dict[str, str]:
        known = self.knowledge
        return self.home().encoder.revisions if known.examples else dict(known.backend.pins)

    def compare(
        self, kind: Kind, items: list[Opened], pairs: list[tuple[int, int]]
    ) -> list[Comparison]:
        """Return a result for each pair of positions among the items."""
        contents = [each.content or "" for each in items]
        routes, home = self.knowledge.readers(contents, kind), self.home(kind).reader
        errors = [
            each.error
            or (not is_readable and f"{each.source.shown[:80]}: no words in a known language.")
            for each, (_, is_readable) in zip(items, routes, strict=True)
        ]
        results, by_reader = {}, defaultdict(list)
        for pair in pairs:
            if error := errors[pair[0]] or errors[pair[1]]:
                results[pair] = Comparison(error=error)
            else:
                readers = (routes[at][0] for at in pair)
                by_reader[next((r for r in readers if r != home), home)].append(pair)
        for reader, some in by_reader.items():
            found = self.lens(reader).compare(contents, np.array(some))
            results.update(zip(some, found, strict=True))
        return [results[pair] for pair in pairs]
