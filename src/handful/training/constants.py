"""Fits a new encoder's constants for confidence and unknown, on episodes of held-out queries.

With one example a class nothing can be left out, so these alone then say how sure to be.
"""

from dataclasses import dataclass, replace

import numpy as np

from handful.core.arrays import Array
from handful.core.blend import fit_blend
from handful.core.calibration import lead_of
from handful.core.constants import SHOTS, Constants
from handful.core.evidence import Evidence, Probes, fit_witness
from handful.core.lesson import Lesson
from handful.core.rejection import DEFAULT_RATE, Scale
from handful.core.weights import answers, pooled_weights, yes_or_no
from handful.models.catalogue import PRESETS, Reader
from handful.models.constants import constants_for
from handful.models.learned.running import Running
from handful.models.trained import COPY_DISTANCE
from handful.training.backbones import Scratch
from handful.training.setting import Setting

_ENOUGH_QUERIES = 30
_MOST_CLASSES, _MOST_EACH, _MOST_WAYS = 100, 20, 30
_EPISODES = {1: 60, 2: 16, 5: 8}


@dataclass(frozen=True)
class _Trial:
    lesson: Lesson
    probes: Probes
    evidence: Evidence
    truth: Array


def fit_tables(setting: Setting, running: Running) -> dict[str, list[list[float]]]:
    """Return the tables that differ from a preset's, or none if too little was held out."""
    sides = setting.split
    if len(sides.validation_rows) < _ENOUGH_QUERIES:
        return {}
    held = [rows[:_MOST_EACH] for rows in sides.validation.values()][:_MOST_CLASSES]
    taught = [sides.training.get(c, rows[:0])[:_MOST_EACH] for c, rows in sides.validation.items()]
    rows = np.concatenate(held + taught[:_MOST_CLASSES])
    classes = np.unique(setting.material.classes[rows], return_inverse=True)[1]
    head, head_inputs = running.score if running.assembly.head else None, None
    if isinstance(backbone := setting.backbone, Scratch):
        inputs = backbone.inputs(rows).cpu().numpy()
        vectors, head_inputs = (
            running.vectors(inputs),
            running.head_inputs(inputs) if head else None,
        )
    else:
        vectors = backbone.in_parts(rows).cpu().numpy()
    whole = Lesson(
        vectors,
        classes[:, None] == np.arange(len(held)),
        np.arange(len(rows)),
        np.zeros((len(held), vectors.shape[1]), np.float32),
        np.zeros((len(held), 0)),
        head=head,
        head_inputs=head_inputs,
        trained_on=np.arange(len(rows)) >= sum(map(len, held)),
    )
    reader: Reader = "english" if isinstance(setting.material.items[0], str) else "picture"
    usual = replace(constants_for(PRESETS["default"][reader], reader), copy_distance=COPY_DISTANCE)
    names = ("blend", "confidence", "cut", "cut for one class", "spread")
    tables = {name: np.array(usual.tables[name]) for name in names}
    random = np.random.default_rng(setting.seed)
    for shots, count in _EPISODES.items():
        several, lone = (
            list(filter(None, (_draw(whole, shots, most, usual, random) for _ in range(count))))
            for most in (_MOST_WAYS, 1)
        )
        if several:
            _fit_row(tables, SHOTS.index(shots), several, lone, usual)
    return {name: table.round(4).tolist() for name, table in tables.items()}


def _draw(
    whole: Lesson, shots: int, most_ways: int, usual: Constants, random: np.random.Generator
) -> _Trial | None:
    """Examples are trained items where the classes have any, as they will be in use."""
    trained = np.asarray(whole.trained_on)
    may_teach = trained if trained.any() else ~trained
    usable = np.flatnonzero(whole.members[may_teach].sum(axis=0) >= shots + (not trained.any()))
    if len(usable) < 2:
        return None
    ways = round(
        np.exp(random.uniform(np.log(min(most_ways, 2)), np.log(min(most_ways, len(usable)))))
    )
    classes = random.choice(usable, ways, replace=False)
    pools = (np.flatnonzero(may_teach & whole.members[:, c]) for c in classes)
    support = np.concatenate([random.choice(pool, shots, replace=False) for pool in pools])
    asked = np.setdiff1d(np.flatnonzero(whole.members[:, classes].any(axis=1) & ~trained), support)
    lesson, queries = whole.part(support, classes), whole.part(asked, classes)
    witness, probes = fit_witness(lesson, usual)
    cosines = queries.vectors @ lesson.vectors.T
    evidence = witness.testify(lesson, queries.vectors, cosines, queries.head_inputs)
    return _Trial(lesson, probes, evidence, queries.members)


def _fit_row(
    tables: dict[str, Array], row: int, several: list[_Trial], lone: list[_Trial], usual: Constants
) -> None:
    """Fit one row of each table. Later rows start as copies, since more shots may not be had."""
    problems = [(trial.evidence.examples[..., None], trial.truth * 1.0) for trial in several]
    tables["blend"][row:, 0] = max(pooled_weights(problems, [10])[0], 1)
    so_far = replace(usual, tables=usual.tables | {"blend": tables["blend"].tolist()})

    problems = []
    for trial in several:
        blend = fit_blend(trial.lesson, trial.probes, SHOTS[row], so_far)
        logits = blend.logits(trial.lesson, trial.evidence)
        right = trial.truth[np.arange(len(logits)), logits.argmax(axis=1)]
        problems.append((yes_or_no(lead_of(logits)), answers(right)))
    tables["confidence"][row:] = np.maximum(pooled_weights(problems, [1, 0]), [0.1, -np.inf])

    scores = list(map(_familiarity, several))
    crowds = np.array([len(trial.lesson.names) ** -0.5 for trial in several])
    # A cut that depends on the number of classes, drawn toward none where that hardly varies.
    centred = crowds - crowds.mean()
    slope = centred @ [each.mean() for each in scores] / (centred @ centred + 0.05)
    levelled = np.concatenate(
        [each - slope * crowd for each, crowd in zip(scores, crowds, strict=True)]
    )
    cut = np.quantile(levelled, DEFAULT_RATE)
    tables["cut"][row:, [0, 3, 4]] = cut, 0, slope
    tables["spread"][row:] = max((levelled.mean() - cut) / 1.645, 0.01)
    alone = np.concatenate(list(map(_familiarity, lone)))
    tables["cut for one class"][row:, 0] = np.quantile(alone, DEFAULT_RATE)


def _familiarity(trial: _Trial) -> Array:
    return Scale(0, 0).scores(trial.lesson, trial.evidence, trial.evidence.examples.argmax(axis=1))
