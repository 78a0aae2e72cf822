"""The methods by name. A new one needs its own file, and a line here."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from handful.errors import DataError
from handful.feedback import listing
from handful.inputs import tables
from handful.inputs.columns import USUAL_NAMES, simplify
from handful.inputs.examples import as_table
from handful.training.maml import maml_for_classes
from handful.training.maml_curves import Curves
from handful.training.matching import Matching
from handful.training.metafgnet import MetaFGNet
from handful.training.prototypical import Prototypical
from handful.training.request import Request
from handful.training.siamese import Siamese
from handful.training.tars import Tars
from handful.training.tars_tagger import TarsTagger
from handful.training.trainee import Trainee
from handful.training.triplet import Triplet

SPECIAL_OPTIONS = ("mining", "first_order", "auxiliary", "task_column", "labels")


@dataclass(frozen=True)
class Method:
    prepare: Callable[[Request], Trainee]
    options: tuple[str, ...] = ()
    """Those of the special options that it takes."""


def _maml(request: Request) -> Trainee:
    """The data says whether it is for environments, curves or classes."""
    data = request.data
    is_path = isinstance(data, str | os.PathLike)
    if callable(data) or (is_path and str(data) == "navigation" and not Path(data).exists()):
        from handful.control.navigation import navigation
        from handful.training.maml_control import Control

        return Control(request, data if callable(data) else navigation)
    column = request.task_column or _task_column(request)
    return Curves(request, column) if column else maml_for_classes(request)


def _task_column(request: Request) -> str | None:
    data = request.data
    if isinstance(data, str | os.PathLike) and Path(data).suffix.lower() not in tables.SUFFIXES:
        return None
    if not (table := as_table(data, request.columns)):
        return None
    names = set(map(simplify, table.header))
    has_items = names & {*USUAL_NAMES["text"], *USUAL_NAMES["picture"]}
    if has_items or not (request.columns.label or names & set(USUAL_NAMES["value"])):
        return None
    if "task" not in names and not (request.columns.text or request.columns.label):
        raise DataError(
            f"{table.name}: no task column (found {listing(table.header)}). Name the one that says "
            "which curve a row is of 'task', or choose it with --task-column (task_column=)."
        )
    return "task" if "task" in names else None


METHODS = {
    "siamese": Method(Siamese),
    "triplet": Method(Triplet, ("mining",)),
    "matching": Method(Matching),
    "prototypical": Method(Prototypical),
    "maml": Method(_maml, ("first_order", "task_column")),
    "metafgnet": Method(MetaFGNet, ("auxiliary",)),
    "tars": Method(Tars),
    "tars-tagger": Method(TarsTagger, ("labels",)),
}
