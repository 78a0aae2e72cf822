"""Whether the Verifier tells new identities apart, and keeps to its false-accept rate."""

import random
from itertools import combinations

import numpy as np

from benchmarks import data, tables
from benchmarks.scoring import DRAWS, opened, with_error
from handful import Verifier
from handful.core.roc import roc_of


def verifying():
    header = ("Pairs", "AUROC", "With no examples", "False accepts (%)", "False rejects (%)")
    tables.start("Verifying: half of the identities teach, and the others are compared", *header)
    faces, signatures = (
        data.pictures("orl_faces"),
        data.pictures("signatures", "signatures_genuine"),
    )
    for title, rows, forged in (
        ("orl_faces", faces, []),
        ("signatures, against other writers", signatures, []),
        (
            "signatures, against forgeries",
            signatures,
            data.pictures("signatures", "signatures_forged"),
        ),
    ):
        found = np.transpose([_draw(rows, forged, seed) for seed in DRAWS])
        tables.row(title, *map(with_error, found, (3, 3, 1, 1), strict=True))


def _draw(rows, forged, seed):
    people = data.classes(rows)
    taught = random.Random(seed).sample(people, len(people) // 2)
    model = Verifier([(opened(path), person) for path, person in rows if person in taught])
    new = [row for row in rows if row[1] not in taught]
    alike = [(a, b) for (a, one), (b, other) in combinations(new, 2) if one == other]
    unlike = [(a, b) for (a, one), (b, other) in combinations(new, 2) if one != other]
    if forged:
        unlike = [(a, b) for a, one in new for b, other in forged if one == other]
    learned, plain = (
        roc_of(_similarities(each, alike), _similarities(each, unlike))
        for each in (model, Verifier())
    )
    return learned.auroc, plain.auroc, *(100 * np.array(learned.errors_at(model.threshold)))


def _similarities(model, pairs):
    sides = ([opened(path) for path in side] for side in zip(*pairs, strict=True))
    return np.array([result.similarity for result in model.compare(*sides)])


SECTIONS = [verifying]
