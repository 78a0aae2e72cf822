"""Scores encoders and rules side by side, on identical N-way K-shot episodes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np

from handful.checks import check_least
from handful.core import rules
from handful.core.arrays import Array, unit
from handful.core.episodes import draw_episode, rows_by_class
from handful.core.judge import fit_judge
from handful.core.rules import Rule
from handful.errors import DataError
from handful.evaluation.metrics import mean_and_margin
from handful.feedback import counted, listing, notice, progress
from handful.inputs.examples import read_examples
from handful.models.catalogue import PRESETS
from handful.models.encoders import Encoder, Pixels
from handful.models.trained import TrainedEncoder
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import ColumnNames, columns_named
from handful.tasks.panel import Panel, make_panel
from handful.tasks.settings import Backend, Settings

EncoderChoice = str | os.PathLike[str] | Encoder

_USUAL_QUERIES = 15
_NUMBERS_AT_A_TIME = 2**21
_RULES: dict[str, Rule] = {
    "ridge": lambda queries, support, members: rules.ridge(unit(queries), unit(support), members),
    **rules.PLAIN_RULES,
}


@dataclass(frozen=True)
class Score:
    """One encoder with one rule. Each margin is half the width of a 95% interval."""

    encoder: str
    rule: str
    accuracy: float
    margin: float
    difference: float
    """From the first score's accuracy, on the same episodes."""
    difference_margin: float


def evaluate(
    data: Any,
    *,
    encoder: EncoderChoice | Sequence[EncoderChoice] = "default",
    rule: str | Rule | Sequence[str | Rule] = "auto",
    ways: int = 5,
    shots: int = 1,
    queries: int | None = None,
    episodes: int = 1000,
    names: bool = False,
    seed: int = 0,
    text_column: ColumnNames = None,
    label_column: str | None = None,
    device: str = "auto",
) -> list[Score]:
    """Return a score for each encoder with each rule.

    Args:
        data: labelled items, in any form that `Classifier` takes.
        encoder: one or several of: a preset, "pixels", or what `Classifier` takes.
        rule: one or several of: "ridge", "nearest", "matching", "prototypes", or a function.
            "auto" is the encoder's learned head if it has one, and otherwise ridge.
        queries: for each class; by default 15, or as many as the smallest class can spare.
        names: whether the classes' names count as evidence, as they do in `Classifier`.
    """
    encoders, chosen = _several(encoder), _several(rule)
    _check(encoders, chosen, names)
    examples = read_examples(data, columns_named(text_column, label_column), None, False)
    known = Knowledge(Settings(), Backend()).edited(examples)
    backends = [_backend(each, device) for each in encoders]
    known = _unseen(known, backends, ways)
    drawn = _draw(known, ways, shots, queries, episodes, seed)
    used, rows = np.unique(drawn, return_inverse=True)
    known, rows = known.edited(known.examples[row] for row in used), rows.reshape(drawn.shape)

    found = []
    for each, backend in zip(encoders, backends, strict=True):
        seen = _seen_by(each, backend, known)
        source = _panel(seen) if names else cache(partial(_vectors, each, seen))
        for one in chosen:
            found.append((_name(each), *_scored(seen, source, one, rows, shots)))
    return [
        Score(encoder, rule, *mean_and_margin(shares), *mean_and_margin(shares - found[0][2]))
        for encoder, rule, shares in found
    ]


def _scored(
    known: Knowledge, source: Panel | Callable[[], Array], rule: str | Rule, rows: Array, shots: int
) -> tuple[str, Array]:
    """Return the name of the rule that was used, and each episode's accuracy."""
    head = known.backend.trained and known.backend.trained.head
    if rule == "auto":
        rule = "learned" if head else "ridge"
    if isinstance(source, Panel):
        return str(rule), _with_names(source, str(rule), rows, shots)
    if head and rule == "learned":
        return "learned", _accuracies(known.head_inputs(head), head, rows, shots)
    return _name(rule), _accuracies(source(), rule, rows, shots)


def _several(choice: Any) -> list[Any]:
    return list(choice) if isinstance(choice, list | tuple) else [choice]


def _name(choice: Any) -> str:
    if isinstance(choice, TrainedEncoder):
        return choice.name
    if isinstance(choice, str | os.PathLike):
        return str(choice)
    return getattr(choice, "__name__", type(choice).__name__)


def _check(encoders: list[Any], chosen: list[Any], names: bool) -> None:
    known = ["auto", *_RULES]
    if wrong := [rule for rule in chosen if not callable(rule) and rule not in known]:
        raise DataError(f"Episodes have no rule {listing(wrong)}. Choose from {listing(known)}.")
    if names and ("pixels" in encoders or any(map(callable, chosen))):
        raise DataError("Names cannot count with 'pixels', or with a rule of your own.")


def _draw(
    known: Knowledge, ways: int, shots: int, queries: int | None, episodes: int, seed: int
) -> Array:
    """Return (episodes, ways, shots + queries) rows of the examples."""
    check_least(ways=(ways, 2), shots=(shots, 1), queries=(queries, 1))
    check_least(episodes=(episodes, 2), seed=(seed, 0))
    if len(known.counts) < ways:
        raise DataError(
            f"{ways}-way episodes need {ways} classes, and there are {len(known.counts)}: "
            f"{listing(sorted(known.counts))}. Add classes, or ask for fewer ways."
        )
    size, smallest = min((size, name) for name, size in known.counts.items())
    each = shots + (queries or int(np.clip(size - shots, 1, _USUAL_QUERIES)))
    if size < each:
        raise DataError(
            f"The class {smallest!r} has {counted(size, 'example')} and needs {each}: {shots} to "
            f"learn from and {each - shots} to ask. Add examples, or ask for fewer."
        )
    by_class, random = rows_by_class(known.class_numbers), np.random.default_rng(seed)
    return np.stack([draw_episode(by_class, ways, each, random) for _ in range(episodes)])


def _backend(encoder: Any, device: str) -> Backend:
    is_built_in = isinstance(encoder, str) and encoder in (*PRESETS, "pixels")
    return Backend.of(None if is_built_in else encoder, device)


def _unseen(known: Knowledge, backends: list[Backend], ways: int) -> Knowledge:
    """Return the classes that no encoder was trained or validated on."""
    each = [replace(known, backend=b).in_trained_classes(or_validated=True) for b in backends]
    if not (is_seen := np.any(each, axis=0)).any():
        return known
    rest = known.edited(compress(known.examples, ~is_seen))
    seen = sorted(set(known.counts) - set(rest.counts))
    if len(rest.counts) < ways:
        raise DataError(
            f"The encoder saw {listing(seen, 5)} in training, which leaves "
            f"{counted(len(rest.counts), 'class')} of the {ways} that an episode needs. Give "
            "classes that it has not seen. To score it on its own, use `handful check`."
        )
    notice(f"Left out {counted(len(seen), 'class')} seen in training: {listing(seen, 5)}.")
    return rest


def _seen_by(encoder: Any, backend: Backend, known: Knowledge) -> Knowledge:
    if isinstance(encoder, str) and encoder in PRESETS:
        return replace(known, settings=Settings(preset=encoder), backend=backend)
    # Objects share one name in a memo, so each gets a memo of its own.
    return Knowledge(known.settings, backend, known.examples)


def _vectors(encoder: Any, known: Knowledge) -> Array:
    if encoder != "pixels":
        reader = known.home_reader(known.kind or "text")
        return known.vectors(known.backend.open(known.settings.preset, reader))
    if known.kind != "picture":
        raise DataError("The encoder 'pixels' takes pictures, and these are texts. Choose another.")
    return known.vectors(Pixels([example.item for example in known.examples]))


def _panel(known: Knowledge) -> Panel:
    panel = make_panel(known, known.home_reader(known.kind or "text"))
    if not panel.lesson.named.any():
        raise DataError("Names cannot count: they are codes, or the encoder cannot read them.")
    return panel


def _accuracies(vectors: Array, rule: str | Rule, rows: Array, shots: int) -> Array:
    score, ways = _RULES[rule] if isinstance(rule, str) else rule, rows.shape[1]
    members = np.eye(ways, dtype=np.float32).repeat(shots, axis=0)
    truth, shares = np.arange(ways).repeat(rows.shape[2] - shots), []
    step = max(_NUMBERS_AT_A_TIME // (rows[0].size * vectors.shape[1]), 1)
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        support, queries = (vectors[s.reshape(len(some), -1)] for s in np.split(some, [shots], 2))
        scores = np.asarray(score(queries, support, np.tile(members, (len(some), 1, 1))))
        if scores.shape != (len(some), len(truth), ways):
            raise DataError(
                f"The rule {_name(rule)} gave scores of shape {scores.shape}. They must be "
                f"(episodes, queries, classes): here {(len(some), len(truth), ways)}."
            )
        shares.append((scores.argmax(axis=-1) == truth).mean(axis=1))
    return np.concatenate(shares)


def _with_names(panel: Panel, rule: str, rows: Array, shots: int) -> Array:
    whole, ways, shares = panel.lesson, rows.shape[1], []
    with progress("Episodes", len(rows)) as advance:
        for episode in rows:
            classes = whole.members[episode[:, 0]].argmax(axis=1)
            support, queries = (side.ravel() for side in np.split(episode, [shots], axis=1))
            lesson = replace(whole.part(support, classes), rule=rule)
            if rule != "learned":
                lesson = replace(lesson, head=None, head_inputs=None)
            asked = whole.part(queries).rule_inputs if lesson.head else None
            judge = fit_judge(lesson, panel.constants)
            best = judge.decide(
                lesson, whole.vectors[queries], np.zeros_like, asked
            ).chances.argmax(1)
            shares.append(np.mean(best.reshape(ways, -1) == np.arange(ways)[:, None]))
            advance(1)
    return np.array(shares)
