"""The pictures that a run leaves in its folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from handful.core.arrays import Array
from handful.files import replacing

_BEFORE, _AFTER, _TRUTH = "#8a8f98", "#2a7f62", "#b3543a"


def plot_history(history: Sequence[Mapping[str, float]], kept: int, score: str, path: Path) -> None:
    with _panels(path, 2, width=4.5) as panels:
        for axes, field, title in zip(panels, ("loss", "score"), ("loss", score), strict=True):
            for name, label, colour in (
                (field, "training", _BEFORE),
                (f"validation_{field}", "held out", _AFTER),
            ):
                if points := [(each["step"], each[name]) for each in history if name in each]:
                    axes.plot(*zip(*points, strict=True), ".-", color=colour, label=label)
            axes.axvline(kept, color=_TRUTH, linestyle="--", label="kept")
            axes.set(xlabel="Step", title=title.capitalize())


def plot_curves(tasks: Sequence[Mapping[str, Array]], x: str, y: str, path: Path) -> None:
    """Draw each task's "rows" and "examples", with the curves "before" and "after" adapting."""
    with _panels(path, len(tasks)) as panels:
        for axes, task in zip(panels, tasks, strict=True):
            axes.plot(*task["rows"].T, ".", color=_TRUTH, alpha=0.5, label="other rows")
            axes.plot(*task["examples"].T, "^", color="black", label="examples")
            axes.plot(*task["before"].T, "--", color=_BEFORE, label="before adapting")
            axes.plot(*task["after"].T, color=_AFTER, label="after")
            # With parse_math, a column's name between dollar signs would be read as a formula.
            axes.set_xlabel(x, parse_math=False)
        panels[0].set_ylabel(y, parse_math=False)


def plot_paths(tasks: Sequence[tuple[list[Array], list[Array], Array | None]], path: Path) -> None:
    """Draw each task's (steps, 2) paths before and after adapting, and its goal if it has one."""
    with _panels(path, len(tasks)) as panels:
        for axes, (before, after, goal) in zip(panels, tasks, strict=True):
            for paths, colour, label in (
                (before, _BEFORE, "before adapting"),
                (after, _AFTER, "after"),
            ):
                for at, each in enumerate(paths):
                    axes.plot(*each.T, color=colour, alpha=0.7, label=None if at else label)
            if goal is not None:
                axes.plot(*goal[:2], "*", color=_TRUTH, markersize=14, label="goal")


@contextmanager
def _panels(path: Path, count: int, width: float = 3.4) -> Iterator[Any]:
    figure = Figure(figsize=(max(width * count, 6), 3.8), layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    yield panels
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=4, frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=110)
