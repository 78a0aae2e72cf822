"""All that a model has been taught, in a form that does not depend on the order of teaching."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from handful.core.arrays import Array
from handful.core.sketches import sketch
from handful.errors import DataError
from handful.feedback import counted, notice, progress
from handful.files import digest
from handful.inputs.examples import Example
from handful.inputs.items import PLURALS, Kind, common_kind
from handful.inputs.labels import Label, fold, merge_spellings
from handful.inputs.pictures import Picture
from handful.inputs.tidying import TIDYING, message_of, shared_sentences, without_sentences
from handful.models import hub
from handful.models.catalogue import CATALOGUE, Reader
from handful.models.languages import MULTILINGUAL, language_of
from handful.models.trained import LearnedHead
from handful.tasks.memo import Memo
from handful.tasks.settings import Backend, OpenEncoder, Settings
from handful.tasks.streaming import CHUNK

# One stray foreign example among many should not cost the rest their better encoder.
_FOREIGN_SHARE = 0.1
_ENOUGH_TEXTS = 2000
MOST_CLASSES, MOST_CELLS = 20_000, 2_000_000_000


# Every edit asks about the same examples again.
_language_of_example = lru_cache(2 * _ENOUGH_TEXTS)(language_of)


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Immutable: an edit makes a new one."""

    settings: Settings
    backend: Backend
    examples: tuple[Example, ...] = ()
    """Sorted by id, which is a hash, so any first few are a fair sample."""
    labels: tuple[Label, ...] = ()
    added: bool = False
    """Whether examples were added after learning, and so may exist nowhere else."""
    memo: Memo = field(default_factory=Memo)

    def edited(self, examples: Iterable[Example], labels: Iterable[Label] = ()) -> Knowledge:
        """Return knowledge of exactly these examples and labels."""
        ordered = sorted(examples, key=lambda e: (e.id, e.guessed, e.labels, e.file), reverse=True)
        distinct = tuple(reversed({example.id: example for example in ordered}.values()))
        if len(distinct) < len(ordered):
            notice(f"Left out {counted(len(ordered) - len(distinct), 'exact repeat')}.")
        kind = common_kind("The model with these examples", (e.content for e in distinct))
        if kind and self.settings.kind not in (None, kind):
            raise DataError(
                f"The examples are {PLURALS[kind]}, but the model is for "
                f"{PLURALS[str(self.settings.kind)]}. Give it those, or change its kind."
            )
        new = replace(self, examples=distinct, labels=tuple(sorted(labels, key=lambda x: x.name)))
        alive = {example.fingerprint for example in distinct} | set(map(digest, new.classes))
        return replace(new, memo=self.memo.after_edit(alive, self.ids))

    @cached_property
    def ids(self) -> list[str]:
        return [example.id for example in self.examples]

    @cached_property
    def kind(self) -> Kind | None:
        return self.settings.kind or common_kind("", (e.content for e in self.examples[:1]))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each folded label's spelling."""
        names = [name for labels in self._label_sets for name in labels]
        other = [self.settings.other.strip()] if self.settings.other else []
        written = merge_spellings([*names, *(label.name for label in self.labels)])
        return merge_spellings(other) | written

    @cached_property
    def counts(self) -> Counter[str]:
        """The number of examples by class."""
        counts = Counter[str]()
        for labels, count in self._label_sets.items():
            counts.update(dict.fromkeys(self._spelled(labels), count))
        return counts

    @cached_property
    def _label_sets(self) -> Counter[tuple[str, ...]]:
        return Counter(example.labels for example in self.examples)

    @cached_property
    def other(self) -> str | None:
        return self.spellings[fold(self.settings.other)] if self.settings.other else None

    @cached_property
    def classes(self) -> list[Label]:
        """The classes to choose from. A catch-all without examples is only a name for unknown."""
        about = {fold(label.name): label for label in self.labels}
        return [
            replace(about.get(folded, Label(name)), name=name)
            for folded, name in sorted(self.spellings.items())
            if name != self.other or self.counts[name]
        ]

    def labels_of(self, example: Example) -> list[str]:
        return self._spelled(example.labels)

    def _spelled(self, labels: Iterable[str]) -> list[str]:
        return sorted({self.spellings[fold(name)] for name in labels})

    @cached_property
    def members(self) -> Array:
        """(examples, classes) booleans."""
        examples, classes = len(self.examples), len(self.classes)
        if classes > MOST_CLASSES or examples * classes > MOST_CELLS:
            raise DataError(
                f"{counted(examples, 'example')} in {counted(classes, 'class')} are too many: the "
                f"most are {MOST_CLASSES:,} classes, and {MOST_CELLS:,} for examples times "
                "classes. Check that the label column holds labels and not ids, or give a sample."
            )
        columns = {label.name: at for at, label in enumerate(self.classes)}
        numbers = {labels: at for at, labels in enumerate(self._label_sets)}
        patterns = np.zeros((len(numbers), classes), bool)
        for labels, at in numbers.items():
            patterns[at, [columns[name] for name in self._spelled(labels)]] = True
        return patterns[[numbers[example.labels] for example in self.examples]]

    @cached_property
    def class_numbers(self) -> Array:
        """A number for each example's class, where each example has one."""
        names = [self.labels_of(example)[0] for example in self.examples]
        return np.unique(names, return_inverse=True)[1]

    @cached_property
    def groups(self) -> Array:
        """A number for each example's group. One without a group is a group of its own."""
        names = [example.group or f"\0{example.fingerprint}" for example in self.examples]
        numbers = {name: i for i, name in enumerate(dict.fromkeys(names))}
        return np.array([numbers[name] for name in names], dtype=int)

    @cached_property
    def footer(self) -> tuple[str, ...]:
        """The sentences that the examples have whatever their class."""
        sample = [e for e in self.examples[:_ENOUGH_TEXTS] if isinstance(e.content, str)]
        classes = {labels: tuple(self._spelled(labels)) for labels in self._label_sets}
        return shared_sentences([e.sentences for e in sample], [classes[e.labels] for e in sample])

    def tidied(self, text: str) -> str:
        """Return the part of a text that is read."""
        return without_sentences(message_of(text), self.footer)

    @cached_property
    def texts(self) -> list[str]:
        """The examples as they are read, if they are texts."""
        return [self._text_of(e) for e in self.examples if isinstance(e.content, str)]

    @cached_property
    def sketches(self) -> Array | None:
        return sketch(self.texts) if self.texts else None

    def _text_of(self, example: Example) -> str:
        return without_sentences(example.message, self.footer)

    def space(self, *makers: object) -> str:
        """Return the name under which to remember what these make of the examples."""
        return digest(makers, self.footer, TIDYING)

    def vectors(self, encoder: OpenEncoder | LearnedHead) -> Array:
        def content(row: int) -> object:
            item = self.examples[row].item
            return item.open() if isinstance(item, Picture) else self._text_of(self.examples[row])

        def encode(rows: list[int]) -> Array:
            parts, step = [], CHUNK[encoder.kind]
            with progress("Learning", len(rows)) as advance:
                for start in range(0, len(rows), step):
                    parts.append(encoder.encode(list(map(content, rows[start : start + step]))))
                    advance(len(parts[-1]))
            return np.concatenate(parts)

        keys = [example.fingerprint for example in self.examples]
        return self.memo.recall(self.space(encoder.key), keys, encode)

    def head_inputs(self, head: LearnedHead) -> Array:
        return self.vectors(head.encoder if head.reads_vectors else head)

    @cached_property
    def trained_on(self) -> Array:
        """Which examples the encoder itself was trained on."""
        trained, prints = self.backend.trained, [e.fingerprint for e in self.examples]
        return trained.has_seen(prints) if trained else np.zeros(len(prints), bool)

    def in_trained_classes(self, or_validated: bool) -> Array:
        """Say which examples are of a class that the encoder knows, by its name or by an item."""
        if not (trained := self.backend.trained):
            return np.zeros(len(self.examples), bool)
        seen = trained.has_seen([e.fingerprint for e in self.examples], or_validated)
        seen |= trained.has_learned([e.labels[0] for e in self.examples], or_validated)
        return np.isin(self.class_numbers, self.class_numbers[seen])

    @cached_property
    def _languages(self) -> Counter[str | None]:
        texts = list(map(self._text_of, self.examples[:_ENOUGH_TEXTS]))
        names = " ".join(f"{label.name} {label.description}" for label in self.classes)
        return Counter(map(_language_of_example, texts or [names]))

    def home_reader(self, kind: Kind) -> Reader:
        """Return what the examples call for."""
        if kind == "picture":
            has_bare_name = any(not self.counts[label.name] for label in self.classes)
            return "named picture" if has_bare_name else "picture"
        foreign = sum(n for code, n in self._languages.items() if code not in ("en", "", None))
        return "multilingual" if foreign > _FOREIGN_SHARE * self._languages.total() else "english"

    def readers(self, items: Sequence[object], kind: Kind) -> list[tuple[Reader, bool]]:
        """Return for each item what to read it with, and whether that can read it."""
        known = self._known_languages
        home = self.home_reader(kind)
        if kind != "text" or not known:
            return [(home, True)] * len(items)
        foreign = "multilingual" if self.backend.encoder is None else home
        return [
            (foreign if code in known - {"en"} else home, code in {*known, None, *self._languages})
            for code in map(language_of, map(str, items))
        ]

    @cached_property
    def _known_languages(self) -> frozenset[str]:
        """The languages that the encoders read; none where that is not known."""
        encoder = self.backend.encoder
        network = hub.in_catalogue(encoder) if isinstance(encoder, str) else None
        if encoder is None or network == CATALOGUE["multilingual"]:
            return MULTILINGUAL
        return frozenset(["en"] if network else [])
