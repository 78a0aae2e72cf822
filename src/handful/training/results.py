"""Writes a trained encoder's files, with the record of what it saw."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save
from torch import nn

from handful.core.arrays import Array
from handful.inputs.items import kind_of
from handful.models.card import SEEN, Card
from handful.models.learned.assembly import Assembly
from handful.models.learned.running import Running
from handful.models.trained import TrainedEncoder
from handful.training.constants import fit_tables
from handful.training.material import Material, Split
from handful.training.setting import Setting


def write_encoder(
    setting: Setting,
    folder: Path,
    head: nn.Module | None = None,
    head_facts: dict[str, Any] | None = None,
    others: Sequence[Split] = (),
) -> Card:
    """`others` are rows that were trained on beside the setting's own."""
    backbone, material = setting.backbone, setting.material
    assembly = Assembly(None if setting.is_adapting else backbone.network, head)
    assembly.write(folder)
    tables = fit_tables(setting, Running(assembly, backbone.device))
    backbone.write(folder)
    card = Card(kind_of(material.items[0]), backbone.facts, head_facts, tables=tables)
    sets = [(material, sides) for sides in (setting.split, *others)]
    return with_record(card, folder, sets, setting.earlier)


def with_record(
    card: Card,
    folder: Path,
    sets: Sequence[tuple[Material, Split]],
    earlier: TrainedEncoder | None,
) -> Card:
    """Write down which items and classes were seen, in this run or in the one it began from."""
    trained, validated = [], []
    classes = set(earlier.card.classes if earlier else [])
    others = set(earlier.card.validation_classes if earlier else [])
    for material, sides in sets:
        trained.append(material.fingerprints[sides.training_rows])
        validated.append(material.fingerprints[sides.validation_rows])
        classes |= {material.names[c] for c in sides.training}
        others |= {material.names[c] for c in sides.validation}
    write_seen(folder, trained, validated, earlier)
    return replace(
        card,
        held_out=sets[0][1].held_out,
        classes=sorted(classes),
        validation_classes=sorted(others - classes),
    )


def write_seen(
    folder: Path, trained: list[Array], validated: list[Array], earlier: TrainedEncoder | None
) -> None:
    seen = {
        side: np.unique(np.concatenate([*parts, *([earlier.seen[side]] if earlier else [])]))
        for side, parts in (("trained", trained), ("validated", validated))
    }
    (folder / SEEN).write_bytes(save(seen))
