"""Whether a classifier's examples are good enough, and what to mend."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from handful.core.arrays import Array
from handful.core.folds import Folds
from handful.core.judge import HeldOut
from handful.errors import DataError
from handful.evaluation import metrics
from handful.evaluation.entities import check_tagger
from handful.evaluation.learning_curve import Point, is_right, learning_curve
from handful.evaluation.report import ClassScore, Confusion, Report, Suspect
from handful.feedback import counted, listing
from handful.inputs.examples import Example, read_examples
from handful.inputs.labels import fold
from handful.tasks.classifier import Classifier
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import ColumnNames, columns_named
from handful.tasks.panel import Panel
from handful.tasks.tagger import Tagger

_SUSPECT_ODDS = 5
_WORTHWHILE_GAIN = 0.015


def check(
    model: Classifier | Tagger,
    on: Any = None,
    *,
    text_column: ColumnNames = None,
    label_column: str | None = None,
) -> Any:
    """Judge a model by its own examples, each held out in turn, or `on` labelled data.

    A classifier gets a `Report`, and a tagger a `TagReport`.
    """
    columns = columns_named(text_column, label_column)
    if isinstance(model, Tagger):
        return check_tagger(model, on, columns)
    if not isinstance(model, Classifier):
        raise DataError("`check` is for classifiers and taggers. `info` gives this model's error.")
    fitted = model.fitted
    known = fitted.knowledge
    if on is not None:
        report = _check_on(
            model, read_examples(on, columns, known.kind, known.settings.multi_label)
        )
    elif known.examples and known.kind:
        report = _check_held_out(fitted.home(known.kind))
    else:
        report = _unknowable(known, "the model has no examples")
    return replace(report, samples={name: e for e in known.examples for name in known.labels_of(e)})


def accuracy_of(model: Any) -> dict[str, Any]:
    """Return a `summary` for any model and, where known, its `accuracy` from `low` to `high`."""
    if model.task == "estimate":
        return {"summary": f"Held-out examples are off by {model.info()['held_out_error']:.4g}."}
    if not model.examples:
        return {"summary": "Accuracy cannot be known until there are examples."}
    if model.task == "tag":
        return {"summary": check(model).summary}
    if model.task == "verify":
        return {"summary": f"The equal-error rate is {model.roc().equal_error_rate:.1%}."}
    report = _check_held_out(model.fitted.home(model.kind), with_curve=False)
    return {name: getattr(report, name) for name in ("summary", "accuracy", "low", "high")}


def _check_held_out(panel: Panel, with_curve: bool = True) -> Report:
    known, lesson, held_out = panel.knowledge, panel.lesson, panel.judge.held_out
    # The catch-all is also the answer for unknown, so its examples need not be anyone's best class.
    scored = [known.labels_of(known.examples[row]) != [known.other] for row in held_out.rows]
    held_out = HeldOut(held_out.rows[scored], held_out.chances[scored])
    folds = panel.full_lesson.folds(panel.constants)
    repeats = [
        [known.examples[row] for row in rows] for rows in sorted(folds.copies, key=len)[::-1]
    ]
    if len(known.classes) < 2 and not lesson.multi_label:
        return replace(_unknowable(known, "there is only one class"), repeats=repeats)
    if not len(held_out.rows):
        cause = "no class has a second example that differs from its first and is of another group"
        if max(known.counts.values(), default=0) < 2:
            cause = "with one example a class, none can be held out"
        return replace(_unknowable(known, cause), repeats=repeats)

    truth, cut = (
        lesson.members[held_out.rows],
        panel.judge.label_cut if lesson.multi_label else None,
    )
    right = is_right(held_out.chances, truth, cut)
    # A large class was only sampled, so each of its rows stands for several.
    weights = np.ones(len(truth)) if cut else truth @ (folds.sizes / np.maximum(truth.sum(0), 1))
    trials = metrics.independent_trials(right, weights, lesson.groups[held_out.rows])
    given = held_out.chances >= (cut or held_out.chances.max(axis=1, keepdims=True))
    accuracy = float(np.average(right, weights=weights))
    bounds = metrics.held_out_interval(accuracy, trials, panel.judge.witness.shots)
    examples = [known.examples[row] for row in held_out.rows]
    report = _scored(known, examples, held_out.chances, given, accuracy, bounds, "held-out example")

    curve = [
        *(learning_curve(panel, folds) if with_curve else ()),
        Point(round(max(folds.sizes.sum(), 1)) if not cut else len(folds.probes), accuracy),
    ]
    notes = [_lost(panel.judge.rejection.share_below(panel.threshold))]
    notes += _held_out_notes(known, report, folds)
    return replace(report, repeats=repeats, curve=curve, advice=_advice(report, curve), notes=notes)


def _check_on(model: Classifier, given: list[Example]) -> Report:
    known = model.fitted.knowledge
    learned, names = {e.fingerprint for e in known.examples}, [c.name for c in known.classes]
    fresh = [example for example in given if example.fingerprint not in learned]
    classes = {fold(name) for name in names if name != known.other}
    inside = [example for example in fresh if set(map(fold, example.labels)) <= classes]
    outside = [example for example in fresh if not set(map(fold, example.labels)) <= classes]
    if not inside:
        raise DataError(
            "There is nothing to check on: each item was learned from, or has a label other than "
            f"{listing(names)}. Give new items of these classes."
        )
    results = model.predict([example.item for example in inside + outside])
    answers, strangers = results[: len(inside)], results[len(inside) :]
    chances = np.array([[result.scores[name] for name in names] for result in answers])
    chosen = [[r.best] if r.labels is None else r.labels for r in answers]
    right = np.mean(
        [set(c) == set(known.labels_of(e)) for c, e in zip(chosen, inside, strict=True)]
    )
    marks = np.array([[name in labels for name in names] for labels in chosen])
    bounds = metrics.interval(float(right), len(inside))
    report = _scored(known, inside, chances, marks, float(right), bounds, "labelled item")

    notes = [_lost(float(np.mean([result.unknown for result in answers])))]
    if len(fresh) < len(given):
        notes.append(
            f"Left out {counted(len(given) - len(fresh), 'item')} that the model learned from."
        )
    if strangers:
        caught = np.mean([result.unknown for result in strangers])
        notes.append(
            f"Of {counted(len(strangers), 'item')} of other classes, {caught:.0%} were unknown."
        )
    return replace(report, notes=notes)


def _scored(
    known: Knowledge,
    examples: list[Example],
    chances: Array,
    given: Array,
    accuracy: float,
    bounds: tuple[float, float],
    noun: str,
) -> Report:
    names = [label.name for label in known.classes]
    truth = np.array([np.isin(names, known.labels_of(example)) for example in examples])
    low, high = bounds
    summary = (
        f"Expect {accuracy:.0%} right ({low:.0%} to {high:.0%}, a 90% interval), "
        f"from {counted(len(examples), noun)}."
    )
    micro_f1 = float(metrics.f1(given, truth)) if known.settings.multi_label else None
    if micro_f1 is not None:
        summary += f" That is the whole set of labels; label by label, F1 is {micro_f1:.0%}."

    classes = [
        ClassScore(
            name, known.counts[name], int(own.sum()), float(got[own].mean()) if own.any() else None
        )
        for name, own, got in zip(names, truth.T, given.T, strict=True)
    ]
    classes.sort(key=lambda score: 2 if score.accuracy is None else score.accuracy)
    mistakes = Counter(
        (names[missed], names[taken])
        for own, got in zip(truth, given, strict=True)
        for missed in np.flatnonzero(own & ~got)
        for taken in np.flatnonzero(got & ~own)
    )
    confusions = [Confusion(*pair, count) for pair, count in mistakes.most_common()]

    own_chance, rivals = np.where(truth, chances, 1).min(axis=1), np.where(truth, 0, chances)
    doubtful = np.flatnonzero(rivals.max(axis=1) > np.maximum(_SUSPECT_ODDS * own_chance, 0.5))
    suspects = [
        Suspect(examples[row], names[rivals[row].argmax()], float(rivals[row].max()))
        for row in doubtful[np.argsort(own_chance[doubtful])]
    ]
    return Report(
        summary, accuracy, low, high, len(examples), micro_f1, classes, confusions, suspects
    )


def _lost(share: float) -> str:
    return (
        f"That scores the likeliest class; {share:.0%} of them would be answered unknown instead."
    )


def _unknowable(known: Knowledge, cause: str) -> Report:
    return Report(
        f"Accuracy cannot be known: {cause}.",
        classes=[ClassScore(c.name, known.counts[c.name], 0, None) for c in known.classes],
        advice="Give each of two classes two distinct examples, or check on labelled data.",
    )


def _held_out_notes(known: Knowledge, report: Report, folds: Folds) -> list[str]:
    notes = []
    if untested := [
        score.label for score in report.classes if not score.tested and score.label != known.other
    ]:
        notes.append(f"This says nothing of {listing(untested)}: too few examples to hold one out.")
    if folds.copies:
        notes.append(f"{counted(len(folds.copies), 'set')} of near-copies counted once each.")
    if guessed := sum(example.guessed for example in known.examples):
        notes.append(
            f"A model labelled {counted(guessed, 'example')}, so this is partly agreement with "
            "that model. Check on labelled data for the true accuracy."
        )
    return notes


def _advice(report: Report, curve: list[Point]) -> str:
    if (report.accuracy or 0) >= 0.95 and report.tested >= 20:
        return "More examples can add little: few answers are wrong."
    if len(curve) < 2 or curve[0].examples >= curve[-1].examples or report.tested < 20:
        return "More examples would help, and would make this estimate firmer."
    sizes, accuracies = np.log2([p.examples for p in curve[-3:]]), [p.accuracy for p in curve[-3:]]
    gain = np.polyfit(sizes, accuracies, 1)[0]
    if gain >= _WORTHWHILE_GAIN:
        return f"More examples would help: each doubling has added about {100 * gain:.0f} points."
    return (
        "More examples have added little. Mend wrong labels, or describe or merge confused classes."
    )
