"""Bytes become text."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, TextIO

from handful.errors import DataError
from handful.inputs.limits import LONGEST_LINE
from handful.inputs.pictures import File, read_file

STANDARD_INPUT = Path("-")

# What Excel and Notepad write around the world. Among all encodings, short files are misjudged.
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 cp932 cp949 gb18030"
).split()
_BLOCK = 2**18


@contextmanager
def open_bytes(file: File) -> Iterator[IO[bytes]]:
    """Yield a stream that can be rewound. Only a named pipe or a zip's member is held in memory."""
    try:
        if file == STANDARD_INPUT:
            with os.fdopen(os.dup(_spooled(sys.stdin.buffer).fileno()), "rb") as copy:
                copy.seek(0)
                yield copy
        elif isinstance(file, Path) and file.is_file():
            with file.open("rb") as stream:
                yield stream
        else:
            yield io.BytesIO(read_file(file))
    except OSError as error:
        cause = error.strerror or error
        raise DataError(f"{file}: cannot be read ({cause}). Check the file.") from error


@cache
def _spooled(stream: IO[bytes]) -> IO[bytes]:
    """Return a stream's copy on disk, which has no name and goes when the process ends."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy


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


def lines_in(file: File, text: TextIO) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE + 1):
        yield _not_too_long(file, line)


def read_text(file: File) -> str:
    with open_text(file) as text:
        return _not_too_long(file, text.read(LONGEST_LINE + 1))


def read_lines(file: File) -> Iterator[str]:
    """Yield the lines that are not blank."""
    with open_text(file) as text:
        yield from filter(None, map(str.strip, lines_in(file, text)))


def _not_too_long(file: File, text: str) -> str:
    if len(text) > LONGEST_LINE:
        raise DataError(f"{file}: a text in it has over {LONGEST_LINE:,} characters. Split it.")
    return text
