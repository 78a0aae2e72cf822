"""What the examples, the names and the attributes each say about a query."""

from dataclasses import dataclass, fields, replace

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, columns_of, highest, unit
from handful.core.constants import Constants
from handful.core.discriminant import Discriminant, if_better
from handful.core.folds import Folds, evenly
from handful.core.lesson import Lesson
from handful.core.neighbours import among_all, closest_by_class, hold_out
from handful.core.ridge import Ridge, fit_ridge
from handful.core.rules import kernel

_NAME_PENALTY = 0.5
_ATTRIBUTE_PENALTY = 0.1
_FEW_PROBES = 1000
# The share of the kernel that an example has in common with its class, above which it tells enough.
_TELLING = 0.3
# A head learned on small episodes, and has no closed form for leaving an example out.
_MOST_FOR_A_HEAD, _FOLDS_FOR_A_HEAD = 1000, 10


@dataclass(frozen=True)
class Evidence:
    """Each field is (queries, classes)."""

    examples: Array
    """The rule's score: about 1 for the query's own class and 0 for others, whatever their size."""
    names: Array
    """The name's score, less the part of it that the examples already explain."""
    name_cosines: Array
    closeness: Array
    """The cosine to the class's nearest example, as if the class were of the usual size."""

    def __getitem__(self, rows: Array) -> Evidence:
        return Evidence(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Probes:
    """Examples as the model would see them if it had not learned from them."""

    rows: Array
    evidence: Evidence
    testable: Array
    """Whether each probe's class keeps an example when the probe's fold is left out."""
    folds: Folds


@dataclass(frozen=True)
class Witness:
    """Gives evidence. It needs the lesson that it was fitted on."""

    ridge: Ridge
    name_ridge: Ridge | None
    sizes: Array
    shots: float
    """The usual number of distinct examples in a class that has any."""
    signal: float
    """How much higher the kernel is within a class than between classes."""
    noise: float
    """The kernel's share that belongs to one example alone."""
    crowding: float
    """The distance to a class's nearest example falls as its size to this power."""
    rule_scale: float
    unseen: Array
    """(classes, classes): how the scores of classes with examples speak for those without."""
    discriminant: Discriminant | None = None

    def testify(
        self, lesson: Lesson, queries: Array, cosines: Array, head_inputs: Array | None = None
    ) -> Evidence:
        """Return the evidence on queries, given their cosines to the examples."""
        outputs = self.ridge.predict(queries, cosines)
        closest = closest_by_class(cosines, lesson)
        plain = self._in_place_of_ridge(lesson, queries if head_inputs is None else head_inputs)
        return self._assemble(lesson, queries, outputs, closest, plain, self.sizes)

    def _in_place_of_ridge(self, lesson: Lesson, queries: Array) -> Array | None:
        if self.discriminant:
            return self.discriminant.scores(queries)
        return _plain_rule(lesson, queries, np.arange(len(lesson.vectors)))

    def _assemble(
        self,
        lesson: Lesson,
        queries: Array,
        outputs: Array,
        closest: Array,
        plain: Array | None,
        sizes: Array,
    ) -> Evidence:
        scores, explained = outputs[:, : len(lesson.names)], outputs[:, len(lesson.names) :]
        relative_sizes = np.maximum(sizes, 1) / max(self.shots, 1)
        if plain is not None:
            scores = (plain * self.rule_scale + 1 / np.sum(self.sizes > 0)) * (sizes > 0)
        elif not lesson.multi_label:
            scores = self._evened(scores, sizes)
        scores = scores + scores @ self.unseen
        names = _name_scores(self.name_ridge, lesson, queries) - explained
        closeness = 1 - (1 - closest + ~lesson.seen) * relative_sizes**self.crowding
        return Evidence(scores, names, queries @ lesson.names.T, closeness)

    def _evened(self, scores: Array, sizes: Array) -> Array:
        """Put the ridge scores of small and large classes on one footing.

        Ridge shrinks a class's score by the noise in its mean. Undo that, or the largest class
        would win every close call. Undoing it also magnifies the noise, so where one example says
        little of its class, a small class's score is drawn part of the way to the middle.
        """

        def shrinkage(size: Array) -> Array:
            usual = self.signal + self.noise / max(self.shots, 1)
            return (self.signal + self.noise / np.maximum(size, 1)) / usual

        telling = self.signal / (self.signal + self.noise)
        damping = np.maximum(shrinkage(self.sizes), 1) ** (max(1 - telling / _TELLING, 0) / 2)
        middle = array_namespace(scores).mean(scores, axis=1, keepdims=True)
        return (middle + (scores * shrinkage(sizes) - middle) / damping) * (sizes > 0)


@dataclass(frozen=True)
class Targets:
    """What ridge learns of each example: its classes, and its scores by the names.

    Rows are made as they are asked for, since all of a large lesson's would fill the memory.
    """

    lesson: Lesson
    name_ridge: Ridge | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.lesson.vectors), 2 * len(self.lesson.names)

    def __getitem__(self, rows: Array) -> Array:
        by_names = _name_scores(self.name_ridge, self.lesson, self.lesson.vectors[rows])
        return np.hstack([self.lesson.members[rows], by_names], dtype=np.float32)


def penalties_of(members: Array, counts: Array, shots: float, multi_label: bool) -> Array:
    """Return rows' relative penalties, which give a class of any size the same total weight."""
    return np.ones(len(members)) if multi_label else counts[members.argmax(axis=1)] / shots


def fit_witness(lesson: Lesson, constants: Constants) -> tuple[Witness, Probes]:
    vectors, members = lesson.vectors, lesson.members
    folds = lesson.folds(constants)
    sizes, rows, probes = folds.sizes, lesson.counts, folds.probes
    seen = sizes > 0
    shots = float(np.exp(np.log(sizes[seen]).mean())) if seen.any() else 0.0

    name_ridge = _fit_names(lesson, constants)
    targets = Targets(lesson, name_ridge)
    penalties = constants.penalty * penalties_of(members, rows, shots, lesson.multi_label)
    ridge, outputs = fit_ridge(vectors, targets, penalties, constants.sharpness, folds.folds)

    closest, left, crowding = hold_out(lesson, folds)
    plain, discriminant = _held_out_rule(lesson, folds), None
    if ridge.frequencies is not None and (
        found := if_better(lesson, folds, outputs[:, : len(rows)])
    ):
        discriminant, plain = found
    within, between = _kernel_levels(lesson, probes[:_FEW_PROBES], constants.sharpness)
    witness = Witness(
        ridge,
        name_ridge,
        sizes,
        shots,
        # The penalty's share of a class mean's noise is the same for every class.
        signal=max(within - between, 0) + constants.penalty / max(shots, 1),
        noise=max(1 - within, 0),
        crowding=crowding,
        rule_scale=1.0,
        unseen=_attribute_transfer(lesson.attributes, seen),
        discriminant=discriminant,
    )
    if plain is not None and seen.sum() > 1:
        witness = replace(witness, rule_scale=_rule_scale(lesson, witness, probes[:_FEW_PROBES]))
    sizes_left = sizes * left / np.maximum(rows, 1)
    evidence = witness._assemble(lesson, vectors[probes], outputs, closest, plain, sizes_left)
    testable = (members[probes] & (left > 0)).any(axis=1) | ~members[probes].any(axis=1)
    if lesson.trained_on is not None:
        testable &= ~lesson.trained_on[probes]
    return witness, Probes(probes, evidence, testable, folds)


def _fit_names(lesson: Lesson, constants: Constants) -> Ridge | None:
    """Fit ridge to the names as if they were examples. With names alone, plain cosines pick the
    same classes and are better calibrated."""
    if not (constants.name_sharpness and lesson.named.any() and lesson.seen.any()):
        return None
    names, targets = unit(lesson.names[lesson.named]), np.eye(len(lesson.names))[lesson.named]
    penalties = np.full(len(names), _NAME_PENALTY)
    return fit_ridge(names, targets, penalties, constants.name_sharpness, primal=False)[0]


def _name_scores(name_ridge: Ridge | None, lesson: Lesson, queries: Array) -> Array:
    cosines = queries @ lesson.names.T
    if name_ridge is None:
        return cosines
    # The kernel soars for a query that nearly repeats a name. Take back half of that.
    peaks = kernel(highest(cosines), name_ridge.sharpness)
    return name_ridge.predict(queries, columns_of(cosines, lesson.named)) / peaks**0.5


def _plain_rule(lesson: Lesson, queries: Array, kept: Array) -> Array | None:
    """Return a plain rule's scores from the kept rows, centred over the classes that have any."""
    if not (rule := lesson.plain_rule):
        return None
    if lesson.head and len(kept) > (most := max(_MOST_FOR_A_HEAD, len(lesson.names))):
        kept = kept[evenly(lesson.members[kept], most)]
    xp, members = array_namespace(queries), lesson.members[kept]
    if not (seen := members.any(axis=0)).any():
        return queries[:, :1] * np.zeros(len(seen))
    support = lesson.rule_inputs[kept], members[:, seen].astype(np.float32)
    found = rule(queries, *map(xp.asarray, support))
    return among_all(found - xp.mean(found, axis=1, keepdims=True), seen)


def _rule_scale(lesson: Lesson, witness: Witness, rows: Array) -> float:
    """Return what gives a plain rule the spread of ridge, to which the constants were fitted."""
    queries, seen = lesson.vectors[rows], lesson.seen
    scores = np.split(witness.ridge.predict(queries, queries @ lesson.vectors.T), 2, axis=1)[0]
    plain = np.asarray(witness._in_place_of_ridge(lesson, lesson.rule_inputs[rows]))
    return float(scores[:, seen].std(axis=1).mean() / (plain[:, seen].std(axis=1).mean() + 1e-9))


def _held_out_rule(lesson: Lesson, folds: Folds) -> Array | None:
    """Return a plain rule's scores for the probes, each without its fold."""
    if not lesson.plain_rule:
        return None
    # Dealt out in order of class, the folds that go together leave every class most of its rows.
    ordered = sorted(folds.folds, key=lambda fold: lesson.members[fold.probes[0]].argmax())
    count = min(len(ordered), _FOLDS_FOR_A_HEAD) if lesson.head else len(ordered)
    scores, every = np.zeros(lesson.members.shape), np.arange(len(lesson.vectors))
    for together in (ordered[start::count] for start in range(count)):
        probes = np.concatenate([fold.probes for fold in together])
        kept = np.delete(every, np.concatenate([fold.left_out for fold in together]))
        scores[probes] = _plain_rule(lesson, lesson.rule_inputs[probes], kept)
    return scores[folds.probes]


def _kernel_levels(lesson: Lesson, rows: Array, sharpness: float) -> tuple[float, float]:
    """Return the kernel's mean between two examples of one class, and of two classes."""
    values = kernel(lesson.vectors[rows] @ lesson.vectors[rows].T, sharpness)
    members = lesson.members[rows].astype(np.float32)
    same = members @ members.T > 0
    within, between = values[same & ~np.eye(len(rows), dtype=bool)], values[~same]
    return float(within.mean() if len(within) else 1), float(between.mean() if len(between) else 0)


def _attribute_transfer(attributes: Array, seen: Array) -> Array:
    """Write each class without examples as a mix of those with, by their attributes.

    Ridge's scores times this matrix equal a ridge from vectors to attributes followed by a match
    to each class's attributes, as in Romera-Paredes and Torr (2015).
    """
    transfer = np.zeros((len(seen), len(seen)), np.float32)
    if attributes.size and seen.sum() > 1:
        centred = unit(attributes - attributes[seen].mean(axis=0))
        gram = centred[seen] @ centred[seen].T + _ATTRIBUTE_PENALTY * np.eye(seen.sum())
        mixes = np.linalg.solve(gram, centred[seen] @ centred[~seen].T)
        mixes -= mixes.mean(axis=0)
        transfer[np.ix_(seen, ~seen)] = mixes / np.maximum((mixes**2).sum(axis=0), 1)
    return transfer
