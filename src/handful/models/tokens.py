"""Texts become windows of token ids, and windows become batches.

An export holds a copy of this file, so it imports nothing of handful's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

# Enough tokens to keep the cores busy, and few enough for the activations to stay in cache.
BATCH_TOKENS = 768
# One more pass through the weights costs about as much as this many tokens.
_TOKENS_A_PASS = 24
_MOST_PIECES = 12


@dataclass(frozen=True)
class Layout:
    """How a network expects its tokens: the special ones around them, and how many in all."""

    first: list[int]
    last: list[int]
    pad: int
    window: int
    fixed_length: bool = False
    """SigLIP reads its last position, so its text must always be padded to the full window."""
    claim_first: bool = False
    """Whether a pair model reads its claim before the text, as TARS does."""


class Windows:
    """Cuts texts of any length into windows that a network can read."""

    def __init__(self, tokenizer_file: Path, layout: Layout) -> None:
        self.layout = layout
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        # Set once and never again: changing either fails while another thread encodes.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        # One text at a time stays clear of the tokenizer's thread pool, which a fork breaks.
        return [self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts]

    def tokenize_words(self, words: Sequence[str]) -> list[list[int]]:
        """Return a few ids for each word, and at least one."""
        distinct = list(set(words))
        known = dict(zip(distinct, self.tokenize(distinct), strict=True))
        return [known[word][:_MOST_PIECES] or self.tokenize(["?"])[0] for word in words]

    def frame(self, claim: Sequence[int] = ()) -> tuple[list[int], list[int]]:
        """Return what stands before a text's ids in a window, and what after."""
        first, last = self.layout.first, self.layout.last
        said = [*claim[: self.layout.window // 2], *last] if claim else []
        return (first + said, last) if self.layout.claim_first else (first, last + said)

    def cut(self, ids: list[int], claim: Sequence[int] = ()) -> list[list[int]]:
        """Return windows of nearly equal length that cover the ids, each with the claim."""
        first, tail = self.frame(claim)
        count = max(1, -(-len(ids) // (self.layout.window - len(first) - len(tail))))
        edges = [len(ids) * part // count for part in range(count + 1)]
        return [first + ids[edges[part] : edges[part + 1]] + tail for part in range(count)]

    def pad(self, windows: Sequence[list[int]], least: int = 0) -> tuple[np.ndarray, ...]:
        """Return the network's inputs: ids and a mask, or ids alone where the length is fixed."""
        lengths = np.array([len(window) for window in windows])
        width = self.layout.window if self.layout.fixed_length else lengths.max(initial=least)
        mask = np.arange(width) < lengths[:, None]
        ids = np.full(mask.shape, self.layout.pad, dtype=np.int64)
        ids[mask] = np.concatenate(windows)
        return (ids,) if self.layout.fixed_length else (ids, mask.astype(np.int64))

    def run(
        self,
        network: Callable[..., list[np.ndarray]],
        texts: Sequence[str],
        claims: Sequence[str] = (),
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the network's outputs for all windows in order, and where each text's begin."""
        claim_ids = self.tokenize(claims) or [[]] * len(texts)
        cut = [self.cut(*each) for each in zip(self.tokenize(texts), claim_ids, strict=True)]
        windows = [window for parts in cut for window in parts]
        order = list(batches([len(window) for window in windows]))
        results = [network(*self.pad([windows[i] for i in batch])) for batch in order]
        counts, restore = np.array(list(map(len, cut))), np.argsort(np.concatenate(order))
        outputs = [np.concatenate(parts)[restore] for parts in zip(*results, strict=True)]
        return outputs, np.cumsum(counts) - counts


def batches(
    lengths: Sequence[int], tokens: int = BATCH_TOKENS, most_padding: float = _TOKENS_A_PASS
) -> Iterator[list[int]]:
    """Yield indices in batches of like length, each cut before its padding outweighs a pass."""
    batch, filled = list[int](), 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(batch) + 1) * lengths[index]
        if batch and (padded > tokens or padded - filled - lengths[index] > most_padding):
            yield batch
            batch, filled = [], 0
        batch.append(index)
        filled += lengths[index]
    if batch:
        yield batch
