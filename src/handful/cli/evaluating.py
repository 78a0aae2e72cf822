"""The `evaluate` command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import handful
from handful.cli import options
from handful.cli.options import given


def evaluate(
    data: Annotated[Path, Argument(help="Labelled items, in any form that `learn` takes.")],
    encoder: Annotated[
        list[str] | None,
        Option(help="A preset, pixels, a catalogue or Hugging Face name, or a folder. Repeatable."),
    ] = None,
    rule: Annotated[
        list[str] | None, Option(help="auto, ridge, nearest, matching or prototypes. Repeatable.")
    ] = None,
    ways: Annotated[int, Option(help="Classes in an episode.")] = 5,
    shots: Annotated[int, Option(help="Examples of each class.")] = 1,
    queries: Annotated[int | None, Option(help="Queries of each class; up to 15.")] = None,
    episodes: Annotated[int, Option(help="How many episodes to draw.")] = 1000,
    names: Annotated[bool, Option("--names", help="Let class names count as evidence.")] = False,
    seed: Annotated[int, Option(help="The same seed draws the same episodes.")] = 0,
    format: options.ReportFormat = "table",
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    preset: options.Preset = None,
    device: options.Device = "auto",
) -> None:
    """Score encoders and rules on N-way K-shot episodes."""
    from handful.cli.reports import print_scores

    encoders = [*filter(None, [preset]), *(encoder or [])]
    choices = given(encoder=encoders or None, rule=rule, names=names, device=device, seed=seed)
    choices |= given(ways=ways, shots=shots, queries=queries, episodes=episodes)
    scores = handful.evaluate(data, text_column=text_column, label_column=label_column, **choices)
    if format == "jsonl":
        print(*(json.dumps(asdict(score)) for score in scores), sep="\n")
    else:
        print(f"{ways}-way {shots}-shot, over {episodes:,} episodes, with 95% intervals")
        print_scores(scores)
