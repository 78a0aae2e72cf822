"""Siamese networks: Koch, Zemel and Salakhutdinov (2015), "Siamese Neural Networks for One-shot
Image Recognition"; and the contrastive loss of Hadsell, Chopra and LeCun (2006)."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handful.core.arrays import squared_distances, unit
from handful.core.episodes import draw_triplets
from handful.training.distortion import Distortion
from handful.training.episodic import Episodic
from handful.training.request import PAPER, Recipe, Request
from handful.training.setting import prepare

_PAIRS = replace(PAPER, queries=1, orientations=1, schedule="constant")
_KOCH = replace(
    _PAIRS,
    network="koch",
    size=105,
    rate=1e-4,
    distortion=Distortion(10, 0, 0.2, 0.3, (0.02, 0.02), 0),
)
RECIPES = {
    "default": Recipe(),
    "dense": replace(
        _PAIRS,
        network="dense",
        steps=4000,
        optimiser="rmsprop",
        distortion=Distortion(5, 0.1, 0, 0, (0.1, 0.05), 0),
        held_out_share=0.2,
        mixed_precision=False,
    ),
    "contrastive": replace(
        _PAIRS, network="widening", epochs=10, rate=2e-3, schedule="anneal", mixed_precision=False
    ),
    "convolutional": _KOCH,
    "paper": _KOCH,
}
# In a batch. Each gives one like and one unlike pair.
_ANCHORS = {"dense": 10, "contrastive": 64}
_USUAL_ANCHORS = 16
MARGIN = 1.0
_EMPHASIS = 0.5


def pair_loss(alike: Tensor, unlike: Tensor, emphasis: float = 0) -> Tensor:
    """Return the cross-entropy of like and unlike pairs' log-odds, each kind counting for half.

    With `emphasis`, the unlike pairs that look most alike count for more: nearly all are easy.
    """
    shares = (emphasis * unlike.detach()).softmax(dim=-1)
    strangers = (functional.softplus(unlike) * shares).sum(dim=-1)
    return (functional.softplus(-alike).mean() + strangers.mean()) / 2


def contrastive_loss(alike: Tensor, unlike: Tensor, margin: float = MARGIN) -> Tensor:
    """Return Hadsell's equation 4 for the distances of like and unlike pairs, half for each."""
    return (alike.square().mean() + (margin - unlike).relu().square().mean()) / 4


class Siamese(Episodic):
    score_name = "pair accuracy"

    def __init__(self, request: Request) -> None:
        setting = prepare(request, RECIPES)
        is_paper = setting.recipe.is_paper
        if is_paper:
            request.refuse(f"the recipe {request.recipe!r}, which draws pairs", "ways", "shots")
        settings = {"width": setting.backbone.width, "squared": not is_paper}
        is_plain = request.recipe == "contrastive"
        super().__init__(
            setting, None if is_plain else {"name": "siamese unit", "settings": settings}
        )
        if is_paper:
            anchors = _ANCHORS.get(request.recipe, _USUAL_ANCHORS)
            self._anchors = min(anchors, _USUAL_ANCHORS) if setting.is_adapting else anchors
            self.steps = setting.steps(self._anchors)

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        if not self.recipe.is_paper:
            return super().loss(random, done)
        triplets = self.read(draw_triplets(self.setting.by_class, self._anchors, random), random)
        return self._judge(*self._compare(triplets[:, :1], triplets[:, 1:])[:, 0].T)

    def objective(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Every pair in the batch."""
        ways, each, _ = vectors.shape
        flat = vectors.flatten(0, 1)
        scores, eye = self._compare(flat, flat), torch.eye(len(flat), device=flat.device).bool()
        same = eye[:ways, :ways].repeat_interleave(each, 0).repeat_interleave(each, 1)
        return self._judge(scores[same & ~eye], scores[~same].view(len(flat), -1))

    def _compare(self, first: Tensor, second: Tensor) -> Tensor:
        """Return the unit's log-odds or, where there is no unit, distances."""
        if self.head:
            return self.head.odds(first, second)
        return squared_distances(unit(first), unit(second)).clamp(min=1e-9).sqrt()

    def _judge(self, alike: Tensor, unlike: Tensor) -> tuple[Tensor, Tensor]:
        if self.head:
            loss = pair_loss(alike, unlike, 0 if self.recipe.is_paper else _EMPHASIS)
        else:
            loss = contrastive_loss(alike, unlike)
            alike, unlike = MARGIN / 2 - alike, MARGIN / 2 - unlike
        return loss, ((alike > 0).float().mean() + (unlike <= 0).float().mean()) / 2
