"""Matching networks with full context: Vinyals et al. (2016), arXiv:1606.04080.

The loss is the cross-entropy of `core.rules.matching`, on the vectors that `FullContext` makes.
"""

from dataclasses import replace

from handful.training.episodic import Episodic
from handful.training.request import PAPER, Recipe, Request
from handful.training.setting import prepare

RECIPES = {"default": Recipe(), "paper": replace(PAPER, ways=20)}
_SHARPNESS = 12.0


class Matching(Episodic):
    def __init__(self, request: Request) -> None:
        setting = prepare(request, RECIPES)
        sharpness = None if setting.recipe.is_paper else _SHARPNESS
        settings = {"width": setting.backbone.width, "sharpness": sharpness}
        super().__init__(setting, {"name": "full context", "settings": settings})
