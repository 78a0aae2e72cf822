"""`python -m benchmarks.classics [ROW...]` prints the table in docs/methods.md, or the rows named.

Each row trains in a fresh process, so its time includes reading the data and its memory is its own.
"""

import argparse
import logging
import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import handful
from benchmarks import data, tables, training_data

RUNS = data.CACHE / "runs"
spent = []


def trained(name, method, source, **settings):
    start = time.perf_counter()
    result = handful.train(method, source, RUNS / name, force=True, **settings)
    spent.append((time.perf_counter() - start, result.card.figures["steps"], peak_gigabytes()))
    return result


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def percent(right):
    return f"{100 * np.mean(right):.1f}"


def digit_pairs(name, **settings):
    """Each test digit meets one like and one unlike digit. The threshold is the method's own."""
    source = training_data.MNIST / "train-images-idx3-ubyte.gz"
    encoder, right = trained(name, "siamese", source, **settings), []
    # Without a unit, alike means a distance under a half: a cosine of 0.875.
    verifier = handful.Verifier(encoder=encoder, threshold=0 if encoder.head else 0.875)
    pictures, alike, unlike = training_data.digit_pairs()
    for others, truth in ((alike, True), (unlike, False)):
        results = verifier.compare(pictures, [pictures[row] for row in others])
        right += [result.same == truth for result in results]
    return f"{100 * np.mean(right):.2f}"


def between_alphabets(method, name, **settings):
    encoder = trained(name, method, training_data.characters("trainval"), size=28, **settings)
    test, figures = training_data.turned_test_characters(), []
    for ways in (5, 20):
        asked = {"ways": ways, "queries": 5, "episodes": 600}
        figures.append(percent(handful.evaluate(test, encoder=encoder, **asked)[0].accuracy))
    return " / ".join(figures)


def the_runs(name, **settings):
    source = training_data.unpacked("images_background") / "images_background"
    encoder, right = trained(name, "siamese", source, **settings), []
    for examples, trials in training_data.runs():
        results = handful.Classifier(examples, encoder=encoder).predict([f for f, _ in trials])
        right += [r.best == truth for r, (_, truth) in zip(results, trials, strict=True)]
    return percent(right)


def pixels(name):
    from handful.core.rules import nearest
    from handful.inputs.pictures import Picture
    from handful.models.encoders import Pixels

    right = []
    for examples, trials in training_data.runs():
        sides = [[Picture("", file) for file, *_ in side] for side in (trials, examples.values())]
        vectors = [Pixels(side).encode([each.open() for each in side]) for side in sides]
        best = np.array(list(examples))[nearest(*vectors, np.eye(len(examples))).argmax(axis=1)]
        right += list(best == [truth for _, truth in trials])
    return percent(right)


def sines(name, **settings):
    encoder = trained(name, "maml", training_data.sine_table(10_000, 15, seed=0), **settings)
    tasks, errors = np.dstack(training_data.sines(1000, 105, seed=1)), []
    for steps in (1, 10):
        adapt = partial(encoder.running.estimate, shares=np.full((1, 5), 0.2), steps=steps)
        errors.append(np.mean([(adapt(t[5:, :1], t[:5]) - t[5:, 1]) ** 2 for t in tasks]))
    return " / ".join(f"{error:.3f}" for error in errors)


def navigation(name, **settings):
    from handful.control.navigation import navigation

    policy = trained(name, "maml", navigation, **settings)
    random, returns = np.random.default_rng(1), []
    for seed in range(100):
        task, adapted = navigation(random), policy
        for _ in range(4):
            returns.append(adapted.mean_return(task, seed=seed))
            adapted = adapted.adapt(task, 1, seed=seed)
    return " / ".join(f"{each:.1f}" for each in np.reshape(returns, (-1, 4)).mean(axis=0))


def accuracy_of(model, test):
    results = model.predict([item for item, _ in test])
    return np.mean([result.best == truth for result, (_, truth) in zip(results, test, strict=True)])


def banking77(name):
    examples, test = data.episode("banking77", 5, seed=0)
    encoders = trained(name, "prototypical", examples, backbone="mpnet"), "mpnet", None
    found = (accuracy_of(handful.Classifier(examples, encoder=each), test) for each in encoders)
    return "{} (untrained {}; default preset {})".format(*map(percent, found))


def tars(name, **settings):
    examples, test = data.episode("ag_news", 8, seed=0)
    first = trained(name, "tars", data.texts("dbpedia14", "train"), **settings)
    encoders = first, trained(f"{name}-further", "tars", examples, backbone=first)
    models = (handful.Classifier(labels=data.classes(test), encoder=each) for each in encoders)
    return " / ".join(percent(accuracy_of(model, test)) for model in models)


def metafgnet(name, seeds=(0, 1, 2), **settings):
    """Ten birds at five shots, with the other birds, leaves and objects as auxiliary data."""
    import csv
    from unittest.mock import patch

    from handful.core.roc import roc_of
    from handful.training import metafgnet

    birds, found = data.pictures("cub_birds"), []
    for seed in seeds:
        chosen = np.random.default_rng(seed).permutation(data.classes(birds))[:10]
        own = [row for row in birds if row[1] in chosen]
        examples = data.draw(own, 5, seed)
        others = [row for row in birds if row not in own]
        others += data.pictures("plantvillage") + data.pictures("caltech101")
        given = {"auxiliary": others, "seed": seed, **settings}
        meta = trained(name, "metafgnet", examples, **given)
        with (RUNS / name / "auxiliary.csv").open(encoding="utf-8-sig") as file:
            scores = np.array(
                [(float(r["score"]), "cub_birds" in r["input"]) for r in csv.DictReader(file)]
            )
        with patch.multiple(metafgnet, _SELECTING_AT=1, _FINE_TUNING_AT=0):
            plain = handful.train(
                "metafgnet", examples, RUNS / f"{name}-plain", force=True, **given
            )
        test = [row for row in own if row not in examples]
        accuracies = (
            accuracy_of(handful.Classifier(examples, encoder=e), test) for e in (meta, plain)
        )
        found.append(
            [roc_of(*(scores[scores[:, 1] == side, 0] for side in (1, 0))).auroc, *accuracies]
        )
    auroc, meta, plain = np.transpose(found)
    spent[:] = spent[-1:]
    wins = f"ahead on {np.sum(meta > plain)} of {len(seeds)} seeds"
    return f"{percent(meta)} (fine-tuning {percent(plain)}, {wins}); AUROC {auroc.mean():.2f}"


PAIRS, BETWEEN, WITHIN = "MNIST pairs", "Omniglot, 5-way / 20-way", "Omniglot runs"
CURVES, RETURNS = "Sines: MSE after 1 / 10 steps", "2D navigation: return after 0 to 3 steps"
BIRDS, TRANSFER = "Ten birds, 5 shots", "dbpedia14 to ag_news, 0 / 8 shots"
PAPER = {"recipe": "paper"}
prototypical, matching, triplet, maml = (
    partial(between_alphabets, method) for method in ("prototypical", "matching", "triplet", "maml")
)
# The measure, the published figure, what runs it and its settings.
ROWS = {
    "siamese-contrastive": (PAIRS, "97.13", digit_pairs, {"recipe": "contrastive"}),
    "siamese-dense": (PAIRS, "", digit_pairs, {"recipe": "dense"}),
    "siamese": (PAIRS, "", digit_pairs, {"steps": 1200}),
    "prototypical": (BETWEEN, "", prototypical, {"minutes": 4.8}),
    "prototypical-paper": (BETWEEN, "98.8 / 96.0", prototypical, PAPER | {"steps": 1000}),
    "matching": (BETWEEN, "98.1 / 93.8", matching, {"steps": 800}),
    "triplet": (BETWEEN, "", triplet, {"steps": 1200}),
    "maml": (BETWEEN, "", maml, {"steps": 800}),
    "maml-paper": (BETWEEN, "98.7 / 95.8", maml, PAPER | {"steps": 1000}),
    "runs-pixels": (WITHIN, "21.7", pixels, {}),
    "runs-siamese-paper": (WITHIN, "92.0", the_runs, PAPER | {"minutes": 6}),
    "runs-siamese": (WITHIN, "", the_runs, {"steps": 3000}),
    "banking77": ("banking77, 5 shots", "", banking77, {}),
    "sines": (CURVES, "", sines, {}),
    "sines-paper": (CURVES, "0.67 / 0.35", sines, PAPER),
    "navigation": (RETURNS, "", navigation, {}),
    "navigation-paper": (RETURNS, "-40.4 / -11.7 / -3.3 / -3.2", navigation, PAPER),
    "metafgnet": (BIRDS, "", metafgnet, {"backbone": "small", "size": 32, "steps": 250}),
    "tars": (TRANSFER, "52.4 / 81.0", tars, {"backbone": "mpnet", "steps": 100}),
    "tars-minilm": (TRANSFER, "", tars, {"backbone": "minilm", "steps": 100}),
}


def run_row(name):
    logging.getLogger("handful").setLevel(logging.ERROR)
    measure, published, run, settings = ROWS[name]
    ours, costs = run(name, **settings), [""] * 3
    if spent:
        seconds, steps, peaks = zip(*spent, strict=True)
        cores = len(os.sched_getaffinity(0))
        costs = [f"{sum(steps):,}", f"{sum(seconds) / 60:.1f} on {cores}", max(peaks)]
    recipe = settings.get("recipe", "default") if spent else ""
    return measure, f"`{name}`", recipe, published, ours, *costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    wanted = parser.parse_args().rows or ROWS
    if set(wanted) - set(ROWS):
        parser.error(f"choose from {', '.join(ROWS)}")
    header = ("Measure", "Row", "Recipe", "Published", "Ours", "Steps", "Minutes, on cores", "GB")
    tables.start("The classic methods", *header)
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for cells in pool.map(run_row, wanted):
            tables.row(*cells)


if __name__ == "__main__":
    main()
