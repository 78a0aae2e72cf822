"""The Verifier."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from handful.core import verification
from handful.core.roc import Roc, roc_of
from handful.errors import DataError
from handful.feedback import counted, notice, progress
from handful.inputs.columns import Columns
from handful.inputs.examples import read_examples
from handful.inputs.items import Item, common_kind
from handful.inputs.pictures import Picture
from handful.inputs.queries import Input, is_single
from handful.models.encoders import Encoder
from handful.tasks.display import Results
from handful.tasks.knowledge import Knowledge
from handful.tasks.labelled import LabelLearner
from handful.tasks.learner import ColumnNames, columns_named
from handful.tasks.results import Comparison
from handful.tasks.settings import Backend, Settings
from handful.tasks.streaming import opened_chunks
from handful.tasks.verifying import Verifying

_PAIRS_AT_A_TIME = 256


class Verifier(LabelLearner):
    """Says whether two texts or pictures are of one identity. It is no security control.

    Args:
        examples: items labelled by identity, in any form that `Classifier` takes. They show what
            varies within an identity; the items to compare may be of other identities.
        false_accept_rate: the share of pairs of two identities that may be called the same.
        threshold: the similarity from which to say "the same", in place of a rate.

    The other arguments are as for `Classifier`.
    """

    task = "verify"
    fitted: Verifying
    _fit = staticmethod(Verifying)

    def __init__(
        self,
        examples: Any = None,
        *,
        false_accept_rate: float = verification.DEFAULT_FALSE_ACCEPTS,
        threshold: float | None = None,
        kind: Literal["text", "picture"] | None = None,
        preset: str = "default",
        encoder: str | os.PathLike[str] | Encoder | None = None,
        text_column: ColumnNames = None,
        label_column: str | None = None,
        group: str | None = None,
        device: str = "auto",
    ) -> None:
        settings = Settings(kind, preset, threshold=threshold, false_accept_rate=false_accept_rate)
        self.fitted = Verifying(Knowledge(settings, Backend.of(encoder, device)))
        self._learn(examples, None, columns_named(text_column, label_column, group))

    def __repr__(self) -> str:
        return f"<Verifier from {counted(len(self.examples), 'example')}>"

    @property
    def threshold(self) -> float | None:
        """The similarity from which two items are called the same, if there is one."""
        return self.fitted.home().threshold

    def compare(self, first: Any, second: Any) -> Any:
        """Return one result for two items; a list for two lists, or for one item and a list.

        One pair that cannot be read raises `DataError`. Among many, its result has an `error`.
        """
        sides = [list(self.read(side)) for side in (first, second)]
        singles = [is_single(side, self.kind) for side in (first, second)]
        lengths = {len(side) for side, one in zip(sides, singles, strict=True) if not one} or {1}
        if len(lengths) > 1:
            raise DataError(
                f"{len(sides[0]):,} items cannot be paired with {len(sides[1]):,}. "
                "Give as many of each, or one item on one side."
            )
        sides = [
            side * max(lengths) if one else side for side, one in zip(sides, singles, strict=True)
        ]
        results = Results(self._compare(list(zip(*sides, strict=True))))
        if not all(singles):
            return results
        if results[0].error:
            raise DataError(results[0].error)
        return results[0]

    def roc(
        self, on: Any = None, *, text_column: ColumnNames = None, label_column: str | None = None
    ) -> Roc:
        """Return how well pairs are told apart among identities that were not learned from.

        Those are the examples' own identities, held out in turn, or else the new ones in `on`.
        """
        fitted = self.fitted
        if on is not None:
            alike, unlike = _scores_on(fitted, on, columns_named(text_column, label_column))
        elif examiner := fitted.home().examiner:
            alike, unlike = examiner.alike, examiner.unlike
        else:
            raise DataError("This verifier has no examples. Give labelled items to score it on.")
        if not len(alike) or not len(unlike):
            raise DataError(
                "Scoring takes two identities, and two items of one that are not near-copies."
            )
        return roc_of(alike, unlike)

    def info(self) -> dict[str, Any]:
        settings = self.fitted.knowledge.settings
        by_rate = bool(self.examples) and settings.threshold is None
        return {
            **super().info(),
            "identities": len(self.labels),
            "false_accept_rate": settings.false_accept_rate if by_rate else None,
            "threshold": self.threshold,
        }

    def _compare(self, pairs: list[tuple[Input, Input]]) -> Iterator[Comparison]:
        fitted = self.fitted
        items = (each.item for pair in pairs for each in pair if each.item != "")
        kind = self.kind or common_kind("The pair", items) or "text"
        if kind == "numbers":
            raise DataError("A verifier compares texts or pictures, not rows of numbers.")
        with progress("Comparing", len(pairs)) as advance:
            for start in range(0, len(pairs), _PAIRS_AT_A_TIME):
                some = pairs[start : start + _PAIRS_AT_A_TIME]
                distinct = {_key(each.item): each for pair in some for each in pair}
                places = {key: at for at, key in enumerate(distinct)}
                chunks = opened_chunks(distinct.values(), kind, fitted.knowledge.tidied)
                yield from fitted.compare(
                    kind,
                    [each for _, chunk in chunks for each in chunk],
                    [(places[_key(a.item)], places[_key(b.item)]) for a, b in some],
                )
                advance(len(some))


def _key(item: Item) -> Hashable:
    """Return what an item that is in several pairs has in common with itself."""
    if not isinstance(item, Picture):
        return item
    return item.source if isinstance(item.source, Path) else id(item.source), item.box


def _scores_on(fitted: Verifying, source: Any, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
    known = fitted.knowledge
    given = read_examples(source, columns, known.kind, multi_label=False)
    learned = {example.fingerprint for example in known.examples}
    trained_on = replace(known, examples=tuple(given)).trained_on
    fresh = [e for e in compress(given, ~trained_on) if e.fingerprint not in learned]
    if len(fresh) < len(given):
        notice(f"Left out {counted(len(given) - len(fresh), 'item')} that the model learned from.")
    if not fresh:
        return np.zeros(0), np.zeros(0)
    trial = Knowledge(known.settings, known.backend).edited(fresh)
    identities = trial.class_numbers
    rows = verification.sample_of(identities)
    trial = trial.edited([trial.examples[row] for row in rows])
    lens = fitted.home(trial.kind)
    vectors, identities = trial.vectors(lens.encoder), identities[rows]
    related = verification.related_pairs(vectors, identities, trial.groups, lens.copy_distance)
    placed = lens.place(trial.head_inputs(lens.head) if lens.head else vectors)
    return verification.pair_scores(placed, identities, related, lens.similarities)
