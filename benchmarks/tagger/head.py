"""Trains the two halves of the tagger's head, over frozen vectors."""

from collections import Counter

import numpy as np
import torch
from torch.nn import functional

from benchmarks.tagger.material import READER, types
from handful.core import boundaries, span_head
from handful.core.span_head import CASE_SHAPES, shapes_of
from handful.core.spans import LONGEST, as_grid, grid_of, spans_in

HIDDEN, SPAN_HIDDEN, TYPE_HIDDEN, PROJECTED = 192, 96, 256, 384
COMMON_WORDS = 120
_TEMPTING = 8
"""How many of the wrong names that a span likes best may be listed against it."""


def statistics(corpus):
    """Return how to standardise words, and how to project them for ridge."""
    sample = corpus.vectors[:: len(corpus.vectors) // 30_000].astype(np.float32)
    # A channel that hardly varies holds only rounding, which must not be blown up.
    spreads = sample.std(axis=0).reshape(3, -1)
    spreads = np.maximum(spreads, np.median(spreads, axis=1, keepdims=True) / 2)
    weights = {"centre": sample.mean(axis=0), "spread": spreads.ravel()}
    variances, axes = np.linalg.eigh(np.cov(span_head.standardised(weights, sample).T))
    # Halfway to white: the largest directions say only which words are common.
    weights["projection"] = (axes[:, -PROJECTED:] * variances[-PROJECTED:] ** -0.25).astype(
        np.float32
    )
    return weights


def new_weights(**sizes):
    weights = {}
    for name, (before, after) in sizes.items():
        weights[name.replace("_", " ")] = torch.randn(before, after) * 0.5 * before**-0.5
        weights[f"{name.replace('_', ' ')} bias"] = torch.zeros(after)
    return weights


def descend(weights, losses, steps, rate, decay):
    """Return the weights as arrays, after a step on each of the losses."""
    groups = [
        {"params": [w.requires_grad_() for w in weights.values() if (w.dim() > 1) == is_matrix],
         "weight_decay": decay * is_matrix}
        for is_matrix in (True, False)
    ]  # fmt: skip
    optimiser = torch.optim.AdamW(groups, rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.05)
    for _, loss in zip(range(steps), losses, strict=False):
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return {name: w.detach().numpy() for name, w in weights.items()}


def doubts(corpus, sources):
    """Return grids of the unmarked spans that may yet be entities, as phrases and as names.

    No set marks every kind of thing, so a run of uncommon words may be an entity of some other
    kind. few_nerd leaves half of all names unmarked.
    """
    words = [word for each in corpus.batch.words for word in each]
    common = {word for word, _ in Counter(map(str.lower, words)).most_common(COMMON_WORDS)}
    is_telling = np.array([word.lower() not in common and word.isalnum() for word in words])
    is_name = is_telling & np.array([word[0].isupper() for word in words])
    is_marked, lasts = np.zeros(len(words), bool), grid_of(corpus.owners)[0]
    for first, last in corpus.spans:
        is_marked[first : last + 1] = True
    touches = is_marked[lasts].cumsum(axis=1) > 0
    phrases = is_telling[lasts].cumprod(axis=1).astype(bool) & (np.arange(LONGEST) < 3)
    names = is_name[:, None] & is_name[lasts] & (sources[corpus.owners] == "few_nerd")[:, None]
    return phrases & ~touches, names & ~touches


def fit_mentions(corpus, sources, fixed, epochs=4, batch=32):
    truth, fits = as_grid(corpus.spans, len(corpus.owners)), grid_of(corpus.owners)[1]
    phrases, names = doubts(corpus, sources)
    worths = np.where(names, 0, np.where(phrases, 0.15, 1)) * fits
    shapes = shapes_of(corpus.batch.words)
    edges, random = corpus.batch.edges, np.random.default_rng(0)
    wide, narrow = (3 * HIDDEN, HIDDEN), (HIDDEN, SPAN_HIDDEN)
    weights = new_weights(words=(corpus.vectors.shape[1], HIDDEN), context_1=wide, context_2=wide)
    weights |= new_weights(first=narrow, last=narrow, inner=narrow, mention=(SPAN_HIDDEN, 1))
    weights |= {"shapes": torch.randn(shapes.shape[1], HIDDEN) * 0.3}
    weights |= {"lengths": torch.zeros(LONGEST, SPAN_HIDDEN), "mention bias": torch.tensor([-4.0])}

    def losses():
        order = np.concatenate([random.permutation(len(sources)) for _ in range(epochs)])
        for chosen in np.split(order, range(batch, len(order), batch)):
            rows = np.concatenate([np.arange(edges[at], edges[at + 1]) for at in chosen])
            owners, cased = np.repeat(np.arange(len(chosen)), np.diff(edges)[chosen]), shapes[rows]
            cased[(random.random(batch) < 0.2)[owners], :CASE_SHAPES] = 0
            words = span_head.standardised(fixed, corpus.vectors[rows].astype(np.float32))
            words = torch.from_numpy(words * (random.random(words.shape, np.float32) > 0.15))
            logits = span_head.mention_logits(
                weights, words / 0.85, torch.from_numpy(cased), owners
            )
            wanted, worth = (torch.from_numpy(each[rows]).float() for each in (truth, worths))
            loss = functional.binary_cross_entropy_with_logits(
                logits, wanted, worth, reduction="sum"
            )
            yield loss / batch

    return descend(weights, losses(), epochs * len(sources) // batch, 2e-3, 0.05)


def read(corpus, weights, rows=slice(None)):
    """Return the reading of some of a corpus's words, which make up whole sentences."""
    sentences = [corpus.batch.words[at] for at in np.unique(corpus.owners[rows])]
    return boundaries.read(weights, sentences, corpus.vectors[rows])


def candidates(corpus, sources, weights):
    """Return the entities and some likely spans that are none, with all that typing reads."""
    edges, random, parts = (
        corpus.batch.edges,
        np.random.default_rng(0),
        [],
    )
    truth = as_grid(corpus.spans, len(corpus.owners))
    for start in range(0, len(sources), 200):
        rows = slice(edges[start], edges[min(start + 200, len(sources))])
        reading = read(corpus, weights, rows)
        likely = boundaries.worth_typing(reading, reading.mentions)
        likely &= random.random(likely.shape) < 0.3
        grid = likely | truth[rows]
        means = span_head.span_inputs(reading.words, reading.owners, spans_in(grid)).astype(
            np.float16
        )
        parts.append((spans_in(grid) + rows.start, means, reading.mentions[grid]))
    return list(map(np.concatenate, zip(*parts, strict=True)))


def verdicts(names, sources):
    """Return for each type, and then for each source's unmarked spans, what each name is to it:
    2 its own, 1 a broader one, 0 unsure, -1 wrong, and -2 wrong though of its family."""
    families, homes = ({name: set() for name in names} for _ in range(2))
    for each in types().values():
        for name in each.wordings + each.broader:
            families[name].add(each.family)
            homes[name].add(each.source)

    def verdict(each, name):
        if name in each.wordings or name in each.broader:
            return 1 + (name in each.wordings)
        if each.family not in families[name]:
            return -1
        return -2 if each.source in homes[name] and each.wordings else 0

    rows = [[verdict(each, name) for name in names] for each in types().values()]
    rows += [[-(source in homes[name] - {"written"}) for name in names] for source in sources]
    return np.array([*rows, [-1] * len(names)])


def fit_meanings(corpus, sources, fixed, found, unseen=(), steps=2500, batch=256):
    """Each span meets a few names, which may lack its own. Types in `unseen` take no part."""
    spans, means, mentions = found
    names = sorted({name for each in types().values() for name in each.wordings + each.broader})
    vectors, distinct = READER.name_vectors(names), sorted(set(sources))
    fixed = fixed | {"name centre": vectors.mean(axis=0)}
    places = torch.from_numpy(span_head.name_places(fixed, vectors))

    table, numbers = verdicts(names, distinct), {label: at for at, label in enumerate(types())}
    is_unseen = np.isin(list(types()), list(unseen))
    table[:, ~(table[: len(is_unseen)][~is_unseen] > 0).any(axis=0)] = 0
    is_doubtful = np.logical_or(*doubts(corpus, sources))[spans[:, 0], spans[:, 1] - spans[:, 0]]
    unmarked = len(numbers) + np.searchsorted(distinct, sources[corpus.owners[spans[:, 0]]])
    labelled = dict(zip(map(tuple, corpus.spans), map(numbers.get, corpus.labels), strict=True))
    others = np.where(is_doubtful, unmarked, len(table) - 1)
    kinds = np.array([labelled.get(tuple(s), k) for s, k in zip(spans, others, strict=True)])
    in_sentence = np.zeros((len(sources), len(names)), bool)
    np.logical_or.at(in_sentence, owners := corpus.owners[spans[:, 0]], table[kinds] > 0)
    # Small types are drawn more often than their share, since their variety carries over.
    shares = np.where(kinds < len(numbers), np.bincount(kinds)[kinds] ** -0.6, 0)
    shares *= ~np.isin(kinds, np.flatnonzero(is_unseen))
    shares = np.where(
        kinds < len(numbers), 4 * shares / shares.sum(), 1 / np.sum(kinds >= len(numbers))
    )

    weights = new_weights(
        span=(corpus.vectors.shape[1], TYPE_HIDDEN), meaning=(TYPE_HIDDEN, places.shape[1])
    )
    weights |= {"gains": torch.zeros(TYPE_HIDDEN, 2), "gains bias": torch.tensor([1.0, 0.0])}
    weights |= {"blend": torch.tensor([1.0, -2.0])}
    random = np.random.default_rng(0)

    def losses():
        for rows in random.choice(len(kinds), (steps, batch), p=shares / shares.sum()):
            said, luck = table[kinds[rows]], random.random((batch, len(names)))
            is_listed = np.where(said == -2, luck < 0.1, (said == -1) & (luck < 0.02))
            # The types of a span's neighbours are what it is most often taken for.
            is_listed |= (said < 0) & in_sentence[owners[rows]] & (luck < 0.6)
            targets = np.full(batch, len(names))
            for rank, chance in ((1, 0.5), (2, 0.75)):
                draws = np.where(said == rank, luck, 0)
                has = (draws.max(axis=1) > 0) & (random.random(batch) < chance)
                targets[has] = draws.argmax(axis=1)[has]
                is_listed[has, targets[has]] = True
            dropped = functional.dropout(torch.from_numpy(means[rows]).float(), 0.2)
            slope, level = weights["blend"]
            logits = span_head.meanings(weights, dropped) @ places.T + level
            logits += slope * functional.logsigmoid(torch.from_numpy(mentions[rows, None]))
            wrong = logits.detach().masked_fill(torch.from_numpy(said >= 0), -torch.inf)
            worst = wrong.topk(_TEMPTING).indices.numpy()
            is_listed[np.arange(batch)[:, None], worst] |= random.random(worst.shape) < 0.3
            logits = functional.pad(logits.masked_fill(torch.from_numpy(~is_listed), -1e4), (0, 1))
            yield functional.cross_entropy(logits, torch.from_numpy(targets))

    # The strong decay costs the types that are trained on a little, and helps all others.
    return fixed | descend(weights, losses(), steps, 2e-3, 6.0)
