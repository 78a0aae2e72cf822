"""What the tagger reads with: a frozen encoder's word vectors, and the head that handful ships."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from handful.core.arrays import Array, unit
from handful.core.spans import runs_of, span_means
from handful.models.catalogue import CATALOGUE
from handful.models.graphs import graph

HEAD, NETWORK = Path(__file__).with_name("tagger.safetensors"), CATALOGUE["mpnet"]
_SETTINGS = (("", ""), ("the", ""), ("this", "is well known ."), ("name of a", ""))


@cache
def shipped_head() -> dict[str, Array]:
    """Return the weights of `core.span_head`, with the tables of `core.marker`."""
    return {name: array.astype(np.float32) for name, array in load_file(HEAD).items()}


@cache
def revisions() -> dict[str, str]:
    head = hashlib.sha256(HEAD.read_bytes()).hexdigest()[:16]
    return {NETWORK.repo: NETWORK.revision, "the tagger's head": head}


def word_vectors(sentences: Sequence[Sequence[str]], device: str = "auto") -> Array:
    """Return (words, dim): three layers side by side, the top one last."""
    return graph(NETWORK, "words", device).read_words(sentences)


def name_vectors(names: Sequence[str], device: str = "auto") -> Array:
    """Return the mean of each name's top vectors in a few settings, much as an entity has one."""
    vectors = []
    for before, after in _SETTINGS:
        words = [f"{before} {name} {after}".split() for name in names]
        spans = runs_of(list(map(len, words))) + np.array(
            [len(before.split()), -len(after.split())]
        )
        vectors.append(
            unit(np.split(span_means(word_vectors(words, device), spans), 3, axis=1)[-1])
        )
    return unit(np.mean(vectors, axis=0))
