"""The `train` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import handful
from handful.cli import options
from handful.cli.printable import printable


def train(
    method: Annotated[
        str,
        Argument(
            help="siamese, triplet, matching, prototypical, maml, metafgnet, tars or tars-tagger."
        ),
    ],
    data: Annotated[list[Path], Argument(help="Labelled items, in any form that `learn` takes.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    recipe: Annotated[
        str, Option(help="default or paper; for siamese also dense, contrastive or convolutional.")
    ] = "default",
    backbone: Annotated[
        str | None,
        Option(help="small, conv4 or another network from scratch; or an encoder to adapt."),
    ] = None,
    ways: Annotated[int | None, Option(help="Classes in a training episode.")] = None,
    shots: Annotated[int | None, Option(help="Examples of each class in an episode.")] = None,
    minutes: Annotated[float | None, Option(help="The most time to take.")] = None,
    steps: Annotated[int | None, Option(help="Steps to take, in place of the recipe's.")] = None,
    size: Annotated[int | None, Option(help="A picture's side, when from scratch.")] = None,
    hold_out: Annotated[
        str | None, Option(help="classes, or items where these classes are the final ones.")
    ] = None,
    mining: Annotated[str | None, Option(help="triplet: all, semi-hard or hardest.")] = None,
    first_order: Annotated[
        bool, Option("--first-order", help="maml: leave out second derivatives.")
    ] = False,
    task_column: Annotated[
        str | None, Option(help="maml: the column that says which curve a row is of.")
    ] = None,
    auxiliary: Annotated[
        list[Path] | None, Option(help="metafgnet: other labelled items. Repeatable.")
    ] = None,
    labels: Annotated[
        list[Path] | None, Option(help="tars-tagger: a table of type and name. Repeatable.")
    ] = None,
    resume: options.Resume = False,
    force: Annotated[bool, Option("--force", help="Replace an earlier run in the folder.")] = False,
    seed: Annotated[int, Option(help="The same seed repeats a run.")] = 0,
    format: options.ReportFormat = "table",
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group: options.Group = None,
    device: options.Device = "auto",
) -> None:
    """Train an encoder by one of the classic few-shot methods."""
    choices = options.given(recipe=recipe, backbone=backbone, ways=ways, shots=shots, size=size)
    choices |= options.given(minutes=minutes, steps=steps, hold_out=hold_out, mining=mining)
    choices |= options.given(first_order=first_order, task_column=task_column, auxiliary=auxiliary)
    choices |= options.given(text_column=text_column, label_column=label_column, group=group)
    choices |= options.given(resume=resume, force=force, seed=seed, device=device, labels=labels)
    card = handful.train(method, data if len(data) > 1 else data[0], output, **choices).card
    if format == "jsonl":
        print(
            json.dumps(
                {name.replace("-", "_").replace(" ", "_"): v for name, v in card.figures.items()}
            )
        )
    else:
        figures = ", ".join(
            f"{name} {value:,.4g}" if isinstance(value, float) else f"{name} {value:,}"
            for name, value in card.figures.items()
        )
        use = "handful.Policy(folder)" if card.kind == "environments" else f"--encoder {output}"
        print(printable(f"Wrote {output}: {figures}. Use it with {use}."))
