"""Reads a request's classes, and fits a recipe's batches to them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from handful.core.arrays import Array
from handful.core.episodes import draw_triplets
from handful.errors import DataError
from handful.feedback import counted, listing
from handful.files import digest
from handful.inputs.examples import Row, read_rows
from handful.inputs.items import kind_of
from handful.inputs.labels import in_words, is_meaningful
from handful.models.trained import TrainedEncoder
from handful.training.backbones import Adapted, Backbone
from handful.training.choosing import choose_backbone, earlier_run
from handful.training.material import Material, Split, split
from handful.training.request import Recipe, Request

_MANY_CLASSES = 20
_FEWEST_STEPS, _MOST_STEPS = 300, 12_000
_ADAPTING_STEPS = (20, 400)


@dataclass(frozen=True)
class Setting:
    """What every method that learns classes works with."""

    recipe: Recipe
    material: Material
    split: Split
    backbone: Backbone
    by_class: list[Array]
    """The rows to train on. A class in another orientation is a class of its own."""
    earlier: TrainedEncoder | None
    seed: int

    @property
    def each(self) -> int:
        return self.recipe.shots + self.recipe.queries

    def steps(self, items_a_step: int, items: int | None = None) -> int:
        needed = round(self.recipe.epochs * (items or len(self.split.training_rows)) / items_a_step)
        limits = _ADAPTING_STEPS if self.is_adapting else (_FEWEST_STEPS, _MOST_STEPS)
        return self.recipe.steps or int(np.clip(needed, *limits))

    @property
    def is_adapting(self) -> bool:
        return isinstance(self.backbone, Adapted)

    @property
    def digest(self) -> str:
        return digest_of(self.material, self.backbone.facts)


def digest_of(material: Material, *others: object) -> str:
    items = sorted(zip(material.fingerprints.tolist(), material.classes.tolist(), strict=False))
    return digest(items, material.names, others)


def read_classes(data: Any, request: Request) -> list[Row]:
    rows = read_rows(data, request.columns, None, multi_label=False)
    if isinstance(rows[0][0], tuple):
        raise DataError(
            "Classes are learned for texts or pictures, not for rows of numbers. For curves, "
            "train maml on a table with a task column."
        )
    return rows


def prepare(request: Request, recipes: Mapping[str, Recipe]) -> Setting:
    recipe, rows = request.chosen(recipes), read_classes(request.data, request)
    recipe, backbone = choose_backbone(request, recipe, rows)
    material = backbone.material
    kind = kind_of(material.items[0])
    is_open = kind == "picture" and len(material.names) >= _MANY_CLASSES
    held_out = request.hold_out or ("classes" if is_open else "items")
    sides = split(material, held_out, recipe.held_out_share, recipe.shots + 1, request.seed)
    by_class = list(sides.training.values())
    if request.ways and request.ways > len(by_class):
        raise DataError(
            f"{request.ways}-way episodes need {request.ways} classes to train on, and there are "
            f"{len(by_class)}: {listing(material.names[c] for c in sides.training)}. Add classes, "
            "or ask for fewer ways."
        )
    if material.pixels is not None and held_out == "classes":
        forms = _distinct_orientations(material.pixels, by_class, recipe)
        by_class = [rows + form * len(material.items) for form in forms for rows in by_class]
        if not recipe.is_paper:
            backbone.facts["views"] = backbone.network.views = forms
    if kind == "text" and isinstance(backbone, Adapted):
        by_class = [_with_name(backbone, material.names[c], r) for c, r in sides.training.items()]
    recipe = _fitted_to(recipe, len(by_class), keeps_ways=bool(request.ways))
    return Setting(
        recipe, material, sides, backbone, by_class, earlier_run(request.backbone), request.seed
    )


def _with_name(backbone: Adapted, name: str, rows: Array) -> Array:
    """A class's name is one more text of that class."""
    if not is_meaningful(name):
        return rows
    items = backbone.material.items
    backbone.material = replace(backbone.material, items=[*items, in_words(name)])
    return np.append(rows, len(items))


def _distinct_orientations(pixels: Array, by_class: list[Array], recipe: Recipe) -> list[int]:
    """Return the orientations that make new classes, as they do of letters but not of textures."""
    if recipe.is_paper:
        return list(range(recipe.orientations))
    rows = draw_triplets(by_class, 1000, np.random.default_rng(0))
    side = pixels.shape[-1] // 4 * 4
    # In coarse cells, so that strokes which nearly meet count as near.
    first, second = (
        pixels[each, :, :side, :side]
        .reshape(len(each), -1, 4, side // 4, 4, side // 4)
        .mean((3, 5))
        for each in rows.T[:2]
    )

    def tells(changed: Array) -> bool:
        before, after = (np.square(first - each).sum(axis=(1, 2, 3)) for each in (second, changed))
        return bool(np.mean(after > before) > 0.65)

    turns = range(4) if tells(np.rot90(second, axes=(2, 3))) else range(1)
    mirrors = (0, 4) if tells(second[..., ::-1]) else (0,)
    return [mirror + turn for mirror in mirrors for turn in turns][: recipe.orientations]


def _fitted_to(recipe: Recipe, classes: int, keeps_ways: bool) -> Recipe:
    """Return the recipe with as many ways as there can be, and queries to fill its batch."""
    ways, each = min(recipe.ways, classes), recipe.shots + recipe.queries
    if not recipe.batch:
        return replace(recipe, ways=ways)
    ways = ways if keeps_ways else min(ways, max(recipe.batch // each, 2))
    return replace(recipe, ways=ways, queries=max(recipe.batch // ways, each) - recipe.shots)


def describe(setting: Setting) -> str:
    sides = setting.split
    held = (
        counted(len(sides.validation), "class")
        if sides.held_out == "classes"
        else counted(len(sides.validation_rows), "example")
    )
    items, classes = (
        counted(len(sides.training_rows), "example"),
        counted(len(sides.training), "class"),
    )
    return f"Training on {items} of {classes}, with {held} held out."
