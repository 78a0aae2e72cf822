"""Kernel ridge regression, with held-out predictions in closed form."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, inverse_of
from handful.core.folds import Fold
from handful.core.rules import kernel, penalised_kernel

MOST_FOR_DUAL = 4000
_RANDOM_FEATURES = 2048
_CHUNK = 4096

Residuals = Callable[[list[Array]], Iterator[Array]]
"""For each set of rows, yields their targets less what a fit without them predicts."""


@dataclass(frozen=True)
class Ridge:
    """A fitted map from unit vectors to targets."""

    sharpness: float
    coefficients: Array
    frequencies: Array | None = None
    """The primal solver's random directions. The dual solver works from the support instead."""
    inverse: Array | None = None
    """The primal solver's inverted matrix, which only `reweighted` needs."""

    def predict(self, queries: Array, cosines: Array) -> Array:
        """Return (queries, targets), given also the queries' cosines to the support."""
        if self.frequencies is None:
            return kernel(cosines, self.sharpness) @ self.coefficients
        return _features(queries, self.frequencies) @ self.coefficients

    def reweighted(self, support: Array, targets: Array, changes: Array) -> Ridge:
        """Return the primal fit with these rows' weights, which are 1 / penalty, changed so much.

        A new row had a weight of 0. This is Woodbury's identity, so the other rows cost nothing.
        """
        features = _features(support, self.frequencies)
        solved = features @ self.inverse
        inner = np.eye(len(changes)) + changes[:, None] * (solved @ features.T)
        gain = solved.T @ np.linalg.solve(inner, np.diag(changes)).astype(np.float32)
        coefficients = self.coefficients + gain @ (targets - features @ self.coefficients)
        return replace(self, coefficients=coefficients, inverse=self.inverse - gain @ solved)


def fit_ridge(
    support: Array,
    targets: Array,
    penalties: Array,
    sharpness: float,
    folds: Sequence[Fold] = (),
    primal: bool | None = None,
) -> tuple[Ridge, Array]:
    """Return the fit, and for each fold's probes what a fit without its rows predicts.

    Args:
        support: (examples, dim) unit vectors.
        targets: (examples, outputs), or what has that shape and gives rows when indexed.
        penalties: (examples,) how much noise each example's targets are taken to have.
        primal: which solver; by default the one that is cheaper for this many examples.
    """
    primal = len(support) > MOST_FOR_DUAL if primal is None else primal
    ridge, residuals = (_primal if primal else _dual)(support, targets, penalties, sharpness)
    shortcuts = residuals([fold.left_out for fold in folds if len(fold.left_out) <= MOST_FOR_DUAL])

    def errors_of(fold: Fold) -> Array:
        if len(fold.left_out) <= MOST_FOR_DUAL:
            return next(shortcuts)[np.searchsorted(fold.left_out, fold.probes)]
        # The shortcut would solve a system as large as the fold.
        kept = np.setdiff1d(np.arange(len(support)), fold.left_out)
        rest, _ = fit_ridge(support[kept], targets[kept], penalties[kept], sharpness, (), True)
        return targets[fold.probes] - rest.predict(support[fold.probes], None)

    if not folds:
        return ridge, np.zeros((0, targets.shape[1]))
    probes = np.concatenate([fold.probes for fold in folds])
    return ridge, targets[probes] - np.concatenate(list(map(errors_of, folds)), dtype=float)


def _dual(
    support: Array, targets: Array, penalties: Array, sharpness: float
) -> tuple[Ridge, Residuals]:
    inverse = inverse_of(penalised_kernel(support.astype(np.float64), sharpness, penalties))
    coefficients = inverse @ targets[:]

    def residuals(sets: list[Array]) -> Iterator[Array]:
        for rows in sets:
            own = inverse[rows[:, None], rows]
            found = coefficients[rows]
            yield found / own if len(rows) == 1 else np.linalg.solve(own, found)

    return Ridge(sharpness, coefficients.astype(np.float32)), residuals


def _primal(
    support: Array, targets: Array, penalties: Array, sharpness: float
) -> tuple[Ridge, Residuals]:
    shape = (support.shape[1], _RANDOM_FEATURES // 2)
    frequencies = np.random.default_rng(0).standard_normal(shape, np.float32) * sharpness**0.5
    width = support.shape[1] + _RANDOM_FEATURES
    gram, moments = np.eye(width), np.zeros((width, targets.shape[1]))
    for start in range(0, len(support), _CHUNK):
        rows = slice(start, start + _CHUNK)
        scales = penalties[rows, None].astype(np.float32) ** -0.5
        scaled = _features(support[rows], frequencies) * scales
        gram += scaled.T @ scaled
        moments += scaled.T @ (targets[rows] * scales)
    inverse = inverse_of(gram)
    coefficients = (inverse @ moments).astype(np.float32)
    inverse = inverse.astype(np.float32)

    def residuals(sets: list[Array]) -> Iterator[Array]:
        # Small sets go through the large matrices together: one at a time is memory-bound.
        ends = np.cumsum([len(rows) for rows in sets])
        for _, paired in groupby(zip(sets, ends, strict=True), lambda pair: pair[1] // _CHUNK):
            batch = [rows for rows, _ in paired]
            every = np.concatenate(batch)
            features = _features(support[every], frequencies)
            solved, errors = features @ inverse, targets[every] - features @ coefficients
            for at in np.split(np.arange(len(every)), np.cumsum(list(map(len, batch)))[:-1]):
                leverage = solved[at] @ features[at].T / penalties[every[at]]
                yield np.linalg.solve(np.eye(len(at)) - leverage, errors[at])

    return Ridge(sharpness, coefficients, frequencies, inverse), residuals


def _features(vectors: Array, frequencies: Array) -> Array:
    """Random Fourier features (Rahimi and Recht 2007), beside the vectors themselves.

    Random features blur the kernel's linear part, which matters most, so it is given exactly.
    """
    xp = array_namespace(vectors)
    phases, scale = vectors @ frequencies, (2 * frequencies.shape[1]) ** -0.5
    return xp.concat([vectors * 0.5**0.5, xp.cos(phases) * scale, xp.sin(phases) * scale], axis=1)
