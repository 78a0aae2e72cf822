"""The Tagger."""

import os
from collections import Counter
from dataclasses import replace
from typing import Any

from handful.errors import DataError
from handful.feedback import counted
from handful.inputs.columns import Columns
from handful.inputs.examples import Example
from handful.inputs.labels import fold
from handful.inputs.marks import read_marked, read_types, renamed
from handful.tasks.knowledge import Knowledge
from handful.tasks.labelled import LabelLearner, taught
from handful.tasks.learner import ColumnNames, columns_named
from handful.tasks.predictor import Predictor
from handful.tasks.results import Tagged
from handful.tasks.settings import Backend, Settings
from handful.tasks.tagging import Tagging


class Tagger(LabelLearner, Predictor[Tagged]):
    """Finds entities of any type in English texts, from the types' names, examples or both.

    Args:
        examples: a CoNLL, JSON Lines or text file; sentences such as "the [Spree](River)";
            `(text, [(start, end, type), ...])` pairs; or `{type: names}`.
        labels: the types' names; `{name: description}`; or a table of `type,name`, which gives
            the examples' tags readable names.
        threshold: the confidence from which an entity is given.
        encoder: a folder from `train("tars-tagger", ...)`, in place of handful's own head.

    The other arguments are as for `Classifier`.
    """

    task = "tag"
    fitted: Tagging
    _fit = staticmethod(Tagging)

    def __init__(
        self,
        examples: Any = None,
        labels: Any = None,
        *,
        threshold: float | None = None,
        preset: str = "default",
        encoder: str | os.PathLike[str] | None = None,
        text_column: ColumnNames = None,
        label_column: str | None = None,
        group: str | None = None,
        device: str = "auto",
    ) -> None:
        settings = Settings("text", preset, threshold=threshold)
        self.fitted = Tagging(Knowledge(settings, Backend.of(encoder, device)))
        self._learn(examples, labels, columns_named(text_column, label_column, group))

    def __repr__(self) -> str:
        types, examples = counted(len(self.labels), "type"), counted(len(self.examples), "example")
        return f"<Tagger of {types}, from {examples}>"

    def info(self) -> dict[str, Any]:
        known = self.fitted.knowledge
        marks = Counter(fold(label) for each in known.examples for *_, label in each.marks)
        types = {name: marks[folded] for folded, name in known.spellings.items()}
        return {**super().info(), "threshold": self.fitted.threshold, "types": types}

    def _taught(
        self, known: Knowledge, source: Any, labels: Any, columns: Columns, correct: bool = False
    ) -> Knowledge:
        declared, names = ([], {}) if labels is None else read_types(labels)
        names = dict(sorted({**known.settings.renamed, **names}.items()))
        if any(label.attributes for label in declared):
            raise DataError(
                "A tagger's types have no attributes. Give a table of name and description, or "
                "of type and name."
            )

        def read(source: Any, columns: Columns) -> list[Example]:
            return [renamed(each, names) for each in read_marked(source, columns)]

        examples = tuple(renamed(each, names) for each in known.examples)
        known = replace(known, settings=replace(known.settings, renamed=names), examples=examples)
        return taught(known, source, declared, columns, read, correct)
