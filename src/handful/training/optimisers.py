"""A recipe's optimisers, and their rate as a run goes on."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from handful.training.hardware import has_bfloat16
from handful.training.request import Recipe

_WARM_UP = 0.03


def optimisers_for(trainee: nn.Module, recipe: Recipe) -> list[Optimizer]:
    learning = [weight for weight in trainee.parameters() if weight.requires_grad]
    if recipe.optimiser == "rmsprop":
        return [torch.optim.RMSprop(learning, recipe.rate, alpha=0.9)]
    layers = (each for each in trainee.modules() if isinstance(each, nn.Conv2d | nn.Linear))
    matrices = [layer.weight for layer in layers if layer.weight.requires_grad]
    ids = set(map(id, matrices))
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in learning if id(weight) not in ids], "weight_decay": 0}
    ]
    if recipe.optimiser == "muon" and matrices:
        return [Muon(matrices, recipe.rate, recipe.decay), torch.optim.AdamW(groups, recipe.rate)]
    groups.append({"params": matrices, "weight_decay": recipe.decay})
    # The fused form is several times quicker, but misreads a channels-last weight's state.
    return [torch.optim.AdamW(groups, recipe.rate, fused=all(w.dim() < 4 for w in learning))]


def rate_at(recipe: Recipe, done: float) -> float:
    """Return the rate for a step in the middle of which this share of the run is done."""
    if recipe.schedule == "anneal":
        return recipe.rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
    return recipe.rate * (0.5 ** int(5 * done) if recipe.schedule == "halve" else 1)


class Muon(Optimizer):
    """Momentum, with each layer's step made orthogonal (Jordan et al. 2024).

    torch's own takes no convolutions.
    """

    _MOMENTUM = 0.9
    _POLYNOMIAL = (3.4445, -4.7750, 2.0315)

    def __init__(self, weights: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__(weights, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in (each for each in group["params"] if each.grad is not None):
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - self._MOMENTUM)
            direction = weight.grad.lerp(momentum, self._MOMENTUM).flatten(1)
            size = 0.2 * max(direction.shape) ** 0.5  # As large as Adam's usual step.
            weight.mul_(1 - group["lr"] * group["decay"])
            weight.sub_(self._orthogonal(direction).view(weight.shape), alpha=group["lr"] * size)

    def _orthogonal(self, matrix: Tensor) -> Tensor:
        """Bring every singular value near one, by Newton-Schulz iteration."""
        if len(matrix) > matrix.shape[1]:
            return self._orthogonal(matrix.T).T.contiguous()
        linear, cubic, quintic = self._POLYNOMIAL
        matrix = matrix / (matrix.norm() + 1e-12)
        matrix = matrix.bfloat16() if has_bfloat16(matrix.device) else matrix
        for _ in range(4):
            gram = matrix @ matrix.T
            terms = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            matrix = torch.addmm(matrix, terms, matrix, beta=linear)
        return matrix
