"""Labelled items as training holds them, and which of them are held out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from handful.core.arrays import Array
from handful.core.episodes import rows_by_class
from handful.errors import DataError
from handful.feedback import counted, listing, notice, progress
from handful.inputs.examples import Row, fingerprint_of, to_examples
from handful.inputs.labels import fold, merge_spellings
from handful.inputs.pictures import to_pixels
from handful.models.trained import as_numbers
from handful.tasks.knowledge import Knowledge
from handful.tasks.settings import Backend, Settings

_CHUNK = 256
_BY_ROW = ("fingerprints", "classes", "groups")
_MOST_HELD_OUT, _FEWEST_HELD_OUT = 2000, 4


@dataclass(frozen=True)
class Material:
    items: list[Any]
    """Texts as they are read, or pictures that are yet to be decoded."""
    pixels: Array | None
    """For a network trained from scratch, (items, channels, side, side) bytes."""
    fingerprints: Array
    classes: Array
    names: list[str]
    groups: Array

    def by_class(self, rows: Array) -> dict[int, Array]:
        classes = self.classes[rows]
        return {int(classes[at[0]]): rows[at] for at in rows_by_class(classes)}


@dataclass(frozen=True)
class Split:
    """Each class's rows, by the class's number. A class with none on a side is absent there."""

    training: dict[int, Array]
    validation: dict[int, Array]
    held_out: str

    @property
    def training_rows(self) -> Array:
        return np.concatenate(list(self.training.values()))

    @property
    def validation_rows(self) -> Array:
        return np.concatenate([np.zeros(0, int), *self.validation.values()])


def text_knowledge(rows: Sequence[Row]) -> Knowledge:
    return Knowledge(Settings(), Backend()).edited(to_examples(rows))


def gather(rows: Sequence[Row], shape: Sequence[int] | None = None) -> Material:
    """Read every item once. Of a picture, only its pixels at the given shape are kept."""
    labels: list[Any]
    if isinstance(rows[0][0], str):
        known = text_knowledge(rows)
        items, pixels = known.texts, None
        labels, groups = [e.labels for e in known.examples], [e.group for e in known.examples]
        prints = [example.fingerprint for example in known.examples]
    else:
        items, labels, groups = map(list, zip(*rows, strict=True))
        prints, pixels = _decode(items, shape)
    spellings = merge_spellings(label[0] for label in labels)
    names, classes = np.unique([spellings[fold(label[0])] for label in labels], return_inverse=True)
    # An item without a group is one with its exact copies, so that they are held out together.
    units = [group or f"\0{fingerprint}" for group, fingerprint in zip(groups, prints, strict=True)]
    numbers = np.unique(units, return_inverse=True)[1]
    return Material(items, pixels, as_numbers(prints), classes, names.tolist(), numbers)


def _decode(pictures: list[Any], shape: Sequence[int] | None) -> tuple[list[str], Array | None]:
    pixels = np.zeros((len(pictures), *shape), np.uint8) if shape else None

    def read(start: int) -> list[str]:
        prints = []
        for row, picture in enumerate(pictures[start : start + _CHUNK], start):
            prints.append(fingerprint_of(image := picture.open()))
            if pixels is not None:
                pixels[row] = to_pixels(image, pixels.shape[1:])
        return prints

    fingerprints: list[str] = []
    with progress("Reading", len(pictures)) as advance, ThreadPoolExecutor(2) as pool:
        for some in pool.map(read, range(0, len(pictures), _CHUNK)):
            fingerprints += some
            advance(len(some))
    return fingerprints, pixels


def split(
    material: Material, held_out: str, share: float, least: int, seed: int, first: int | None = None
) -> Split:
    """Hold out some classes or some items. Each class that is trained on keeps `least` items.

    Given `first`, only that many rows take part.
    """
    material = replace(material, **{k: getattr(material, k)[:first] for k in _BY_ROW})
    # In order of content, so that the files' names and order do not matter.
    order = np.argsort(material.fingerprints, kind="stable")
    by_class = material.by_class(order)
    _check(material.names, by_class, least, fewest=4 if held_out == "classes" else 2)
    random = np.random.default_rng(seed)
    if held_out == "classes":
        # A verifier sets its threshold on these, so a few more than the share are worth their loss.
        fewest = max(min(len(by_class) // 4, 10), _FEWEST_HELD_OUT)
        count = min(max(round(share * len(by_class)), fewest), len(by_class) // 2, 100)
        is_held = np.isin(material.classes, random.permutation(len(by_class))[:count])
    else:
        is_held = _spare_items(material, share, least, random)
    training, validation = (
        {c: rows[side[rows]] for c, rows in by_class.items() if side[rows].any()}
        for side in (~is_held, is_held)
    )
    if len(validation) < 2:
        notice("There are too few examples to hold any out, so nothing is validated.")
        return Split(by_class, {}, held_out)
    return Split(training, validation, held_out)


def _spare_items(
    material: Material, share: float, least: int, random: np.random.Generator
) -> Array:
    """Return which items to hold out: whole groups, from each class in turn."""
    sizes, is_held = np.bincount(material.classes), np.zeros(len(material.classes), bool)
    wanted = np.clip(share * len(is_held), _FEWEST_HELD_OUT, _MOST_HELD_OUT)
    fair, spare = np.ceil(wanted / len(is_held) * sizes), sizes - least
    groups = rows_by_class(material.groups)
    for rows in (groups[group] for group in random.permutation(len(groups))):
        classes, counts = np.unique(material.classes[rows], return_counts=True)
        if (counts <= spare[classes]).all() and (fair[classes] > 0).any():
            is_held[rows], wanted = True, wanted - len(rows)
            spare[classes] -= counts
            fair[classes] -= counts
        if wanted <= 0:
            break
    return is_held


def _check(names: list[str], by_class: dict[int, Array], least: int, fewest: int) -> None:
    if len(by_class) < fewest:
        otherwise = ", or hold out items" * (fewest > 2)
        raise DataError(
            f"Training takes {fewest} classes, not {len(by_class)}: "
            f"{listing(names[c] for c in by_class)}. Add more{otherwise}."
        )
    size, smallest = min((len(rows), names[c]) for c, rows in by_class.items())
    if size < least:
        raise DataError(
            f"The class {smallest!r} has {counted(size, 'example')} and needs {least}: {least - 1} "
            f"to learn from and 1 to ask. Add examples{', or ask for fewer shots' * (least > 2)}."
        )
