"""An encoder that `train` made, with the head that was trained beside it."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from handful.core.arrays import Array
from handful.core.constants import Constants
from handful.core.sketches import spelling
from handful.errors import ModelError
from handful.inputs.labels import fold
from handful.inputs.pictures import to_pixels
from handful.models import hub
from handful.models.card import SEEN, damaged, find_trained, keep, read_card
from handful.models.catalogue import Share
from handful.models.encoders import FINAL, MIDDLE, Kind, PretrainedEncoder
from handful.models.graphs import graph
from handful.models.pair import PairModel

if TYPE_CHECKING:
    from torch import nn

    from handful.models.learned.running import Running

COPY_DISTANCE = 1e-3
"""Training draws a class's items as near together as copies are elsewhere."""


class TrainedEncoder:
    """What `train` returns. Give it, or its folder, as any model's `encoder`.

    Args:
        folder: where it was trained to.
        method, backbone: modules like those that it was trained with, if those were your own.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        method: nn.Module | None = None,
        backbone: nn.Module | None = None,
        device: str = "auto",
    ) -> None:
        if not (found := find_trained(Path(folder).resolve())):
            raise ModelError(f"{folder}: nothing was trained to this folder. Check the path.")
        self.name, self.folder, self.device = os.fspath(folder), keep(found), device
        self.card = card = read_card(self.folder)
        self.kind = cast(Kind, card.kind)
        self.key, self._own = self.folder.name, (method, backbone)
        self.revisions = {f"trained {card.method}": self.key}
        for part, name, given in (
            (card.head, "method", method),
            (card.network, "backbone", backbone),
        ):
            if part and part["name"] == "own" and given is None:
                raise ModelError(
                    f"{folder}: it was trained with a module of your own ({part['class']}). In "
                    f"Python, open it with one like it: TrainedEncoder(folder, {name}=...)."
                )

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<TrainedEncoder: {self.card.method}, from {self.name}>"

    @property
    def running(self) -> Running:
        from handful.models.learned.running import running

        return running(self.folder, self.device, *self._own)

    def encode(self, items: Sequence[Any]) -> Array:
        if self.card.is_pretrained:
            return self.pretrained.encode(items)
        return self.running.vectors(inputs_of(items, self.card.network["shape"]))

    def reads_names(self) -> bool:
        return self.card.is_pretrained and self.pretrained.reads_names()

    def encode_names(self, names: Sequence[str]) -> Array:
        return self.pretrained.encode_names(names)

    @cached_property
    def pretrained(self) -> PretrainedEncoder:
        shares = [Share(str(self.folder), FINAL, MIDDLE)]
        return PretrainedEncoder(shares, self.kind, self.device, {})

    @property
    def head(self) -> LearnedHead | None:
        return LearnedHead(self) if self.card.head else None

    @property
    def pair_model(self) -> PairModel | None:
        claim = self.card.network.get("claim")
        return PairModel(hub.find(str(self.folder)), claim) if claim else None

    def word_tags(self, sentences: Sequence[Sequence[str]], name: str) -> Array:
        """Return TARS's (words, tags) logits for one type."""
        return graph(hub.find(str(self.folder)), "marks", self.device).read_words(sentences, name)

    def constants(self, usual: Constants, classes: Collection[str]) -> Constants:
        """Return the constants that were fitted in training, where they hold for these classes.

        Those from held-out items would flatter a class that the encoder has never seen.
        """
        usual = replace(usual, copy_distance=COPY_DISTANCE)
        if self.card.held_out == "items" and not self.has_learned(classes).all():
            return usual
        fitted = usual.fitted or bool(self.card.tables)
        return replace(usual, tables=usual.tables | self.card.tables, fitted=fitted)

    def has_learned(self, classes: Collection[str], or_validated: bool = False) -> Array:
        """Say of each class's name whether the encoder was trained on it."""
        names = self.card.classes + self.card.validation_classes * or_validated
        return np.isin(list(map(fold, classes)), list(map(fold, names)))

    def has_seen(self, fingerprints: Sequence[str], or_validated: bool = False) -> Array:
        """Say of each item whether the encoder was trained on it."""
        seen = self.seen
        known = np.concatenate([seen["trained"], *[seen["validated"]] * or_validated])
        return np.isin(as_numbers(fingerprints), known)

    @cached_property
    def seen(self) -> dict[str, Array]:
        try:
            return load_file(self.folder / SEEN)
        except (OSError, SafetensorError) as error:
            raise damaged(Path(self.name), error) from error


@dataclass(frozen=True)
class LearnedHead:
    """A rule with weights. As an encoder, it gives what the rule reads of an item."""

    encoder: TrainedEncoder

    @property
    def kind(self) -> Kind:
        return self.encoder.kind

    @property
    def key(self) -> str:
        return f"{self.encoder.key}-head"

    @property
    def reads_vectors(self) -> bool:
        """Whether `encode` would only repeat the encoder's work."""
        return self.encoder.card.is_pretrained

    @property
    def compares_pairs(self) -> bool:
        return hasattr(self.encoder.running.assembly.head, "similarity")

    def encode(self, items: Sequence[Any]) -> Array:
        if self.reads_vectors:
            return self.encoder.encode(items)
        inputs = inputs_of(items, self.encoder.card.network["shape"])
        return self.encoder.running.head_inputs(inputs)

    def __call__(self, queries: Array, support: Array, members: Array) -> Array:
        return self.encoder.running.score(queries, support, members)

    def similarities(self, first: Array, second: Array) -> Array:
        return self.encoder.running.similarities(first, second)


def inputs_of(items: Sequence[Any], shape: Sequence[int]) -> Array:
    """Return one flat row for each text or image, as a network trained from scratch takes it."""
    if len(shape) == 1:
        return np.array([spelling(text, shape[0]) for text in items])
    return np.array([to_pixels(image, shape).ravel() for image in items])


def as_numbers(fingerprints: Sequence[str]) -> Array:
    return np.array([int(fingerprint[:16], 16) for fingerprint in fingerprints], np.uint64)
