"""The fitted constants of each preset's encoders."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from handful.core.constants import SHOTS, Constants
from handful.models.catalogue import PRESETS, Reader, Share

FILE = Path(__file__).with_name("constants.json")


def name_of(shares: tuple[Share, ...]) -> str:
    return "+".join(share.network for share in shares)


@cache
def read(file: Path) -> dict[str, Constants]:
    return {name: Constants(**fields) for name, fields in json.loads(file.read_bytes()).items()}


def constants_for(shares: tuple[Share, ...], reader: Reader) -> Constants:
    """Return a preset's constants, or cautious ones for any other encoder."""
    if any(shares in preset.values() for preset in PRESETS.values()):
        return read(FILE)[name_of(shares)]
    usual = read(FILE)[name_of(PRESETS["default"][reader])]
    # Its cosines have an unknown scale. Until there are examples to hold out, call unknown only
    # what is further from its best class than the classes are from each other.
    rows = np.ones((len(SHOTS), 1))
    cuts = {
        "cut": (rows * [0, 0, 0, 1, 0]).tolist(),
        "cut for one class": (rows * [0, 0, 0]).tolist(),
        "cut for names": (rows * [-1, 1]).tolist(),
    }
    return replace(usual, doubt=2 * usual.doubt, tables=usual.tables | cuts, fitted=False)
