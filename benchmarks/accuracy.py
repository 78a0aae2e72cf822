"""Accuracy: by shots, on uneven classes, on altered pictures and with several labels."""

import html
import random
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageEnhance
from sklearn.linear_model import LogisticRegression

from benchmarks import data, tables
from benchmarks.scoring import DRAWS, learn, opened, predict, score, scored, scores, with_error
from handful.core import rules
from handful.core.arrays import unit
from handful.core.scouting import say_of
from handful.evaluation.metrics import f1
from handful.models.catalogue import Share
from handful.models.encoders import PretrainedEncoder

TEXT_SETS = ["banking77", "clinc150", "customer_reviews", "trec", "sst5", "ag_news", "emotion"]
ALL_SETS = TEXT_SETS + data.FOUR_PICTURE_SETS


def by_shots():
    steps = (0, 1, 5, 8, 16)
    tables.start("Accuracy (%) by examples a class", "Set", *steps)
    for name in ALL_SETS:
        tables.row(name, *(with_error([s.accuracy for s in scores(name, k)]) for k in steps))
    means = ([[s.accuracy for s in scores(n, k)] for n in data.FOUR_PICTURE_SETS] for k in steps)
    tables.row("Pictures, mean", *(with_error(np.mean(each, axis=0)) for each in means))
    for network in ("siglip", "dinov2"):
        found = (
            np.mean([_prototypes(n, k, network) for n in data.FOUR_PICTURE_SETS]) for k in steps[1:]
        )
        tables.row(f"The same, prototypes on {network}", "", *found)


def _prototypes(name, shots, network):
    encoder, accuracies = PretrainedEncoder((Share(network, 1, 0),), "picture", "auto", {}), []
    for seed in DRAWS:
        examples, test = data.episode(name, shots, seed)
        classes = data.classes(examples)
        support, queries = (
            encoder.encode([opened(i) for i, _ in rows]) for rows in (examples, test)
        )
        best = rules.prototypes(queries, support, _marks(examples, classes) * 1.0).argmax(axis=1)
        accuracies.append(_marks(test, classes)[np.arange(len(test)), best].mean())
    return 100 * np.mean(accuracies)


def fast_preset():
    tables.start("The `fast` preset: accuracy (%)", "Set", 1)
    for name in ["banking77", "clinc150", "customer_reviews", *data.FOUR_PICTURE_SETS]:
        tables.row(name, with_error([s.accuracy for s in scores(name, 1, preset="fast")]))


def scouting():
    """With `rule="ridge"`, since there is no scout where the pair model is used."""
    header = (
        "Set",
        "Scout alone (%)",
        "Default",
        "Without the scout",
        "`balanced`",
        "`fast`",
        "Peer",
    )
    tables.start("The presets at 5 shots, without the pair model: accuracy (%)", *header)
    found = {name: np.mean([_scouting_draw(name, s) for s in DRAWS], axis=0) for name in ALL_SETS}
    for name, each in found.items():
        tables.row(name, *each[:6])
    means = np.mean([found[name] for name in data.FOUR_PICTURE_SETS], axis=0)[6:]
    print(
        "\nOf pictures, with the scout and without: {:.1f}% and {:.1f}% unknown;".format(*means[:2])
    )
    print("calibration errors of {:.3f} and {:.3f}.".format(*means[2:]))


def _scouting_draw(name, seed):
    examples, test = data.episode(name, 5, seed)
    model = learn(name, examples, rule="ridge")
    panel, found = model.fitted.home(model.kind), score(model, test)
    support, queries = _vectors(model, examples), _vectors(model, test)
    first = panel.scout.judged([], unit(queries[:, -panel.encoder.last_width :]))
    alone = np.mean(say_of((first.chances, first.familiarity), *panel.gate) == 1)
    with patch.dict(vars(panel), scout=None):
        plain = score(model, test)
    # The first 768 columns are mpnet's or SigLIP's own vector.
    logistic = LogisticRegression().fit(unit(support[:, :768]), [label for _, label in examples])
    peer = 100 * logistic.score(unit(queries[:, :768]), [label for _, label in test])
    others = (scored(name, 5, seed, preset=preset).accuracy for preset in ("balanced", "fast"))
    trust = found.lost, plain.lost, found.calibration_error, plain.calibration_error
    return 100 * alone, found.accuracy, plain.accuracy, *others, peer, *trust


def languages():
    header = ("Set", "Examples in the language", "Examples in English")
    tables.start("Languages at 5 shots: accuracy (%), and % called unknown", *header)
    for name in ("sib200_en", "sib200_de", "sib200_zh"):
        test = data.episode(name, 0, 0)[1]
        across = [score(learn(name, data.episode("sib200_en", 5, s)[0]), test) for s in DRAWS]
        cells = (
            f"{with_error([s.accuracy for s in each])}, {np.mean([s.lost for s in each]):.0f}"
            for each in (scores(name, 5), across)
        )
        tables.row(name, *cells)


def uneven():
    header = ("Set", "handful", "Weighted logistic", "One example each", "Smallest lost (%)")
    tables.start("Classes of 1, 5 and 50 examples (pictures: 1, 5 and 20): macro-F1", *header)
    for name in ALL_SETS:
        found = np.array([_uneven_draw(name, seed) for seed in DRAWS])
        tables.row(name, *(with_error(column) for column in found.T))


def _uneven_draw(name, seed):
    classes = data.classes(data.training_rows(name))
    sizes = [1, 20 if data.is_pictures(name) else 50, 5]
    shuffled = random.Random(seed).sample(classes, len(classes))
    shots = {label: sizes[i % 3] for i, label in enumerate(shuffled)}
    examples = data.draw(data.training_rows(name), shots, seed)
    test = [row for row in data.episode(name, 0, seed)[1] if row not in examples]
    truth, model = _marks(test, classes), learn(name, examples)

    def macro_f1(best):
        return 100 * f1(np.array(best)[:, None] == np.array(classes), truth, axis=0).mean()

    support, queries = _vectors(model, examples), _vectors(model, test)
    logistic = LogisticRegression(class_weight="balanced").fit(support, [y for _, y in examples])
    results, single = predict(model, test), learn(name, data.draw(examples, 1, seed))
    lost = [r.unknown for r, (_, label) in zip(results, test, strict=True) if shots[label] == 1]
    return (
        macro_f1([result.best for result in results]),
        macro_f1(logistic.predict(queries)),
        macro_f1([result.best for result in predict(single, test)]),
        100 * np.mean(lost),
    )


def unseen_classes():
    header = ("Set", "With examples", "Without", "Without, by names alone for all")
    tables.start("Half of the classes have 5 examples and half none: accuracy (%)", *header)
    for name in ["banking77", "clinc150", "ag_news", "grocery", "cub_birds"]:
        found = []
        for seed in DRAWS:
            examples, test = data.episode(name, 5, seed)
            classes = data.classes(examples)
            seen = set(random.Random(seed).sample(classes, len(classes) // 2))
            model = learn(name, [row for row in examples if row[1] in seen])
            sides = [[row for row in test if (row[1] in seen) == side] for side in (True, False)]
            trials = ((model, sides[0]), (model, sides[1]), (learn(name, []), sides[1]))
            found.append([score(*trial).accuracy for trial in trials])
        tables.row(name, *map(with_error, np.transpose(found)))


def altered_pictures():
    def rotated(image, random):
        return image.rotate(random.uniform(-30, 30), Image.Resampling.BICUBIC)

    changes = {
        "As they are": lambda image, _: image,
        "Rotated up to 30°": rotated,
        "Halved": lambda image, _: image.reduce(2),
        "Darkened by half": lambda image, _: ImageEnhance.Brightness(image).enhance(0.5),
    }
    tables.start("Altered queries at one shot, 100 a set: accuracy (%)", "Set", *changes)
    totals = []
    for name in data.FOUR_PICTURE_SETS:
        sample, found = data.pictures(name)[:100], []
        for seed in DRAWS:
            examples = data.episode(name, 1, seed)[0]
            model, rows = learn(name, examples), [row for row in sample if row not in examples]
            found.append([])
            for change in changes.values():
                images = [change(opened(path), random.Random(path.name)) for path, _ in rows]
                best = [result.best for result in model.predict(images)]
                found[-1].append(100 * np.mean(np.array(best) == [label for _, label in rows]))
        totals.append(np.mean(found, axis=0))
        tables.row(name, *totals[-1])
    tables.row("Mean", *np.mean(totals, axis=0))
    shop = score(
        learn("grocery", data.pictures("grocery", "grocery_iconic")), data.pictures("grocery")
    )
    print(f"\nCatalogue to shop photos: {shop.accuracy:.1f}% right, {shop.lost:.0f}% unknown.")


def multi_label():
    header = ("Set", "handful", "One-vs-rest logistic", "The same, class-weighted")
    tables.start("Several labels, 5 shots: micro-F1", *header)
    for name in ("nlupp_banking", "go_emotions"):
        found = []
        for seed in DRAWS:
            examples, test = data.episode(name, 5, seed)
            classes, model = data.classes(examples), learn(name, examples, multi_label=True)
            given = [np.array([[c in r.labels for c in classes] for r in predict(model, test)])]
            support, queries = _vectors(model, examples), _vectors(model, test)
            for weight in (None, "balanced"):
                fits = [
                    LogisticRegression(class_weight=weight).fit(support, y)
                    for y in _marks(examples, classes).T
                ]
                given.append(np.column_stack([fit.predict(queries) for fit in fits]))
            found.append([100 * f1(each, _marks(test, classes)) for each in given])
        tables.row(name, *map(with_error, np.transpose(found)))


def help_desk():
    header = ("Set", "Plain", "As tickets", "As tickets, from names alone", "Plain, the same")
    tables.start("With HTML, a footer and a quoted reply, 5 shots: accuracy (%)", *header)
    for name in ("banking77", "clinc150"):
        examples, test = data.episode(name, 5, 0)
        sides = [examples, test[:500]]
        tickets = [[(_as_ticket(text, name), label) for text, label in rows] for rows in sides]
        trials = (sides, tickets, ([], tickets[1]), ([], sides[1]))
        tables.row(name, *(score(learn(name, rows), asked).accuracy for rows, asked in trials))


def _as_ticket(text, name):
    choices = random.Random(text)
    earlier = choices.choice(data.texts(name, "train"))[0]
    return (
        f"<html><body><p>{html.escape(text)}</p><p>Ticket {choices.randrange(10**5, 10**6)}. This "
        "message is confidential. If it is not meant for you, please delete it.</p>"
        f"<p>On 3 May 2021, Support wrote:<br>&gt; {html.escape(earlier)}</p></body></html>"
    )


def _marks(rows, classes):
    return np.array([np.isin(classes, data.split_labels(label)) for _, label in rows])


def _vectors(model, rows):
    return model.fitted.home(model.kind).encoder.encode([opened(item) for item, _ in rows])


SECTIONS = [
    by_shots,
    fast_preset,
    scouting,
    languages,
    uneven,
    unseen_classes,
    altered_pictures,
    multi_label,
    help_desk,
]
