"""A picture of a verified pair, with its score."""

import os
import textwrap
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from handful.core.verification import Examiner
from handful.files import replacing
from handful.inputs.items import Item
from handful.inputs.pictures import Picture
from handful.tasks.results import Comparison
from handful.tasks.verifier import Verifier

_ALIKE, _UNLIKE = "#2a7f62", "#b3543a"


def plot_pair(
    model: Verifier, pair: tuple[Item, Item], result: Comparison, path: str | os.PathLike[str]
) -> None:
    """Write a PNG of the two items and, given examples, of where their similarity falls."""
    examiner = model.fitted.home().examiner
    figure = Figure(figsize=(7, 6 if examiner else 4), layout="constrained")
    panels = figure.subplot_mosaic("ab;ab;cc" if examiner else "ab")
    for name, item in zip("ab", pair, strict=True):
        _draw_item(panels[name], item)
    if examiner:
        _draw_scores(panels["c"], examiner, result, model.threshold or 0)
    figure.suptitle(str(result))
    with replacing(Path(path)) as file:
        figure.savefig(file, format="png", dpi=110)


def _draw_item(axes: Axes, item: Item) -> None:
    axes.set(xticks=[], yticks=[])
    # With parse_math, a user's text between dollar signs would be read as a formula.
    if isinstance(item, Picture):
        axes.imshow(item.open())
        axes.set_xlabel("/".join(Path(item.name).parts[-2:])[-40:], parse_math=False)
    else:
        lines = textwrap.fill(str(item), 36, max_lines=14)
        axes.text(0.5, 0.5, lines, ha="center", va="center", parse_math=False)


def _draw_scores(axes: Axes, examiner: Examiner, result: Comparison, threshold: float) -> None:
    for scores, colour, label in (
        (examiner.unlike, _UNLIKE, "two identities"),
        (examiner.alike, _ALIKE, "one identity"),
    ):
        if len(scores):
            axes.hist(scores, 30, density=True, color=colour, alpha=0.5, label=label)
    axes.axvline(threshold, color="grey", linestyle="--", label="threshold")
    axes.axvline(result.similarity or 0, color="black", label="this pair")
    axes.set(xlabel="Similarity, among held-out examples", yticks=[])
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
