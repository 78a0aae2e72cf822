"""One timed trial of a peer, in its own environment: `python -m benchmarks.training_peers NAME`.

Each does the work that `training_speed.py` gives handful, and prints how often it does so a second.
"""

import sys
import time
from unittest.mock import MagicMock

import torch
from torch import nn
from torch.nn import functional

# easyfsl imports torchvision for its data sets and backbones, none of which is used here.
for module in ("", ".datasets", ".transforms", ".models", ".models.resnet"):
    sys.modules.setdefault(f"torchvision{module}", MagicMock())


def rate(step, seconds=8):
    step()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        step()
        count += 1
    return count / (time.perf_counter() - start)


def convolutions(block):
    return [layer for before in (1, 64, 64, 64) for layer in block(before)]


def prototypical():
    """60 ways, with one shot and five queries. The batch is ready made, which favours the peer."""
    from easyfsl.methods import PrototypicalNetworks

    def block(before):
        return nn.Conv2d(before, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2)

    model = PrototypicalNetworks(nn.Sequential(*convolutions(block), nn.Flatten()))
    optimiser = torch.optim.Adam(model.parameters())
    support, queries, labels = (
        torch.rand(60, 1, 28, 28),
        torch.rand(300, 1, 28, 28),
        torch.arange(60),
    )

    def step():
        optimiser.zero_grad()
        model.process_support_set(support, labels)
        functional.cross_entropy(model(queries), labels.repeat(5)).backward()
        optimiser.step()

    return rate(step)


def evaluating():
    """1,000 episodes of 5 ways, 1 shot and 15 queries, among 2,000 vectors of 768 numbers."""
    from easyfsl.datasets import FeaturesDataset
    from easyfsl.methods import PrototypicalNetworks
    from easyfsl.samplers import TaskSampler
    from easyfsl.utils import evaluate

    def run():
        vectors = FeaturesDataset([row // 20 for row in range(2000)], torch.rand(2000, 768))
        sampler = TaskSampler(vectors, 5, 1, 15, 1000)
        loader = torch.utils.data.DataLoader(
            vectors, batch_sampler=sampler, collate_fn=sampler.episodic_collate_fn
        )
        evaluate(PrototypicalNetworks(), loader, "cpu", use_tqdm=False)

    return rate(run, 3)


def meta_rate(network, loss, inner_rate, tasks, support, queries):
    import higher

    inner, outer = (
        torch.optim.SGD(network.parameters(), inner_rate),
        torch.optim.Adam(network.parameters()),
    )

    def step():
        outer.zero_grad()
        for _ in range(tasks):
            with higher.innerloop_ctx(network, inner, copy_initial_weights=False) as (
                copy,
                descent,
            ):
                descent.step(loss(copy(support[0]), support[1]))
                loss(copy(queries[0]), queries[1]).backward()
        outer.step()

    return rate(step)


def maml_classes():
    def block(before):
        return nn.Conv2d(before, 64, 3, 2, 1), nn.GroupNorm(1, 64), nn.ReLU()

    top = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 5)
    sides = [(torch.rand(5, 1, 28, 28), torch.arange(5)) for _ in range(2)]
    return meta_rate(
        nn.Sequential(*convolutions(block), *top), functional.cross_entropy, 0.4, 32, *sides
    )


def maml_sines():
    network = nn.Sequential(
        nn.Linear(1, 40), nn.ReLU(), nn.Linear(40, 40), nn.ReLU(), nn.Linear(40, 1)
    )
    return meta_rate(network, functional.mse_loss, 0.01, 25, *torch.rand(2, 2, 5, 1))


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
