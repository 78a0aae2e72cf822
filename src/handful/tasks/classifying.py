"""A classifier's knowledge, fitted for each encoder that its inputs call for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np

from handful import __version__
from handful.core.arrays import Array
from handful.core.constants import Constants
from handful.core.growing import grown
from handful.core.judge import AskPairs, Judge, Verdicts, fit_judge
from handful.core.lesson import Lesson
from handful.core.sketches import sketch
from handful.errors import DataError, ModelError
from handful.feedback import notice
from handful.files import digest
from handful.inputs.items import Kind
from handful.models.catalogue import Reader
from handful.models.pair import PairModel
from handful.models.trained import LearnedHead
from handful.tasks import names
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import FIT_VERSION
from handful.tasks.predictor import Answering
from handful.tasks.results import Neighbour, Prediction
from handful.tasks.settings import OpenEncoder
from handful.tasks.streaming import Opened

_MOST_COSINES = 2**25


@dataclass(frozen=True)
class Panel:
    """One encoder, with the lesson as it sees it and the judge fitted on that."""

    knowledge: Knowledge
    encoder: OpenEncoder
    constants: Constants
    lesson: Lesson
    phrases: list[list[str]]
    pair_model: PairModel
    head: LearnedHead | None

    @cached_property
    def full_lesson(self) -> Lesson:
        """The lesson with the part that only fitting needs."""
        texts = self.knowledge.texts
        return replace(self.lesson, sketches=sketch(texts) if texts else None)

    @cached_property
    def judge(self) -> Judge:
        knowledge = self.knowledge
        return knowledge.memo.state(self._key(knowledge.ids), Judge, self._fit)

    def _key(self, ids: Sequence[str]) -> str:
        knowledge = self.knowledge
        return digest(
            (__version__, FIT_VERSION, knowledge.space(self.encoder.key, *self._pair_key)),
            self.constants,
            (self.lesson.rule, self.lesson.multi_label, self.phrases, knowledge.classes),
            ids,
        )

    def _fit(self) -> Judge:
        memo, ids = self.knowledge.memo, self.knowledge.ids
        if earlier := memo.earlier_state(self._key(memo.earlier_ids), Judge):
            old = set(memo.earlier_ids)
            is_new = np.array([each not in old for each in ids], bool)
            if len(old) + is_new.sum() == len(ids) and (
                judge := grown(earlier, self.lesson, is_new, self.constants)
            ):
                return judge
        ask = self.ask_of_examples(np.arange(len(ids)))
        return fit_judge(self.full_lesson, self.constants, ask)

    @property
    def _pair_key(self) -> tuple[object, str]:
        trained, pair = self.knowledge.backend.trained, self.pair_model
        return trained.key if trained and trained.pair_model else pair.network, pair.claim

    @cached_property
    def threshold(self) -> float:
        settings = self.knowledge.settings
        if settings.threshold is not None:
            return settings.threshold
        return self.judge.rejection.threshold(settings.unknown_rate)

    def decide(self, contents: Sequence[Any]) -> Verdicts:
        def ask(wanted: Array) -> Array:
            rows, columns = np.nonzero(wanted)
            return _scattered(wanted, self._odds([contents[row] for row in rows.tolist()], columns))

        read = self.head.encode(contents) if self.head and not self.head.reads_vectors else None
        return self.judge.decide(self.lesson, self.encoder.encode(contents), ask, read)

    def ask_of_examples(self, subset: Array) -> AskPairs:
        """Return what asks the pair model about these examples, remembering its answers."""
        knowledge = self.knowledge
        claims = list(map(names.memo_key, knowledge.classes, self.phrases, strict=True))

        def ask(wanted: Array) -> Array:
            rows, columns = np.nonzero(wanted)
            examples = [knowledge.examples[row] for row in subset[rows]]
            keys = [f"{e.fingerprint}:{claims[c]}" for e, c in zip(examples, columns, strict=True)]
            odds = knowledge.memo.recall(
                knowledge.space(*self._pair_key),
                keys,
                lambda new: self._odds(
                    [knowledge.texts[r] for r in subset[rows[new]]], columns[new]
                ),
            )
            return _scattered(wanted, odds)

        return ask

    def _odds(self, texts: Sequence[Any], columns: Array) -> Array:
        said = [": ".join(self.phrases[column]) for column in columns]
        return self.pair_model.log_odds(texts, said, self.knowledge.backend.device)


def _scattered(wanted: Array, values: Array) -> Array:
    table = np.zeros(wanted.shape)
    table[wanted] = values
    return table


def make_panel(knowledge: Knowledge, reader: Reader) -> Panel:
    settings, classes = knowledge.settings, knowledge.classes
    if not classes:
        raise DataError("The model has no classes. Give it labels or examples.")
    encoder = knowledge.backend.open(settings.preset, reader)
    if settings.rule == "pair" and encoder.kind != "text":
        raise DataError("The rule 'pair' reads texts, not pictures. Use the default rule.")
    members = knowledge.members  # First, so that too many are refused before any slow work.
    phrases, vectors = names.phrases_for(knowledge), knowledge.vectors(encoder)
    name_vectors = names.name_vectors(knowledge, phrases, encoder)
    width = vectors.shape[1] if name_vectors is None else name_vectors.shape[1]

    trained, rule = knowledge.backend.trained, _rule_for(knowledge, encoder)
    head = trained.head if trained and rule == "learned" else None
    lesson = Lesson(
        vectors.reshape(-1, width),
        members,
        knowledge.groups,
        np.zeros((len(classes), width), np.float32) if name_vectors is None else name_vectors,
        names.attribute_table(classes)[1],
        settings.multi_label,
        rule,
        head=head,
        head_inputs=knowledge.head_inputs(head) if head and not head.reads_vectors else None,
        trained_on=knowledge.trained_on,
    )
    constants = knowledge.backend.constants(settings.preset, reader, [c.name for c in classes])
    pair_model = (trained and trained.pair_model) or PairModel()
    return Panel(knowledge, encoder, constants, lesson, phrases, pair_model, head)


def _rule_for(knowledge: Knowledge, encoder: OpenEncoder) -> str:
    """Return the lesson's rule, in which "auto" is left only where it may call the pair model."""
    settings, trained = knowledge.settings, knowledge.backend.trained
    if settings.rule != "auto":
        return settings.rule
    if trained and trained.pair_model:
        return "pair"
    if trained and trained.head and knowledge.examples and not settings.multi_label:
        return "learned"
    is_preset = knowledge.backend.encoder is None and settings.preset != "fast"
    return "auto" if is_preset and encoder.kind == "text" else "ridge"


class Classifying(Answering[Prediction]):
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._panels: dict[Reader, Panel] = {}
        self._unavailable: set[Reader] = set()
        self._names = [label.name for label in knowledge.classes]

    def panel(self, reader: Reader) -> Panel:
        if reader not in self._panels:
            self._panels[reader] = make_panel(self.knowledge, reader)
        return self._panels[reader]

    def home(self, kind: Kind) -> Panel:
        return self.panel(self.knowledge.home_reader(kind))

    def prepare(self) -> None:
        if self.knowledge.kind and self.knowledge.classes:
            self.home(self.knowledge.kind).judge  # noqa: B018  Reading it fits it.

    def revisions(self) -> dict[str, str]:
        revisions: dict[str, str] = {}
        for panel in list(self._panels.values()):
            revisions |= panel.encoder.revisions
            if panel.judge.pair and panel.pair_model == PairModel():
                revisions[panel.pair_model.network.repo] = panel.pair_model.network.revision
        return revisions or dict(self.knowledge.backend.pins)

    def failure(self, shown: str, error: str) -> Prediction:
        labels = () if self.knowledge.settings.multi_label else None
        return Prediction(shown, labels=labels, error=error)

    def answer(self, kind: Kind, chunk: list[Opened]) -> list[Prediction]:
        routes = self.knowledge.readers([each.content for each in chunk], kind)
        results = {}
        step = max(_MOST_COSINES // max(len(self.knowledge.examples), 1), 1)
        for route in dict.fromkeys(routes):
            panel, is_readable = self._panel_for(kind, *route)
            routed = (row for row, each in enumerate(routes) if each == route)
            for rows in batched(routed, step, strict=False):
                verdicts = panel.decide([chunk[row].content for row in rows])
                for at, row in enumerate(rows):
                    shown = chunk[row].source.shown
                    results[row] = self._predict(panel, verdicts, at, shown, is_readable)
        return [results[row] for row in range(len(chunk))]

    def _panel_for(self, kind: Kind, reader: Reader, is_readable: bool) -> tuple[Panel, bool]:
        """Offline, one foreign text is unknown; it does not stop the run."""
        if reader != self.knowledge.home_reader(kind) and reader not in self._unavailable:
            try:
                self.panel(reader)
            except ModelError as error:
                notice(f"Texts in other languages will be unknown. {error}")
                self._unavailable.add(reader)
        if reader in self._unavailable:
            return self.home(kind), False
        return self.panel(reader), is_readable

    def _predict(
        self, panel: Panel, verdicts: Verdicts, row: int, shown: str, is_readable: bool
    ) -> Prediction:
        knowledge, chances = self.knowledge, verdicts.chances[row]
        best = self._names[chances.argmax()]
        familiarity = float(verdicts.familiarity[row]) if is_readable else 0.0
        unknown = familiarity < panel.threshold
        label, labels = knowledge.other if unknown else best, None
        if knowledge.settings.multi_label:
            given = [c for c in np.argsort(-chances) if chances[c] >= panel.judge.label_cut]
            labels = tuple(self._names[c] for c in given if not unknown)
            labels = labels or ((knowledge.other,) if knowledge.other else ())
            label = labels[0] if labels else None
        nearest = tuple(
            Neighbour(knowledge.examples[i].id, knowledge.examples[i].shown, best, similarity)
            for i, similarity in zip(
                verdicts.nearest[row], verdicts.similarities[row].tolist(), strict=True
            )
            if i >= 0
        )
        scores = dict(zip(self._names, chances.tolist(), strict=True))
        return Prediction(
            shown, label, best, scores[best], familiarity, labels, unknown, None, scores, nearest
        )
