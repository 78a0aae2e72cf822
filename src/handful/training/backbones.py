"""The network that is trained: a small one from scratch, or the top of a pretrained one."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from handful.core.arrays import Array, unit
from handful.inputs.pictures import to_pixels
from handful.models import hub
from handful.models.catalogue import Pretrained
from handful.models.encoders import FINAL, MIDDLE
from handful.models.learned.layers import Standardised, width_of
from handful.models.tokens import BATCH_TOKENS, Windows, batches
from handful.models.trained import inputs_of
from handful.training.distortion import NONE, Distortion, distort
from handful.training.hardware import mixed_precision
from handful.training.material import Material

# Longer texts are cut for training, whose memory grows with every token of a batch.
MOST_TOKENS = 128
_ROWS_AT_A_TIME = 128


class Backbone(nn.Module):
    """Turns rows of the material into vectors.

    A row's number may have a multiple of the material's length added: that is its orientation.
    """

    facts: dict[str, Any]
    """What a card says of it."""
    width: int
    network: Any

    def __init__(self, material: Material, distortion: Distortion | None, mixed: bool) -> None:
        super().__init__()
        self.material, self.distortion, self.mixed = material, distortion, mixed

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, rows: Array, random: np.random.Generator | None = None) -> Tensor:
        """Return (*rows.shape, width) vectors. Given `random`, pictures are distorted."""
        with mixed_precision(self.device, self.mixed):
            return self.embed(rows.ravel(), random).unflatten(0, rows.shape)

    def embed(self, rows: Array, random: np.random.Generator | None) -> Tensor:
        raise NotImplementedError

    def in_parts(self, rows: Array) -> Tensor:
        return torch.cat([self(part) for part in np.split(rows, _edges(len(rows)))])

    def write(self, folder: Path) -> None:
        """Write the files that are the network's own, if it has any."""

    def _distorted(self, pixels: Array, rows: Array, random: np.random.Generator | None) -> Tensor:
        pictures = torch.from_numpy(pixels).to(self.device)
        orientations = rows // len(self.material.items)
        if random is None or not (self.distortion or orientations.any()):
            return pictures.float()
        with mixed_precision(self.device, False):
            return distort(pictures, orientations, self.distortion or NONE, random)


def _edges(count: int) -> range:
    return range(_ROWS_AT_A_TIME, count, _ROWS_AT_A_TIME)


class Scratch(Backbone):
    def __init__(self, network: Standardised, facts: dict[str, Any], *others: Any) -> None:
        super().__init__(*others)
        self.network, self.facts = network, facts
        self.width = width_of(network, facts["shape"])

    def standardise(self) -> None:
        """Centre and scale a new network's inputs, by a sample of the material."""
        sample = self.inputs(np.argsort(self.material.fingerprints)[:1000])
        self.network.mean.copy_(sample.mean())
        self.network.deviation.copy_(sample.std().clamp(min=1e-3))

    def inputs(self, rows: Array, random: np.random.Generator | None = None) -> Tensor:
        material, flat = self.material, rows.ravel()
        if material.pixels is None:
            texts = [material.items[row] for row in flat]
            found = torch.from_numpy(inputs_of(texts, self.facts["shape"])).to(self.device)
        else:
            found = self._distorted(material.pixels[flat % len(material.pixels)], flat, random)
        return found.reshape(*rows.shape, -1)

    def embed(self, rows: Array, random: np.random.Generator | None) -> Tensor:
        return self.network(self.inputs(rows, random))


class Adapted(Backbone):
    """A pretrained network, whose vectors are joined just as they will be in prediction."""

    def __init__(self, pretrained: Pretrained, kind: Any, frozen: float, *others: Any) -> None:
        from handful.models import networks, preprocessing

        super().__init__(*others)
        self.source = hub.download(pretrained)
        self.facts = {"name": "pretrained", "from": shown_name(pretrained)}
        self.network = networks.build(self.source, kind)
        unfreeze_top(self.network.model, frozen)
        config, self._side = preprocessing.read_config(self.source), 0
        if kind == "text":
            self._windows = windows_for(self.source, config, "text")
        else:
            self._side = pretrained.side or preprocessing.own_side(self.source, config)
        with torch.no_grad():
            self.width = self.embed(np.zeros(1, int), None).shape[1]

    def train(self, mode: bool = True) -> Adapted:
        """Dropout is slow on a CPU, and small batches would spoil batch statistics."""
        return super().train(False)

    def embed(self, rows: Array, random: np.random.Generator | None) -> Tensor:
        items = [self.material.items[row] for row in rows]
        if self._side:
            pixels = np.array(
                [to_pixels(each.open(), (3, self._side, self._side)) for each in items]
            )
            outputs = self.network(self._distorted(pixels, rows, random).permute(0, 2, 3, 1))
        else:
            cut = [self._windows.cut(ids[:MOST_TOKENS])[0] for ids in self._windows.tokenize(items)]
            outputs = read_windows(self.network, self._windows, cut)
        final, middle = (unit(output.float()) for output in outputs)
        return torch.cat([final * FINAL**0.5, middle * MIDDLE**0.5], dim=1)

    def write(self, folder: Path) -> None:
        from handful.models import networks

        whole = networks.load(self.source)  # It may have a text half, which was left out.
        getattr(whole, "vision_model", whole).load_state_dict(self.network.model.state_dict())
        write_pretrained(whole, self.source, folder)
        if self._side:
            file = folder / "preprocessor_config.json"
            size = {"crop_size": {"height": self._side, "width": self._side}}
            file.write_text(json.dumps(networks.read_settings(file) | size))


def shown_name(pretrained: Pretrained) -> str:
    """A card may be passed on, so it names no folder of the user's."""
    return "a folder" if Path(pretrained.repo).is_absolute() else pretrained.repo


def unfreeze_top(model: nn.Module, frozen: float) -> None:
    """Let all learn that comes after this share of a network's blocks, but for tables."""
    blocks = max((each for each in model.modules() if isinstance(each, nn.ModuleList)), key=len)
    first, learns = blocks[int(frozen * len(blocks))], False
    for module in model.modules():
        learns = learns or module is first
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad_(learns and not isinstance(module, nn.Embedding))


def windows_for(source: Path, config: Any, job: Any) -> Windows:
    from handful.models.preprocessing import save_tokenizer

    with tempfile.TemporaryDirectory() as folder:
        return save_tokenizer(source, config, job, Path(folder))


def read_windows(network: nn.Module, windows: Windows, cut: Sequence[list[int]]) -> list[Tensor]:
    """Return a network's outputs for windows of tokens."""
    order, results = zip(*read_batches(network, windows, cut), strict=True)
    restore = np.argsort(np.concatenate(order))
    return [torch.cat(parts)[restore] for parts in zip(*results, strict=True)]


def read_batches(
    network: nn.Module, windows: Windows, cut: Sequence[list[int]]
) -> list[tuple[list[int], Sequence[Tensor]]]:
    """Return batches of windows of like length, each with the network's outputs."""
    device = next(network.parameters()).device
    tokens = BATCH_TOKENS if device.type == "cpu" else 2**14
    # torch keeps megabytes of kernels for every shape that it meets, so lengths are rounded up.
    lengths = [min(_rounded(len(window)), windows.layout.window) for window in cut]
    order = list(batches(lengths, tokens, most_padding=tokens))
    padded = (windows.pad([cut[at] for at in batch], lengths[batch[-1]]) for batch in order)
    results = [network(*(torch.from_numpy(each).to(device) for each in batch)) for batch in padded]
    return list(zip(order, results, strict=True))


def _rounded(length: int) -> int:
    """Return the next of 4, 8, ..., 32, 40, ..., 64, 80, ...: four to a doubling."""
    step = max(2 ** length.bit_length() // 8, 4)
    return -(-length // step) * step


def write_pretrained(model: Any, source: Path, folder: Path) -> None:
    """Write a transformer in float16, with its source's tokenizer and settings."""
    for pattern in ("*.json", "*.txt", "*.model", "1_Pooling/*.json"):
        for file in source.glob(pattern):
            if not file.name.endswith(".index.json"):
                (folder / file.parent.relative_to(source)).mkdir(exist_ok=True)
                shutil.copyfile(file, folder / file.relative_to(source))
    model.half().save_pretrained(folder)
