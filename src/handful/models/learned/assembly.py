"""A network with its head: built from what a card says, and stored as safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from handful.models.card import WEIGHTS, Card, damaged
from handful.models.learned.acting import Actor
from handful.models.learned.adapting import AdaptingClassifier, AdaptingCurve
from handful.models.learned.heads import FullContext, Prototypes, SiameseUnit
from handful.models.learned.layers import NETWORKS, Standardised

HEADS = {
    "prototypes": Prototypes,
    "siamese unit": SiameseUnit,
    "full context": FullContext,
    "adapting": AdaptingClassifier,
    "adapting curve": AdaptingCurve,
    "actor": Actor,
}


class Assembly(nn.Module):
    """A pretrained network is not part of it: that has files and an engine of its own."""

    def __init__(self, network: nn.Module | None, head: nn.Module | None) -> None:
        super().__init__()
        self.network, self.head = network, head

    def write(self, folder: Path) -> None:
        (folder / WEIGHTS).write_bytes(save(copied(self.state_dict())))


def build_network(facts: Mapping[str, Any], own: nn.Module | None = None) -> Standardised | None:
    if "shape" not in facts:
        return None
    layers = NETWORKS[facts["name"]](facts["shape"]) if own is None else own
    for layer in layers.modules():
        if isinstance(layer, nn.Conv2d) and not facts.get("adapts"):
            # With this layout no activation is ever reordered. vmap cannot take it.
            layer.to(memory_format=torch.channels_last)
    return Standardised(layers, facts["shape"], facts.get("views", [0]))


def build_head(facts: Mapping[str, Any] | None, network: nn.Module | None) -> nn.Module | None:
    if not facts:
        return None
    settings = dict(facts["settings"]) | ({"layers": network} if facts.get("whole") else {})
    return HEADS[facts["name"]](**settings)


def read_assembly(
    folder: Path, card: Card, head: nn.Module | None = None, layers: nn.Module | None = None
) -> Assembly:
    """Return what a folder holds. `head` and `layers` are for modules of the user's own."""
    try:
        with torch.random.fork_rng(devices=[]):  # New layers draw weights, which are replaced.
            network = build_network(card.network, layers)
            assembly = Assembly(network, build_head(card.head, network) if head is None else head)
        assembly.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, LookupError, RuntimeError, SafetensorError, TypeError) as error:
        raise damaged(folder, " ".join(str(error).split())[:300]) from error
    return assembly.eval()


def copied(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return tensors as safetensors takes them: plainly laid out, and sharing no memory."""
    plainly = torch.contiguous_format
    return {k: v.detach().to("cpu", copy=True, memory_format=plainly) for k, v in tensors.items()}
