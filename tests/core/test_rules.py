import math
from collections import Counter

import numpy as np
import pytest
import torch

from handful.core import rules
from handful.core.arrays import unit

LABELS = [0, 0, 0, 1, 1, 2, 2]


@pytest.fixture
def episode():
    random = np.random.default_rng(0)
    # Axes differ in size so that a swapped axis shows.
    return unit(random.normal(size=(4, 5))), unit(random.normal(size=(7, 5))), np.eye(3)[LABELS]


def of_class(support, label):
    return [row for row, own in zip(support, LABELS, strict=True) if own == label]


def test_nearest_scores_the_closest_example_of_each_class(episode):
    queries, support, _ = episode
    plain = [
        [-(min(math.dist(q, s) for s in of_class(support, c)) ** 2) for c in range(3)]
        for q in queries
    ]
    assert rules.nearest(*episode) == pytest.approx(np.array(plain))


def test_nearest_takes_the_majority_and_breaks_ties_by_distance(episode):
    _, support, members = episode
    queries = unit(np.random.default_rng(1).normal(size=(50, 5)))
    expected = []
    for query in queries:
        order = sorted(range(7), key=lambda i, query=query: math.dist(query, support[i]))
        expected.append(Counter(LABELS[i] for i in order[:3]).most_common(1)[0][0])
    assert rules.nearest(queries, support, members, k=3).argmax(axis=1).tolist() == expected


def test_matching_sums_attention_within_each_class(episode):
    queries, support, _ = episode
    for query, found in zip(queries, rules.matching(*episode, sharpness=1), strict=True):
        masses = [sum(math.exp(query @ s) for s in of_class(support, c)) for c in range(3)]
        assert np.exp(found) == pytest.approx([mass / sum(masses) for mass in masses])


def test_prototypes_measure_to_class_means(episode):
    queries, support, _ = episode
    means = [np.mean(of_class(support, c), axis=0) for c in range(3)]
    plain = [[-(math.dist(query, mean) ** 2) for mean in means] for query in queries]
    assert rules.prototypes(*episode) == pytest.approx(np.array(plain))


def test_ridge_is_where_gradient_descent_ends(episode):
    queries, support, members = episode

    def gaussian(points):
        return np.array([[math.exp(-(math.dist(p, s) ** 2)) for s in support] for p in points])

    gram, weights = gaussian(support), np.zeros((7, 3))
    for _ in range(3000):
        weights -= 0.1 * (gram @ weights + 0.2 * weights - members)
    assert rules.ridge(*episode) == pytest.approx(gaussian(queries) @ weights)


@pytest.mark.parametrize("rule", [*rules.PLAIN_RULES.values(), rules.ridge])
def test_each_rule_takes_batches_of_tensors_and_passes_gradients(rule, episode):
    queries, support, members = (torch.tensor(np.stack([a, a[::-1]])) for a in episode)
    scores = rule(queries, support.requires_grad_(), members)
    assert scores[0].detach().numpy() == pytest.approx(rule(*episode))
    assert scores[1].detach().numpy() == pytest.approx(rule(*episode)[::-1])
    scores[..., 0].sum().backward()
    assert support.grad.abs().sum() > 0
