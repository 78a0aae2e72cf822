"""A policy network, which adapts to each of several tasks at once by REINFORCE."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap

from handful.models.learned.adapting import Descent, Weights
from handful.models.learned.layers import perceptron


@dataclass(frozen=True)
class Experience:
    """Each field is (tasks, moments, ...), with a task's trajectories end to end."""

    observations: Tensor
    choices: Tensor
    credits: Tensor
    """Each choice's advantage, over the task's number of choices; 0 for padding."""

    def thinned(self, stride: int) -> Experience:
        """Return a sample of the moments, which stands for all of them."""
        observations, choices, credits = (each[:, ::stride] for each in vars(self).values())
        return Experience(observations, choices, credits * stride)


class Actor(nn.Module):
    """Its outputs are logits for discrete actions, or else means followed by log deviations."""

    def __init__(
        self,
        spaces: dict[str, Any],
        hidden: Sequence[int],
        rates: Sequence[float],
        learns_rates: bool,
        scaled: bool,
        log_deviation: float = 0.0,
        foresight: float = 1.0,
    ) -> None:
        super().__init__()
        self.spaces, self.scaled, self.foresight = spaces, scaled, foresight
        self.is_discrete = "first" in spaces["actions"]
        widths = [spaces["observations"]["width"], *hidden, spaces["actions"]["width"]]
        self.layers = _Layers(widths, None if self.is_discrete else log_deviation)
        self.descent = Descent(rates, len(list(self.layers.parameters())), learns_rates)

    def start(self, tasks: int) -> Weights:
        return {name: w.expand(tasks, *w.shape) for name, w in self.layers.named_parameters()}

    def outputs(self, weights: Weights, observations: Tensor) -> Tensor:
        return vmap(self._outputs)(weights, observations)

    def adapted(self, weights: Weights, experience: Experience, step: int) -> Weights:
        def loss(
            weights: Weights, observations: Tensor, choices: Tensor, credits: Tensor
        ) -> Tensor:
            return -(
                self.log_chances(self._outputs(weights, observations), choices) * credits
            ).sum()

        return self.descent.step(
            weights, vmap(grad(loss))(weights, *vars(experience).values()), step
        )

    def choose(self, outputs: Tensor, noise: Tensor | None) -> Tensor:
        """Return the likeliest choices or, given standard normal noise, random ones."""
        if not self.is_discrete:
            means, log_deviations = outputs.chunk(2, dim=-1)
            return means if noise is None else means + log_deviations.exp() * noise
        if noise is not None:  # Gumbel's trick: the highest is then drawn as the softmax says.
            outputs = outputs - (-torch.special.log_ndtr(noise)).log()
        return nn.functional.one_hot(outputs.argmax(dim=-1), outputs.shape[-1]).to(outputs.dtype)

    def log_chances(self, outputs: Tensor, choices: Tensor) -> Tensor:
        """Up to a constant."""
        if self.is_discrete:
            return (outputs.log_softmax(dim=-1) * choices).sum(dim=-1)
        means, log_deviations = outputs.chunk(2, dim=-1)
        return -(((choices - means) / log_deviations.exp()).square() / 2 + log_deviations).sum(-1)

    def divergence(self, old: Tensor, new: Tensor) -> Tensor:
        """Kullback and Leibler's, of the new outputs from the old."""
        if self.is_discrete:
            return (old.softmax(-1) * (old.log_softmax(-1) - new.log_softmax(-1))).sum(dim=-1)
        (old_means, old_logs), (means, logs) = old.chunk(2, dim=-1), new.chunk(2, dim=-1)
        spreads = ((2 * old_logs).exp() + (old_means - means).square()) / (2 * logs).exp()
        return (logs - old_logs + (spreads - 1) / 2).sum(dim=-1)

    def _outputs(self, weights: Weights, observations: Tensor) -> Tensor:
        return functional_call(self.layers, weights, observations)


class _Layers(nn.Module):
    def __init__(self, widths: Sequence[int], log_deviation: float | None) -> None:
        super().__init__()
        self.means = perceptron(widths)
        self.log_deviations = (
            None
            if log_deviation is None
            else nn.Parameter(torch.full((widths[-1],), log_deviation))
        )

    def forward(self, observations: Tensor) -> Tensor:
        means = self.means(observations)
        if self.log_deviations is None:
            return means
        return torch.cat([means, self.log_deviations.clamp(-7, 3).expand_as(means)], dim=-1)
