"""Encoders: items in, unit vectors out."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from handful.core.arrays import Array, unit
from handful.errors import DataError
from handful.files import digest
from handful.inputs.pictures import to_pixels, usual_shape
from handful.models import hub
from handful.models.cache import PREPROCESSING, compile_together, compiled
from handful.models.catalogue import Pretrained, Share
from handful.models.graphs import graph

Kind = Literal["text", "picture"]

FINAL, MIDDLE = 0.75, 0.25
"""The shares of a network that is used alone."""

# The mean over several wordings stands for a class better than its bare name does.
_WORDINGS = {
    "text": ("{}", "{}?", "This is about {}.", "I have a question about {}.", "The topic is {}."),
    "picture": ("{}", "a photo of a {}.", "a close-up photo of {}."),
}


@runtime_checkable
class Encoder(Protocol):
    """Anything that turns a list of strings, or of Pillow images, into one row each."""

    def encode(self, items: Any) -> Any: ...


class PretrainedEncoder:
    """One or more pretrained networks, joined so that a dot product is their weighted cosine."""

    def __init__(
        self, shares: Sequence[Share], kind: Kind, device: str, pins: Mapping[str, str]
    ) -> None:
        self.kind, self._device = kind, device
        self._networks = [hub.find(share.network, pins.get(share.network)) for share in shares]
        self.parts = list(zip(shares, self._networks, strict=True))
        self.revisions = {network.repo: network.revision for network in self._networks}
        self.key = digest(shares, self._networks, kind, PREPROCESSING, _WORDINGS[kind])

    def encode(self, items: Sequence[Any], parts: slice = slice(None)) -> Array:
        """Return a row for each item: all of its columns, or those that some networks give."""
        blocks = []
        compile_together(self._networks[parts], self.kind)
        for share, network in self.parts[parts]:
            loaded = graph(network, self.kind, self._device)
            outputs = loaded.read(items) if self.kind == "text" else loaded.look(items)
            blocks += _weighted(share, outputs)
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    @cached_property
    def last_width(self) -> int:
        """How many columns the last network gives."""
        share, network = self.parts[-1]
        references = compiled(network, self.kind).arrays("references")
        return sum(block.shape[1] for block in _weighted(share, references))

    def reads_names(self) -> bool:
        return any(map(self._reads_names, self._networks))

    def encode_names(self, names: Sequence[str]) -> Array:
        """Return vectors whose dot product with an item's is the cosine of the two."""
        texts = [wording.format(name) for wording in _WORDINGS[self.kind] for name in names]
        blocks, reading = [], 0.0
        for share, network in self.parts:
            references = compiled(network, self.kind).arrays("references")
            final, middle = (np.zeros((len(names), each.shape[1])) for each in references)
            if self._reads_names(network):
                reader = graph(network, "text" if self.kind == "text" else "names", self._device)
                final = unit(reader.read(texts)[0].reshape(-1, *final.shape).mean(axis=0))
                reading += share.final
            blocks += _weighted(share, [final, middle])
        return np.concatenate(blocks, axis=1, dtype=np.float32) / reading

    def _reads_names(self, network: Pretrained) -> bool:
        return self.kind == "text" or compiled(network, "picture").facts["reads_names"]


def _weighted(share: Share, outputs: list[Array]) -> list[Array]:
    weights = (share.final, share.middle)
    return [output * w**0.5 for w, output in zip(weights, outputs, strict=True) if w]


class OwnEncoder:
    """A user's object with an `encode` method."""

    def __init__(self, encoder: Encoder, kind: Kind) -> None:
        self.kind, self._encoder = kind, encoder
        self.revisions: dict[str, str] = {}
        self.key = "own"

    def encode(self, items: Sequence[Any]) -> Array:
        vectors = np.asarray(self._encoder.encode(list(items)), dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(items) or not np.isfinite(vectors).all():
            raise DataError(
                f"{type(self._encoder).__name__}.encode gave an array of shape {vectors.shape} for "
                f"{len(items)} items. It must give one row of finite numbers for each."
            )
        return unit(vectors)

    def reads_names(self) -> bool:
        return self.kind == "text"

    def encode_names(self, names: Sequence[str]) -> Array:
        return self.encode(names)


class Pixels(OwnEncoder):
    """The baseline: raw pixels, at the size of a sample's pictures and in grey if those are."""

    _LONGEST = 128

    def __init__(self, pictures: Sequence[Any]) -> None:
        super().__init__(self, "picture")
        self._shape = [min(size, self._LONGEST) for size in usual_shape(pictures)]

    def encode(self, items: Sequence[Any]) -> Array:
        return np.array([to_pixels(item, self._shape).ravel() for item in items], np.float32) / 255
