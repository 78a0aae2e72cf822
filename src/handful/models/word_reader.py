"""What the tagger reads with: a frozen encoder's word vectors, and a head that handful ships."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from handful.core.arrays import Array, unit
from handful.core.spans import runs_of, span_means
from handful.models.catalogue import CATALOGUE, Pretrained
from handful.models.graphs import graph

_SETTINGS = (("", ""), ("the", ""), ("this", "is well known ."), ("name of a", ""))


@dataclass(frozen=True)
class WordReader:
    network: Pretrained
    file: Path
    """The head, which was trained on this network's vectors."""

    @cached_property
    def head(self) -> dict[str, Array]:
        """The weights of `core.span_head`, with the tables of `core.marker`."""
        return {name: array.astype(np.float32) for name, array in load_file(self.file).items()}

    @cached_property
    def revisions(self) -> dict[str, str]:
        head = hashlib.sha256(self.file.read_bytes()).hexdigest()[:16]
        return {self.network.repo: self.network.revision, "the tagger's head": head}

    def word_vectors(self, sentences: Sequence[Sequence[str]], device: str = "auto") -> Array:
        """Return (words, dim): three layers side by side, the top one last."""
        return graph(self.network, "words", device).read_words(sentences)

    def name_vectors(self, names: Sequence[str], device: str = "auto") -> Array:
        """Return the mean of each name's top vectors in a few settings, as an entity has one."""
        vectors = []
        for before, after in _SETTINGS:
            words = [f"{before} {name} {after}".split() for name in names]
            margins = np.array([len(before.split()), -len(after.split())])
            means = span_means(
                self.word_vectors(words, device), runs_of(list(map(len, words))) + margins
            )
            vectors.append(unit(np.split(means, 3, axis=1)[-1]))
        return unit(np.mean(vectors, axis=0))


_FAST = WordReader(CATALOGUE["minilm"], Path(__file__).with_name("tagger-fast.safetensors"))
WORD_READERS = {
    "default": WordReader(CATALOGUE["mpnet"], Path(__file__).with_name("tagger.safetensors")),
    "balanced": _FAST,
    "fast": _FAST,
}
"""By preset."""
