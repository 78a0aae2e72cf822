"""The model file: one zip of JSON and safetensors. docs/model-file.md describes it."""

import copy
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from handful.errors import HandfulError, ModelError
from handful.feedback import counted, listing
from handful.files import replacing
from handful.inputs.examples import Example
from handful.inputs.labels import Label
from handful.inputs.limits import check_expansion
from handful.inputs.queries import existing
from handful.models.card import ENCODER, files_of, kept
from handful.tasks.knowledge import Knowledge
from handful.tasks.memo import Memo
from handful.tasks.settings import Backend, Settings

VERSION = 2
LARGEST = 2**36


def write(path: Path, task: str, knowledge: Knowledge, revisions: Mapping[str, str]) -> None:
    encoder = knowledge.backend.encoder
    is_own = not isinstance(encoder, str | None)
    trained = None if is_own else knowledge.backend.trained
    named = {"trained": trained.key} if trained else encoder
    # Nothing says that the object given to `load` will be the same, so its work is not kept.
    memo = Memo() if is_own else knowledge.memo
    rows = {space: dict(known) for space, known in list(memo.rows.items()) if known}
    manifest = {
        "format": "handful",
        "version": VERSION,
        "task": task,
        "settings": asdict(knowledge.settings),
        "encoder": {"own": type(encoder).__name__} if is_own else named,
        "revisions": revisions,
        "added": knowledge.added,
        "labels": [asdict(label) for label in knowledge.labels],
    }
    pictures = {
        example.fingerprint: np.frombuffer(example.content, np.uint8)
        for example in knowledge.examples
        if isinstance(example.content, bytes)
    }
    documents = {
        "model.json": manifest,
        "examples.json": list(map(_to_record, knowledge.examples)),
        "cache/keys.json": {space: list(known) for space, known in rows.items()},
    }
    tensors = {
        "pictures": pictures,
        "cache/rows": {space: np.array(list(known.values())) for space, known in rows.items()},
        **{f"cache/fit-{key}": state for key, state in list(memo.states.items())},
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, document in documents.items():
            archive.writestr(zipfile.ZipInfo(name), json.dumps(document, indent=1))
        for name, arrays in tensors.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.safetensors"), save(arrays))
        for name, source in files_of(trained.folder).items() if trained else ():
            archive.writestr(zipfile.ZipInfo(f"{ENCODER}/{name}"), source.read_bytes())


def read(path: Path, backend: Backend) -> tuple[str, Knowledge]:
    """Return the task and the knowledge in a file. The backend's encoder replaces its own."""
    if existing(path).stat().st_size > LARGEST:
        raise ModelError(f"{path}: no model is over {LARGEST // 2**30} GB. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            check_expansion(archive.infolist())
            manifest = json.loads(archive.read("model.json"))
            if manifest["version"] > VERSION:
                raise ModelError(
                    f"{path}: a newer handful wrote this (format {manifest['version']}; this one "
                    f"reads up to {VERSION}). Upgrade handful."
                )
            return manifest["task"], _read_knowledge(archive, manifest, backend)
    except HandfulError:
        raise
    except Exception as error:  # Damage can surface in zipfile, json, safetensors or a record.
        raise ModelError(
            f"{path}: not a handful model, or damaged ({error}). "
            "Restore it from a copy, or make it again with `handful learn`."
        ) from error


def loss_from_replacing(path: Path, new: Knowledge) -> str | None:
    """Return what would be lost if a model of this knowledge took a file's place."""
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            check_expansion(archive.infolist())
            manifest = json.loads(archive.read("model.json"))
            held = {record["fingerprint"] for record in json.loads(archive.read("examples.json"))}
        if not manifest["added"]:
            return None
        names = [label["name"] for label in manifest["labels"] if Label(**label) not in new.labels]
    except LookupError, TypeError, ValueError, zipfile.BadZipFile:
        return "this file exists, and is not a model that can be read"
    lost = held - {example.fingerprint for example in new.examples}
    what = counted(len(lost), "example") if lost else names and f"the labels {listing(names)}"
    return f"this model was added to, and holds {what} that would be lost" if what else None


def _read_knowledge(archive: zipfile.ZipFile, manifest: Any, backend: Backend) -> Knowledge:
    encoder = _read_encoder(archive, manifest) if backend.encoder is None else backend.encoder
    pictures = load(archive.read("pictures.safetensors"))
    records = json.loads(archive.read("examples.json"))
    settings = Settings(**manifest["settings"])
    return Knowledge(
        replace(settings, features=tuple(settings.features)),
        replace(backend, encoder=encoder, pins=manifest["revisions"]),
        tuple(_from_record(record, pictures) for record in records),
        tuple(Label(**label) for label in manifest["labels"]),
        manifest["added"],
        _read_memo(archive),
    )


def _read_encoder(archive: zipfile.ZipFile, manifest: Any) -> str | None:
    encoder = manifest["encoder"]
    if not isinstance(encoder, dict):
        return encoder
    if "own" in encoder:
        raise ModelError(
            f"{archive.filename}: it was made with an encoder object "
            f"({encoder['own']}). In Python, pass that again: load(path, encoder=...)."
        )

    def unpack(folder: Path) -> None:
        for entry in map(copy.copy, archive.infolist()):
            top, _, entry.filename = entry.filename.partition("/")
            if top == ENCODER:
                archive.extract(entry, folder)  # It keeps any name within the folder.

    return str(kept(encoder["trained"], unpack))


def _read_memo(archive: zipfile.ZipFile) -> Memo:
    keys = json.loads(archive.read("cache/keys.json"))
    rows = load(archive.read("cache/rows.safetensors"))
    return Memo(
        {space: dict(zip(keys[space], rows[space], strict=True)) for space in keys},
        {
            Path(name).stem.removeprefix("fit-"): load(archive.read(name))
            for name in archive.namelist()
            if name.startswith("cache/fit-")
        },
    )


def _to_record(example: Example) -> dict[str, Any]:
    values = {field.name: getattr(example, field.name) for field in fields(example)}
    record = {name: value for name, value in values.items() if value or name == "value"}
    if isinstance(example.content, bytes):
        del record["content"]
    return {name: value for name, value in record.items() if value is not None}


def _from_record(record: dict[str, Any], pictures: Mapping[str, np.ndarray]) -> Example:
    if "content" not in record:
        record["content"] = pictures[record["fingerprint"]].tobytes()
    record |= {name: tuple(value) for name, value in record.items() if isinstance(value, list)}
    record["marks"] = tuple(map(tuple, record.get("marks", ())))
    return Example(**record)
