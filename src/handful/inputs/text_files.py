"""Bytes become text."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from handful.errors import DataError
from handful.inputs.pictures import File, read_file

STANDARD_INPUT = Path("-")

# What Excel and Notepad write around the world. Among all encodings, short files are misjudged.
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 cp932 cp949 gb18030"
).split()
_BLOCK = 2**18


@contextmanager
def open_bytes(file: File) -> Iterator[IO[bytes]]:
    """Yield a stream that can be rewound. Only a pipe or a zip's member is held in memory."""
    try:
        if file == STANDARD_INPUT:
            yield io.BytesIO(sys.stdin.buffer.read())
        elif isinstance(file, Path) and file.is_file():
            with file.open("rb") as stream:
                yield stream
        else:
            yield io.BytesIO(read_file(file))
    except OSError as error:
        cause = error.strerror or error
        raise DataError(f"{file}: cannot be read ({cause}). Check the file.") from error


@contextmanager
def open_text(file: File) -> Iterator[TextIO]:
    """Yield the text with its line ends as they are."""
    import chardet

    with open_bytes(file) as stream:
        # Plain letters fit every encoding, so show the detector the first block that has others.
        blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or 0 in block), b"")
        found = chardet.detect(sample, max_bytes=2 * _BLOCK, include_encodings=_ENCODINGS)
        stream.seek(0)
        try:
            yield io.TextIOWrapper(stream, found["encoding"] or "utf-8", newline="")
        except UnicodeError as error:
            raise DataError(
                f"{file}: not a text file that can be read. Save it as UTF-8."
            ) from error


def read_text(file: File) -> str:
    with open_text(file) as text:
        return text.read()


def read_lines(file: File) -> Iterator[str]:
    """Yield the lines that are not blank."""
    with open_text(file) as text:
        yield from filter(None, map(str.strip, text))
