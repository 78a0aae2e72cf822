"""Chooses the network that suits the data, and builds it."""

import copy
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from handful.errors import DataError
from handful.feedback import listing, notice
from handful.inputs.examples import Row
from handful.inputs.items import PLURALS, kind_of
from handful.inputs.pictures import usual_shape
from handful.models import hub
from handful.models.card import find_trained
from handful.models.learned.assembly import build_network
from handful.models.learned.layers import NETWORKS, width_of
from handful.models.trained import TrainedEncoder
from handful.training.backbones import MOST_TOKENS, Adapted, Backbone, Scratch
from handful.training.distortion import Distortion
from handful.training.material import gather, text_knowledge
from handful.training.request import Recipe, Request

_LARGEST_SIDE, _SMALLEST_SIDE = 40, 16
_SPELLING_WIDTH = 4096
_ENOUGH_FOR_SCRATCH = 2000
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


def earlier_run(backbone: Any) -> TrainedEncoder | None:
    is_path = isinstance(backbone, str | os.PathLike) and backbone not in NETWORKS
    return TrainedEncoder(backbone) if is_path and find_trained(Path(backbone)) else None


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
    is_scratch = isinstance(chosen, nn.Module) or chosen in NETWORKS
    if is_scratch or (earlier and not earlier.card.is_pretrained):
        if earlier or kind == "text":
            request.refuse("a trained backbone" if earlier else "texts", "size")
        backbone = _from_scratch(recipe, rows, earlier or chosen, shape)
        is_normalised = any(isinstance(each, nn.BatchNorm2d) for each in backbone.modules())
        return recipe if recipe.is_paper or is_normalised else recipe.cautious(), backbone
    return _adapted(request, recipe, rows, os.fspath(earlier or chosen))


def _from_scratch(recipe: Recipe, rows: list[Row], chosen: Any, shape: list[int]) -> Scratch:
    """`chosen` is a network's name, a module, or an earlier run to go on from."""
    own = copy.deepcopy(chosen) if isinstance(chosen, nn.Module) else None
    facts: dict[str, Any] = {"name": chosen, "shape": shape}
    if own is not None:
        facts |= {"name": "own", "class": type(own).__name__}
    if is_earlier := isinstance(chosen, TrainedEncoder):
        facts = {name: chosen.card.network[name] for name in facts}
    try:
        network: Any = build_network(facts, own)
        width_of(network, facts["shape"])
    except (IndexError, RuntimeError, ValueError) as error:
        raise DataError(
            f"The backbone {facts.get('class', chosen)!r} cannot take "
            f"{PLURALS[kind_of(rows[0][0])]} of shape {tuple(shape)} ({error}). "
            "Choose another, or a larger --size."
        ) from error
    material = gather(rows, facts["shape"] if len(shape) > 1 else None)
    backbone = Scratch(network, facts, material, recipe.distortion, recipe.mixed_precision)
    if is_earlier:
        network.load_state_dict(chosen.running.assembly.network.state_dict())
    else:
        backbone.standardise()
    return backbone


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
    pretrained = pretrained_for(name, kind)
    request.refuse("a pretrained backbone", "size")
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
