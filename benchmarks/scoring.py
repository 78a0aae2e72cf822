"""Learns and predicts through the public API, with constants fitted without the set in hand."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.fit_constants import held_out_file
from handful import Classifier
from handful.evaluation import metrics
from handful.inputs.pictures import Picture
from handful.models import constants

DRAWS, UNKNOWN_DRAWS = range(5), range(20)


def opened(item):
    return _decoded(item) if isinstance(item, Path) else item


@cache
def _decoded(path):
    return Picture("", path).open()


def learn(name, examples, labels=None, **settings):
    constants.FILE = held_out_file(name)
    pairs = [(opened(item), data.split_labels(label)) for item, label in examples]
    labels = data.classes(data.training_rows(name)) if labels is None else labels
    return Classifier(pairs or None, labels, **settings)


def predict(model, rows):
    return model.predict([opened(item) for item, _ in rows])


def unknown_share(model, rows):
    return 100 * np.mean([result.unknown for result in predict(model, rows)])


@dataclass(frozen=True)
class Score:
    accuracy: float
    lost: float
    calibration_error: float


def score(model, rows):
    results = predict(model, rows)
    right = np.array([r.best == label for r, (_, label) in zip(results, rows, strict=True)])
    error = metrics.calibration_error(np.array([r.confidence for r in results]), right)
    return Score(100 * right.mean(), 100 * np.mean([r.unknown for r in results]), error)


@cache
def scored(name, shots, seed, **settings):
    examples, test = data.episode(name, shots, seed)
    return score(learn(name, examples, **settings), test)


def scores(name, shots, draws=DRAWS, **settings):
    return [scored(name, shots, seed, **settings) for seed in (draws if shots else [0])]


def with_error(values, digits=1):
    """Return "mean ± standard error"."""
    mean = f"{np.mean(values):.{digits}f}"
    if len(values) < 2:
        return mean
    return f"{mean} ± {np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}"
