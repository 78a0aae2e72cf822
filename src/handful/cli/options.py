"""The arguments and options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from handful.errors import DataError

Paths = Annotated[
    list[Path] | None,
    Argument(
        metavar="[PATH]...",
        help="Pictures, folders, zips, tables, text files of one item a line, or - for stdin.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="FILE", help="A saved model.")]
Texts = Annotated[list[str] | None, Option("--text", help="A text. Repeat it for more.")]
Model = Annotated[Path | None, Option("--model", help="A model saved by `handful learn`.")]
Examples = Annotated[
    list[Path] | None,
    Option("--examples", help="A table, or a folder or zip with a subfolder a class."),
]
Labels = Annotated[
    list[str] | None,
    Option("--labels", help="Names with commas between, or a table of names and descriptions."),
]
Output = Annotated[
    Path | None, Option("--output", "-o", help="Write to a .csv, .tsv, .xlsx or .jsonl file.")
]
Resume = Annotated[bool, Option("--resume", help="Carry on from where the same run was stopped.")]
Ray = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Answer on a Ray cluster, or on `local`.")
]
ModelOutput = Annotated[Path, Option("--output", "-o", help="The model file to write.")]
Force = Annotated[bool, Option("--force", help="Replace the output even if that loses examples.")]
Format = Annotated[
    Literal["table", "jsonl", "csv"] | None,
    Option("--format", help="By default a table on a terminal, and CSV elsewhere."),
]
ReportFormat = Annotated[Literal["table", "jsonl"], Option("--format", help="jsonl: one object.")]
Preset = Annotated[str | None, Option("--preset", help="default, balanced or fast.")]
Encoder = Annotated[
    str | None, Option("--encoder", help="A catalogue name, a Hugging Face name or a folder.")
]
Rule = Annotated[
    str | None,
    Option("--rule", help="auto (the default), ridge, nearest, matching, prototypes or pair."),
]
UnknownRate = Annotated[
    float | None,
    Option("--unknown-rate", help="The share of in-class inputs to risk: 0.05, or 0 for none."),
]
Threshold = Annotated[
    float | None, Option("--threshold", help="A familiarity or similarity, in place of a rate.")
]
FalseAcceptRate = Annotated[
    float | None,
    Option("--false-accept-rate", help="The share of different pairs to risk accepting: 0.01."),
]
Other = Annotated[str | None, Option("--other", help="A catch-all class for unknown inputs.")]
MultiLabel = Annotated[bool, Option("--multi-label", help="Allow several labels, or none.")]
TextColumn = Annotated[
    list[str] | None,
    Option(
        "--text-column", help="The column of texts or picture paths. Repeat it to join several."
    ),
]
LabelColumn = Annotated[
    str | None, Option("--label-column", help="The column of labels or values.")
]
Group = Annotated[
    str | None,
    Option("--group", help="A column, such as a site, whose rows are held out together."),
]
Device = Annotated[str, Option("--device", help="auto, cpu or cuda.")]
Seed = Annotated[int, Option("--seed", help="Changes nothing here: the answers are not random.")]


def given(**settings: Any) -> dict[str, Any]:
    """Return the settings that the user chose, so that the others keep their defaults."""
    return {
        name: value for name, value in settings.items() if value is not None and value is not False
    }


def named(sources: list[str] | None, task: str = "classify") -> list[Any] | None:
    """Return the labels from every --labels. A tagger reads its own tables."""
    from handful.inputs.labels import read_labels
    from handful.inputs.marks import is_table

    def read(source: str) -> list[Any]:
        return [Path(source)] if task == "tag" and is_table(source) else read_labels(source)

    return sources and [label for source in sources for label in read(source)]


def check_output(output: Path | None, inputs: Iterable[Path | str | None]) -> None:
    """Refuse, before any slow work, an output that would replace an input or cannot be made."""
    if output is None:
        return
    if output.is_dir() or not output.resolve().parent.is_dir():
        cause = "it is a folder" if output.is_dir() else "its folder does not exist"
        raise DataError(f"{output}: cannot be written, as {cause}. Choose another file.")
    for source in filter(None, inputs):
        if output.exists() and Path(source).exists() and output.samefile(source):
            raise DataError(f"{output}: this is also an input. Choose another file for the output.")
