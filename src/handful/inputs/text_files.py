"""Bytes become text."""

import sys
from pathlib import Path

from handful.errors import DataError
from handful.inputs.pictures import File

STANDARD_INPUT = Path("-")

# What Excel and Notepad write around the world. Among all encodings, short files are misjudged.
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 cp932 cp949 gb18030"
).split()


def read_bytes(file: File) -> bytes:
    try:
        return sys.stdin.buffer.read() if file == STANDARD_INPUT else file.read_bytes()
    except OSError as error:
        raise DataError(f"{file}: cannot be read ({error.strerror}). Check the path.") from error


def read_text(file: File) -> str:
    import chardet

    data = read_bytes(file)
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeError as error:
        raise DataError(f"{file}: not a text file that can be read. Save it as UTF-8.") from error


def read_lines(file: File) -> list[str]:
    """Return the lines that are not blank."""
    lines = read_text(file).replace("\r", "\n").split("\n")
    return [line.strip() for line in lines if line.strip()]
