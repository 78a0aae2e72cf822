"""Which unlabelled inputs to label next."""

from dataclasses import replace

import numpy as np

from handful.core.arrays import Array, softmax
from handful.core.judge import Judge
from handful.core.lesson import Lesson
from handful.core.rules import kernel, penalised_kernel

_MOST_CANDIDATES = 4000
_SHARPNESS, _NOISE = 4.0, 0.1
_SAME_ITEM = 0.999


def choose_to_label(judge: Judge, lesson: Lesson, pool: Array, count: int) -> list[int]:
    """Return the rows of the pool whose labels would most reduce the doubt about the rest.

    A Gaussian process says how much a label at one input tells about another, whatever the label
    turns out to be. So each pick is typical of many doubtful inputs, and unlike earlier picks.
    """
    lesson = replace(lesson, head=None, head_inputs=None)  # The pool is vectors alone.
    # Sorting by content makes the choice independent of the inputs' order.
    order = np.argsort(pool @ np.random.default_rng(0).standard_normal(pool.shape[1]))
    rows = order[np.linspace(0, len(pool) - 1, min(len(pool), _MOST_CANDIDATES)).astype(int)]
    vectors, support = pool[rows], lesson.vectors[:_MOST_CANDIDATES]
    cosines = vectors @ lesson.vectors.T
    logits = judge.first_opinion(lesson, vectors, cosines)[0]
    doubt = (1.001 - softmax(logits).max(axis=1)).astype(np.float32)

    towards, among = kernel(cosines[:, : len(support)], _SHARPNESS), vectors @ vectors.T
    explained = towards @ np.linalg.solve(penalised_kernel(support, _SHARPNESS, _NOISE), towards.T)
    covariance = kernel(among, _SHARPNESS) - explained
    is_new = cosines.max(axis=1, initial=-1) < _SAME_ITEM
    chosen: list[int] = []
    while is_new.any() and len(chosen) < count:
        variances = covariance.diagonal() + _NOISE
        gains = np.einsum("i,ij,ij->j", doubt, covariance, covariance) / variances
        pick = int(np.where(is_new, gains, -1).argmax())
        chosen.append(int(rows[pick]))
        is_new &= among[pick] < _SAME_ITEM
        covariance -= np.outer(covariance[pick] / variances[pick], covariance[pick])
    return chosen
