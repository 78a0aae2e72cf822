"""A classifier's knowledge, fitted for one encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from handful import __version__
from handful.core.arrays import Array, unit
from handful.core.constants import Constants
from handful.core.growing import grown
from handful.core.judge import AskPairs, Judge, Verdicts, fit_judge
from handful.core.lesson import Lesson
from handful.core.scouting import doubt_allowed, scouted, scouts_lesson
from handful.errors import DataError
from handful.files import digest
from handful.models.catalogue import SCOUTING, Reader
from handful.models.encoders import PretrainedEncoder
from handful.models.pair import PairModel
from handful.models.trained import LearnedHead
from handful.tasks import names
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import FIT_VERSION
from handful.tasks.settings import OpenEncoder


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
    role: str = ""
    """What sets a scout's stored fit apart from that of the panel that it serves."""

    @cached_property
    def full_lesson(self) -> Lesson:
        """The lesson with the part that only fitting needs."""
        return replace(self.lesson, sketches=self.knowledge.sketches)

    @cached_property
    def judge(self) -> Judge:
        knowledge = self.knowledge
        return knowledge.memo.state(self._key(knowledge.ids), Judge, self._fit)

    def _key(self, ids: Sequence[str]) -> str:
        knowledge = self.knowledge
        return digest(
            (
                __version__,
                FIT_VERSION,
                knowledge.space(self.encoder.key, *self._pair_key) + self.role,
            ),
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

    @cached_property
    def scout(self) -> Panel | None:
        """The smaller of two networks, judging alone. It cannot stand in for the pair model."""
        known, lesson, encoder = self.knowledge, self.lesson, self.encoder
        if not isinstance(encoder, PretrainedEncoder) or len(encoder.parts) < 2 or self.judge.pair:
            return None
        if lesson.multi_label or lesson.plain_rule or len(lesson.names) < 2:
            return None
        is_blind = SCOUTING[known.settings.preset].needs_held_out and not len(
            self.judge.held_out.rows
        )
        if is_blind or not lesson.seen.all():
            return None
        seen = scouts_lesson(lesson, encoder.last_width)
        constants = known.backend.constants(
            "fast", "english" if encoder.kind == "text" else "picture"
        )
        return replace(self, lesson=seen, constants=constants, role="scout")

    @cached_property
    def gate(self) -> tuple[float, float]:
        """The doubt and the familiarity that the scout's say goes by."""
        assert self.scout
        rules, held_out = SCOUTING[self.knowledge.settings.preset], self.scout.judge.held_out
        floor = max(self.threshold, 0.5) + rules.picture_margin * (self.encoder.kind == "picture")
        return doubt_allowed(rules.doubt, self.lesson, held_out, self.judge.held_out), floor

    def prepare(self) -> None:
        for panel in (self, self.scout):
            _ = panel and panel.judge

    def decide(self, contents: Sequence[Any]) -> Verdicts:
        if not (scout := self.scout) or not isinstance(encoder := self.encoder, PretrainedEncoder):
            return self.judged(contents, self.encoder.encode(contents))
        small = encoder.encode(contents, slice(-1, None))

        def ask(rows: Array) -> Verdicts:
            close_calls = [contents[row] for row in rows]
            large = encoder.encode(close_calls, slice(-1))
            return self.judged(close_calls, np.hstack([large, small[rows]]))

        return scouted(scout.judged(contents, unit(small)), *self.gate, ask)

    def judged(self, contents: Sequence[Any], vectors: Array) -> Verdicts:
        def ask(wanted: Array) -> Array:
            rows, columns = np.nonzero(wanted)
            return _scattered(wanted, self._odds([contents[row] for row in rows.tolist()], columns))

        read = self.head.encode(contents) if self.head and not self.head.reads_vectors else None
        return self.judge.decide(self.lesson, vectors, ask, read)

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
    is_preset = knowledge.backend.encoder is None and settings.preset == "default"
    return "auto" if is_preset and encoder.kind == "text" else "ridge"
