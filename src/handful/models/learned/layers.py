"""The networks that are trained from scratch, each a function of its input's shape."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

Shape = Sequence[int]
"""(channels, height, width) for pictures, and (width,) for rows of numbers."""


class Standardised(nn.Module):
    """Flat rows in and out, around layers that get their own shape, centred and scaled."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, layers: nn.Module, shape: Shape, views: Sequence[int] = (0,)) -> None:
        super().__init__()
        self.layers, self.shape, self.views = layers, tuple(shape), views
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("deviation", torch.ones(()))

    def forward(self, rows: Tensor) -> Tensor:
        scaled = (rows - self.mean) / self.deviation
        return self.layers(scaled.reshape(-1, *self.shape)).flatten(1).to(scaled.dtype)

    def in_views(self, rows: Tensor) -> Tensor:
        """Return (rows, views, width): the outputs in each orientation that was trained on.

        Each is a second opinion from the same weights. Views 4 to 7 mirror the quarter turns.
        """
        if len(self.views) == 1:
            return self(rows)[:, None]
        pictures = rows.reshape(-1, *self.shape)
        turned = ((pictures.flip(3) if v >= 4 else pictures).rot90(v, (2, 3)) for v in self.views)
        return torch.stack([self(each) for each in turned], dim=1)


def small(shape: Shape) -> nn.Module:
    """The default. A strided first layer and early pooling make it quick on a CPU."""

    def block(before: int, after: int, pools: bool, size: int = 3, stride: int = 1) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(before, after, size, stride, size // 2, bias=False),
            nn.MaxPool2d(2, ceil_mode=True) if pools else nn.Identity(),
            nn.BatchNorm2d(after),
            nn.ReLU(inplace=True),
        )

    blocks = [block(shape[0], 32, False, size=5, stride=2), block(32, 64, True)]
    blocks += [block(64, 64, False), block(64, 128, True)]
    extra_halvings = max(math.ceil(math.log2(min(shape[1:]) / 48)), 0)
    blocks += [block(128, 128, True) for _ in range(extra_halvings)] + [block(128, 128, False)]
    body = nn.Sequential(*blocks, nn.Flatten())
    return nn.Sequential(
        body, nn.Linear(width_of(body, shape), 128, bias=False), nn.BatchNorm1d(128)
    )


def conv4(shape: Shape) -> nn.Module:
    """Four blocks of 64 filters: Vinyals et al. (2016) and Snell et al. (2017)."""
    return nn.Sequential(
        *(
            nn.Sequential(
                nn.Conv2d(before, 64, 3, padding=1, bias=False),
                nn.BatchNorm2d(64),
                nn.MaxPool2d(2),  # Before ReLU it gives the same, and leaves a quarter of the work.
                nn.ReLU(inplace=True),
            )
            for before in (shape[0], 64, 64, 64)
        )
    )


def strided(shape: Shape) -> nn.Module:
    """MAML's network (Finn et al. 2017), but normalised within each item and not over a batch."""
    return nn.Sequential(
        *(
            nn.Sequential(nn.Conv2d(before, 64, 3, 2, 1), nn.GroupNorm(1, 64), nn.ReLU())
            for before in (shape[0], 64, 64, 64)
        ),
        nn.AdaptiveAvgPool2d(1),
    )


def koch(shape: Shape) -> nn.Module:
    """Koch, Zemel and Salakhutdinov (2015), for pictures of 105 pixels a side."""
    body = nn.Sequential()
    for before, after, size in ((shape[0], 64, 10), (64, 128, 7), (128, 128, 4)):
        body.extend([nn.Conv2d(before, after, size), nn.MaxPool2d(2), nn.ReLU(inplace=True)])
    body.extend([nn.Conv2d(128, 256, 4), nn.ReLU(inplace=True), nn.Flatten()])
    return nn.Sequential(body, nn.Linear(width_of(body, shape), 4096), nn.Sigmoid())


def dense(shape: Shape) -> nn.Module:
    """Three ReLU layers of 128, with dropout after the first two."""
    first, second, third = (nn.Linear(before, 128) for before in (math.prod(shape), 128, 128))
    between = [nn.ReLU(), nn.Dropout(0.1)]
    return nn.Sequential(nn.Flatten(), first, *between, second, *between, third, nn.ReLU())


def widening(shape: Shape) -> nn.Module:
    """Layers of 64, 128 and 256: 91,584 parameters on MNIST."""
    return nn.Sequential(nn.Flatten(), perceptron([math.prod(shape), 64, 128, 256]))


def linear(shape: Shape) -> nn.Module:
    """The default for texts, whose inputs are their letter triples."""
    return nn.Sequential(nn.Flatten(), nn.Dropout(0.3), nn.Linear(math.prod(shape), 256))


def perceptron(widths: Sequence[int], bend: Callable[[], nn.Module] = nn.ReLU) -> nn.Module:
    layers = (nn.Linear(*pair) for pair in pairwise(widths))
    return nn.Sequential(*(each for layer in layers for each in (layer, bend())))[:-1]


def width_of(network: nn.Module, shape: Shape) -> int:
    """Return how many numbers a network gives for one input."""
    was_training = network.training
    with torch.no_grad():
        width = network.eval()(torch.zeros(2, *shape))[0].numel()
    network.train(was_training)
    return width


NETWORKS = {each.__name__: each for each in (small, conv4, strided, koch, dense, widening, linear)}
