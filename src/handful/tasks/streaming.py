"""Inputs become chunks of vectors, with pictures decoded while the last chunk is encoded."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from typing import Any

from handful.errors import DataError
from handful.inputs.items import PLURALS, Kind, kind_of
from handful.inputs.limits import LONGEST_CELL
from handful.inputs.pictures import Picture
from handful.inputs.queries import Input

# Enough texts to sort into batches of one length; few enough pictures to keep a bar moving.
CHUNK = {"text": 1024, "picture": 16, "numbers": 1024}
_DECODERS = 4


@dataclass(frozen=True)
class Opened:
    """An input, with either its text, image or numbers, or why it has none."""

    source: Input
    content: Any = None
    error: str | None = None


def opened_chunks(
    inputs: Iterable[Input], kind: Kind | None, tidy: Callable[[str], str]
) -> Iterator[tuple[Kind, list[Opened]]]:
    """Yield the inputs in order, in chunks of one kind. `kind` is all that the model takes."""
    opened = partial(_open, tidy=tidy)
    for found, run in groupby(inputs, lambda each: _kind_for(each, kind)):
        chunks = iter(lambda: list(islice(run, CHUNK[found])), [])  # noqa: B023
        if found != "picture":
            yield from ((found, list(map(opened, chunk))) for chunk in chunks)
            continue
        with ThreadPoolExecutor(_DECODERS) as pool:
            ready = pool.map(opened, next(chunks))
            for chunk in chunks:
                ready, last = pool.map(opened, chunk), ready
                yield found, list(last)
            yield found, list(ready)


def _kind_for(source: Input, kind: Kind | None) -> Kind:
    found = kind_of(source.item)
    if kind and found != kind and source.item != "":
        raise DataError(
            f"{source.shown[:80]}: this model takes {PLURALS[kind]}, not {PLURALS[found]}. "
            f"Give it {PLURALS[kind]}, or learn a model from {PLURALS[found]}."
        )
    return kind or found


def _open(source: Input, tidy: Callable[[str], str]) -> Opened:
    if isinstance(source.item, str) and len(source.item) > LONGEST_CELL:
        return Opened(source, error=f"The text has over {LONGEST_CELL:,} characters. Split it.")
    item = tidy(source.item) if isinstance(source.item, str) else source.item
    if source.error or (isinstance(item, str) and not item.strip()):
        return Opened(source, error=source.error or f"{source.file or 'The text'} is empty.")
    try:
        return Opened(source, item.open() if isinstance(item, Picture) else item)
    except DataError as error:
        return Opened(source, error=str(error))
