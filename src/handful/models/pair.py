"""The pair model, which reads a label and a text together, as TARS (Halder et al. 2020) does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handful.core.arrays import Array
from handful.feedback import progress
from handful.models.catalogue import PAIR_MODEL, Pretrained
from handful.models.graphs import graph

_CHUNK = 512


@dataclass(frozen=True)
class PairModel:
    network: Pretrained = PAIR_MODEL
    claim: str = "This example is {}."

    def log_odds(self, texts: Sequence[str], names: Sequence[str], device: str) -> Array:
        """Return the log-odds that each name fits its text."""
        odds = [np.zeros(0)]
        with progress("Reading labels with texts", len(texts)) as advance:
            for start in range(0, len(texts), _CHUNK):
                claims = [self.claim.replace("{}", name) for name in names[start : start + _CHUNK]]
                reader = graph(self.network, "pair", device)
                odds += reader.read(texts[start : start + _CHUNK], claims)
                advance(len(claims))
        return np.concatenate(odds)
