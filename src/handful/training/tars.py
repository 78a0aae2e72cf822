"""TARS: Halder, Akbik, Krapac and Vollgraf (2020), "Task-Aware Representation of Sentences for
Generic Text Classification". Labels are inputs, so what is learned carries over to new ones."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handful.core.arrays import Array
from handful.errors import DataError
from handful.feedback import counted, notice
from handful.files import digest
from handful.inputs.labels import in_words
from handful.models.card import Card
from handful.models.pair import PairModel
from handful.training import backbones
from handful.training.choosing import earlier_run, pretrained_for
from handful.training.hardware import mixed_precision
from handful.training.material import gather, split
from handful.training.reading_labels import chances_among, several, with_outputs
from handful.training.request import Recipe, Request
from handful.training.results import with_record
from handful.training.setting import digest_of, read_classes
from handful.training.trainee import Measure, Trainee

_DEFAULT = Recipe(batch=8, epochs=20, optimiser="adam", rate=5e-5, decay=0.01)
RECIPES = {"default": _DEFAULT, "paper": replace(_DEFAULT, is_paper=True)}
NEGATIVES = 2
_FEWEST_STEPS, _MOST_STEPS, _VALIDATION_TEXTS = 10, 400, 48
_MOST_TOKENS = 96

Case = tuple[int, int, Array]
"""A set, one of its rows, and labels: first the row's own, then others."""


def tars_loss(odds: Tensor, is_true: Tensor) -> Tensor:
    """Return the cross-entropy of the one yes-or-no head, given each pair's log-odds."""
    return functional.softplus(torch.where(is_true, -odds, odds)).mean()


class Tars(Trainee):
    most_gradient = 1.0

    def __init__(self, request: Request) -> None:
        request.refuse("tars", "ways", "shots", "size", "hold_out")
        recipe, sets = request.chosen(RECIPES), []
        for data in several(request.data):
            if not isinstance((rows := read_classes(data, request))[0][0], str):
                raise DataError("tars learns texts, not pictures. Choose another method.")
            material = gather(rows)
            sets.append(
                (material, split(material, "items", recipe.held_out_share, 1, request.seed))
            )
        count = sum(len(sides.training_rows) for _, sides in sets)
        steps = int(
            np.clip(recipe.epochs * count / (recipe.batch or 1), _FEWEST_STEPS, _MOST_STEPS)
        )
        data = digest([digest_of(material) for material, _ in sets], str(request.backbone))
        super().__init__(recipe, recipe.steps or steps, data)
        self.sets, self.earlier = sets, earlier_run(request.backbone)
        self._load(request.backbone)

        claim = self.facts["claim"]
        self._claims = [
            self.windows.tokenize(
                [claim.replace("{}", in_words(name) or name) for name in material.names]
            )
            for material, _ in sets
        ]
        self._chances = [chances_among(self.network, self.windows, each) for each in self._claims]
        random = np.random.default_rng(request.seed)
        held = [(at, row) for at, (_, sides) in enumerate(sets) for row in sides.validation_rows]
        self._held_out = [
            self._case(held[at][0], held[at][1], random)
            for at in random.permutation(len(held))[:_VALIDATION_TEXTS]
        ]
        notice(f"Training on {counted(count, 'example')}, with {len(held):,} held out.")

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        cases = []
        for at in random.integers(len(self.sets), size=self.recipe.batch or 1):
            by_class = list(self.sets[at][1].training.values())
            cases.append(
                self._case(at, random.choice(by_class[random.integers(len(by_class))]), random)
            )
        return self._judge(cases)

    def validate(self) -> Measure | None:
        if not self._held_out:
            return None
        loss, accuracy = self._judge(self._held_out)
        return Measure.of_accuracy(loss.item(), accuracy.item(), len(self._held_out))

    def write(self, encoder: Path, run: Path) -> Card:
        backbones.write_pretrained(self.network.model, self.source, encoder)
        return with_record(Card("text", self.facts), encoder, self.sets, self.earlier)

    def train(self, mode: bool = True) -> Tars:
        """Only the paper's recipe has dropout, which is slow on a CPU."""
        return super().train(mode and self.recipe.is_paper)

    def _load(self, backbone: Any) -> None:
        from handful.models import networks

        if not isinstance(backbone, str | os.PathLike | None):
            raise DataError("tars adapts a pretrained text encoder. Give its name or its folder.")
        usual = PairModel()
        named = None if backbone in (None, "pair") else os.fspath(self.earlier or backbone)
        pretrained = pretrained_for(named, "text") if named else usual.network
        outputs = ["entailment", "not_entailment"]
        model, self.source = with_outputs(pretrained, networks.CLASSIFIERS, outputs)
        self.network = networks.pair_network(model)
        backbones.unfreeze_top(model, 0 if self.recipe.is_paper else 0.34)
        self.windows = backbones.windows_for(self.source, model.config, "pair")
        claim = "{}" if self.windows.layout.claim_first else usual.claim
        self.facts = {
            "name": "pretrained",
            "from": backbones.shown_name(pretrained),
            "claim": claim,
        }

    def _case(self, at: int, row: int, random: np.random.Generator) -> Case:
        chances = self._chances[at][own := self.sets[at][0].classes[row]]
        others = random.choice(len(chances), min(NEGATIVES, len(chances) - 1), False, chances)
        return at, row, np.append(own, others)

    def _judge(self, cases: list[Case]) -> tuple[Tensor, Tensor]:
        """Return the loss, and how often a text's own label comes first among those drawn."""
        texts = self.windows.tokenize([self.sets[at][0].items[row] for at, row, _ in cases])
        pairs = [
            self.windows.cut(ids[:_MOST_TOKENS], self._claims[at][label])[0]
            for ids, (at, _, labels) in zip(texts, cases, strict=True)
            for label in labels
        ]
        with mixed_precision(next(self.parameters()).device):
            odds = backbones.read_windows(self.network, self.windows, pairs)[0].float()
        counts = [len(labels) for _, _, labels in cases]
        is_true = torch.cat([torch.arange(count) == 0 for count in counts]).to(odds.device)
        right = [(each[0] > each[1:]).all() for each in odds.split(counts)]
        return tars_loss(odds, is_true), torch.stack(right).float().mean()
