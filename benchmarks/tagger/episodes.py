"""Episodes on types and sentences that the head has not learned from, and the weights they give."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks import data
from benchmarks.tagger import head
from benchmarks.tagger.material import READER, corpus_of, entities, training_examples, types
from handful.core import marker, span_head
from handful.core.boundaries import edge_features
from handful.core.marker import Marked, fit_marker
from handful.core.spans import as_grid, grid_of
from handful.core.weights import answers, pooled_weights, yes_or_no
from handful.inputs.marks import marked
from handful.tasks.spotters import chosen

# With how many sentences, and how many types to an episode. few_nerd's are new to the head.
SETS = {
    "few_nerd": ("test", 900, 17),
    "multiconer2_en": ("test", 700, 14),
    "wnut17": ("dev", 500, 6),
}
QUERIES, _WORTH = 120, 1000


def unseen_types():
    return [label for label, each in types().items() if each.source == "written"][3::5]


@cache
def development(name):
    if name != "written":
        split, count, _ = SETS[name]
        examples = [each for each in entities(name, split) if each.marks][:count]
        return examples, corpus_of(examples)
    examples = [
        marked(e.content, [(a, b, types()[label].wordings[0]) for a, b, label in e.marks])
        for source, e in training_examples()
        if source == "written" and e.labels[0] in unseen_types()
    ]
    return examples, corpus_of(examples)


name_vectors = cache(READER.name_vectors)


def part(corpus, weights, examples, names):
    """Return some of a corpus's examples, with only these types marked."""
    rows = np.flatnonzero(np.isin(corpus.examples[corpus.owners], examples))
    kept = np.isin(corpus.spans[:, 0], rows) & np.isin(corpus.labels, names)
    reading, spans = head.read(corpus, weights, rows), np.searchsorted(rows, corpus.spans[kept])
    kinds, count = np.searchsorted(names, np.array(corpus.labels)[kept]), reading.owners[-1] + 1
    return Marked(reading, spans, kinds, np.zeros(count, bool), np.arange(count))


def overlooked(found, kinds):
    """Return the examples as if the head saw nothing in these types, as it may in a price."""
    reading, is_missed = found.reading, np.zeros(len(found.reading.owners), bool)
    for first, last in found.spans[np.isin(found.types, kinds)]:
        is_missed[first : last + 1] = True
    touches = is_missed[grid_of(reading.owners)[0]].cumsum(axis=1) > 0
    noise = np.random.default_rng(0).normal(-6 - np.arange(touches.shape[1]), 2.5, touches.shape)
    mentions = np.where(touches, noise.clip(max=0), reading.mentions).astype(np.float32)
    return replace(found, reading=replace(reading, mentions=mentions))


def listed(corpus, weights, support, names, shots):
    """Return the support's entities as bare names."""
    texts = [e.content[a:b] for e in support for a, b, _ in e.marks]
    labels = [label for e in support for *_, label in e.marks]
    rows = data.draw([row for row in zip(texts, labels, strict=True) if row[1] in names], shots, 0)
    bare = corpus_of([marked(text, [(0, len(text), label)]) for text, label in rows])
    found = part(bare, weights, np.arange(len(rows)), names)
    return replace(found, is_listed=~found.is_listed)


@dataclass
class Episode:
    marker: marker.Marker
    queries: Marked

    def edges(self, weights):
        reading = self.queries.reading
        features = edge_features(reading.owners, self.marker.word_scores(weights, reading))
        truth = as_grid(self.queries.spans, len(features))
        kept = grid_of(reading.owners)[1] & (truth | (features @ self.marker.edge_weights > -8))
        return yes_or_no(features[kept]), answers(truth[kept])

    def types(self, weights, kinds, trusts):
        asked = self.queries
        spans, evidence = self.marker.evidence(weights, asked.reading)
        overlaps = marker.type_overlaps(spans, asked.spans, asked.types, len(self.marker.names))
        trusted = self.marker.trusts[:, :trusts, None] * evidence[:, :, None, :kinds]
        return marker.or_none(trusted.reshape(*overlaps.shape, -1), overlaps == 1)

    def f1(self, weights, threshold):
        asked = self.queries
        found = zip(*chosen(*self.marker.chances(weights, asked.reading), threshold), strict=True)
        given = {(*span, chances.argmax()) for span, chances in found}
        truth = {(*span, kind) for span, kind in zip(asked.spans, asked.types, strict=True)}
        return 2 * len(given & truth) / (len(given) + len(truth))


def episode(weights, name, shots, seed, as_list=False, is_hard=False):
    """A hard episode has types that the head overlooks, and types whose names are codes."""
    (examples, corpus), random = development(name), np.random.default_rng(seed)
    names = sorted(label for label in set(corpus.labels) if not label.startswith("other "))
    names = sorted(random.permutation(names)[: SETS[name][2] if name in SETS else 12].tolist())
    pool = [at for at in random.permutation(len(examples)) if set(examples[at].labels) & set(names)]
    count = min(QUERIES, len(pool) // 2)
    rest = [(at, "|".join(sorted(set(examples[at].labels) & set(names)))) for at in pool[count:]]
    drawn = [at for at, _ in data.draw(rest, shots, seed)]
    support = None
    if shots and as_list:
        support = listed(corpus, weights, [examples[at] for at in drawn], names, shots)
    elif shots:
        support = part(corpus, weights, drawn, names)
    queries = part(corpus, weights, pool[:count], names)
    places = span_head.name_places(weights, name_vectors(tuple(names)))
    if is_hard:
        places *= random.random((len(names), 1)) < 0.6
        missed = np.flatnonzero(random.random(len(names)) < 0.5 * (not as_list))
        support, queries = (overlooked(each, missed) for each in (support, queries))
    return Episode(fit_marker(weights, places, support), queries)


def fit_blends(weights):
    """Return the weights with their tables, fitted on the queries of episodes."""
    rows, by_name = len(marker.SHOTS), np.array([1, *weights["blend"], *[0] * 5])
    weights = weights | {
        "by name": by_name,
        "edges": np.tile([-6.0, 3, 3, 2, 2, -1, -2, -2], (rows, 1)),
    }
    weights |= {name: np.zeros((rows, 3, len(by_name))) for name in ("by list", "by marks")}

    def episodes(shots, as_list=False):
        # The written types have two sentences each, which a few examples would give away.
        names = [*SETS, "written"] if as_list or not shots else SETS
        draws = [(name, seed) for name in names for seed in range(5 if shots < 20 else 3)]
        return [episode(weights, n, shots, s, as_list, shots > 0 and s % 3 == 1) for n, s in draws]

    def blend(drawn, kinds, trusts=3):
        guess, table = np.zeros((trusts, kinds)), np.zeros((trusts, len(by_name)))
        guess[0] = [0.5, 0.5, -3, 5, 1, 1, 2, 1][:kinds]
        problems = [each.types(weights, kinds, trusts) for each in drawn]
        table[:, :kinds] = pooled_weights(problems, guess.ravel(), _WORTH).reshape(guess.shape)
        return table

    (weights["by name"],) = blend(episodes(0), kinds=3, trusts=1)
    for row, shots in enumerate(marker.SHOTS):
        weights["by list"][row] = blend(episodes(shots, as_list=True), kinds=5)
        drawn, edges = episodes(shots), weights["edges"][row]
        edges[:] = pooled_weights([each.edges(weights) for each in drawn], edges, 10 * _WORTH)
        for each in drawn:
            each.marker.edge_weights[:] = edges
        weights["by marks"][row] = blend(drawn, kinds=len(by_name))
    return weights
