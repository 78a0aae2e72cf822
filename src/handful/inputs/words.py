"""A text's words and sentences, by their places in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex

from handful.core.arrays import Array
from handful.inputs.examples import Mark

# Scripts without spaces go a character at a time. \X keeps an accent or an emoji's parts together.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?:(?![{_UNSPACED}])(?=[\p{{L}}\p{{N}}])\X)+|(?![\s\p{{Cc}}\p{{Cf}}])\X")
_NEW_PARAGRAPH = regex.compile(r"\n\s*\n|[\f\u2029]")
_STOPS, _FULL_WIDTH_STOPS = frozenset(".!?"), frozenset("。！？")
_MOST_WORDS = 120


@dataclass(frozen=True)
class Sentence:
    """What a network reads at once. An entity lies within one."""

    text: str
    """The whole text that it is part of."""
    places: list[tuple[int, int]]

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.places]


def sentences_of(text: str) -> Iterator[Sentence]:
    places: list[tuple[int, int]] = []
    for found in _WORD.finditer(text):
        if places and _begins_anew(text, places, found.start()):
            yield Sentence(text, places)
            places = []
        elif len(places) == _MOST_WORDS:
            cut = _best_cut(text, places)
            yield Sentence(text, places[:cut])
            places = places[cut:]
        places.append(found.span())
    if places:
        yield Sentence(text, places)


def _begins_anew(text: str, places: list[tuple[int, int]], start: int) -> bool:
    last, gap = text[slice(*places[-1])], text[places[-1][1] : start]
    if last in _FULL_WIDTH_STOPS or (len(gap) > 0 and _NEW_PARAGRAPH.search(gap)):
        return True
    if last not in _STOPS or not gap or len(places) < 3 or not text[start].isupper():
        return False
    # "Dr.", "St.", "J." and "vs." end nothing, and a missed end costs less than a cut name.
    before = text[slice(*places[-2])]
    return not before.isalpha() or len(before) > (2 if before.islower() else 4)


def _best_cut(text: str, places: list[tuple[int, int]]) -> int:
    """Return where a run-on sentence is least likely to be within a name."""

    def safety(at: int) -> tuple[bool, bool, bool, int]:
        before, after = (text[slice(*places[each])] for each in (at - 1, at))
        is_new_line = "\n" in text[places[at - 1][1] : places[at][0]]
        return (
            before in ".,;:" and " " in text[places[at - 1][1]],
            is_new_line,
            (before + after).islower(),
            at,
        )

    return max(range(len(places) // 2, len(places)), key=safety)


@dataclass(frozen=True)
class Batch:
    """Sentences whose words lie end to end, as `core.spans` takes them."""

    sentences: Sequence[Sentence]

    @cached_property
    def words(self) -> list[list[str]]:
        return [sentence.words for sentence in self.sentences]

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.sentences)), np.diff(self.edges))

    @cached_property
    def edges(self) -> Array:
        """Where each sentence's words begin, and where the last one's end."""
        return np.cumsum([0, *(len(sentence.places) for sentence in self.sentences)])

    def places(self, spans: Array) -> Iterator[tuple[Sentence, int, int]]:
        """Yield each span's sentence, and where in the text it starts and ends."""
        owners = self.owners[spans[:, 0]]
        for at, (first, last) in zip(owners, spans - self.edges[owners, None], strict=True):
            sentence = self.sentences[at]
            yield sentence, sentence.places[first][0], sentence.places[last][1]

    def texts(self, spans: Array) -> list[str]:
        return [sentence.text[start:end] for sentence, start, end in self.places(spans)]

    def marked(self, marks: Iterable[Iterable[Mark]]) -> tuple[Array, list[str]]:
        """Return the spans and types of marks, given those of each sentence's text."""
        found: dict[tuple[int, int], str] = {}
        for sentence, edge, own in zip(self.sentences, self.edges.tolist(), marks, strict=False):
            starts, ends = zip(*sentence.places, strict=True)
            for start, end, label in own:
                first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
                if first <= last:
                    found[edge + first, edge + last] = label
        return np.array(list(found), int).reshape(-1, 2), list(found.values())


def in_batches(sentences: Iterable[Sentence], words: int) -> Iterator[Batch]:
    some, count = list[Sentence](), 0
    for sentence in sentences:
        some.append(sentence)
        if (count := count + len(sentence.places)) >= words:
            yield Batch(some)
            some, count = [], 0
    if some:
        yield Batch(some)
