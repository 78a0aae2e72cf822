"""Writes the exported folder, and checks it against the model before it appears."""

import json
import os
import re
import shutil
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import ndonnx
import numpy as np
import onnx
from PIL import Image

from handful.core.arrays import unit
from handful.core.judge import chances_of
from handful.core.scouting import Scores, mixed, say_of
from handful.errors import DataError, ModelError
from handful.feedback import notice
from handful.files import appearing, locked
from handful.inputs import pixels, tidying
from handful.inputs.pictures import Picture
from handful.integrations.onnx import classify
from handful.models import parity, tokens
from handful.models.cache import compiled
from handful.models.encoders import PretrainedEncoder
from handful.models.export import save_onnx
from handful.models.trained import TrainedEncoder
from handful.tasks.classifier import Classifier
from handful.tasks.panel import Panel

_SAMPLE = 16


def export(
    model: Classifier,
    folder: str | os.PathLike[str],
    *,
    kind: Literal["text", "picture"] | None = None,
) -> None:
    """Write a classifier to a new folder as ONNX, with a script that needs no handful.

    Args:
        kind: what a model that has only names is to take; by default texts.
    """
    target = Path(folder)
    if not isinstance(model, Classifier):
        raise DataError("Only a classifier can be exported. For other models, use `handful serve`.")
    if kind and model.kind not in (None, kind):
        raise DataError(f"The model takes {model.kind}s, not {kind}s. Leave the kind out.")
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise DataError(f"{target}: this exists already. Choose a new folder, or remove it.")
    panel = model.fitted.home(model.kind or kind or "text")
    encoder = _exportable_encoder(panel)
    with locked(target), appearing(target.resolve()) as partial:
        _write(panel, encoder, partial)
        _check(panel, partial)
    if (
        panel.knowledge.backend.encoder is None
        and panel.knowledge.home_reader(encoder.kind) == "english"
    ):
        notice("The export reads English alone. handful has a second encoder for other languages.")


def _exportable_encoder(panel: Panel) -> PretrainedEncoder:
    if panel.judge.pair:
        raise DataError(
            "This model also asks the pair model, which cannot be exported, and would answer "
            "differently without it. Export what `handful distil MODEL INPUTS -o NEW` makes of it."
        )
    encoder = panel.encoder
    if isinstance(encoder, TrainedEncoder) and encoder.card.is_pretrained:
        encoder = encoder.pretrained
    if not isinstance(encoder, PretrainedEncoder):
        raise DataError(
            "Only a pretrained encoder, or an adapted one, can be exported. Learn the model again "
            "with such an encoder, or use `handful serve`."
        )
    if panel.head:
        raise DataError(
            "This model answers with a trained head, which cannot be exported. Export what "
            "`handful distil MODEL INPUTS -o NEW` makes of it."
        )
    return encoder


def _write(panel: Panel, encoder: PretrainedEncoder, folder: Path) -> None:
    known, networks = panel.knowledge, []
    for number, (share, network) in enumerate(encoder.parts, 1):
        source = compiled(network, encoder.kind)
        about = {"graph": f"encoder-{number}.onnx", "weights": [share.final, share.middle]}
        save_onnx(source, folder / str(about["graph"]))
        if encoder.kind == "text":
            about["tokenizer"] = f"tokenizer-{number}.json"
            shutil.copyfile(source.folder / "tokenizer.json", folder / str(about["tokenizer"]))
        networks.append(
            about | {n: source.facts[n] for n in ("layout", "side") if n in source.facts}
        )
    onnx.save(_head_of(panel), folder / "head.onnx")
    settings = {
        "kind": encoder.kind,
        "labels": [label.name for label in known.classes],
        "threshold": panel.threshold,
        "other": known.other,
        "multi_label": known.settings.multi_label,
        "label_cut": panel.judge.label_cut,
        "needs_words": not known.readers(["?"], encoder.kind)[0][1],
        "footer": sorted(map(classify.hashed, known.footer)),
        "networks": networks,
    }
    (folder / "settings.json").write_text(json.dumps(settings, indent=1))
    for module in (classify, *((tidying, tokens) if encoder.kind == "text" else (pixels,))):
        _copy(module, folder)
    reader = "tokenizers" if encoder.kind == "text" else "pillow"
    (folder / "requirements.txt").write_text(f"numpy\nonnxruntime\n{reader}\n")


def _head_of(panel: Panel) -> onnx.ModelProto:
    """Record what the judge does with vectors, by handing it arrays that build a graph."""
    shape = "batch", panel.lesson.vectors.shape[1]
    scores = _scores(panel, vectors := ndonnx.argument(shape=shape, dtype=ndonnx.float32))
    if scout := panel.scout:
        first = _scores(scout, unit(vectors[:, -scout.lesson.vectors.shape[1] :]))
        scores = mixed(first, scores, say_of(first, *panel.gate))
    return ndonnx.build({"vectors": vectors}, {"chances": scores[0], "familiarity": scores[1]})


def _scores(panel: Panel, vectors: ndonnx.Array) -> Scores:
    lesson, judge = panel.lesson, panel.judge
    logits, familiarity = judge.first_opinion(lesson, vectors, vectors @ lesson.vectors.T)
    return chances_of(lesson, logits, judge.calibration), familiarity


def _copy(module: ModuleType, folder: Path) -> None:
    """Copy a module that needs no other part of handful than those copied beside it."""
    source = Path(str(module.__file__))
    text = re.sub(r"from handful\.(\w+\.)+", "from ", source.read_text(encoding="utf-8"))
    (folder / source.name).write_text(text, encoding="utf-8")


def _check(panel: Panel, folder: Path) -> None:
    known = panel.knowledge
    contents: list[Any] = [*parity.PROBE_TEXTS, *known.texts[:_SAMPLE]]
    if panel.encoder.kind == "picture":
        contents = [Image.fromarray(each) for each in parity.probe_pictures(64)[:2]]
        contents += [e.item.open() for e in known.examples[:4] if isinstance(e.item, Picture)]
    own = panel.decide(contents)
    found = classify.Classifier(folder).scores(contents)
    gaps = (np.abs(a - b).max() for a, b in zip((own.chances, own.familiarity), found, strict=True))
    # handful may itself run at a lower precision, which moves a rare answer by a few tolerances.
    if not (gap := np.max(list(gaps))) <= 4 * parity.TOLERANCE:
        raise ModelError(
            f"The exported graphs differ from the model by {gap:.2f}, so nothing was written. "
            "Try another encoder, or use `handful serve`."
        )
