"""Commands that make, edit and inspect a model file."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import handful
from handful.cli import options
from handful.cli.asking import Inputs, load_for
from handful.cli.options import check_output, given, named
from handful.cli.verifying import print_roc
from handful.errors import DataError
from handful.feedback import counted, notice

_MODELS = {"classify": "Classifier", "verify": "Verifier", "tag": "Tagger", "estimate": "Regressor"}

Examples = Annotated[
    Path | None,
    Argument(metavar="[EXAMPLES]", help="A table, or a folder or zip with a subfolder a class."),
]


def learn(
    output: options.ModelOutput,
    examples: Examples = None,
    labels: options.Labels = None,
    task: Annotated[
        Literal["classify", "verify", "tag", "estimate"], Option(help="What to learn.")
    ] = "classify",
    unknown_rate: options.UnknownRate = None,
    false_accept_rate: options.FalseAcceptRate = None,
    threshold: options.Threshold = None,
    other: options.Other = None,
    multi_label: options.MultiLabel = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group: options.Group = None,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    rule: options.Rule = None,
    force: options.Force = False,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Learn from examples, names or both, and save the model."""
    check_output(output, [examples, *(labels or [])])
    settings = given(text_column=text_column, label_column=label_column, group=group)
    settings |= given(encoder=encoder, device=device)
    choices = given(labels=named(labels, task), rule=rule, multi_label=multi_label, other=other)
    choices |= given(preset=preset)
    choices |= given(
        unknown_rate=unknown_rate, false_accept_rate=false_accept_rate, threshold=threshold
    )
    if not examples and not labels:
        raise DataError("There is nothing to learn from. Give examples, --labels or both.")
    _save_new(new_model(task, examples, settings | choices), output, force)


def new_model(task: str, examples: Path | None, settings: dict[str, Any]) -> Any:
    maker = getattr(handful, _MODELS[task])
    if unwanted := settings.keys() - inspect.signature(maker).parameters.keys():
        raise DataError(
            f"--{min(unwanted).replace('_', '-')} is not for --task {task}. Leave it out."
        )
    return maker(examples, **settings)


def add(
    file: options.ModelFile,
    examples: Examples = None,
    label: Annotated[
        str | None, Option(help="The class of EXAMPLES and --text, where they have no labels.")
    ] = None,
    text: options.Texts = None,
    labels: options.Labels = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group: options.Group = None,
    device: options.Device = "auto",
) -> None:
    """Teach a saved model more examples or names."""
    if text and not label:
        raise DataError("Say which class the text is of, with --label NAME.")
    if not examples and not text and (label or not labels):
        raise DataError("There is nothing to add. Give examples, --labels or both.")
    with _editing(file, device, by_label=bool(labels or label)) as model:
        source: Any = examples
        if label:
            found = Inputs(model, [examples] if examples else [], text, text_column)
            source = {label: [each.item for each in found]}
        columns = given(text_column=text_column, label_column=label_column, group=group)
        model.add(source, **columns, **given(labels=named(labels, model.task)))


def remove(
    file: options.ModelFile,
    label: Annotated[list[str] | None, Option(help="A class to forget, with its examples.")] = None,
    example: Annotated[list[str] | None, Option(help="An id from `info --examples`.")] = None,
    device: options.Device = "auto",
) -> None:
    """Make a saved model forget classes or examples."""
    if not label and not example:
        raise DataError("Say what to remove, with --label NAME or --example ID.")
    with _editing(file, device, by_label=bool(label)) as model:
        if example:
            model.remove(example=example)
        for name in label or []:
            model.remove(name)


def info(
    file: options.ModelFile,
    examples: Annotated[
        bool, Option("--examples", help="List the examples and their ids.")
    ] = False,
    format: options.ReportFormat = "table",
) -> None:
    """Show what a saved model knows."""
    from handful.cli.reports import print_examples, print_info

    model = handful.load(file)
    facts = [each.to_dict() for each in model.examples] if examples else [model.info()]
    if format == "jsonl":
        print(*map(json.dumps, facts), sep="\n")
    elif examples:
        print_examples(model.examples)
    else:
        print_info(facts[0])


def check(
    file: options.ModelFile,
    on: Annotated[Path | None, Option(help="Labelled data to score instead.")] = None,
    html: Annotated[Path | None, Option(help="Also write the report as a web page.")] = None,
    format: options.ReportFormat = "table",
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Say how accurate a model is, and what to mend."""
    from handful.cli.reports import print_report, print_tag_report

    check_output(html, [file, on])
    if html and html.is_file() and html.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"{html}: this file exists, and is not a page. End the name with .html.")
    model = handful.load(file, device=device)
    if html and model.task in ("verify", "tag"):
        raise DataError(
            f"Only a classifier's report has a page. See `handful {model.task} --help`."
        )
    if model.task == "verify":
        roc = model.roc(on, text_column=text_column, label_column=label_column)
        print_roc(roc, model.threshold, format)
        return
    report = handful.check(model, on, text_column=text_column, label_column=label_column)
    if format == "jsonl":
        print(json.dumps(report.to_dict()))
    else:
        (print_tag_report if model.task == "tag" else print_report)(report)
    if html:
        report.save_html(html)


def distil(
    file: options.ModelFile,
    output: options.ModelOutput,
    paths: options.Paths = None,
    text_column: options.TextColumn = None,
    force: options.Force = False,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Learn a faster model from a model's own answers."""
    check_output(output, [file, *(paths or [])])
    teacher = load_for("classify", file, device=device)
    _save_new(teacher.distil(Inputs(teacher, paths, None, text_column)), output, force)


@contextmanager
def _editing(file: Path, device: str, by_label: bool) -> Iterator[Any]:
    from handful.files import locked

    with locked(file):
        model = handful.load(file, device=device)
        if by_label and model.task == "estimate":
            raise DataError(f"{file}: this model is for `handful estimate`, and has no labels.")
        yield model
        _save(model, file)


def _save_new(model: Any, output: Path, force: bool) -> None:
    from handful.files import locked
    from handful.tasks.archive import loss_from_replacing

    with locked(output):
        if not force and (loss := loss_from_replacing(output, model.fitted.knowledge)):
            raise DataError(f"{output}: {loss}. Choose another file, or replace it with --force.")
        _save(model, output)


def _save(model: Any, file: Path) -> None:
    model.save(file)
    noun = {"classify": "class", "tag": "type"}.get(model.task)
    classes = f"{counted(len(model.labels), noun)} and " if noun else ""
    notice(f"Saved {file}, with {classes}{counted(len(model.examples), 'example')}.")
