"""Opening a saved model of any task."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from handful.errors import ModelError
from handful.models.encoders import Encoder
from handful.tasks import archive
from handful.tasks.classifier import Classifier
from handful.tasks.regressor import Regressor
from handful.tasks.settings import Backend
from handful.tasks.tagger import Tagger
from handful.tasks.verifier import Verifier


def load(
    path: str | os.PathLike[str],
    *,
    encoder: str | os.PathLike[str] | Encoder | None = None,
    device: str = "auto",
    preset: str | None = None,
    rule: str | None = None,
    unknown_rate: float | None = None,
    threshold: float | None = None,
    other: str | None = None,
    false_accept_rate: float | None = None,
) -> Any:
    """Return the model in a file. A setting given here replaces its own."""
    task, knowledge = archive.read(Path(path), Backend.of(encoder, device))
    given = {"preset": preset, "rule": rule, "threshold": threshold, "other": other}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name, rate in (("unknown_rate", unknown_rate), ("false_accept_rate", false_accept_rate)):
        if rate is not None:
            changes = {"threshold": None, **changes, name: rate}
    knowledge = replace(knowledge, settings=replace(knowledge.settings, **changes))
    for model in (Classifier, Regressor, Tagger, Verifier):
        if task == model.task:
            return model.from_knowledge(knowledge)
    raise ModelError(f"{path}: this handful has no task {task!r}. Upgrade handful.")
