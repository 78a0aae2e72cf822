"""Training on batches with as many items of each class, which most of the papers share."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from handful.core.arrays import Array
from handful.core.episodes import draw_episode, draw_rows
from handful.errors import DataError
from handful.feedback import notice
from handful.models.card import Card
from handful.models.learned.assembly import build_head
from handful.training import setting as settings
from handful.training.request import Recipe, Request
from handful.training.results import write_encoder
from handful.training.setting import Setting
from handful.training.trainee import Measure, Trainee

_MOST_TURNS = 4
_VALIDATION_ITEMS, _MOST_TO_EMBED = 12_000, 2000


def episodes_in(vectors: Tensor, shots: int, turns: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return queries, support, members and targets, each with an axis for the turns.

    At each turn other items of (ways, each, dim) vectors are the support, so one pass through
    the network pays for several episodes.
    """
    ways, each, _ = vectors.shape
    rolled = torch.stack([vectors.roll(-turn * shots, dims=1) for turn in range(turns)])
    classes = torch.eye(ways, dtype=vectors.dtype, device=vectors.device)
    members = classes.repeat_interleave(shots, dim=0).expand(turns, -1, -1)
    targets = torch.arange(ways, device=vectors.device).repeat_interleave(each - shots)
    support, queries = rolled[:, :, :shots].flatten(1, 2), rolled[:, :, shots:].flatten(1, 2)
    return queries, support, members, targets.expand(turns, -1)


def episode_loss(logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the cross-entropy and accuracy of (..., classes) logits."""
    loss = functional.cross_entropy(logits.flatten(0, -2), targets.flatten())
    return loss, (logits.argmax(dim=-1) == targets).float().mean()


class Episodic(Trainee):
    """A backbone, perhaps with a head. A method gives its `rule`, or its whole `objective`."""

    rule: Callable[[Tensor, Tensor, Tensor], Tensor]

    def __init__(self, setting: Setting, head: dict[str, Any] | None = None) -> None:
        items = setting.recipe.ways * setting.each
        super().__init__(setting.recipe, setting.steps(items), setting.digest)
        self.setting, self.backbone, self.head_facts = setting, setting.backbone, head
        self.head: Any = build_head(head, self.backbone.network)
        self._held_out = _validation_episodes(setting)
        notice(settings.describe(setting))

    def read(self, rows: Array, random: np.random.Generator | None = None) -> Tensor:
        """Return what the objective takes of each row."""
        return self.backbone(rows, random) if random else self.backbone.in_parts(rows)

    def objective(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss and the accuracy on (ways, each, dim) vectors."""
        *episodes, targets = self.episodes(vectors)
        return episode_loss((self.head or self.rule)(*episodes), targets)

    def episodes(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        shots, once = self.recipe.shots, self.recipe.is_paper or not self.training
        return episodes_in(
            vectors, shots, 1 if once else min(vectors.shape[1] // shots, _MOST_TURNS)
        )

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        rows = draw_episode(self.setting.by_class, self.recipe.ways, self.setting.each, random)
        return self.objective(self.read(rows, random))

    def validate(self) -> Measure | None:
        if self._held_out is None:
            return None
        rows, places = np.unique(self._held_out, return_inverse=True)
        vectors, episodes = self.read(rows), places.reshape(self._held_out.shape)
        found = torch.stack([torch.stack(self.objective(vectors[each])) for each in episodes])
        loss, accuracy = found.mean(dim=0).tolist()
        asked = np.unique(self._held_out[..., self.recipe.shots :])
        return Measure.of_accuracy(loss, accuracy, len(asked))

    def write(self, encoder: Path, run: Path) -> Card:
        return write_encoder(self.setting, encoder, self.head, self.head_facts)


def _validation_episodes(setting: Setting) -> Array | None:
    """Return (episodes, ways, each) rows, whose queries are never trained on."""
    sides, recipe, random = setting.split, setting.recipe, np.random.default_rng(setting.seed)
    if not sides.validation:
        return None
    most = max(_MOST_TO_EMBED // len(sides.validation), recipe.shots + 1)
    held = {c: rows[:most] for c, rows in sides.validation.items()}
    ways = min(recipe.ways, len(held))
    queries = min(recipe.queries, max(map(len, held.values())))

    def line(c: int) -> Array:
        if sides.held_out == "items":
            support = draw_rows(sides.training[c][: 4 * recipe.shots], recipe.shots, random)
            return np.append(support, draw_rows(held[c], queries, random))
        support, others = np.split(random.permutation(held[c]), [recipe.shots])
        return np.append(support, np.resize(others, queries))

    count = np.clip(_VALIDATION_ITEMS // (ways * (recipe.shots + queries)), 10, 100)
    classes = (random.choice(list(held), ways, replace=False) for _ in range(count))
    return np.array([list(map(line, chosen)) for chosen in classes])


class OwnMethod(Episodic):
    """A researcher's module, called as a rule. It may also have `loss(scores, targets)`."""

    def __init__(self, request: Request, method: nn.Module) -> None:
        super().__init__(settings.prepare(request, {"default": Recipe().cautious()}))
        self.head = copy.deepcopy(method)
        self.head_facts = {"name": "own", "class": type(method).__name__}

    def objective(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        *episodes, targets = self.episodes(vectors)
        logits = self.head(*episodes)
        if logits.shape != (wanted := (*targets.shape, len(vectors))):
            raise DataError(
                f"{type(self.head).__name__} gave scores of shape {tuple(logits.shape)}. They must "
                f"be (episodes, queries, classes): here {wanted}."
            )
        loss, accuracy = episode_loss(logits, targets)
        return self.head.loss(logits, targets) if hasattr(self.head, "loss") else loss, accuracy
