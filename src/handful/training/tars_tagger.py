"""TARS's tagger (Halder et al. 2020): it reads one type's name with a sentence, and tags the words
of that type alone."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handful.core.arrays import Array
from handful.errors import DataError
from handful.feedback import counted, notice
from handful.files import digest
from handful.inputs.examples import Example
from handful.inputs.labels import fold, in_words, merge_spellings
from handful.inputs.marks import read_marked, read_types, renamed
from handful.inputs.words import Batch, sentences_of
from handful.models.card import Card
from handful.models.trained import as_numbers
from handful.training import backbones, tars
from handful.training.choosing import earlier_run, pretrained_for
from handful.training.hardware import mixed_precision
from handful.training.reading_labels import chances_among, several, with_outputs
from handful.training.request import Request
from handful.training.results import write_seen
from handful.training.trainee import Measure, Trainee

RECIPES = {name: replace(recipe, rate=2e-4) for name, recipe in tars.RECIPES.items()}
OUTSIDE, FIRST, INSIDE, IGNORED = 0, 1, 2, -100
_STEPS, _HELD_OUT = (30, 1000), 64


@dataclass(frozen=True)
class _Sentence:
    source: int
    example: str
    words: list[str]
    spans: Array
    types: Array
    """Numbered within its own set, from which its other types must come too."""


class TarsTagger(Trainee):
    score_name = "sentences right"
    most_gradient = 1.0

    def __init__(self, request: Request) -> None:
        request.refuse("tars-tagger", "ways", "shots", "size", "hold_out")
        recipe, names = (
            request.chosen(RECIPES),
            read_types([] if request.labels is None else request.labels)[1],
        )
        sets = [
            sorted(
                (renamed(e, names) for e in read_marked(data, request.columns)), key=lambda e: e.id
            )
            for data in several(request.data, marked=True)
        ]
        self.names = [merge_spellings(x for e in each for x in e.labels) for each in sets]
        found = [
            s for at, each in enumerate(sets) for s in _sentences(at, each, list(self.names[at]))
        ]
        random = np.random.default_rng(request.seed)
        order, held = random.permutation(len(found)), min(len(found) // 10, _HELD_OUT)
        self.held_out, self.sentences = (
            [found[at] for at in side] for side in np.split(order, [held])
        )
        steps = np.clip(recipe.epochs * len(found) / (recipe.batch or 1), *_STEPS)
        data = digest([[e.id for e in each] for each in sets], str(request.backbone))
        super().__init__(recipe, recipe.steps or int(steps), data)

        self._load(request.backbone or "minilm")
        said = ([in_words(name) or name for name in each.values()] for each in self.names)
        self._claims = list(map(self.windows.tokenize, said))
        self._chances = [chances_among(self.network, self.windows, c) for c in self._claims]
        self._validation = [case for each in self.held_out for case in self._cases(each, random)]
        notice(f"Training on {counted(len(self.sentences), 'sentence')}, with {held:,} held out.")

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        drawn = random.integers(len(self.sentences), size=self.recipe.batch or 1)
        return self._judge(
            [case for at in drawn for case in self._cases(self.sentences[at], random)]
        )

    def validate(self) -> Measure | None:
        if not self._validation:
            return None
        loss, right = self._judge(self._validation)
        return Measure.of_accuracy(loss.item(), right.item(), len(self._validation))

    def write(self, encoder: Path, run: Path) -> Card:
        backbones.write_pretrained(self.network.model, self.source, encoder)
        sides = (self.sentences, self.held_out)
        trained, validated = (as_numbers([each.example for each in side]) for side in sides)
        write_seen(encoder, [trained], [validated], self.earlier)
        classes = {name for each in self.names for name in each.values()}
        classes |= set(self.earlier.card.classes if self.earlier else [])
        return Card("entities", self.facts, held_out="items", classes=sorted(classes))

    def train(self, mode: bool = True) -> TarsTagger:
        return super().train(mode and self.recipe.is_paper)

    def _load(self, backbone: object) -> None:
        from handful.models import networks

        if not isinstance(backbone, str | os.PathLike):
            raise DataError(
                "tars-tagger adapts a pretrained text encoder. Give its name or folder."
            )
        self.earlier = earlier_run(backbone)
        pretrained = pretrained_for(os.fspath(self.earlier or backbone), "text")
        model, self.source = with_outputs(pretrained, networks.TAGGERS, list("OBI"))
        model.config.claim_first = True
        backbones.unfreeze_top(model, 0)
        self.network = networks.MarkNetwork(model)
        self.windows = backbones.windows_for(self.source, model.config, "marks")
        self.facts = {"name": "pretrained", "from": backbones.shown_name(pretrained)}

    def _cases(
        self, sentence: _Sentence, random: np.random.Generator
    ) -> list[tuple[list[int], list[int]]]:
        """Return ids and tags for one of the sentence's types, and for another that is like it."""
        chances = self._chances[sentence.source]
        own = (
            random.choice(sentence.types) if len(sentence.types) else random.integers(len(chances))
        )
        others = [random.choice(len(chances), p=chances[own])] if len(chances) > 1 else []
        pieces, cases = self.windows.tokenize_words(sentence.words), []
        for kind in (own, *others):
            tags = np.full(len(pieces), OUTSIDE)
            for first, last in sentence.spans[sentence.types == kind]:
                tags[first], tags[first + 1 : last + 1] = FIRST, INSIDE
            before, after = self.windows.frame(self._claims[sentence.source][kind])
            room = min(self.windows.layout.window, backbones.MOST_TOKENS) - len(before) - len(after)
            ids = [token for each in pieces for token in each][:room]
            wanted = np.repeat(tags, list(map(len, pieces)))[:room].tolist()
            cases.append((before + ids + after, [IGNORED] * len(before) + wanted))
        return cases

    def _judge(self, cases: list[tuple[list[int], list[int]]]) -> tuple[Tensor, Tensor]:
        """Return the loss, and how often all of a sentence's tags are right."""
        windows, wanted = zip(*cases, strict=True)
        with mixed_precision(next(self.parameters()).device):
            found = backbones.read_batches(self.network, self.windows, windows)
        losses, right = [], []
        for batch, (logits,) in found:
            rows = [wanted[at] + [IGNORED] * (logits.shape[1] - len(wanted[at])) for at in batch]
            tags = torch.tensor(rows, device=logits.device)
            losses.append(functional.cross_entropy(logits.float().mT, tags, reduction="sum"))
            right.append(((logits.argmax(dim=-1) == tags) | (tags == IGNORED)).all(dim=1))
        return torch.stack(losses).sum() / len(cases), torch.cat(right).float().mean()


def _sentences(source: int, examples: list[Example], names: list[str]) -> list[_Sentence]:
    found = []
    for example in examples:
        for sentence in sentences_of(str(example.content)):
            spans, labels = Batch([sentence]).marked([example.marks])
            types = np.array([names.index(fold(label)) for label in labels], int)
            found.append(_Sentence(source, example.fingerprint, sentence.words, spans, types))
    return found
