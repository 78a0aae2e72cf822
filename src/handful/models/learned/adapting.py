"""MAML's inner loop: Finn, Abbeel and Levine (2017), arXiv:1703.03400, algorithm 1, line 6."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap

from handful.core.arrays import unit
from handful.models.learned.heads import Head
from handful.models.learned.layers import perceptron

Weights = dict[str, Tensor]


class Descent(nn.Module):
    """A few gradient steps. Their sizes, one for each step and tensor, may be learned too."""

    def __init__(self, rates: Sequence[float], tensors: int, learns_rates: bool) -> None:
        super().__init__()
        logs = torch.tensor([[math.log(rate)] * tensors for rate in rates])
        self.log_rates = nn.Parameter(logs, requires_grad=learns_rates)
        self.first_order = False

    def forward(
        self, loss: Callable[[Weights], Tensor], weights: Weights, steps: int | None = None
    ) -> Weights:
        """Return the weights after the steps. Any beyond those trained are as the last was."""
        for step in range(len(self.log_rates) if steps is None else steps):
            weights = self.step(weights, grad(loss)(weights), step)
        return weights

    def step(self, weights: Weights, slopes: Weights, step: int) -> Weights:
        rates = self.log_rates[min(step, len(self.log_rates) - 1)].exp()
        return {
            name: weight - rate * (slopes[name].detach() if self.first_order else slopes[name])
            for (name, weight), rate in zip(weights.items(), rates.unbind(), strict=True)
        }


class AdaptingClassifier(Head):
    """Layers and a linear classifier that take gradient steps on the examples.

    Args:
        layers: the whole network; or None, to adapt one new layer on top of its vectors.
        starts: how many rows the classifier starts from, given to the classes in turn. With one,
            no class's place in the list matters.
        ways: the number of classes that the rates are meant for.
    """

    def __init__(
        self,
        width: int,
        starts: int,
        ways: int,
        rates: Sequence[float],
        learns_rates: bool,
        layers: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.ways, self.reads_inputs = ways, layers is not None
        self.layers = _Reweighing(width) if layers is None else layers
        self.rows = nn.Parameter(torch.randn(starts, width + 1) * 0.1 * width**-0.5)
        self.descent = Descent(rates, len(self._start(1)), learns_rates)

    def study(self, support: Tensor, members: Tensor) -> Weights:
        def adapted(examples: Tensor, members: Tensor) -> Weights:
            shares = members / members.sum(dim=0) / members.shape[1]  # Classes count alike.
            return self.descent(
                lambda weights: -(self._logits(weights, examples).log_softmax(-1) * shares).sum(),
                self._start(members.shape[1]),
            )

        return vmap(adapted)(support, members)

    def score(self, queries: Tensor, studied: Any) -> Tensor:
        return vmap(self._logits)(studied, queries)

    def _start(self, classes: int) -> Weights:
        rows = self.rows[torch.arange(classes) % len(self.rows)] / self._gain(classes)
        named = self.layers.named_parameters()
        return {"": rows} | {name: weight for name, weight in named if weight.requires_grad}

    def _logits(self, weights: Weights, inputs: Tensor) -> Tensor:
        vectors = functional_call(self.layers, {k: v for k, v in weights.items() if k}, inputs)
        rows = weights[""] * self._gain(len(weights[""]))
        return vectors @ rows[:, :-1].T + rows[:, -1] * self.reads_inputs

    def _gain(self, classes: int) -> float:
        """A row's gradient falls with the number of classes. This keeps its steps the same."""
        return math.sqrt(classes / self.ways)


class _Reweighing(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scales = nn.Parameter(torch.ones(width))
        self.shifts = nn.Parameter(torch.zeros(width))

    def forward(self, vectors: Tensor) -> Tensor:
        return unit(vectors * self.scales + self.shifts * vectors.std(dim=-1, keepdim=True))


class AdaptingCurve(nn.Module):
    """A perceptron from rows of numbers to a value, which takes gradient steps on a task's rows."""

    centre: Tensor
    spread: Tensor

    def __init__(
        self, widths: Sequence[int], smooth: bool, rates: Sequence[float], learns_rates: bool
    ) -> None:
        super().__init__()
        self.layers = perceptron([*widths, 1], nn.SiLU if smooth else nn.ReLU)
        self.descent = Descent(rates, 2 * len(widths), learns_rates)
        # For each column, and last for the value.
        self.register_buffer("centre", torch.zeros(widths[0] + 1, dtype=torch.float64))
        self.register_buffer("spread", torch.ones(widths[0] + 1, dtype=torch.float64))

    def standardised(self, table: Tensor) -> Tensor:
        """Return rows, with or without their value at the end, in the layers' units."""
        used = table.shape[-1]
        return ((table - self.centre[:used]) / self.spread[:used]).to(self.descent.log_rates.dtype)

    def forward(
        self, queries: Tensor, support: Tensor, shares: Tensor, steps: int | None = None
    ) -> Tensor:
        """Return (tasks, queries) values. All are standardised.

        Args:
            queries: (tasks, queries, columns).
            support: (tasks, examples, columns + 1), with the value last.
            shares: (tasks, examples): each example's weight, which sum to one in a task.
        """

        def values(weights: Weights, rows: Tensor) -> Tensor:
            return functional_call(self.layers, weights, rows)[:, 0]

        def one_task(queries: Tensor, support: Tensor, shares: Tensor) -> Tensor:
            def loss(weights: Weights) -> Tensor:
                return ((values(weights, support[:, :-1]) - support[:, -1]).square() * shares).sum()

            return values(self.descent(loss, dict(self.layers.named_parameters()), steps), queries)

        return vmap(one_task)(queries, support, shares)
