"""N-way K-shot episodes, as rows of a labelled set."""

import numpy as np

from handful.core.arrays import Array


def rows_by_class(classes: Array) -> list[Array]:
    """Return each class's rows, in order of class, given each row's class."""
    sizes = np.unique(classes, return_counts=True)[1]
    return np.split(np.argsort(classes, kind="stable"), np.cumsum(sizes)[:-1])


def draw_episode(by_class: list[Array], ways: int, each: int, random: np.random.Generator) -> Array:
    """Return (ways, each) distinct rows, a class to a line. A large class is no likelier."""
    chosen = random.choice(len(by_class), ways, replace=False)
    return np.stack([random.choice(by_class[c], each, replace=False) for c in chosen])
