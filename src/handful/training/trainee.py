"""What the loop asks of a method."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer

from handful.models.card import Card
from handful.training.request import Recipe


@dataclass(frozen=True)
class Measure:
    loss: float
    score: float
    """Higher is better."""
    error: float
    """The score's standard error."""

    @classmethod
    def of_accuracy(cls, loss: float, accuracy: float, items: int) -> Measure:
        return cls(loss, accuracy, (accuracy * (1 - accuracy) / items) ** 0.5)


class Trainee(nn.Module):
    """All that one run changes is in its parameters and buffers."""

    score_name = "accuracy"
    most_gradient: float | None = None
    final_from = 0.0
    """The share of the run before which no checkpoint may be the result."""

    def __init__(self, recipe: Recipe, steps: int, data: str) -> None:
        """`data` is a digest, by which a stopped run knows its own data again."""
        super().__init__()
        self.recipe, self.steps, self.data = recipe, steps, data

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        """Return the loss and score on a fresh batch, when this share of the run is done."""
        raise NotImplementedError

    def update(
        self, optimisers: list[Optimizer], random: np.random.Generator, done: float
    ) -> tuple[float, float]:
        """Take one step, and return the loss and score before it."""
        loss, score = self.loss(random, done)
        self.descend(optimisers, loss)
        return loss.item(), score.item()

    def descend(self, optimisers: list[Optimizer], loss: Tensor) -> None:
        loss.backward()
        if self.most_gradient:
            nn.utils.clip_grad_norm_(self.parameters(), self.most_gradient, foreach=True)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()

    def validate(self) -> Measure | None:
        """Measure on what is held out, if anything is."""
        raise NotImplementedError

    def write(self, encoder: Path, run: Path) -> Card:
        """Write the result to its own folder, and anything meant for a reader to the run's."""
        raise NotImplementedError
