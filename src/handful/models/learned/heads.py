"""Rules with weights. Each is called as those of `core/rules.py` are, with an episode axis."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from handful.core import rules
from handful.core.arrays import squared_distances, unit


class Head(nn.Module):
    """In two steps, so that the work on the examples is done once for any number of queries."""

    def forward(self, queries: Tensor, support: Tensor, members: Tensor) -> Tensor:
        return self.score(queries, self.study(support, members))

    def study(self, support: Tensor, members: Tensor) -> Any:
        return support, members

    def score(self, queries: Tensor, studied: Any) -> Tensor:
        raise NotImplementedError


class Prototypes(Head):
    """Class means of vectors whose lengths matter, as Snell et al. (2017) train them."""

    def score(self, queries: Tensor, studied: Any) -> Tensor:
        return rules.prototypes(queries, *studied)


class SiameseUnit(Head):
    """One sigmoid unit on two vectors' differences: Koch, Zemel and Salakhutdinov (2015).

    The paper's differences are absolute. `squared` ones, of unit vectors, take one matrix product.
    """

    _SLOPE = 8.0

    def __init__(self, width: int, squared: bool) -> None:
        super().__init__()
        self.squared = squared
        self.weights = nn.Parameter(torch.full((width,), 1.0 if squared else width**-0.5))
        self.bias = nn.Parameter(torch.ones(()))

    def odds(self, first: Tensor, second: Tensor) -> Tensor:
        """Return (..., first, second) log-odds that two items are of one class."""
        if self.squared:
            gaps = squared_distances(unit(first) * self.weights, unit(second) * self.weights)
            return self._SLOPE * (self.bias - gaps)
        # A distance for the weights of each sign needs no (first, second, width) array.
        apart, together = (
            torch.cdist(first * weights, second * weights, p=1)
            for weights in (self.weights.relu(), (-self.weights).relu())
        )
        return self.bias - apart + together

    def similarity(self, first: Tensor, second: Tensor) -> Tensor:
        """Return the odds on a scale from -1 to 1: an item with itself is 1, and even odds 0."""
        most = self.bias * (self._SLOPE if self.squared else 1)
        return 2 ** (1 - (most - self.odds(first, second)).relu() / most.clamp(min=1e-3)) - 1

    def score(self, queries: Tensor, studied: Any) -> Tensor:
        support, members = studied
        return self.odds(queries, support) @ (members / members.sum(dim=-2, keepdim=True))


class FullContext(Head):
    """Matching with full context embeddings: Vinyals et al. (2016), arXiv:1606.04080, appendix A.

    In the paper, the context is added whole and the cosines are not scaled. With a `sharpness`,
    that is learned and so is the context's share, which starts small.
    """

    _READS = 2

    def __init__(self, width: int, sharpness: float | None) -> None:
        super().__init__()
        self.across = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.reader = nn.LSTMCell(2 * width, width)
        self.is_paper = sharpness is None
        learns = not self.is_paper
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(sharpness or 1)), learns)
        self.share = nn.Parameter(torch.tensor(0.1 if learns else 1.0), learns)

    def study(self, support: Tensor, members: Tensor) -> Any:
        support = self._scaled(support)
        forwards, backwards = self.across(support)[0].chunk(2, dim=-1)
        return support + self.share * (forwards + backwards), members

    def score(self, queries: Tensor, studied: Any) -> Tensor:
        support, members = studied
        hidden = queries = self._scaled(queries)
        cell = torch.zeros_like(queries).flatten(0, 1)
        for _ in range(self._READS):
            read = (hidden @ support.mT).softmax(dim=-1) @ support
            both = torch.cat([queries, read], dim=-1).flatten(0, 1)
            change, cell = self.reader(both, (hidden.flatten(0, 1), cell))
            hidden = queries + self.share * change.view_as(queries)
        return rules.matching(hidden, support, members, self.log_sharpness.exp().clamp(max=40))

    def _scaled(self, vectors: Tensor) -> Tensor:
        return vectors if self.is_paper else 4 * unit(vectors)
