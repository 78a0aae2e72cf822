"""Where entities begin and end: by the head, and by ridge on the examples' words."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handful.core import span_head
from handful.core.arrays import Array
from handful.core.span_head import Weights
from handful.core.spans import LONGEST, grid_of, likeliest, neighbours

# Spans less likely than this are never typed, nor more of them than one for every few words.
_LEAST_LOGIT, _SPANS_A_WORD = -7.0, 0.6
_LARGE_PRIME = 2**61 - 1
EDGE_TARGETS = 3


@dataclass(frozen=True)
class Reading:
    """Sentences, as the encoder and the head's first half see them."""

    owners: Array
    words: Array
    """(words, dim), standardised."""
    mentions: Array
    """The grid of log-odds."""
    spellings: Array
    """The grid of numbers that spans of the same words share."""


def read(head: Weights, sentences: Sequence[Sequence[str]], vectors: Array) -> Reading:
    owners = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    words = span_head.standardised(head, vectors)
    mentions = span_head.mention_logits(head, words, span_head.shapes_of(sentences), owners)
    codes = [zlib.crc32(word.casefold().encode()) + 1 for each in sentences for word in each]
    by_place = np.cumprod(np.full(LONGEST, _LARGE_PRIME, np.uint64))
    spellings = (np.array(codes, np.uint64)[grid_of(owners)[0]] * by_place).cumsum(axis=1)
    return Reading(owners, words, mentions, spellings)


def word_targets(words: int, spans: Array, types: Array, count: int) -> Array:
    """Return whether each word is within an entity, its first, its last, and of each type."""
    targets = np.zeros((words, EDGE_TARGETS + count), np.float32)
    for (first, last), column in zip(spans, types + EDGE_TARGETS, strict=True):
        targets[first : last + 1, [0, column]] = 1
    targets[spans[:, 0], 1] = targets[spans[:, 1], 2] = 1
    return targets


def edge_features(owners: Array, scores: Array) -> Array:
    """Return the grid of evidence that each span is an entity, given ridge's word targets."""
    inside, begins, ends = scores[:, :EDGE_TARGETS].T
    lasts, _ = grid_of(owners)
    before, after = (inside[at] * is_[:, 0] for at, is_ in (neighbours(owners, s) for s in (-1, 1)))
    # A beginning after the first word, or an end before the last, speaks for two entities.
    breaks = np.pad(begins[lasts[:, 1:]] + ends[lasts[:, :-1]], ((0, 0), (1, 0)))
    features = (
        1,
        begins[:, None],
        ends[lasts],
        inside[lasts].cumsum(axis=1) / np.arange(1, LONGEST + 1),
        np.minimum.accumulate(inside[lasts], axis=1),
        np.maximum.accumulate(breaks, axis=1),
        before[:, None],
        after[lasts],
    )
    return np.stack(np.broadcast_arrays(*features), axis=-1, dtype=np.float32)


def worth_typing(reading: Reading, edges: Array) -> Array:
    """Return the grid of spans that the head, or these log-odds from the examples, think likely."""
    logits = np.where(grid_of(reading.owners)[1], np.maximum(reading.mentions, edges), -np.inf)
    return likeliest(logits, reading.owners, _LEAST_LOGIT, _SPANS_A_WORD)
