"""One timed trial, in a fresh process: `python -m benchmarks.training_trials NAME`.

It prints how often its work is done in a second. A peer gets one ready-made batch, while handful
draws each of its own from real data.
"""

import sys
import time
from unittest.mock import MagicMock

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks import data, training_data

CLASSES, EACH, WIDTH = 100, 20, 768


def rate(step, seconds=5):
    step()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        step()
        count += 1
    return count / (time.perf_counter() - start)


def handful_steps(method, source):
    from handful.inputs.columns import Columns
    from handful.training.hardware import keeping_freed_memory, prepared
    from handful.training.methods import METHODS
    from handful.training.optimisers import optimisers_for
    from handful.training.request import Request

    with prepared(torch.device("cpu"), 0), keeping_freed_memory():
        trainee = METHODS[method].prepare(Request(source, Columns(), "cpu", "paper")).train()
        optimisers, random = optimisers_for(trainee, trainee.recipe), np.random.default_rng(0)
        return rate(lambda: trainee.update(optimisers, random, 0))


def handful_prototypical():
    return handful_steps("prototypical", training_data.characters("test")[:2000])


def handful_maml_classes():
    return handful_steps("maml", training_data.characters("test")[:2000])


def handful_maml_sines():
    return handful_steps("maml", training_data.sine_table(1000, 15, seed=0))


def handful_evaluating():
    import handful

    vectors = np.random.default_rng(0).random((CLASSES * EACH, WIDTH), np.float32)

    class Precomputed:
        def encode(self, texts):
            return vectors[[int(text.split()[1]) for text in texts]]

    rows = [(f"row {row}", f"class {row // EACH}") for row in range(len(vectors))]
    return rate(lambda: handful.evaluate(rows, encoder=Precomputed(), rule="prototypes"))


def easyfsl_prototypes(*network):
    # easyfsl imports torchvision for its data sets and backbones, none of which is used here.
    for module in ("", ".datasets", ".transforms", ".models", ".models.resnet"):
        sys.modules.setdefault(f"torchvision{module}", MagicMock())
    from easyfsl.methods import PrototypicalNetworks

    return PrototypicalNetworks(*network)


def convolutions(block):
    return [layer for before in (1, 64, 64, 64) for layer in block(before)]


def peer_prototypical():
    def block(before):
        return nn.Conv2d(before, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2)

    model = easyfsl_prototypes(nn.Sequential(*convolutions(block), nn.Flatten()))
    optimiser, labels = torch.optim.Adam(model.parameters()), torch.arange(60)
    support, queries = torch.rand(360, 1, 28, 28).split([60, 300])

    def step():
        optimiser.zero_grad()
        model.process_support_set(support, labels)
        functional.cross_entropy(model(queries), labels.repeat(5)).backward()
        optimiser.step()

    return rate(step)


def peer_evaluating():
    model, vectors = easyfsl_prototypes(), torch.rand(CLASSES * EACH, WIDTH)
    from easyfsl.datasets import FeaturesDataset
    from easyfsl.samplers import TaskSampler
    from easyfsl.utils import evaluate

    # easyfsl passes an argument that torch's Sampler no longer takes.
    torch.utils.data.Sampler.__init__ = lambda self, data_source: None
    labels = [row // EACH for row in range(len(vectors))]

    def run():
        rows = FeaturesDataset(labels, vectors, list(map(str, range(CLASSES))))
        sampler = TaskSampler(rows, n_way=5, n_shot=1, n_query=15, n_tasks=1000)
        loader = torch.utils.data.DataLoader(
            rows, batch_sampler=sampler, collate_fn=sampler.episodic_collate_fn
        )
        evaluate(model, loader, "cpu", use_tqdm=False)

    return rate(run)


def higher_steps(network, loss, inner_rate, tasks, support, queries):
    from higher import innerloop_ctx

    inner = torch.optim.SGD(network.parameters(), inner_rate)
    outer = torch.optim.Adam(network.parameters())

    def step():
        outer.zero_grad()
        for _ in range(tasks):
            with innerloop_ctx(network, inner, copy_initial_weights=False) as (copy, descent):
                descent.step(loss(copy(support[0]), support[1]))
                loss(copy(queries[0]), queries[1]).backward()
        outer.step()

    return rate(step)


def peer_maml_classes():
    def block(before):
        return nn.Conv2d(before, 64, 3, 2, 1), nn.GroupNorm(1, 64), nn.ReLU()

    top = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 5)
    network = nn.Sequential(*convolutions(block), *top)
    sides = [(torch.rand(5, 1, 28, 28), torch.arange(5)) for _ in range(2)]
    return higher_steps(network, functional.cross_entropy, 0.4, 32, *sides)


def peer_maml_sines():
    layers = nn.Linear(1, 40), nn.ReLU(), nn.Linear(40, 40), nn.ReLU(), nn.Linear(40, 1)
    sides = torch.rand(2, 2, 5, 1)
    return higher_steps(nn.Sequential(*layers), functional.mse_loss, 0.01, 25, *sides)


def handful_adapting():
    import handful

    examples, start = data.episode("banking77", 5, seed=0)[0], time.perf_counter()
    handful.train("prototypical", examples, data.CACHE / "runs" / "timed", force=True)
    return 1 / (time.perf_counter() - start)


def peer_adapting():
    """SetFit takes about an hour, so a few of its steps are timed and the rest are inferred."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    from benchmarks.contenders import MPNET, SAVED

    examples, model = data.episode("banking77", 5, seed=0)[0], SetFitModel.from_pretrained(MPNET)
    rows = Dataset.from_list([{"text": text, "label": label} for text, label in examples])
    arguments = TrainingArguments(str(SAVED / "scratch"), num_iterations=20, save_strategy="no")
    steps, arguments.max_steps = 2 * 20 * len(rows) / arguments.embedding_batch_size, 20
    trainer = Trainer(model=model, args=arguments, train_dataset=rows)
    trainer.train()
    return trainer.st_trainer.state.log_history[-1]["train_steps_per_second"] / steps


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
