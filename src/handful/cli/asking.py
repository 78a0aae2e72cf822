"""Commands that answer for inputs: classify, estimate and suggest."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import handful
from handful.cli import options
from handful.cli.options import check_output, given
from handful.errors import DataError

if TYPE_CHECKING:
    from handful.inputs.queries import Input


def classify(
    paths: options.Paths = None,
    text: options.Texts = None,
    labels: options.Labels = None,
    examples: options.Examples = None,
    model: options.Model = None,
    output: options.Output = None,
    format: options.Format = None,
    unknown_rate: options.UnknownRate = None,
    threshold: options.Threshold = None,
    other: options.Other = None,
    multi_label: options.MultiLabel = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group: options.Group = None,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    rule: options.Rule = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Sort texts or pictures into classes."""
    from handful.cli.writing import Writer

    writer = Writer(output, format)
    _check_paths(paths, text, output, [examples, labels, model])
    settings = given(preset=preset, encoder=encoder, rule=rule, device=device, other=other)
    settings |= given(unknown_rate=unknown_rate, threshold=threshold)
    teaching = given(examples=examples, labels=labels, label_column=label_column, group=group)
    if bool(model) == (examples is not None or labels is not None):
        raise DataError("Give --labels, --examples or both; or else --model alone.")
    if model:
        classifier = load_for("classify", model, **settings)
        if multi_label and not classifier.info()["multi_label"]:
            raise DataError(f"{model}: it learned one label an input. Learn it with --multi-label.")
    else:
        classifier = handful.Classifier(
            multi_label=multi_label, text_column=text_column, **teaching, **settings
        )
    writer.write(classifier, read(classifier, paths, text, text_column))


def estimate(
    paths: options.Paths = None,
    text: options.Texts = None,
    examples: options.Examples = None,
    model: options.Model = None,
    output: options.Output = None,
    format: options.Format = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group: options.Group = None,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Estimate a number, with a 90% interval."""
    from handful.cli.writing import Writer

    writer = Writer(output, format)
    _check_paths(paths, text, output, [examples, model])
    settings = given(preset=preset, encoder=encoder, device=device)
    if bool(model) == bool(examples):
        raise DataError("Give either --examples or --model.")
    if model:
        regressor = load_for("estimate", model, **settings)
    else:
        columns = given(text_column=text_column, label_column=label_column, group=group)
        regressor = handful.Regressor(examples, **columns, **settings)
    writer.write(regressor, read(regressor, paths, text, text_column))


def suggest(
    file: options.ModelFile,
    paths: options.Paths = None,
    count: Annotated[int, typer.Option("--count", "-n", help="How many to suggest.")] = 10,
    output: options.Output = None,
    format: options.Format = None,
    text_column: options.TextColumn = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Say which unlabelled inputs to label next."""
    from handful.cli.writing import Writer

    writer = Writer(output, format)
    _check_paths(paths, None, output, [file])
    model = load_for("classify", file, device=device)
    writer.write(model, model.worth_labelling(read(model, paths, None, text_column), count))


def load_for(task: str, file: Path, **settings: Any) -> Any:
    model = handful.load(file, **settings)
    if model.task != task:
        raise DataError(f"{file}: this model is for `handful {model.task}`. Use it there.")
    return model


def read(
    model: Any, paths: list[Path] | None, texts: list[str] | None, columns: list[str] | None
) -> "list[Input]":
    from handful.inputs.items import clean
    from handful.inputs.queries import Input

    found = [each for path in paths or [] for each in model.read(path, text_column=columns)]
    return found + [Input(clean(text)) for text in texts or []]


def _check_paths(
    paths: list[Path] | None, texts: list[str] | None, output: Path | None, others: list[Any]
) -> None:
    from handful.inputs.queries import STANDARD_INPUT, existing

    if not paths and not texts:
        raise DataError("There is nothing to answer for. Give a path, or - for stdin, or --text.")
    files = [existing(path) for path in paths or [] if path != STANDARD_INPUT]
    check_output(output, [*files, *others])
