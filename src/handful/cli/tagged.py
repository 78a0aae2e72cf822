"""Tagged texts as a person or another tagger reads them: in colour, as BIOES, or as a page."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from handful.cli.printable import one_line, printable
from handful.inputs.words import sentences_of
from handful.tasks.results import Entity, Tagged

_COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")


def pieces_of(result: Tagged) -> Iterator[tuple[str, Entity | None]]:
    """Yield the whole text in order: each entity, and what lies between."""
    done = 0
    for entity in result.entities:
        yield result.input[done : entity.start], None
        yield entity.text, entity
        done = entity.end
    yield result.input[done:], None


def print_tagged(results: Iterable[Tagged], labels: Sequence[str], file: TextIO | None) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(file=file, soft_wrap=True)
    colours = {label: _COLOURS[at % len(_COLOURS)] for at, label in enumerate(labels)}
    for result in results:
        line = Text.assemble((f"{one_line(result.file)}: ", "dim") if result.file else "")
        for text, entity in pieces_of(result):
            text = printable(text.replace("\r\n", "\n").expandtabs())
            if entity:
                line.append(f"[{text}]", f"bold {colours[entity.label]}")
                line.append(
                    f"({one_line(entity.label)} {entity.confidence:.0%})", colours[entity.label]
                )
            else:
                line.append(text)
        console.print(line.append(one_line(result.error or ""), "red"))


def bioes_lines(result: Tagged) -> Iterator[str]:
    """Yield a word and its tag to a line, with a blank line after each sentence."""
    starts = {entity.start: entity for entity in result.entities}
    entity = None
    for sentence in sentences_of(result.input):
        for word, (start, end) in zip(sentence.words, sentence.places, strict=True):
            entity = starts.get(start) or (entity if entity and end <= entity.end else None)
            if entity:
                position = "IEBS"[2 * (start == entity.start) + (end == entity.end)]
            yield (
                f"{word}\t{position}-{' '.join(entity.label.split())}\n"
                if entity
                else f"{word}\tO\n"
            )
        yield "\n"


def page_parts(results: Iterable[Tagged], labels: Sequence[str]) -> Iterator[str]:
    from jinja2 import Environment

    source = Path(__file__).with_name("tagged.html").read_text(encoding="utf-8")
    # Steps of the golden angle keep any few hues apart.
    hues = {label: round(200 + 137.5 * at) % 360 for at, label in enumerate(labels)}
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    return template.generate(results=results, hues=hues, pieces_of=pieces_of)
