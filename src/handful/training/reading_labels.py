"""What TARS and its tagger share: a network that reads a label with a text, and rival labels."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from handful.core.arrays import Array, unit
from handful.inputs.tables import is_frame
from handful.models import hub
from handful.models.catalogue import Pretrained
from handful.models.tokens import Windows


def with_outputs(pretrained: Pretrained, auto: Any, outputs: list[str]) -> tuple[Any, Path]:
    """Return a network with a head for these outputs, and the folder that it came from.

    One that has such a head keeps it, and its order of text and label. Any other gets a new one.
    """
    from handful.models import networks, preprocessing

    config = preprocessing.read_config(source := hub.download(pretrained))
    if not (outputs[0] in (config.label2id or {}) and config.num_labels == len(outputs)):
        config.update({"id2label": dict(enumerate(outputs)), "claim_first": True})
        config.label2id = {name: at for at, name in enumerate(outputs)}
    return networks.load(source, auto, config=config, ignore_mismatched_sizes=True), source


def negative_chances(labels: Array) -> Array:
    """Return (labels, labels): how likely each is to be drawn against each, given their vectors."""
    cosines, is_other = unit(labels) @ unit(labels).T, ~np.eye(len(labels), dtype=bool)
    lowest = np.min(cosines, axis=1, keepdims=True, where=is_other, initial=1)
    highest = np.max(cosines, axis=1, keepdims=True, where=is_other, initial=-1)
    # The least similar label must still be met now and then.
    weights = ((cosines - lowest) / (highest - lowest + 1e-9) + 0.2) * is_other
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)


@torch.no_grad()
def chances_among(network: Any, windows: Windows, claims: list[list[int]]) -> Array:
    """Return `negative_chances` for labels' tokens, by the network's own vectors of them."""
    ids, mask = map(torch.from_numpy, windows.pad([windows.cut(claim)[0] for claim in claims]))
    tokens = network.model.base_model(input_ids=ids, attention_mask=mask).last_hidden_state
    return negative_chances((tokens * mask[..., None]).sum(dim=1).double().numpy())


def several(data: Any, marked: bool = False) -> list[Any]:
    """Return each labelled set, since a text's other labels must come from its own."""
    # Among a tagger's examples, a string or a mapping is one marked sentence.
    kinds = os.PathLike | list if marked else str | os.PathLike | Mapping
    are_sets = isinstance(data, list) and all(isinstance(e, kinds) or is_frame(e) for e in data)
    return data if are_sets and data else [data]
