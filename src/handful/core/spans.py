"""Runs of words: which there can be, their means, and choosing among those that overlap.

Words of many sentences lie end to end, and `owners` numbers each word's sentence. A grid has a row
for each first word and a column for each length. Spans are (count, 2) first and last words.
"""

import numpy as np

from handful.core.arrays import Array

LONGEST = 16
_NEGLIGIBLE = 0.01


def grid_of(owners: Array) -> tuple[Array, Array]:
    """Return the grids of each span's last word, and of whether it keeps within its sentence."""
    lasts = np.arange(len(owners))[:, None] + np.arange(LONGEST)
    within = np.minimum(lasts, len(owners) - 1)
    return within, (lasts == within) & (owners[within] == owners[:, None])


def as_grid(spans: Array, words: int) -> Array:
    grid, fits = np.zeros((words, LONGEST), bool), spans[:, 1] - spans[:, 0] < LONGEST
    grid[spans[fits, 0], (spans[:, 1] - spans[:, 0])[fits]] = True
    return grid


def at_spans(grid: Array, spans: Array) -> Array:
    """Return a grid's value for each span. One that is too long gets that of its first words."""
    return grid[spans[:, 0], np.minimum(spans[:, 1] - spans[:, 0], LONGEST - 1)]


def spans_in(grid: Array) -> Array:
    return np.argwhere(grid).cumsum(axis=1)


def runs_of(lengths: Array) -> Array:
    """Return spans of these lengths, end to end."""
    ends = np.cumsum(lengths)
    return np.column_stack([ends - lengths, ends - 1])


def span_means(values: Array, spans: Array) -> Array:
    """Return (spans, dim), the mean of (words, dim) values over each span."""
    from scipy.sparse import csr_array

    lengths = spans[:, 1] - spans[:, 0] + 1
    edges = np.append(0, np.cumsum(lengths))
    words = np.arange(edges[-1]) + np.repeat(spans[:, 0] - edges[:-1], lengths)
    shares = np.repeat(1 / lengths, lengths).astype(np.float32)
    return csr_array((shares, words, edges), (len(spans), len(values))) @ values


def neighbours(owners: Array, step: int) -> tuple[Array, Array]:
    """Return the word that lies this far from each, and (words, 1) whether there is one."""
    places = np.arange(len(owners)) + step
    within = np.clip(places, 0, len(owners) - 1)
    return within, ((places == within) & (owners[within] == owners))[:, None]


def likeliest(logits: Array, owners: Array, least: float, share: float) -> Array:
    """Return the grid of each sentence's best spans: one, and this many more for each word."""
    firsts, extents = np.nonzero(logits > least)
    order = np.lexsort((-logits[firsts, extents], owners[firsts]))
    firsts, extents = firsts[order], extents[order]
    ranks = np.arange(len(order)) - np.searchsorted(owners[firsts], owners[firsts])
    kept, grid = (
        ranks < 1 + share * np.bincount(owners)[owners[firsts]],
        np.zeros_like(logits, bool),
    )
    grid[firsts[kept], extents[kept]] = True
    return grid


def tagged_spans(tags: Array, owners: Array) -> tuple[Array, Array]:
    """Return spans and their chances, given (words, 3) log-chances of outside, first and inside.

    A span's chance is that of its least likely tag, the next word's not being inside among them.
    """
    lasts, fits = grid_of(owners)
    later = np.pad(np.minimum.accumulate(tags[lasts[:, 1:], 2], axis=1), ((0, 0), (1, 0)))
    after, exists = neighbours(owners, 1)
    closes = np.logaddexp(tags[after, 0], tags[after, 1]) * exists[:, 0]
    chances = np.exp(np.minimum(np.minimum(tags[:, 1:2], later), closes[lasts])) * fits
    return spans_in(chances > _NEGLIGIBLE), chances[chances > _NEGLIGIBLE]


def best_apart(spans: Array, worths: Array) -> list[int]:
    """Return the rows of spans that do not overlap, taking the worthiest first. 0 is worthless."""
    taken, chosen = np.zeros(spans.max(initial=0) + 1, bool), []
    for row in np.argsort(-worths, kind="stable")[: np.count_nonzero(worths > 0)].tolist():
        if not (words := taken[spans[row, 0] : spans[row, 1] + 1]).any():
            words[:] = True
            chosen.append(row)
    return sorted(chosen, key=lambda row: spans[row, 0])
