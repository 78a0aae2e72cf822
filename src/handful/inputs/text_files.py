"""Bytes become text."""

import sys
from pathlib import Path

from handful.errors import DataError
from handful.inputs.pictures import File

STANDARD_INPUT = Path("-")

# What Excel and Notepad write around the world. Among all encodings, short files are misjudged.
_ENCODINGS = [
    "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "cp932", "cp949", "gb18030",
]  # fmt: skip


def read_bytes(file: File) -> bytes:
    try:
        return sys.stdin.buffer.read() if file == STANDARD_INPUT else file.read_bytes()
    except OSError as error:
        raise DataError(f"{file}: cannot be read ({error.strerror}). Check the path.") from error


def read_text(file: File) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(
        read_bytes(file), cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=0.5
    ).best()
    if match is None:
        raise DataError(f"{file}: not a text file that can be read. Save it as UTF-8.")
    return str(match)


def read_lines(file: File) -> list[str]:
    """Return the lines that are not blank."""
    lines = read_text(file).replace("\r", "\n").split("\n")
    return [line.strip() for line in lines if line.strip()]
