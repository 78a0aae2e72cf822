"""Where a run stands, and the file from which it carries on."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.optim import Optimizer

from handful.errors import DataError, ModelError
from handful.files import replacing
from handful.models.learned.assembly import copied
from handful.training.trainee import Trainee


@dataclass
class Standing:
    identity: str
    """A digest of the data and the settings."""
    step: int = 0
    seconds: float = 0.0
    first_loss: float = 0.0
    recent: list[tuple[float, float]] = field(default_factory=list)
    """Each step's loss and score since the last entry in the history."""
    history: list[dict[str, float]] = field(default_factory=list)
    best_step: int = 0
    best: dict[str, Tensor] = field(default_factory=dict)


def changing(trainee: Trainee) -> dict[str, Tensor]:
    """Return the weights that training changes, which in a pretrained network are few of them."""
    learning = {name: weight for name, weight in trainee.named_parameters() if weight.requires_grad}
    return learning | dict(trainee.named_buffers())


def save(path: Path, standing: Standing, trainee: Trainee, optimisers: list[Optimizer]) -> None:
    parts: dict[str, Any] = {"now": changing(trainee), "best": standing.best}
    for number, optimiser in enumerate(optimisers):
        parts |= {f"{number}:{at}": each for at, each in optimiser.state_dict()["state"].items()}
    tensors = {
        f"{part}/{name}": tensor.detach().contiguous()
        for part, named in parts.items()
        for name, tensor in named.items()
    }
    with replacing(path) as file:
        save_file(tensors, file.name, {"standing": json.dumps(vars(standing) | {"best": {}})})


def restore(path: Path, identity: str, trainee: Trainee, optimisers: list[Optimizer]) -> Standing:
    parts: dict[str, dict[str, Tensor]] = {"best": {}}
    try:
        with safe_open(path, "pt") as file:
            standing = Standing(**json.loads(file.metadata()["standing"]))
            for key in file.keys():  # noqa: SIM118  It is no dict.
                part, _, name = key.partition("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key)
    except (LookupError, SafetensorError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: damaged ({error}). Start again with --force.") from error
    if standing.identity != identity:
        raise DataError(
            f"{path.parent}: the stopped run had other data or settings. Give the same ones, or "
            "start again with --force in place of --resume."
        )
    trainee.load_state_dict(parts.pop("now"), strict=False)
    standing.best = copied(parts.pop("best"))
    for number, optimiser in enumerate(optimisers):
        own = (name for name in parts if name.startswith(f"{number}:"))
        state = {int(name.partition(":")[2]): copied(parts[name]) for name in own}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return standing
