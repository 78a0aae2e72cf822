"""The folder that `train` makes of an encoder: its card, and its lasting copy in the cache."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from handful.errors import ModelError
from handful.files import appearing, cache_folder, locked

FORMAT = 1
ENCODER, CHECKPOINT = "encoder", "checkpoint.safetensors"
"""What a run's folder holds once the run has ended, and until then."""
CARD, WEIGHTS, SEEN = "handful.json", "weights.safetensors", "seen.safetensors"


@dataclass(frozen=True)
class Card:
    """All about a trained encoder but its weights. docs/model-file.md describes each field."""

    kind: str
    network: dict[str, Any]
    head: dict[str, Any] | None = None
    method: str = ""
    recipe: str = ""
    held_out: str = ""
    classes: list[str] = field(default_factory=list)
    validation_classes: list[str] = field(default_factory=list)
    tables: dict[str, list[list[float]]] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def is_pretrained(self) -> bool:
        """Whether the folder holds an adapted transformer, in its own files."""
        return self.network["name"] == "pretrained"

    @property
    def is_own(self) -> bool:
        """Whether part of it is a module whose code only its author has."""
        return any(part and part["name"] == "own" for part in (self.network, self.head))

    def write(self, folder: Path) -> None:
        (folder / CARD).write_text(json.dumps(asdict(self), indent=1))


def read_card(folder: Path) -> Card:
    try:
        fields = json.loads((folder / CARD).read_bytes())
        if fields["format"] > FORMAT:
            raise ModelError(f"{folder}: a newer handful trained this. Upgrade handful.")
        return Card(**fields)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise damaged(folder, error) from error


def damaged(folder: Path, cause: object) -> ModelError:
    return ModelError(
        f"{folder}: not a whole trained encoder ({cause}). Restore it from a copy, or train again."
    )


def find_trained(path: Path) -> Path | None:
    """Return the encoder's own folder, if the path is that or its run's."""
    found = next((each for each in (path / ENCODER, path) if (each / CARD).is_file()), None)
    if not found and (path / CHECKPOINT).is_file():
        raise ModelError(f"{path}: its training was stopped. Run that again with --resume.")
    return found


def files_of(folder: Path) -> dict[str, Path]:
    """Return the files by their names within the folder, without a file manager's litter."""
    found = (path for path in sorted(folder.rglob("[!.]*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in found}


def identity_of(folder: Path) -> str:
    whole = hashlib.sha256()
    for name, path in sorted(files_of(folder).items()):
        with path.open("rb") as file:
            whole.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:32]


def keep(folder: Path) -> Path:
    """Return the cache's copy of an encoder, which outlives a move or a new run in its place."""
    if folder.parent == _shelf():
        return folder
    read_card(folder)
    return kept(identity_of(folder), lambda copy: shutil.copytree(folder, copy, dirs_exist_ok=True))


def kept(identity: str, write: Callable[[Path], object]) -> Path:
    """Return the cache's folder for an encoder. `write` fills a new one if there is none."""
    if not re.fullmatch(r"[0-9a-f]{32}", identity):
        raise ValueError("its encoder's name is no digest")
    folder = _shelf() / identity
    with locked(folder):
        if not folder.exists():
            with appearing(folder) as partial:
                write(partial)
                if identity_of(partial) != identity:
                    raise ValueError("its encoder's files are not those that were saved")
    return folder


def _shelf() -> Path:
    return cache_folder().resolve() / "trained"
