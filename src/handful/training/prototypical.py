"""Prototypical networks: Snell, Swersky and Zemel (2017), arXiv:1703.05175.

The loss is the cross-entropy of `core.rules.prototypes`, their equations 1 and 2.
"""

from dataclasses import replace

from torch import Tensor

from handful.core import rules
from handful.core.arrays import unit
from handful.training.episodic import Episodic
from handful.training.request import PAPER, Recipe, Request
from handful.training.setting import prepare

RECIPES = {"default": Recipe(), "paper": replace(PAPER, ways=60)}
_SHARPNESS = 6.0


class Prototypical(Episodic):
    def __init__(self, request: Request) -> None:
        setting = prepare(request, RECIPES)
        keeps_lengths = setting.recipe.is_paper and not setting.is_adapting
        super().__init__(setting, {"name": "prototypes", "settings": {}} if keeps_lengths else None)

    def rule(self, queries: Tensor, support: Tensor, members: Tensor) -> Tensor:
        """On unit vectors, which every other rule can then use too."""
        return _SHARPNESS * rules.prototypes(unit(queries), unit(support), members)
