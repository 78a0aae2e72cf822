"""The `verify` command, and a verifier's report."""

import csv
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import handful
from handful.cli import options
from handful.cli.asking import load_for
from handful.cli.options import check_output, given
from handful.errors import DataError
from handful.feedback import notice

if TYPE_CHECKING:
    from handful.core.roc import Roc
    from handful.inputs.items import Item


def verify(
    pair: Annotated[
        list[str] | None, Argument(metavar="A B", help="Two pictures, text files or texts.")
    ] = None,
    text: options.Texts = None,
    examples: options.Examples = None,
    model: options.Model = None,
    plot: Annotated[Path | None, Option(help="Also draw the pair, as a .png file.")] = None,
    format: options.Format = None,
    false_accept_rate: options.FalseAcceptRate = None,
    threshold: options.Threshold = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group: options.Group = None,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Say whether two texts or pictures are of one identity."""
    from handful.inputs.queries import Input

    items = [*map(_item, pair or []), *(text or [])]
    if len(items) != 2:
        raise DataError(f"Give two things to compare, not {len(items)}.")
    if examples and model:
        raise DataError("Give --examples or --model, not both.")
    if plot and plot.suffix.lower() != ".png":
        raise DataError(f"{plot}: end the plot's name with .png.")
    check_output(plot, [*(pair or []), model])
    if plot and any(plot.resolve().is_relative_to(path.resolve()) for path in examples or []):
        raise DataError(f"{plot}: this lies among the examples. Choose another folder.")

    settings = given(preset=preset, encoder=encoder, device=device)
    settings |= given(false_accept_rate=false_accept_rate, threshold=threshold)
    columns = given(text_column=text_column, label_column=label_column, group=group)
    if model:
        verifier = load_for("verify", model, **settings)
    else:
        verifier = handful.Verifier(examples or None, **columns, **settings)
    result = verifier.compare(Input(items[0]), Input(items[1]))
    _print(result.to_dict(), str(result), format)
    if result.same is None:
        notice("For a verdict, give --examples grouped by identity, or a --threshold.")
    if plot:
        from handful.evaluation.pair_plot import plot_pair

        plot_pair(verifier, (items[0], items[1]), result, plot)


def _item(argument: str) -> Item:
    """Return a picture, the whole of a text file, or else the argument as a text."""
    from handful.inputs.folders import to_folder_item
    from handful.inputs.items import clean
    from handful.inputs.pictures import has_picture_suffix
    from handful.inputs.queries import existing

    path, is_one_word = Path(argument), len(argument.split()) == 1
    is_text_file = path.suffix.lower() in (".txt", ".text", ".md")
    if has_picture_suffix(argument) or (is_text_file and (is_one_word or path.exists())):
        return to_folder_item(existing(path))
    if (argument and path.exists()) or (is_one_word and (path.suffix[1:] or os.sep in argument)):
        raise DataError(
            f"{argument}: not a picture or a .txt file. If it is a text, put --text before it."
        )
    return clean(argument)


def print_roc(roc: Roc, threshold: float | None, format: str) -> None:
    facts: dict[str, Any] = {"auroc": roc.auroc, "equal_error_rate": roc.equal_error_rate}
    summary = f"AUROC {roc.auroc:.3f}, with an equal-error rate of {roc.equal_error_rate:.1%}."
    if threshold is not None:
        accepts, rejects = roc.errors_at(threshold)
        facts |= {"threshold": threshold, "false_accepts": accepts, "false_rejects": rejects}
        summary += (
            f"\nAt the threshold of {threshold:.2f}, {accepts:.1%} of pairs of two identities are "
            f"called the same, and {rejects:.1%} of pairs of one are called different."
        )
    steps = [1e-4, 1e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    facts["roc"] = [[step, roc.true_accepts[roc.false_accepts <= step].max()] for step in steps]
    curve = [f"{false:>13.2%}  {true:>12.1%}" for false, true in facts["roc"]]
    _print(facts, "\n".join([summary, "", "false accepts  true accepts", *curve]), format)


def _print(fields: dict[str, Any], in_words: str, format: str | None) -> None:
    if format == "jsonl":
        print(json.dumps(fields))
    elif format == "table" or (not format and sys.stdout.isatty()):
        print(in_words)
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows([fields, fields.values()])
