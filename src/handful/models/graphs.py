"""A compiled network with its preprocessing: texts, pairs or pictures in, its outputs out."""

import os
import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import batched, islice

import numpy as np
from PIL import Image

from handful.core.arrays import Array, unit
from handful.core.spans import runs_of, span_means
from handful.inputs.pixels import squashed
from handful.models.cache import compiled
from handful.models.catalogue import Job, Pretrained
from handful.models.engine import Session, open_session
from handful.models.tokens import Layout, Windows, batches

_BATCH_PICTURES = 4


class Graph:
    """One network, loaded for one job. Get it from `graph`, which shares it between models."""

    def __init__(self, network: Pretrained, job: Job, device: str) -> None:
        self.compiled = compiled(network, job)
        self._run: Session = open_session(self.compiled, device)

    @cached_property
    def _windows(self) -> Windows:
        layout = Layout(**self.compiled.facts["layout"])
        return Windows(self.compiled.folder / "tokenizer.json", layout)

    def read(self, texts: Sequence[str], claims: Sequence[str] | None = None) -> list[Array]:
        """Return each output for each text, as the mean over the text's windows."""
        outputs, starts = self._windows.run(self._run, texts, claims or ())
        if claims:
            return [np.add.reduceat(outputs[0], starts) / np.diff(starts, append=len(outputs[0]))]
        return [unit(np.add.reduceat(unit(output), starts)) for output in outputs]

    def read_words(self, sentences: Sequence[Sequence[str]], claim: str = "") -> Array:
        """Return the output for each word of each sentence, as the mean over the word's tokens."""
        pieces = self._windows.tokenize_words([word for words in sentences for word in words])
        (claim_ids,), rest = self._windows.tokenize([claim]), iter(pieces)
        ids = (
            [token for each in islice(rest, len(words)) for token in each] for words in sentences
        )
        windows = [window for each in ids for window in self._windows.cut(each, claim_ids)]
        before, after = map(len, self._windows.frame(claim_ids))
        outputs = {}
        for batch in batches([len(window) for window in windows]):
            (found,) = self._run(*self._windows.pad([windows[at] for at in batch]))
            for at, tokens in zip(batch, found, strict=True):
                outputs[at] = tokens[before : len(windows[at]) - after]
        tokens = np.concatenate([outputs[at] for at in range(len(windows))])
        return span_means(tokens, runs_of(list(map(len, pieces))))

    def look(self, pictures: Sequence[Image.Image]) -> list[Array]:
        """Return each output for each picture."""
        some = batched(pictures, _BATCH_PICTURES, strict=False)
        results = [self._run(squashed(batch, self.compiled.facts["side"])) for batch in some]
        return [unit(np.concatenate(parts)) for parts in zip(*results, strict=True)]


_loaded: dict[tuple[int, Pretrained, Job, str], Graph] = {}
_loading: dict[int, threading.Lock] = {}


def graph(network: Pretrained, job: Job, device: str) -> Graph:
    """Return this process's graph. One inherited over a fork has lost its threads."""
    key = (os.getpid(), network, job, device)
    if key not in _loaded:
        with _loading.setdefault(os.getpid(), threading.Lock()):
            if key not in _loaded:
                _loaded[key] = Graph(network, job, device)
    return _loaded[key]
