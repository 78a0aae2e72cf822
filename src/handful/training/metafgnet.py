"""MetaFGNet: Zhang, Tang and Jia (2018), arXiv:1807.10916."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

from handful.cells import as_text
from handful.core.arrays import Array, unit
from handful.core.episodes import draw_episode, draw_rows, rows_by_class
from handful.errors import DataError
from handful.feedback import counted, notice
from handful.models.card import Card
from handful.training.choosing import choose_backbone, earlier_run
from handful.training.distortion import Distortion
from handful.training.episodic import episode_loss
from handful.training.material import Split, split
from handful.training.request import Recipe, Request
from handful.training.results import write_encoder
from handful.training.setting import Setting, read_classes
from handful.training.trainee import Measure, Trainee

_DEFAULT = Recipe(batch=128, epochs=40, rate=5e-3, distortion=Distortion(warp=0))
RECIPES = {"default": _DEFAULT, "paper": replace(_DEFAULT, is_paper=True, optimiser="adam")}
KEPT_SHARE, INNER_RATE = 0.8, 0.01
_SELECTING_AT, _FINE_TUNING_AT = 0.45, 0.9
_START = 20.0
"""What the cosines to the class means are multiplied by, where the heads start as those."""


def selection_scores(auxiliary: Tensor, target: Tensor) -> Tensor:
    """Return how far each sample's positive logits are the target head's.

    Args:
        auxiliary: (samples, auxiliary classes) logits.
        target: (samples, target classes) logits.
    """
    return unit(torch.cat([target, auxiliary], dim=1).relu())[:, : target.shape[1]].sum(dim=1)


def _class_means(vectors: Tensor, classes: Array) -> Tensor:
    """Return the direction of each class, numbered from 0, from the middle of all vectors."""
    return unit(
        torch.stack([vectors[rows].mean(0) for rows in rows_by_class(classes)]) - vectors.mean(0)
    )


class TwoHeads(nn.Module):
    """The shared base, with the target's logits followed by the auxiliary ones."""

    def __init__(self, backbone: Any, classes: int) -> None:
        super().__init__()
        self.backbone, self.heads = backbone, nn.Linear(backbone.width, classes, bias=False)
        self.gain = backbone.width**0.5

    def forward(self, *batches: Array, random: np.random.Generator | None = None) -> Tensor:
        return self.heads(self.gain * unit(self.backbone(np.concatenate(batches), random)))


class MetaFGNet(Trainee):
    """Three stages on one schedule: with all auxiliary samples, with the best, and without any.

    A softmax ignores what its classes have in common, so a trained target head hardly knows a bird
    from a leaf. The default therefore scores with heads made of each class's mean vector, and
    averages a sample's score with its class's.
    """

    final_from = _FINE_TUNING_AT
    scores: Tensor

    def __init__(self, request: Request) -> None:
        request.refuse("metafgnet", "ways", "shots", "hold_out")
        if request.auxiliary is None:
            raise DataError("metafgnet needs other labelled pictures: give --auxiliary.")
        target, auxiliary = (
            read_classes(each, request) for each in (request.data, request.auxiliary)
        )
        if isinstance(target[0][0], str) or isinstance(auxiliary[0][0], str):
            raise DataError("metafgnet learns pictures, not texts. For texts, train tars.")
        recipe, backbone = choose_backbone(request, request.chosen(RECIPES), target + auxiliary)
        material, self._others = backbone.material, np.arange(len(auxiliary)) + len(target)
        own = np.unique(material.classes[: len(target)])
        sides = split(material, "items", recipe.held_out_share, 1, request.seed, len(target))
        # A copy of a target picture among the others would be no test, and no help.
        is_copy = np.isin(material.fingerprints[self._others], material.fingerprints[: len(target)])
        self._others = self._others[~is_copy]
        if not len(self._others):
            raise DataError("The auxiliary pictures are the target's own. Give others.")
        by_class = list(sides.training.values())
        self.setting = Setting(
            recipe, material, sides, backbone, by_class, earlier_run(request.backbone), request.seed
        )
        self._batch = recipe.batch or 0
        super().__init__(
            recipe, self.setting.steps(self._batch, len(self._others)), self.setting.digest
        )

        others = np.setdiff1d(material.classes[self._others], own)
        columns = np.zeros(len(material.names), int)
        columns[[*own, *others]] = np.arange(len(own) + len(others))
        self._columns, self._targets = columns[material.classes], len(own)
        self.network = TwoHeads(backbone, len(own) + len(others))
        self.register_buffer("scores", torch.full((len(self._others),), torch.nan))
        taught = counted(len(sides.training_rows), "example")
        notice(f"Training on {taught}, and {len(self._others):,} auxiliary ones.")

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        if not done and self.setting.is_adapting:  # At its gentle rate, a head would never learn.
            others = self.setting.material.by_class(self._others).values()
            rows = np.concatenate([each[:5] for each in (*self.setting.by_class, *others)])
            self.network.heads.weight.data.copy_(
                _class_means(self._vectors(rows), self._columns[rows]) * _START / self.network.gain
            )
        if done >= _SELECTING_AT and self.scores.isnan().any():
            self._select()
        first, second = (self._target_rows(random) for _ in range(2))
        if done >= _FINE_TUNING_AT:
            return self.fine_tuning_loss(np.append(first, second), random)
        others = draw_rows(self._others[self._kept], self._batch, random)
        with sdpa_kernel(SDPBackend.MATH):  # The fused attention has no second derivative.
            return self.meta_loss(first, second, others, random)

    def fine_tuning_loss(self, rows: Array, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        return self._loss_on(self.network(rows, random=random), rows)

    def meta_loss(
        self, first: Array, second: Array, others: Array, random: np.random.Generator | None
    ) -> tuple[Tensor, Tensor]:
        """Return the loss after one step on the target, plus the auxiliary loss."""
        weights = {k: v for k, v in self.network.named_parameters() if v.requires_grad}
        # Batch statistics of the target alone would hide what its pictures have in common.
        filler = others[: len(first)]
        before = self._loss_on(self.network(first, filler, random=random)[: len(first)], first)[0]
        slopes = torch.autograd.grad(
            before, list(weights.values()), create_graph=True, materialize_grads=True
        )
        stepped = {
            k: v - INNER_RATE * slope for (k, v), slope in zip(weights.items(), slopes, strict=True)
        }
        logits = functional_call(self.network, stepped, (second, filler), {"random": random})
        after, accuracy = self._loss_on(logits[: len(second)], second)
        return after + self._loss_on(self.network(others, random=random), others)[0], accuracy

    def validate(self) -> Measure | None:
        if not len(rows := self.setting.split.validation_rows):
            return None
        loss, accuracy = self._loss_on(
            self.network.heads(self.network.gain * self._vectors(rows)), rows
        )
        return Measure.of_accuracy(loss.item(), accuracy.item(), len(rows))

    def write(self, encoder: Path, run: Path) -> Card:
        material = self.setting.material
        if self.scores.isnan().any():
            self._select()
        with (run / "auxiliary.csv").open("w", encoding="utf-8-sig", newline="") as file:
            table, scores = csv.writer(file), self.scores.tolist()
            table.writerow(["input", "label", "score", "kept"])
            for at in np.argsort(scores)[::-1]:
                row = self._others[at]
                names = material.items[row].name, material.names[material.classes[row]]
                table.writerow([*map(as_text, names), f"{scores[at]:.5f}", self._kept[at]])
        others = Split(material.by_class(self._others), {}, "items")
        return write_encoder(self.setting, encoder, others=[others])

    @property
    def _kept(self) -> Array:
        """Which auxiliary samples are trained on: all, until they are scored."""
        ranks = self.scores.argsort(descending=True, stable=True).argsort()
        return (self.scores.isnan() | (ranks < KEPT_SHARE * len(ranks))).cpu().numpy()

    @torch.no_grad()
    def _select(self) -> None:
        rows, count = np.append(self._others, self.setting.split.training_rows), len(self._others)
        vectors, columns = self._vectors(rows), self._columns[rows]
        if self.recipe.is_paper:
            logits = self.network.heads(vectors[:count])
        else:
            logits = (vectors[:count] - vectors.mean(dim=0)) @ _class_means(vectors, columns).T
        scores = selection_scores(logits[:, self._targets :], logits[:, : self._targets])
        for classmates in () if self.recipe.is_paper else rows_by_class(columns[:count]):
            scores[classmates] = (scores[classmates] + scores[classmates].mean()) / 2
        self.scores.copy_(scores)

    @torch.no_grad()
    def _vectors(self, rows: Array) -> Tensor:
        was_training = self.training
        vectors = unit(self.eval().setting.backbone.in_parts(rows))
        self.train(was_training)
        return vectors

    def _target_rows(self, random: np.random.Generator) -> Array:
        count = self._batch // 8
        ways = min(len(self.setting.by_class), count)
        return draw_episode(self.setting.by_class, ways, count // ways, random).ravel()

    def _loss_on(self, logits: Tensor, rows: Array) -> tuple[Tensor, Tensor]:
        truth = torch.from_numpy(self._columns[rows]).to(logits.device)
        is_own = torch.arange(logits.shape[1], device=logits.device) < self._targets
        # An auxiliary sample may be of a target class, and then it is the target head's.
        return episode_loss(logits.masked_fill(is_own != is_own[truth, None], -torch.inf), truth)
