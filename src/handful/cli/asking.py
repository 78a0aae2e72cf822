"""Commands that answer for inputs: classify, tag, estimate and suggest."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import handful
from handful.cli import options
from handful.cli.options import check_output, given, named
from handful.errors import DataError

if TYPE_CHECKING:
    from handful.inputs.queries import Input

LARGE_FILE = 2**20


def classify(
    paths: options.Paths = None,
    text: options.Texts = None,
    labels: options.Labels = None,
    examples: options.Examples = None,
    model: options.Model = None,
    output: options.Output = None,
    format: options.Format = None,
    resume: options.Resume = False,
    ray: options.Ray = None,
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

    writer = Writer(output, format, resume, ray)
    _check_paths(paths, text, output, [*(examples or []), *(labels or []), model])
    settings = given(preset=preset, encoder=encoder, rule=rule, device=device, other=other)
    settings |= given(unknown_rate=unknown_rate, threshold=threshold)
    teaching = given(
        examples=examples, labels=named(labels), label_column=label_column, group=group
    )
    _check_teaching(model, examples, labels)
    if model:
        classifier = load_for("classify", model, **settings)
        if multi_label and not classifier.info()["multi_label"]:
            raise DataError(f"{model}: it learned one label an input. Learn it with --multi-label.")
    else:
        classifier = handful.Classifier(
            multi_label=multi_label, text_column=text_column, **teaching, **settings
        )
    writer.write(classifier, Inputs(classifier, paths, text, text_column))


def tag(
    paths: options.Paths = None,
    text: options.Texts = None,
    labels: options.Labels = None,
    examples: Annotated[
        list[Path] | None,
        typer.Option(help="CoNLL, JSON Lines, [marked](Type) sentences, or a table of names."),
    ] = None,
    model: options.Model = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write to .csv, .xlsx, .jsonl, .conll or .html."),
    ] = None,
    format: Annotated[
        Literal["table", "jsonl", "csv", "bioes", "html"] | None,
        typer.Option(help="By default coloured text on a terminal, and CSV elsewhere."),
    ] = None,
    resume: options.Resume = False,
    ray: options.Ray = None,
    threshold: Annotated[
        float | None, typer.Option(help="The confidence from which to give an entity: 0.25.")
    ] = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group: options.Group = None,
    preset: options.Preset = None,
    encoder: Annotated[str | None, typer.Option(help="A folder from `train tars-tagger`.")] = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Find entities of any type in texts."""
    from handful.cli.writing import Writer

    writer = Writer(output, format, resume, ray, for_entities=True)
    _check_paths(paths, text, output, [*(examples or []), *(labels or []), model])
    _check_teaching(model, examples, labels)
    settings = given(preset=preset, encoder=encoder, device=device, threshold=threshold)
    if model:
        tagger = load_for("tag", model, **settings)
    else:
        columns = given(text_column=text_column, label_column=label_column, group=group)
        tagger = handful.Tagger(examples, named(labels, "tag"), **columns, **settings)
    writer.write(tagger, Inputs(tagger, paths, text, text_column))


def estimate(
    paths: options.Paths = None,
    text: options.Texts = None,
    examples: options.Examples = None,
    model: options.Model = None,
    output: options.Output = None,
    format: options.Format = None,
    resume: options.Resume = False,
    ray: options.Ray = None,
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

    writer = Writer(output, format, resume, ray)
    _check_paths(paths, text, output, [*(examples or []), model])
    settings = given(preset=preset, encoder=encoder, device=device)
    if bool(model) + len(examples or []) != 1:
        raise DataError("Give either --examples, once, or --model.")
    if examples:
        columns = given(text_column=text_column, label_column=label_column, group=group)
        regressor = handful.Regressor(examples[0], **columns, **settings)
    elif model:
        regressor = load_for("estimate", model, **settings)
    writer.write(regressor, Inputs(regressor, paths, text, text_column))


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
    chosen = model.worth_labelling(Inputs(model, paths, None, text_column), count)
    writer.write(model, chosen, to_label=True)


def load_for(task: str, file: Path, **settings: Any) -> Any:
    model = handful.load(file, **settings)
    if model.task != task:
        raise DataError(f"{file}: this model is for `handful {model.task}`, not `{task}`.")
    return model


class Inputs:
    """A command's inputs, which can be gone through twice. A large file is not held in memory."""

    def __init__(
        self,
        model: Any,
        paths: list[Path] | None,
        texts: list[str] | None,
        columns: list[str] | None,
    ) -> None:
        self._read, self._texts = partial(model.read, text_column=columns), texts or []
        self._sources = [
            path if _is_large(path) else list(self._read(path)) for path in paths or []
        ]

    def __iter__(self) -> Iterator[Input]:
        from handful.inputs.items import clean
        from handful.inputs.queries import Input

        yield from self._read(self._sources)
        yield from (Input(clean(text)) for text in self._texts)


def _is_large(path: Path) -> bool:
    """Say whether to read it anew each time. A folder's pictures are only named, not held."""
    from handful.inputs.tables import SUFFIXES
    from handful.inputs.text_files import STANDARD_INPUT

    held = (f for f in path.rglob("*") if f.suffix.lower() in {*SUFFIXES, ".txt"})
    files = held if path.is_dir() else [path]
    return (
        path == STANDARD_INPUT or sum(f.stat().st_size for f in files if f.is_file()) > LARGE_FILE
    )


def _check_teaching(model: Path | None, examples: object, labels: object) -> None:
    if bool(model) == (examples is not None or labels is not None):
        raise DataError("Give --labels, --examples or both; or else --model alone.")


def _check_paths(
    paths: list[Path] | None, texts: list[str] | None, output: Path | None, others: list[Any]
) -> None:
    from handful.inputs.folders import holds_tables
    from handful.inputs.queries import STANDARD_INPUT, existing

    if not paths and not texts:
        raise DataError("There is nothing to answer for. Give a path, or - for stdin, or --text.")
    for path in paths or []:
        if " " in str(path) and not path.suffix and not path.exists():
            raise DataError(f"{path}: no such file or folder. For a text, put --text before it.")
    files = [existing(path) for path in paths or [] if path != STANDARD_INPUT]
    check_output(output, [*files, *others])
    for folder in filter(Path.is_dir, files):
        if output and output.resolve().is_relative_to(folder.resolve()) and holds_tables(folder):
            raise DataError(f"{output}: it lies among the input tables. Choose another folder.")
