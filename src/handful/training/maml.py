"""MAML for classes: Finn, Abbeel and Levine (2017), arXiv:1703.03400, algorithm 2.

The paper's recipe adapts the whole network. The default adapts only what lies on top of its
vectors, which Raghu et al. (2020, arXiv:1909.09157) found to do as well, and it learns the
steps' sizes.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from handful.core.arrays import Array
from handful.core.episodes import draw_episode
from handful.training.episodic import Episodic, episode_loss, episodes_in
from handful.training.request import PAPER, Recipe, Request
from handful.training.setting import Setting, prepare

RECIPES = {
    "default": Recipe(),
    "paper": replace(PAPER, network="strided", ways=5, queries=1, schedule="constant", steps=6000),
}
_FEW_WAYS = 5


def maml_for_classes(request: Request) -> Episodic:
    setting = prepare(request, RECIPES)
    is_whole = setting.recipe.is_paper and not setting.is_adapting
    trainee = WholeNetwork(setting) if is_whole else _on_top(setting)
    trainee.head.descent.first_order = request.first_order
    return trainee


def _on_top(setting: Setting) -> Episodic:
    ways = setting.recipe.ways
    settings = {"width": setting.backbone.width, "starts": 1, "ways": ways, "learns_rates": True}
    trainee = Episodic(setting, {"name": "adapting", "settings": settings | {"rates": [1.0] * 2}})
    with torch.no_grad():
        # The first step takes each class's row to its mean. Later ones need only correct that.
        trainee.head.descent.log_rates[:, 0] = torch.tensor([12.0 * ways, 2.0 * ways]).log()
        trainee.head.descent.log_rates[:, 1:] = -2
    return trainee


class WholeNetwork(Episodic):
    """Each task has weights of its own, and all of a batch's tasks run as one."""

    def __init__(self, setting: Setting) -> None:
        ways, is_few = setting.recipe.ways, setting.recipe.ways <= _FEW_WAYS
        settings = {"width": setting.backbone.width, "starts": ways, "ways": ways}
        steps = {"rates": [0.4] if is_few else [0.1] * 5, "learns_rates": False}
        super().__init__(setting, {"name": "adapting", "whole": True, "settings": settings | steps})
        self.backbone.to(memory_format=torch.contiguous_format)
        self.backbone.facts["adapts"] = True
        self.tasks = 32 if is_few else 16

    def train(self, mode: bool = True) -> WholeNetwork:
        """The network runs as it will in use, where no query may depend on the others."""
        super().train(mode)
        nn.Module.train(self.backbone, False)
        return self

    def read(self, rows: Array, random: np.random.Generator | None = None) -> Tensor:
        return self.backbone.inputs(rows, random)  # type: ignore[operator]

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        by_class, recipe = self.setting.by_class, self.recipe
        drawn = [
            draw_episode(by_class, recipe.ways, self.setting.each, random)
            for _ in range(self.tasks)
        ]
        tasks = (episodes_in(each, recipe.shots, 1) for each in self.read(np.array(drawn), random))
        *episodes, targets = map(torch.cat, zip(*tasks, strict=True))
        return episode_loss(self.head(*episodes), targets)
