"""The pair model, which reads a label and a text together, as TARS (Halder et al. 2020) does."""

from collections.abc import Sequence

import numpy as np

from handful.core.arrays import Array
from handful.models.catalogue import PAIR_MODEL
from handful.models.graphs import graph

CLAIM = "This example is {}."


def log_odds(texts: Sequence[str], names: Sequence[str], wanted: Array, device: str) -> Array:
    """Return (texts, names) log-odds that a name fits a text, and zero where not `wanted`."""
    odds = np.zeros(wanted.shape)
    rows, columns = np.nonzero(wanted)
    if len(rows):
        claims = [CLAIM.format(names[column]) for column in columns]
        model = graph(PAIR_MODEL, "pair", device)
        odds[rows, columns] = model.read([texts[row] for row in rows], claims)[0]
    return odds
