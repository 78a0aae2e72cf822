"""The pair model, which reads a label and a text together, as TARS (Halder et al. 2020) does."""

from collections.abc import Sequence

import numpy as np

from handful.core.arrays import Array
from handful.feedback import progress
from handful.models.catalogue import PAIR_MODEL
from handful.models.graphs import graph

CLAIM = "This example is {}."
_CHUNK = 512


def log_odds(texts: Sequence[str], names: Sequence[str], device: str) -> Array:
    """Return the log-odds that each name fits its text."""
    odds = [np.zeros(0)]
    with progress("Reading labels with texts", len(texts)) as advance:
        for start in range(0, len(texts), _CHUNK):
            claims = [CLAIM.format(name) for name in names[start : start + _CHUNK]]
            odds += graph(PAIR_MODEL, "pair", device).read(texts[start : start + _CHUNK], claims)
            advance(len(claims))
    return np.concatenate(odds)
