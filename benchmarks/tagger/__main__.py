"""`python -m benchmarks.tagger` trains the head, and writes it into the package.

TAGGER_PRESET=fast trains that preset's.
"""

import numpy as np
import torch
from safetensors.numpy import save_file

from benchmarks.tagger import episodes, head
from benchmarks.tagger.material import READER, corpus_of, training_examples


def main():
    torch.manual_seed(0)
    sources, examples = zip(*training_examples(), strict=True)
    corpus = corpus_of(examples)
    sources, weights = np.array(sources)[corpus.examples], head.statistics(corpus)
    weights |= head.fit_mentions(corpus, sources, weights)
    found = head.candidates(corpus, sources, weights)

    # The blends are fitted with some written types left out. The head that ships has them all.
    trial = head.fit_meanings(corpus, sources, weights, found, episodes.unseen_types())
    weights = episodes.fit_blends(trial) | head.fit_meanings(corpus, sources, weights, found)
    del weights["blend"]
    stored = {
        name: np.ascontiguousarray(array, np.float16 if array.size > 10_000 else np.float32)
        for name, array in weights.items()
    }
    save_file(stored, READER.file)


main()
