"""Reads a request's classes, and chooses the network and the batches that suit them."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save
from torch import nn

from handful.core.arrays import Array
from handful.core.episodes import draw_triplets
from handful.errors import DataError
from handful.feedback import counted, listing, notice
from handful.files import digest
from handful.inputs.examples import Row, read_rows
from handful.inputs.items import PLURALS, kind_of
from handful.inputs.labels import in_words, is_meaningful
from handful.inputs.pictures import usual_shape
from handful.models import hub
from handful.models.card import SEEN, Card, find_trained
from handful.models.learned.assembly import build_network, read_assembly
from handful.models.learned.layers import NETWORKS
from handful.models.trained import TrainedEncoder
from handful.training.backbones import MOST_TOKENS, Adapted, Backbone, Scratch
from handful.training.distortion import Distortion
from handful.training.material import Material, Split, gather, split, text_knowledge
from handful.training.request import Recipe, Request

_LARGEST_SIDE, _SMALLEST_SIDE = 48, 16
_SPELLING_WIDTH = 4096
_ENOUGH_FOR_SCRATCH, _MANY_CLASSES = 2000, 20
_FEWEST_STEPS, _MOST_STEPS = 300, 12_000
_TOKENS_IN_A_STEP = 2500

ADAPTING = {
    "text": Recipe(queries=1, batch=128, epochs=10, optimiser="adam", rate=1e-4, decay=0.01),
    "picture": Recipe(
        queries=1,
        batch=32,
        epochs=10,
        optimiser="adam",
        rate=5e-5,
        decay=0.01,
        distortion=Distortion(warp=0),
    ),
}
"""Whatever the method, a pretrained network needs small batches and a gentle rate."""
_FROZEN = {"text": 0.34, "picture": 0.67}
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

    def write(self, folder: Path, head: dict[str, Any] | None, *others: Split) -> Card:
        self.backbone.write(folder)
        card = Card(kind_of(self.material.items[0]), self.backbone.facts, head)
        sets = [(self.material, sides) for sides in (self.split, *others)]
        return with_record(card, folder, sets, self.earlier)


def digest_of(material: Material, *others: object) -> str:
    items = sorted(zip(material.fingerprints.tolist(), material.classes.tolist(), strict=False))
    return digest(items, material.names, others)


def with_record(
    card: Card,
    folder: Path,
    sets: Sequence[tuple[Material, Split]],
    earlier: TrainedEncoder | None,
) -> Card:
    """Write down which items and classes were seen, in this run or in the one it began from."""
    trained, validated = [earlier.seen["trained"]] if earlier else [], []
    classes = set(earlier.card.classes if earlier else [])
    others = set(earlier.card.validation_classes if earlier else [])
    for material, sides in sets:
        trained.append(material.fingerprints[sides.training_rows])
        validated.append(material.fingerprints[sides.validation_rows])
        classes |= {material.names[c] for c in sides.training}
        others |= {material.names[c] for c in sides.validation}
    validated += [earlier.seen["validated"]] if earlier else []
    seen = {"trained": trained, "validated": validated}
    (folder / SEEN).write_bytes(save({k: np.unique(np.concatenate(v)) for k, v in seen.items()}))
    return replace(
        card,
        held_out=sets[0][1].held_out,
        classes=sorted(classes),
        validation_classes=sorted(others - classes),
    )


def read_classes(data: Any, request: Request) -> list[Row]:
    rows = read_rows(data, request.columns, None, multi_label=False)
    if isinstance(rows[0][0], tuple):
        raise DataError(
            "Classes are learned for texts or pictures, not for rows of numbers. For curves, "
            "train maml on a table with a task column."
        )
    return rows


def earlier_run(backbone: Any) -> TrainedEncoder | None:
    is_path = isinstance(backbone, str | os.PathLike) and backbone not in NETWORKS
    return TrainedEncoder(backbone) if is_path and find_trained(Path(backbone)) else None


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
    if kind == "text" and isinstance(backbone, Adapted):
        by_class = [_with_name(backbone, material.names[c], r) for c, r in sides.training.items()]
    recipe = _fitted_to(recipe, len(by_class), keeps_ways=bool(request.ways))
    return Setting(
        recipe, material, sides, backbone, by_class, earlier_run(request.backbone), request.seed
    )


def choose_backbone(request: Request, recipe: Recipe, rows: list[Row]) -> tuple[Recipe, Backbone]:
    """Return the backbone with its material, and the recipe as that kind of network needs it."""
    kind, chosen, earlier = kind_of(rows[0][0]), request.backbone, earlier_run(request.backbone)
    shape = [_SPELLING_WIDTH]
    if kind == "picture":
        channels, height, width = usual_shape([row[0] for row in rows])  # type: ignore[misc]
        side = recipe.size or int(np.clip(max(height, width), _SMALLEST_SIDE, _LARGEST_SIDE))
        shape = [channels, side, side]
    if chosen is None:
        chosen = _usual_backbone(recipe, rows, shape)
        notice(f"The backbone is {chosen!r}. --backbone chooses another.")
    if earlier and earlier.kind != kind:
        raise DataError(
            f"{chosen}: it was not trained on {PLURALS[kind]}. Choose another backbone."
        )
    is_own = isinstance(chosen, nn.Module)
    if not (is_own or chosen in NETWORKS or (earlier and not earlier.card.is_pretrained)):
        return _adapted(request, recipe, rows, os.fspath(earlier or chosen))

    if earlier:
        request.refuse("a trained backbone", "size")
        facts, network = earlier.card.network, read_assembly(earlier.folder, earlier.card).network
    else:
        if kind == "text":
            request.refuse("texts", "size")
        facts = {"name": "own", "class": type(chosen).__name__} if is_own else {"name": chosen}
        facts["shape"] = shape
    try:
        network = (
            network if earlier else build_network(facts, copy.deepcopy(chosen) if is_own else None)
        )
        material = gather(rows, facts["shape"] if kind == "picture" else None)
        backbone = Scratch(network, facts, material, recipe.distortion, recipe.mixed_precision)  # type: ignore[arg-type]
    except DataError:
        raise
    except (RuntimeError, ValueError) as error:
        raise DataError(
            f"The backbone {facts.get('class', chosen)!r} cannot take {PLURALS[kind]} of shape "
            f"{tuple(shape)} ({error}). Choose another backbone, or a larger --size."
        ) from error
    if not earlier:
        backbone.standardise()
    return recipe, backbone


def _usual_backbone(recipe: Recipe, rows: list[Row], shape: list[int]) -> str:
    """From scratch only where pretrained networks are weak, and there is enough to learn from."""
    if len(shape) == 1:
        return "mpnet" if text_knowledge(rows).home_reader("text") == "english" else "multilingual"
    is_plenty_of_grey = shape[0] == 1 and len(rows) >= _ENOUGH_FOR_SCRATCH
    return recipe.network if recipe.is_paper or is_plenty_of_grey else "dinov2"


def _adapted(
    request: Request, recipe: Recipe, rows: list[Row], name: str
) -> tuple[Recipe, Adapted]:
    kind = kind_of(rows[0][0])
    request.refuse("a pretrained backbone", "size")
    pretrained = pretrained_for(name, kind)
    recipe = request.amended(replace(ADAPTING[kind], is_paper=recipe.is_paper))
    material = gather(rows)
    if kind == "text":
        tokens = np.mean([min(2 + len(text) / 4, MOST_TOKENS) for text in material.items])
        recipe = replace(recipe, batch=min(recipe.batch or 0, int(_TOKENS_IN_A_STEP / tokens)))
    return recipe, Adapted(pretrained, kind, _FROZEN[kind], material, recipe.distortion, True)


def pretrained_for(name: str, kind: str) -> Any:
    from handful.models.preprocessing import kind_taken, read_config

    if not (hub.in_catalogue(name) or "/" in name or Path(name).is_dir()):
        raise DataError(
            f"There is no backbone named {name!r}. Give one of {listing(NETWORKS)} to train from "
            "scratch, or an encoder to adapt, such as 'mpnet', 'dinov2' or a Hugging Face name."
        )
    pretrained = hub.find(name)
    if (taken := kind_taken(read_config(hub.download(pretrained)))) != kind:
        raise DataError(
            f"The backbone {name!r} takes {PLURALS[taken]}, not {PLURALS[kind]}. Choose another."
        )
    return pretrained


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
