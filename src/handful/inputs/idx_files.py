"""MNIST's idx files: one of pictures, with one of labels beside it."""

import gzip
import re
import zlib
from pathlib import Path

import numpy as np

from handful.errors import DataError
from handful.inputs.items import Item
from handful.inputs.pictures import Picture

_NAME = re.compile(r"(?i)images([-.]idx)3(-ubyte(\.gz)?)$")
_BYTES = b"\0\0\x08"


def is_idx(name: str) -> bool:
    return bool(_NAME.search(name))


def idx_classes(path: Path) -> list[tuple[Item, str]]:
    beside = path.with_name(_NAME.sub(r"labels\g<1>1\2", path.name))
    if not beside.is_file():
        raise DataError(f"{path}: its labels, {beside.name}, are not beside it. Put them there.")
    pictures, labels = _read(path), _read(beside)
    if labels.shape != pictures.shape[:1]:
        raise DataError(
            f"{path}: it has {len(pictures):,} pictures, but {beside.name} has {labels.size:,} "
            "labels. Give files that belong together."
        )
    return [
        (Picture(f"{path.name}/{row}", picture), str(label))
        for row, (picture, label) in enumerate(zip(pictures, labels, strict=True))
    ]


def _read(path: Path) -> np.ndarray:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if not data.startswith(_BYTES):
            raise ValueError("its header is not that of an array of bytes")
        shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
        return np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (OSError, EOFError, IndexError, ValueError, zlib.error) as error:
        raise DataError(f"{path}: not a whole idx file ({error}). Fetch it again.") from error
