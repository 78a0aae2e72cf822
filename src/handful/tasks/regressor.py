"""The Regressor."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from handful.core.folds import Fold, make_folds
from handful.core.regression import Curve, fit_curve
from handful.errors import DataError
from handful.feedback import counted
from handful.inputs.columns import Columns
from handful.inputs.items import Kind
from handful.inputs.values import read_valued_examples
from handful.models.encoders import Encoder
from handful.tasks.adapted_curve import AdaptedCurve
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import (
    ColumnNames,
    columns_named,
    with_examples,
    with_group,
    without_examples,
)
from handful.tasks.predictor import Answering, Predictor
from handful.tasks.results import Estimate, Neighbour
from handful.tasks.settings import Backend, OpenEncoder, Settings
from handful.tasks.streaming import Opened

FEWEST_EXAMPLES, MOST_EXAMPLES = 3, 5000


class Estimating(Answering[Estimate]):
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge

    @cached_property
    def _encoder(self) -> OpenEncoder | None:
        known = self.knowledge
        if known.kind not in ("text", "picture"):
            known.backend.check_kind("numbers")
            return None
        return known.backend.open(known.settings.preset, known.home_reader(known.kind))

    @cached_property
    def curve(self) -> Curve | AdaptedCurve:
        known, count = self.knowledge, len(self.knowledge.examples)
        if not FEWEST_EXAMPLES <= count <= MOST_EXAMPLES:
            raise DataError(
                f"Estimating takes from {FEWEST_EXAMPLES} to {MOST_EXAMPLES:,} examples, "
                f"not {count:,}. {'Add more' if count < FEWEST_EXAMPLES else 'Give a sample'}."
            )
        if self._encoder:
            vectors, reader = known.vectors(self._encoder), known.home_reader(self._encoder.kind)
            distance = known.backend.constants(known.settings.preset, reader).copy_distance
            # Without classes nothing says how far apart distinct items lie, so be strict.
            folds = make_folds(vectors, np.ones((count, 1), bool), known.groups, distance / 2).folds
        else:
            vectors = np.array([example.content for example in known.examples])
            groups = [np.flatnonzero(known.groups == group) for group in np.unique(known.groups)]
            folds = [Fold(rows, rows) for rows in groups]
        values = np.array([example.value for example in known.examples])
        if known.backend.trained and not self._encoder:
            return AdaptedCurve(known.backend.trained, np.column_stack([vectors, values]), folds)
        return fit_curve(vectors, values, folds, mixed_units=not self._encoder)

    def prepare(self) -> None:
        self.curve.errors  # noqa: B018  Reading it fits it.

    def revisions(self) -> dict[str, str]:
        return self._encoder.revisions if self._encoder else {}

    def failure(self, shown: str, error: str) -> Estimate:
        return Estimate(shown, error=error)

    def answer(self, kind: Kind, chunk: list[Opened]) -> list[Estimate]:
        contents, width = [each.content for each in chunk], len(self.curve.centre)
        if self._encoder:
            vectors, problems = self._encoder.encode(contents), self._unreadable(contents, kind)
        else:
            fits = [len(row) == width and np.isfinite(row).all() for row in contents]
            vectors = np.array(
                [r if ok else [0] * width for r, ok in zip(contents, fits, strict=True)]
            )
            problems = ["" if ok else f"The row needs {counted(width, 'number')}." for ok in fits]
        values, halves, distances = self.curve.predict(vectors)
        results = []
        for row, each in enumerate(chunk):
            value, half, shown = float(values[row]), float(halves[row]), each.source.shown
            found = Estimate(
                shown, value, value - half, value + half, None, self._nearest(distances[row])
            )
            results.append(self.failure(shown, problems[row]) if problems[row] else found)
        return results

    def _unreadable(self, contents: list[Any], kind: Kind) -> list[str]:
        home = self.knowledge.home_reader(kind)
        message = "The text has no words, or is in a language that the examples are not."
        return [
            "" if route == (home, True) else message
            for route in self.knowledge.readers(contents, kind)
        ]

    def _nearest(self, distances: np.ndarray) -> tuple[Neighbour, ...]:
        found = ((self.knowledge.examples[i], distances[i]) for i in np.argsort(distances)[:3])
        return tuple(
            Neighbour(e.id, e.shown, e.value or 0.0, float(np.exp(-d / 2))) for e, d in found
        )


class Regressor(Predictor[Estimate]):
    """Estimates a number, with a 90% interval, from a few texts, pictures or rows of numbers.

    Args:
        examples: a table or data frame with a value column, `{item: value}` or `(items, values)`.
        text_column: the columns to learn from, if they have unusual names.
        label_column: the column of values, if it has an unusual name.

    The other arguments are as for `Classifier`.
    """

    task = "estimate"
    fitted: Estimating
    _fit = staticmethod(Estimating)

    def __init__(
        self,
        examples: Any,
        *,
        preset: str = "default",
        encoder: str | os.PathLike[str] | Encoder | None = None,
        text_column: ColumnNames = None,
        label_column: str | None = None,
        group: str | None = None,
        device: str = "auto",
    ) -> None:
        backend = Backend.of(encoder, device)
        features = backend.trained.card.network.get("features", ()) if backend.trained else ()
        settings = Settings(preset=preset, features=tuple(features))
        self.fitted = Estimating(Knowledge(settings, backend))
        columns = columns_named(text_column, label_column, group)
        self._edit(lambda known: replace(_taught(known, examples, columns), added=False))

    def __repr__(self) -> str:
        return f"<Regressor from {counted(len(self.examples), 'example')}>"

    def add(
        self,
        examples: Any,
        *,
        replace: bool = False,
        text_column: ColumnNames = None,
        label_column: str | None = None,
        group: str | None = None,
    ) -> None:
        """Learn more examples. With `replace`, an item that it already has loses its old value."""
        columns = columns_named(text_column, label_column, group)
        self._edit(lambda known: _taught(known, examples, columns, replace))

    def remove(self, *, example: str | Iterable[str]) -> None:
        """Forget examples by their ids."""
        self._edit(lambda known: without_examples(known, example))

    def info(self) -> dict[str, Any]:
        return {
            **super().info(),
            "features": list(self.fitted.knowledge.settings.features),
            "held_out_error": float(np.abs(self.fitted.curve.errors).mean()),
        }


def _taught(known: Knowledge, source: Any, columns: Columns, correct: bool = False) -> Knowledge:
    known, columns = with_group(known, columns)
    examples, features = read_valued_examples(source, columns, known.kind, known.settings.features)
    rows = [e.content for e in (*examples, *known.examples) if isinstance(e.content, tuple)]
    if len(widths := sorted(set(map(len, rows)))) > 1:
        raise DataError(
            f"Some rows have {widths[0]} numbers and some {widths[1]}. Make them alike."
        )
    return with_examples(
        replace(known, settings=replace(known.settings, features=features)), examples, correct
    )
