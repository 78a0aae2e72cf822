"""The Classifier."""

import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from handful.core.rejection import DEFAULT_RATE
from handful.core.selection import choose_to_label
from handful.errors import DataError
from handful.feedback import counted, notice
from handful.inputs.examples import to_example
from handful.inputs.queries import Input
from handful.models.encoders import Encoder
from handful.tasks.classifying import Classifying
from handful.tasks.knowledge import Knowledge
from handful.tasks.labelled import LabelLearner
from handful.tasks.learner import (
    ColumnNames,
    columns_named,
)
from handful.tasks.predictor import Predictor
from handful.tasks.results import Prediction
from handful.tasks.settings import Backend, Settings


class Classifier(Predictor[Prediction], LabelLearner):
    """Sorts texts or pictures into classes known by name, by one example or by many.

    Args:
        examples: a folder or zip with a subfolder a class, a table, a data frame,
            `{label: items}` or `(items, labels)`.
        labels: names, `{name: description}`, `{name: {attribute: value}}`, or a table of these.
        kind: "text" or "picture", where no example says which.
        preset: "default", "balanced" or "fast", each quicker and less accurate than the last.
        encoder: in place of the preset's: a catalogue name, a Hugging Face name, a folder, or
            an object with `encode(items)`.
        rule: "auto" is ridge, with the pair model where it helps. The others are "ridge",
            "nearest", "matching", "prototypes" and "pair".
        multi_label: whether an input may have several labels, or none.
        unknown_rate: the share of in-class inputs that may be lost as unknown; 0 turns it off.
        threshold: the familiarity below which to answer unknown, in place of a rate.
        other: a catch-all class for unknown inputs. Its name is no evidence.
        text_column, label_column: for a table whose columns have unusual names.
        group: a table's column, such as a site, whose rows are left out together in estimates.
        device: "auto", "cpu" or "cuda".
    """

    task = "classify"
    fitted: Classifying
    _fit = staticmethod(Classifying)

    def __init__(
        self,
        examples: Any = None,
        labels: Any = None,
        *,
        kind: Literal["text", "picture"] | None = None,
        preset: str = "default",
        encoder: str | os.PathLike[str] | Encoder | None = None,
        rule: str = "auto",
        multi_label: bool = False,
        unknown_rate: float = DEFAULT_RATE,
        threshold: float | None = None,
        other: str | None = None,
        text_column: ColumnNames = None,
        label_column: str | None = None,
        group: str | None = None,
        device: str = "auto",
    ) -> None:
        settings = Settings(kind, preset, rule, multi_label, unknown_rate, threshold, other)
        self.fitted = Classifying(Knowledge(settings, Backend.of(encoder, device)))
        columns = columns_named(text_column, label_column, group)
        self._learn(examples, labels, columns)

    def __repr__(self) -> str:
        sizes = counted(len(self.labels), "class"), counted(len(self.examples), "example")
        return f"<Classifier of {sizes[0]} from {sizes[1]}>"

    def suggest(
        self, inputs: Any, count: int = 10, *, text_column: ColumnNames = None
    ) -> list[Prediction]:
        """Return predictions for the inputs whose labels would teach the most, best first."""
        return self.predict(self.worth_labelling(inputs, count, text_column=text_column))

    def worth_labelling(
        self, inputs: Any, count: int, *, text_column: ColumnNames = None
    ) -> list[Input]:
        """Return the inputs behind `suggest`, with their files or table rows."""
        if count < 1:
            raise DataError(f"Cannot suggest {count} inputs. Ask for at least one.")
        fitted, sources, vectors = self.fitted, [], []
        kind = fitted.knowledge.kind
        for found, chunk in self._chunks(inputs, text_column):
            if readable := [each for each in chunk if not each.error]:
                if found != (kind := kind or found):
                    raise DataError("The inputs mix texts and pictures. Give one kind at a time.")
                sources += [each.source for each in readable]
                vectors.append(fitted.home(kind).encoder.encode([e.content for e in readable]))
            for each in chunk:
                if each.error:
                    notice(f"Skipped: {each.error}")
        if not sources or not kind:
            return []
        panel = fitted.home(kind)
        chosen = choose_to_label(panel.judge, panel.lesson, np.concatenate(vectors), count)
        if not chosen:
            notice("There is nothing to suggest: the model has learned all of these inputs.")
        return [sources[row] for row in chosen]

    def distil(self, inputs: Any, *, text_column: ColumnNames = None) -> Classifier:
        """Label these inputs, and return a model that has learned them and needs no pair model."""
        known = self.fitted.knowledge
        told = {example.fingerprint for example in known.examples}
        guesses, skipped = {}, 0
        for source, result in self.answers(inputs, text_column=text_column):
            if result.error or result.unknown:
                skipped += 1
                continue
            given = (str(result.best),) if result.labels is None else result.labels
            guess = replace(to_example(source.item, given), guessed=True)
            if guess.fingerprint not in told:
                guesses[guess.fingerprint] = guess
        if not guesses:
            raise DataError(
                "There is nothing new and known among the inputs. Give unlabelled ones."
            )
        if skipped:
            notice(f"Left out {counted(skipped, 'input')}: unknown or unreadable.")
        student = self.from_knowledge(
            replace(known, settings=replace(known.settings, rule="ridge"))
        )
        student._edit(lambda each: each.edited([*known.examples, *guesses.values()], known.labels))
        return student

    def info(self) -> dict[str, Any]:
        knowledge = self.fitted.knowledge
        shown = ("rule", "multi_label", "unknown_rate", "threshold", "other")
        return {
            **super().info(),
            **{name: getattr(knowledge.settings, name) for name in shown},
            "classes": {name: knowledge.counts[name] for name in self.labels},
        }
