"""Triplet networks: Hoffer and Ailon (2015), arXiv:1412.6622, with the loss and the mining of
Schroff, Kalenichenko and Philbin (2015), arXiv:1503.03832."""

from dataclasses import replace

import torch
from torch import Tensor

from handful.checks import check_choice
from handful.core import rules
from handful.core.arrays import squared_distances, unit
from handful.training.episodic import Episodic, episode_loss
from handful.training.request import PAPER, Recipe, Request
from handful.training.setting import prepare

RECIPES = {"default": Recipe(), "paper": replace(PAPER, ways=45, queries=4)}
MININGS = ("all", "semi-hard", "hardest")
_MARGIN = 0.2


def triplet_loss(vectors: Tensor, mining: str, margin: float = _MARGIN) -> Tensor:
    """Return the mean hinge on squared distances, among (ways, each, dim) vectors.

    "all" takes each triplet that breaks the margin. "semi-hard" takes those of them whose negative
    is still further than their positive. "hardest" takes each anchor's worst triplet.
    """
    ways, each, _ = vectors.shape
    flat = vectors.flatten(0, 1)
    own_class = torch.eye(ways, dtype=torch.bool, device=vectors.device).repeat_interleave(each, 1)
    itself = torch.eye(each, dtype=torch.bool, device=vectors.device)
    near = squared_distances(vectors, vectors).masked_fill(itself, -torch.inf)
    far = squared_distances(vectors, flat).masked_fill(own_class[:, None], torch.inf)
    if mining == "hardest":
        return (near.amax(dim=-1) - far.amin(dim=-1) + margin).relu().mean()
    hinges = near[..., None] - far[:, :, None] + margin
    counts = (hinges > 0) & (hinges < (margin if mining == "semi-hard" else torch.inf))
    return hinges.where(counts, 0).sum() / counts.sum().clamp(min=1)


class Triplet(Episodic):
    def __init__(self, request: Request) -> None:
        mining = request.mining or ("semi-hard" if request.recipe == "paper" else "all")
        check_choice("mining", mining, MININGS)
        super().__init__(prepare(request, RECIPES))
        self.mining = mining

    def objective(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        vectors = unit(vectors)
        *episodes, targets = self.episodes(vectors.detach())
        accuracy = episode_loss(rules.prototypes(*episodes), targets)[1]
        return triplet_loss(vectors, self.mining), accuracy
