"""`train`: one run, from the user's data to its folder."""

import json
import math
import os
import shutil
import time
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import torch
from torch import nn

from handful.checks import check_choice
from handful.errors import DataError, TrainingError
from handful.feedback import notice
from handful.files import digest, locked, replacing
from handful.models.card import CARD, CHECKPOINT, ENCODER, read_card
from handful.models.engine import chosen_device
from handful.models.trained import TrainedEncoder
from handful.tasks.learner import ColumnNames, columns_named
from handful.training import loop
from handful.training.checkpoints import Standing
from handful.training.episodic import OwnMethod
from handful.training.hardware import keeping_freed_memory, prepared
from handful.training.methods import METHODS, SPECIAL_OPTIONS, Method
from handful.training.plots import plot_history
from handful.training.request import Request
from handful.training.trainee import Trainee

# However long the reading took, this share of a time budget is left for training.
_LEAST_SHARE_OF_TIME = 0.25


def train(
    method: str | nn.Module,
    data: Any,
    output: str | os.PathLike[str],
    *,
    recipe: str = "default",
    backbone: str | os.PathLike[str] | nn.Module | None = None,
    ways: int | None = None,
    shots: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    size: int | None = None,
    hold_out: str | None = None,
    mining: str | None = None,
    first_order: bool = False,
    auxiliary: Any = None,
    task_column: str | None = None,
    labels: Any = None,
    text_column: ColumnNames = None,
    label_column: str | None = None,
    group: str | None = None,
    seed: int = 0,
    device: str = "auto",
    resume: bool = False,
    force: bool = False,
) -> Any:
    """Train an encoder, write it to a folder, and return it as a `TrainedEncoder` or a `Policy`.

    Args:
        method: "siamese", "triplet", "matching", "prototypical", "maml", "metafgnet", "tars" or
            "tars-tagger"; or a module of your own, which is called as a rule is.
        data: labelled items, in any form that `Classifier` takes. For "maml", also a table with a
            task column, or a function that draws an environment.
        recipe: "default" or "paper"; for "siamese" also "dense", "contrastive" or "convolutional".
        backbone: a network to train from scratch, such as "small" or "conv4"; an encoder to adapt;
            an earlier run's folder; or a module of your own.
        ways, shots: the classes in a training episode, and the examples of each.
        steps: how many to take, in place of the recipe's.
        minutes: the most time to take. The schedule shortens to fit.
        size: a picture's side in pixels, for a network trained from scratch.
        hold_out: "classes" to validate on new classes, or "items" where these are the final ones.
        mining: for "triplet": "all", "semi-hard" or "hardest".
        first_order: for "maml": whether to leave out second derivatives.
        auxiliary: for "metafgnet": the other labelled items.
        task_column: for "maml" on curves, if that column has an unusual name.
        labels: for "tars-tagger": tables of `type,name`, which give the tags readable names.
        resume: whether to carry on from where the same run was stopped.
        force: whether to replace an earlier run in the folder.

    The other arguments are as for `Classifier`.
    """
    began, folder = time.monotonic(), Path(output)
    if minutes is not None and not (isinstance(minutes, Real) and minutes > 0):
        raise DataError(f"Minutes must be above 0, not {minutes!r}.")
    columns, place = columns_named(text_column, label_column, group), chosen_device(device)
    request = Request(
        *(data, columns, place, recipe, backbone, ways, shots, steps, size, hold_out, seed),
        *(mining, first_order, auxiliary, task_column, labels),
    )
    if isinstance(method, nn.Module):
        name, chosen = type(method).__name__, Method(partial(OwnMethod, method=method))
    else:
        name = str(method).lower()
        chosen = METHODS[check_choice("method", name, METHODS)]
    request.refuse(name, *(option for option in SPECIAL_OPTIONS if option not in chosen.options))

    with locked(folder), prepared(torch.device(place), seed):
        if _needs_training(folder, [data, auxiliary], resume, force):
            trainee = chosen.prepare(request).to(place)
            identity = digest(
                name, trainee.recipe, trainee.data, seed, hold_out, mining, first_order
            )
            budget = 60 * (minutes or math.inf)
            seconds = max(budget - (time.monotonic() - began), budget * _LEAST_SHARE_OF_TIME)
            folder.mkdir(parents=True, exist_ok=True)
            if not resume:
                (folder / CHECKPOINT).unlink(missing_ok=True)
            try:
                with keeping_freed_memory():
                    standing = loop.run(trainee, folder / CHECKPOINT, identity, seed, seconds)
            except TrainingError:
                (folder / CHECKPOINT).unlink(missing_ok=True)
                raise
            _write(folder, trainee, standing, name, recipe)
        if read_card(folder / ENCODER).kind == "environments":
            from handful.control.policy import Policy

            return Policy(folder)
        own: dict[str, Any] = {"method": method, "backbone": backbone}
        modules = {part: each for part, each in own.items() if isinstance(each, nn.Module)}
        return TrainedEncoder(folder, device=device, **modules)


def _needs_training(folder: Path, inputs: list[Any], resume: bool, force: bool) -> bool:
    """Refuse, before any slow work, a folder in which something would be lost."""
    for source in (
        each for given in inputs for each in (given if isinstance(given, list) else [given])
    ):
        if isinstance(source, str | os.PathLike) and folder.resolve().is_relative_to(
            Path(source).resolve()
        ):
            raise DataError(f"{folder}: this lies within the data. Choose another folder.")
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder}: this is a file. Choose a new folder.")
    is_stopped, is_done = (folder / CHECKPOINT).is_file(), (folder / ENCODER / CARD).is_file()
    if not (is_stopped or is_done) and any(folder.glob("[!.]*")):
        raise DataError(f"{folder}: it holds other files. Choose a new or empty folder.")
    if is_stopped and not (resume or force):
        raise DataError(
            f"{folder}: it holds a stopped run. Carry on with --resume, or restart with --force."
        )
    if is_done and not is_stopped and not force:
        if not resume:
            raise DataError(f"{folder}: it holds a trained encoder. Replace that with --force.")
        notice(f"{folder}: this run has already ended.")
        return False
    return True


def _write(folder: Path, trainee: Trainee, standing: Standing, method: str, recipe: str) -> None:
    """Write the results. An earlier encoder stays until the new one is whole."""
    partial, old = folder / ".partial", folder / ".old"
    for litter in (partial, old):
        shutil.rmtree(litter, ignore_errors=True)
    (partial / ENCODER).mkdir(parents=True)
    with torch.no_grad():
        card = trainee.eval().write(partial / ENCODER, partial)
    kept = next(each for each in standing.history if each["step"] == standing.best_step)
    figures = {"steps": standing.step, "kept step": standing.best_step} | card.figures
    if "validation_score" in kept:
        figures[f"held-out {trainee.score_name}"] = kept["validation_score"]
    replace(card, method=method, recipe=recipe, figures=figures).write(partial / ENCODER)
    plot_history(standing.history, standing.best_step, trainee.score_name, partial / "training.png")
    with replacing(partial / "history.jsonl") as file:
        file.writelines(f"{json.dumps(entry)}\n".encode() for entry in standing.history)
    if (folder / ENCODER).exists():
        (folder / ENCODER).rename(old)
    for result in sorted(partial.iterdir(), key=lambda path: path.name != ENCODER):
        result.replace(folder / result.name)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    for litter in (partial, old):
        shutil.rmtree(litter, ignore_errors=True)
