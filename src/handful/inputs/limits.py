"""Sizes far above real use, past which a file is refused before it can fill the memory."""

import zipfile
from collections.abc import Iterable

MOST_PIXELS = 150_000_000
LONGEST_CELL = 2**24
LONGEST_LINE = 2**26
"""In characters; also for a text file that is one item."""
MOST_BYTES_IN_ZIP = 2**28
"""For one file, unpacked."""
MOST_EXPANSION, _ALWAYS_SAFE, MOST_GROWTH = 200, 2**20, 2**31


def check_expansion(entries: Iterable[zipfile.ZipInfo]) -> None:
    """Raise ValueError if a zip's entries, which will be held at once, unpack to far too much."""
    sizes = [(entry.compress_size, entry.file_size) for entry in entries]
    packed, unpacked = map(sum, zip((0, 0), *sizes, strict=True))
    if unpacked > min(MOST_EXPANSION * packed + _ALWAYS_SAFE, packed + MOST_GROWTH):
        raise ValueError(f"it unpacks to {unpacked / 2**20:,.0f} MB, far more than real ones do")
