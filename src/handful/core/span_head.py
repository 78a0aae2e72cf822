"""The tagger's own small network, for NumPy arrays and torch tensors alike.

One half says which spans are mentions of anything. The other places a span among the vectors of
types' names, so that a type which it never met costs one dot product.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, unit
from handful.core.spans import LONGEST, grid_of, neighbours, runs_of, span_means

Weights = Mapping[str, Array]

CASE_SHAPES = 4
"""How many of a word's shapes, from the first, tell of letter case."""
_NEVER, _GAIN = -30.0, 25.0


def shapes_of(sentences: Sequence[Sequence[str]]) -> Array:
    """Return (words, shapes): what the encoder, which reads no capitals, cannot see."""
    shapes = []
    for words in sentences:
        has_capitals = any(word != word.lower() for word in words[1:])
        for at, word in enumerate(words):
            case = word[0].isupper(), word.isupper(), word[1:] != word[1:].lower(), has_capitals
            shapes.append((*case, word.isdigit(), not word[0].isalnum(), at == 0))
    return np.array(shapes, np.float32)


def standardised(weights: Weights, vectors: Array) -> Array:
    return (vectors - weights["centre"]) / weights["spread"]


def mention_logits(weights: Weights, words: Array, shapes: Array, owners: Array) -> Array:
    """Return the grid of log-odds, for standardised words and their (words, any) letter case."""
    xp = array_namespace(words)
    hidden = _relu(_linear(weights, "words", words) + shapes @ weights["shapes"])
    for layer in ("context 1", "context 2"):
        sides = (neighbours(owners, step) for step in (-1, 0, 1))
        around = xp.concat([hidden[at] * xp.asarray(exists) for at, exists in sides], axis=1)
        hidden = hidden + _relu(_linear(weights, layer, around))
    first, last, inner = (_linear(weights, part, hidden) for part in ("first", "last", "inner"))
    lasts, fits = grid_of(owners)
    lengths = xp.asarray(np.arange(1, LONGEST + 1, dtype=np.float32)[:, None])
    inside = xp.cumulative_sum(inner[lasts], axis=1) / xp.sqrt(lengths)
    spans = _relu(first[:, None] + last[lasts] + inside + weights["lengths"])
    return xp.where(xp.asarray(fits), _linear(weights, "mention", spans)[..., 0], _NEVER)


def span_inputs(words: Array, owners: Array, spans: Array) -> Array:
    """Return each span's mean word, and beside it the top layer's mean over its whole sentence."""
    topics = span_means(np.split(words, 3, axis=1)[-1], runs_of(np.bincount(owners)))
    return np.hstack([span_means(words, spans), topics[owners[spans[:, 0]]]])


def meanings(weights: Weights, inputs: Array) -> Array:
    """Return vectors whose dot product with a name's place is the log-odds of that type."""
    width = inputs.shape[1] // 4
    hidden = _relu(_linear(weights, "span", inputs[:, :-width]))
    own, topic = unit(inputs[:, -2 * width : -width]), unit(inputs[:, -width:])
    # Beside what was learned of some types goes what the encoder knows of all. Its top layer
    # tints every word with the sentence's topic, and the head learns how much to take out.
    gains = _GAIN * _linear(weights, "gains", hidden)
    return _linear(weights, "meaning", hidden) + gains[:, :1] * own + gains[:, 1:] * topic


def name_places(weights: Weights, names: Array) -> Array:
    """Return unit vectors of names, given the encoder's."""
    return unit(names - weights["name centre"])


def _linear(weights: Weights, name: str, inputs: Array) -> Array:
    return inputs @ weights[name] + weights[f"{name} bias"]


def _relu(values: Array) -> Array:
    return values * (values > 0)
