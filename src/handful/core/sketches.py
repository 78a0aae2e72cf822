"""Vectors of how texts are spelled, which show a templated or mistyped copy that meaning hides."""

from collections.abc import Sequence

import numpy as np

from handful.core.arrays import Array, unit

_BUCKETS, _WIDTH, _ENOUGH_CHARACTERS = 2**20, 512, 4000


def sketch(texts: Sequence[str]) -> Array:
    """Return unit vectors whose cosine is about the share of letter triples that two texts have in
    common. Triples that many of the texts have, such as a template's, count for little."""
    triples = [_triples(text) for text in texts]
    counts = np.bincount(np.concatenate([np.zeros(0, int), *triples]), minlength=_BUCKETS)
    sketches = np.zeros((len(texts), _WIDTH), np.float32)
    for row, found in enumerate(triples):
        sketches[row] = _hashed(found, np.log((len(texts) + 1) / counts[found]), _WIDTH)
    # A text with nothing but what all the others have is no copy of any one of them.
    return sketches / np.maximum(np.linalg.norm(sketches, axis=1, keepdims=True), 1)


def spelling(text: str, width: int) -> Array:
    """Return one text's unit vector, whatever other texts there are. `width` is a power of two."""
    return unit(_hashed(_triples(text), 1.0, width).astype(np.float32))


def _hashed(triples: Array, weights: Array, width: int) -> Array:
    # Random signs let the triples that share a column cancel out.
    return np.bincount(triples % width, weights * np.where(triples & width, 1, -1), width)


def _triples(text: str) -> Array:
    letters = "".join(filter(str.isalpha, text[:_ENOUGH_CHARACTERS].lower()))
    codes = np.frombuffer(letters.encode("utf-32-le"), np.uint32).astype(np.uint64)
    mixed = ((codes[:-2] << 42) + (codes[1:-1] << 21) + codes[2:]) * np.uint64(0x9E3779B97F4A7C15)
    return np.unique(((mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9)) >> 44).astype(int)
