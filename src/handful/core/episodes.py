"""N-way K-shot episodes and triplets, as rows of a labelled set."""

import numpy as np

from handful.core.arrays import Array


def rows_by_class(classes: Array) -> list[Array]:
    """Return each class's rows, in order of class, given each row's class."""
    sizes = np.unique(classes, return_counts=True)[1]
    return np.split(np.argsort(classes, kind="stable"), np.cumsum(sizes)[:-1])


def draw_episode(by_class: list[Array], ways: int, each: int, random: np.random.Generator) -> Array:
    """Return (ways, each) rows, a class to a line. A large class is no likelier."""
    chosen = random.choice(len(by_class), ways, replace=False)
    return np.stack([draw_rows(by_class[c], each, random) for c in chosen])


def draw_rows(rows: Array, count: int, random: np.random.Generator) -> Array:
    """Return distinct rows, which repeat only once all of them are drawn."""
    drawn = random.choice(rows, min(count, len(rows)), replace=False)
    return drawn if len(drawn) == count else np.resize(drawn, count)


def draw_triplets(by_class: list[Array], count: int, random: np.random.Generator) -> Array:
    """Return (count, 3) rows: an anchor, another of its class, and one of another class."""
    own = random.integers(len(by_class), size=count)
    other = (own + random.integers(1, len(by_class), size=count)) % len(by_class)
    sizes, other_sizes = (np.array([len(by_class[c]) for c in side]) for side in (own, other))
    anchors = random.integers(sizes)
    places = [anchors, (anchors + random.integers(1, sizes)) % sizes, random.integers(other_sizes)]
    drawn = zip(np.concatenate([own, own, other]), np.concatenate(places), strict=True)
    return np.array([by_class[c][place] for c, place in drawn]).reshape(3, count).T
