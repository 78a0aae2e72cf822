"""Whether unknown, confidence, `check`, `suggest` and `estimate` can be trusted."""

import random

import numpy as np
from PIL import ImageEnhance

from benchmarks import data, tables
from benchmarks.accuracy import ALL_SETS
from benchmarks.scoring import (
    DRAWS,
    UNKNOWN_DRAWS,
    learn,
    opened,
    predict,
    score,
    scored,
    scores,
    unknown_share,
    with_error,
)
from handful import Regressor, check

# The pair model has no say in what is unknown, and would take most of the time.
NO_PAIRS = {"rule": "ridge"}
# Each copy must be encoded, so a set with many classes gets fewer draws.
MOST_COPIES = 750


def lost_to_unknown():
    tables.start("In-class inputs called unknown (%)", "Set", 0, 1, 5, "5, with near-copies")
    for name in ALL_SETS:
        plain = ([s.lost for s in scores(name, k, UNKNOWN_DRAWS, **NO_PAIRS)] for k in (0, 1, 5))
        copies = 25 * len(data.classes(data.training_rows(name)))
        draws = DRAWS[: max(MOST_COPIES // copies, 1)]
        tables.row(
            name, *map(with_error, plain), with_error([_with_copies(name, s) for s in draws])
        )


def _with_copies(name, seed):
    examples, test = data.episode(name, 5, seed)
    rows = [(opened(item), label) for item, label in examples]
    rows += [(near_copy(item, turn), label) for item, label in rows for turn in range(5)]
    return unknown_share(learn(name, rows, **NO_PAIRS), test)


def near_copy(item, turn):
    """Return a templated variant of a text, or a camera burst's variant of a picture."""
    if isinstance(item, str):
        forms = ["{} Thanks.", "Hi, {}", "{} (ref 4711)", "{} please", "Hello. {} Thank you"]
        return forms[turn].format(item)
    shake = random.Random(turn)
    left, top, right, bottom = (shake.uniform(0, 0.04) for _ in range(4))
    width, height = item.size
    moved = item.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))
    return ImageEnhance.Brightness(moved).enhance(shake.uniform(0.92, 1.08))


def strangers_caught():
    tables.start("Strangers called unknown (%)", "Strangers", 1, 5)
    out_of_scope = data.texts("clinc150", "oos_test")
    found = (
        [
            unknown_share(learn("clinc150", data.episode("clinc150", k, s)[0]), out_of_scope)
            for s in UNKNOWN_DRAWS
        ]
        for k in (1, 5)
    )
    tables.row("clinc150, out of scope", *map(with_error, found))
    sets = [*data.FOUR_PICTURE_SETS, "orl_faces"]
    found = np.array(
        [[[_half_withheld(n, k, s) for s in UNKNOWN_DRAWS] for k in (1, 5)] for n in sets]
    )
    for name, each in zip(sets, found, strict=True):
        cells = (f"{with_error(k[:, 0])} (losing {k[:, 2].mean():.1f})" for k in each)
        tables.row(f"{name}, withheld classes", *cells)
    tables.row("The four sets, mean", *(with_error(k[:, 0]) for k in found[:4].mean(axis=0)))
    tables.row(
        "The four sets, another set's pictures",
        *(with_error(k[:, 1]) for k in found[:4].mean(axis=0)),
    )


def _half_withheld(name, shots, seed):
    examples, test = data.episode(name, shots, seed)
    classes = data.classes(examples)
    known = random.Random(seed).sample(classes, len(classes) // 2)
    model = learn(name, [row for row in examples if row[1] in known], labels=known)
    foreign = [
        row
        for other in data.FOUR_PICTURE_SETS
        if other != name
        for row in data.pictures(other)[:30]
    ]
    withheld, inside = (
        [row for row in test if (row[1] in known) == side] for side in (False, True)
    )
    return [unknown_share(model, rows) for rows in (withheld, foreign, inside)]


def calibration():
    tables.start("Calibration error", "Set", 0, 1, 5)
    large = [name for name in ALL_SETS if len(data.episode(name, 5, 0)[1]) >= 1000]
    found = [
        [np.mean([s.calibration_error for s in scores(n, k)]) for k in (0, 1, 5)] for n in large
    ]
    for name, errors in [*zip(large, found, strict=True), ("Mean", np.mean(found, axis=0))]:
        tables.row(name, *(f"{error:.3f}" for error in errors))


def check_interval():
    held = []
    for name in ALL_SETS:
        for seed in range(10):
            report = check(learn(name, data.episode(name, 5, seed)[0]))
            held.append(report.low <= scored(name, 5, seed).accuracy / 100 <= report.high)
    print(f"\n`check`'s 90% interval held the test accuracy in {sum(held)} of {len(held)} draws.")


def suggestions():
    tables.start(
        "From one shot to three labels a class: accuracy (%)", "Set", "Suggested", "Random"
    )
    for name in ("banking77", "cub_birds"):
        found = []
        for seed in DRAWS:
            examples, test = data.episode(name, 1, seed)
            pool = [row for row in data.training_rows(name) if row not in examples][:3000]
            if data.is_pictures(name):
                pool, test = test[::2], test[1::2]
            suggested = list(examples)
            for _ in range(4):  # A user labels a batch, and asks again.
                items = {id(opened(item)): (item, label) for item, label in pool}
                chosen = learn(name, suggested).worth_labelling(
                    [opened(i) for i, _ in pool], len(examples) // 2
                )
                suggested += [_row_of(each.item, pool, items) for each in chosen]
            by_chance = examples + random.Random(seed).sample(pool, len(suggested) - len(examples))
            found.append(
                [score(learn(name, rows), test).accuracy for rows in (suggested, by_chance)]
            )
        tables.row(name, *map(with_error, np.transpose(found)))


def _row_of(item, pool, by_identity):
    if isinstance(item, str):
        return next(row for row in pool if row[0] == item)
    return by_identity[id(item.source)]


def estimates():
    stars = ["very negative", "negative", "neutral", "positive", "very positive"]
    header = ("Examples", "Mean error", "Guessing the mean", "Interval holds (%)")
    tables.start("Estimating sst5's rating from 0 to 4", *header)
    for shots in (2, 5, 20):
        found = []
        for seed in DRAWS:
            examples, test = data.episode("sst5", shots, seed)
            results = predict(Regressor([(text, stars.index(y)) for text, y in examples]), test)
            value, low, high = np.array([[r.value, r.low, r.high] for r in results]).T
            truth = np.array([stars.index(label) for _, label in test])
            held = 100 * np.mean((low <= truth) & (truth <= high))
            found.append([np.abs(value - truth).mean(), np.abs(truth - 2).mean(), held])
        error, baseline, held = np.mean(found, axis=0)
        tables.row(5 * shots, f"{error:.2f}", f"{baseline:.2f}", held)


SECTIONS = [lost_to_unknown, strangers_caught, calibration, check_interval, suggestions, estimates]
