"""The whole tagger on arrays: which spans to look at, and the chance of each type for each.

A type is known by its name, perhaps with a list of its entities, or from marked sentences. Each
of the three has its own weights for the evidence. Held-out sentences move those of the last.
"""

from dataclasses import dataclass, replace

import numpy as np

from handful.core import span_head
from handful.core.arrays import Array, sigmoid, softmax, unit
from handful.core.boundaries import (
    EDGE_TARGETS,
    Reading,
    edge_features,
    word_targets,
    worth_typing,
)
from handful.core.episodes import rows_by_class
from handful.core.folds import Fold
from handful.core.ridge import Ridge, fit_ridge
from handful.core.span_head import Weights
from handful.core.spans import as_grid, at_spans, grid_of, span_means, spans_in
from handful.core.weights import answers, fit_weights, yes_or_no

BY_NAME, BY_LIST, BY_MARKS = range(3)
SHOTS = (1, 5, 20)
"""The head has a row of weights for each of these numbers of entities a type."""

WORD_SHARPNESS, WORD_PENALTY = 1.5, 0.1
SPAN_SHARPNESS, SPAN_PENALTY = 1.5, 0.1
LEEWAY = 0.3


@dataclass(frozen=True)
class Marked:
    """The examples."""

    reading: Reading
    spans: Array
    types: Array
    is_listed: Array
    """For each sentence, whether it is only an entity's name."""
    groups: Array
    """For each sentence, a number that those which are held out together share."""


@dataclass(frozen=True)
class Support:
    """Unit vectors, with a ridge fitted to them."""

    vectors: Array
    ridge: Ridge

    def predict(self, queries: Array) -> Array:
        return self.ridge.predict(queries, queries @ self.vectors.T)


@dataclass(frozen=True)
class Entities:
    """The examples' own, in their order."""

    vectors: Array
    spellings: Array
    types: Array


@dataclass(frozen=True)
class Marker:
    names: Array
    """(types, dim) places of the types' names."""
    known_by: Array
    trusts: Array
    """(types, 3): 1, how well the head finds a type's examples, and how well its name fits them."""
    weights: Array
    """(types, kinds of evidence)."""
    edge_weights: Array
    words: Support | None = None
    spans: Support | None = None
    entities: Entities | None = None
    held_out_spans: Array | None = None
    held_out_chances: Array | None = None
    """For spans of the examples, each judged without its own sentence."""

    def chances(self, head: Weights, reading: Reading) -> tuple[Array, Array]:
        """Return spans, and (spans, types) chances."""
        spans, evidence = self.evidence(head, reading)
        return spans, self.weigh(evidence)

    def evidence(self, head: Weights, reading: Reading) -> tuple[Array, Array]:
        """Return spans, and (spans, types, kinds) evidence."""
        scores = self.word_scores(head, reading)
        edges = self.edges(reading, scores)
        likely = worth_typing(reading, edges)
        if self.entities:
            likely |= (
                np.isin(reading.spellings, self.entities.spellings) & grid_of(reading.owners)[1]
            )
        meanings, vectors = describe(head, reading, spans := spans_in(likely))
        by_spans = self.spans.predict(vectors) if self.spans else 0
        return spans, self.assemble(reading, spans, meanings, scores, edges, by_spans)

    def word_scores(self, head: Weights, reading: Reading) -> Array:
        if not self.words:
            return np.zeros((len(reading.words), EDGE_TARGETS + len(self.names)), np.float32)
        return self.words.predict(unit(reading.words @ head["projection"]))

    def edges(self, reading: Reading, scores: Array) -> Array:
        return (
            edge_features(reading.owners, scores) @ self.edge_weights
            if self.words
            else reading.mentions
        )

    def assemble(
        self,
        reading: Reading,
        spans: Array,
        meanings: Array,
        scores: Array,
        edges: Array,
        by_spans: Array,
        may_see: Array = True,
    ) -> Array:
        """`may_see` is (spans, entities), for spans that are held out."""
        by_type, repeats = scores[:, EDGE_TARGETS:], np.zeros((len(spans), len(self.names)))
        if self.entities:
            is_same = at_spans(reading.spellings, spans)[:, None] == self.entities.spellings
            rows, columns = np.nonzero(is_same & may_see)
            repeats[rows, self.entities.types[columns]] = 1
        features = (
            meanings @ self.names.T,
            -np.logaddexp(0, -at_spans(reading.mentions, spans))[:, None].clip(max=10),
            1,
            by_spans,
            repeats,
            -np.logaddexp(0, -at_spans(edges, spans))[:, None],
            span_means(by_type, spans),
            by_type[spans].min(axis=1),
        )
        return np.stack(np.broadcast_arrays(*features), axis=-1, dtype=np.float32)

    def weigh(self, evidence: Array) -> Array:
        logits = np.einsum("stk,tk->st", evidence, self.weights)
        return softmax(np.pad(logits, ((0, 0), (0, 1))))[:, :-1]  # The last is "no listed type".


def fit_marker(head: Weights, names: Array, marked: Marked | None) -> Marker:
    known_by, trusts = np.full(len(names), BY_NAME), np.ones((len(names), 3))
    counts, weights = np.zeros(len(names), int), np.tile(head["by name"], (len(names), 1))
    if marked:
        in_lists = marked.is_listed[marked.reading.owners[marked.spans[:, 0]]]
        known_by[marked.types] = BY_LIST
        known_by[marked.types[~in_lists]] = BY_MARKS
        counts = np.bincount(marked.types, minlength=len(names))
        trusts[:, 1:] = _trusts(head, names, marked)
    for way, table in ((BY_LIST, "by list"), (BY_MARKS, "by marks")):
        rows = known_by == way
        weights[rows] = trusts[rows] @ _at(head[table], counts[rows])
    edge_weights = _at(head["edges"], counts[known_by == BY_MARKS])
    marker = Marker(names, known_by, trusts, weights, edge_weights)
    if not marked:
        return marker
    marker, scores = _with_words(marker, head, marked)
    return _with_spans(marker, head, marked, scores)


def _trusts(head: Weights, names: Array, marked: Marked) -> Array:
    """The head has not learned from the examples, so even one tests it fairly."""
    reading, (slope, _, level) = marked.reading, head["by name"][:3]
    meanings = describe(head, reading, marked.spans)[0]
    found = sigmoid(at_spans(reading.mentions, marked.spans) + 2)
    fitting = sigmoid(slope * (meanings * names[marked.types]).sum(axis=1) + level)
    members = np.eye(len(names))[marked.types].T
    return (members @ np.column_stack([found, fitting]) + 0.25) / (
        members.sum(1, keepdims=True) + 0.5
    )


def _with_words(marker: Marker, head: Weights, marked: Marked) -> tuple[Marker, Array]:
    """Fit ridge to the words, and return also what it makes of each without its sentence."""
    reading = marked.reading
    scores, is_used = marker.word_scores(head, reading), ~marked.is_listed[reading.owners]
    if not (marker.known_by == BY_MARKS).any():
        return marker, scores
    targets = word_targets(len(scores), marked.spans, marked.types, len(marker.names))
    vectors, groups = unit(reading.words @ head["projection"]), marked.groups[reading.owners]
    words, scores[is_used] = _fit(
        vectors[is_used], targets[is_used], groups[is_used], WORD_SHARPNESS, WORD_PENALTY
    )
    features, truth = edge_features(reading.owners, scores), as_grid(marked.spans, len(scores))
    is_fair = grid_of(reading.owners)[1] & is_used[:, None]
    # Most spans are plainly no entity, and would only take time.
    is_fair &= truth | (features @ marker.edge_weights > -7)
    problem = yes_or_no(features[is_fair]), answers(truth[is_fair])
    edge_weights = fit_weights(*problem, marker.edge_weights, _leeway(marker.edge_weights))
    return replace(marker, words=words, edge_weights=edge_weights), scores


def _with_spans(marker: Marker, head: Weights, marked: Marked, scores: Array) -> Marker:
    """Fit ridge to the likely spans, and then the weights of all the evidence."""
    reading, edges = marked.reading, marker.edges(marked.reading, scores)
    likely = spans_in(worth_typing(reading, edges) & ~marked.is_listed[reading.owners, None])
    spans, rows = np.unique(np.concatenate([likely, marked.spans]), axis=0, return_inverse=True)
    asked, own = np.split(rows, [len(likely)])
    (meanings, vectors), groups = (
        describe(head, reading, spans),
        marked.groups[reading.owners[spans[:, 0]]],
    )
    overlaps = type_overlaps(spans, marked.spans, marked.types, len(marker.names))
    support, by_spans = _fit(vectors, overlaps**2, groups, SPAN_SHARPNESS, SPAN_PENALTY)
    entities = Entities(vectors[own], at_spans(reading.spellings, marked.spans), marked.types)
    marker = replace(marker, spans=support, entities=entities)
    if not marker.words:
        return marker

    may_see = groups[asked, None] != groups[own]
    evidence = marker.assemble(
        reading, likely, meanings[asked], scores, edges, by_spans[asked], may_see
    )
    is_fair = _is_testable(marked)[reading.owners[likely[:, 0]]]
    weights = _refined(marker, evidence[is_fair], overlaps[asked][is_fair] == 1)
    marker = replace(marker, weights=weights)
    return replace(marker, held_out_spans=likely, held_out_chances=marker.weigh(evidence))


def _refined(marker: Marker, evidence: Array, truth: Array) -> Array:
    """Move the weights of all marked types by one step, which these spans choose."""
    is_marked = marker.known_by == BY_MARKS
    evidence, guesses = evidence[:, is_marked], marker.weights[is_marked]
    so_far = np.einsum("stk,tk->st", evidence, guesses)
    problem = or_none(np.dstack([so_far, evidence]), truth[:, is_marked])
    leeway = np.pad(_leeway(guesses.mean(axis=0)), ((1, 0), (0, 0)))
    step = fit_weights(*problem, np.eye(len(leeway))[0], leeway)[1:]
    return marker.weights + is_marked[:, None] * step


def or_none(evidence: Array, truth: Array) -> tuple[Array, Array]:
    """Add the choice of no type to (spans, types, kinds) evidence and its (spans, types) truth."""
    return np.pad(evidence, ((0, 0), (0, 1), (0, 0))), np.column_stack([truth, ~truth.any(axis=1)])


def type_overlaps(spans: Array, entities: Array, types: Array, count: int) -> Array:
    """Return (spans, types): the largest share of words that a span and an entity have alike."""
    lengths, shares = spans[:, 1] - spans[:, 0] + 1, np.zeros((len(spans), count), np.float32)
    for (first, last), column in zip(entities, types, strict=True):
        both = (np.minimum(spans[:, 1], last) - np.maximum(spans[:, 0], first) + 1).clip(0)
        shares[:, column] = np.maximum(
            shares[:, column], both / (lengths + last - first + 1 - both)
        )
    return shares


def describe(head: Weights, reading: Reading, spans: Array) -> tuple[Array, Array]:
    """Return spans' meanings, and the unit vectors by which they are compared with each other."""
    inputs = span_head.span_inputs(reading.words, reading.owners, spans)
    meanings, means = span_head.meanings(head, inputs), inputs[:, : reading.words.shape[1]]
    return meanings, unit(np.hstack([unit(means @ head["projection"]), unit(meanings)]))


def _fit(
    vectors: Array, targets: Array, groups: Array, sharpness: float, penalty: float
) -> tuple[Support, Array]:
    """Return the fit, and what it makes of each row without that row's group."""
    folds = [Fold(rows, rows) for rows in map(np.sort, rows_by_class(groups))]
    ridge, found = fit_ridge(vectors, targets, np.full(len(vectors), penalty), sharpness, folds)
    held_out = np.zeros_like(targets)
    held_out[np.concatenate([fold.probes for fold in folds])] = found
    kept = vectors if ridge.frequencies is None else vectors[:0]
    return Support(kept, replace(ridge, inverse=None)), held_out


def _is_testable(marked: Marked) -> Array:
    """Say of each sentence whether each of its types is marked in some other group too."""
    sentences = marked.reading.owners[marked.spans[:, 0]]
    in_sentences = ~marked.is_listed[sentences]
    pairs = np.unique(
        np.column_stack([marked.types, marked.groups[sentences]])[in_sentences], axis=0
    )
    is_lone = np.bincount(pairs[:, 0], minlength=marked.types.max() + 1)[marked.types] < 2
    return ~marked.is_listed & ~np.isin(np.arange(len(marked.groups)), sentences[is_lone])


def _at(table: Array, counts: Array) -> Array:
    """Return a table's entry for types with these numbers of entities."""
    level = np.log(counts).mean() if len(counts) else 0
    return np.apply_along_axis(lambda each: np.interp(level, np.log(SHOTS), each), 0, table)


def _leeway(guess: Array) -> Array:
    return np.diag(LEEWAY * (np.abs(guess) + 1))
