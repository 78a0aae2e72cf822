"""Each loss and gradient against the slow, obvious way. Axes differ in size, so a swap shows."""

import math
from itertools import permutations, product
from statistics import fmean

import numpy as np
import pytest
import torch
from torch import nn

from handful.core import rules
from handful.models.learned.acting import Actor, Experience
from handful.models.learned.adapting import AdaptingClassifier, AdaptingCurve
from handful.models.learned.heads import FullContext, SiameseUnit
from handful.models.learned.layers import NETWORKS
from handful.training.episodic import episode_loss, episodes_in
from handful.training.metafgnet import selection_scores
from handful.training.reading_labels import negative_chances
from handful.training.siamese import contrastive_loss, pair_loss
from handful.training.tars import tars_loss
from handful.training.triplet import MININGS, triplet_loss
from handful.training.trust_region import MOST_DRIFT, trust_region_step

WAYS, EACH = 3, 4


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def normal(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def sigmoid(odds):
    return 1 / (1 + math.exp(-odds))


def plain_episode_loss(vectors, shots, turns, weigh):
    """`weigh(query, examples)` gives a class's weight before they are scaled to sum to one."""
    terms = []
    for turn, own in product(range(turns), range(WAYS)):
        taken = range(turn * shots, (turn + 1) * shots)
        for query in (vectors[own, at] for at in range(EACH) if at not in taken):
            weights = [weigh(query, rows[list(taken)]) for rows in vectors]
            terms.append(-math.log(weights[own] / sum(weights)))
    return fmean(terms)


@pytest.mark.parametrize(("shots", "turns"), [(1, 4), (2, 2), (3, 1)])
def test_the_prototypical_and_matching_losses(shots, turns):
    def near_mean(query, examples):
        return math.exp(-(math.dist(query, sum(examples) / len(examples)) ** 2))

    def attention(query, examples):
        return sum(math.exp(query @ each / query.norm() / each.norm()) for each in examples)

    vectors = normal(WAYS, EACH, 5)
    *episodes, targets = episodes_in(vectors, shots, turns)
    for logits, weigh in (
        (rules.prototypes(*episodes), near_mean),
        (rules.matching(*episodes, sharpness=1), attention),
    ):
        expected = plain_episode_loss(vectors, shots, turns, weigh)
        assert episode_loss(logits, targets)[0].item() == pytest.approx(expected)


@torch.no_grad()
def test_full_context_follows_the_papers_appendix_query_by_query():
    head, support, queries = FullContext(5, None).double(), normal(3, 5), normal(4, 5)
    context = head.across(support)[0]
    examples = support + context[:, :5] + context[:, 5:]
    found = head(queries[None], support[None], torch.eye(3).double()[None])[0]
    for query, logs in zip(queries, found, strict=True):
        hidden, cell = query, torch.zeros_like(query)
        for _ in range(2):
            read = sum(a * e for a, e in zip((examples @ hidden).softmax(0), examples, strict=True))
            change, cell = head.reader(torch.cat([query, read]), (hidden, cell))
            hidden = query + change
        assert torch.allclose(logs, torch.cosine_similarity(examples, hidden[None]).log_softmax(0))


@pytest.mark.parametrize("mining", MININGS)
def test_the_triplet_loss(mining):
    vectors, margin, hinges = normal(WAYS, EACH, 5) / 2, 0.9, []
    for own, anchor in product(range(WAYS), range(EACH)):
        gaps = [[math.dist(vectors[own, anchor], v) ** 2 for v in rows] for rows in vectors]
        pairs = [
            (gaps[own][positive], far)
            for positive, other in product(range(EACH), range(WAYS))
            for far in gaps[other]
            if positive != anchor and other != own
        ]
        if mining == "hardest":
            hinges.append(max(0, *(near - far + margin for near, far in pairs)))
        else:
            wanted = [(near, far) for near, far in pairs if mining == "all" or far > near]
            hinges += [near - far + margin for near, far in wanted if near + margin > far]
    assert triplet_loss(vectors, mining, margin).item() == pytest.approx(fmean(hinges))


def test_the_pair_losses():
    alike, unlike = normal(3).abs(), normal(7).abs()
    pushes = [max(1 - distance, 0) ** 2 / 2 for distance in unlike.tolist()]
    expected = (fmean(distance**2 / 2 for distance in alike.tolist()) + fmean(pushes)) / 2
    assert contrastive_loss(alike, unlike).item() == pytest.approx(expected)

    yes, no = [-math.log(sigmoid(x)) for x in alike], [-math.log(1 - sigmoid(x)) for x in unlike]
    for emphasis in (0, 0.5):
        expected = (fmean(yes) + fmean(no, [math.exp(emphasis * x) for x in unlike])) / 2
        assert pair_loss(alike, unlike, emphasis).item() == pytest.approx(expected)
    is_true = torch.arange(10) < 3
    assert tars_loss(torch.cat([alike, unlike]), is_true).item() == pytest.approx(fmean(yes + no))


@torch.no_grad()
def test_the_siamese_unit_weighs_absolute_differences_of_either_sign():
    head, vectors = SiameseUnit(5, squared=False).double(), normal(3, 5)
    head.weights.copy_(normal(5))
    for a, b in permutations(range(3), 2):
        expected = head.bias - (head.weights * (vectors[a] - vectors[b]).abs()).sum()
        assert head.odds(vectors, vectors)[a, b].item() == pytest.approx(expected.item())
    assert head.similarity(vectors, vectors).diagonal().tolist() == pytest.approx([1] * 3)


def test_the_contrastive_network_has_the_published_size():
    assert sum(w.numel() for w in NETWORKS["widening"]([1, 28, 28]).parameters()) == 91_584


def slopes_by_finite_differences(loss, weight, step=1e-6):
    slopes = []
    with torch.no_grad():
        for number in weight.view(-1):
            sides = []
            for change in (step, -2 * step):
                number += change
                sides.append(loss().item())
            number += step
            slopes.append((sides[0] - sides[1]) / (2 * step))
    return torch.tensor(slopes, dtype=torch.float64).view_as(weight)


def classes_task(whole):
    layers = nn.Sequential(nn.Linear(5, 6), nn.Tanh()) if whole else None
    model = AdaptingClassifier(6 if whole else 5, 2, 4, [0.7, 0.4], True, layers).double()
    *episodes, targets = episodes_in(normal(WAYS, EACH, 5), 2, 2)
    return model, lambda: episode_loss(model(*episodes), targets)[0]


def curve_task():
    model = AdaptingCurve([2, 4], True, [0.3, 0.2], True).double()
    queries, support, shares = normal(3, 6, 2), normal(3, 5, 3), torch.full((3, 5), 0.2)
    return model, lambda: model(queries, support, shares).square().mean()


def control_task():
    spaces = {"observations": {"width": 3}, "actions": {"width": 2}}
    model = Actor(spaces, [4], [0.1], True, False).double()
    lived, later = Experience(normal(2, 7, 3), normal(2, 7, 2), normal(2, 7)), normal(2, 5, 3)
    return model, lambda: model.outputs(model.adapted(model.start(2), lived, 0), later).sin().sum()


@pytest.mark.parametrize(
    "task", [lambda: classes_task(True), lambda: classes_task(False), curve_task, control_task]
)
def test_mamls_gradient_matches_finite_differences_and_first_order_does_not(task):
    model, loss = task()
    weights = list(model.parameters())
    expected = [slopes_by_finite_differences(loss, weight) for weight in weights]

    def matches():
        found = torch.autograd.grad(loss(), weights)
        return all(torch.allclose(*pair, atol=1e-6) for pair in zip(found, expected, strict=True))

    assert matches()
    model.descent.first_order = True
    assert not matches()


def test_first_order_maml_is_the_gradient_at_the_end_of_plain_sgd():
    model = AdaptingCurve([2, 4], False, [0.1] * 3, False).double()
    queries, support = normal(6, 2), normal(5, 3)
    model.descent.first_order = True
    found = model(queries[None], support[None], torch.full((1, 5), 0.2)).sum()
    slopes = torch.autograd.grad(found, list(model.layers.parameters()))

    plain = torch.optim.SGD(model.layers.parameters(), 0.1)
    for _ in range(3):
        nn.functional.mse_loss(model.layers(support[:, :2])[:, 0], support[:, 2]).backward()
        plain.step()
        plain.zero_grad()
    model.layers(queries).sum().backward()
    for slope, weight in zip(slopes, model.layers.parameters(), strict=True):
        assert torch.allclose(slope, weight.grad, atol=1e-6)


def test_the_selection_score():
    auxiliary, target = normal(6, 5), normal(6, 3)
    expected = []
    for others, own in zip(auxiliary.tolist(), target.tolist(), strict=True):
        length = math.hypot(*(max(logit, 0) for logit in others + own))
        expected.append(sum(max(logit, 0) for logit in own) / length if length else 0)
    assert selection_scores(auxiliary, target).tolist() == pytest.approx(expected)


def test_tars_draws_similar_labels_most_and_never_the_true_one():
    chances = negative_chances(np.array([[1, 0], [0.9, 0.1], [0.5, 0.5], [0, 1]]))
    assert chances[0, 1] > chances[0, 2] > chances[0, 3] > chances[0, 0] == 0
    assert chances.sum(axis=1) == pytest.approx(1)


def test_a_trust_region_step_follows_the_natural_gradient_to_its_limit():
    weight, curvature = nn.Parameter(torch.zeros(2)), torch.tensor([1.0, 100.0])

    def measure():
        return weight.sum(), (curvature * weight**2).sum() / 2

    trust_region_step([weight], *measure(), measure)
    assert (weight[0] / weight[1]).item() == pytest.approx(100, rel=1e-2)
    assert 0.6 * MOST_DRIFT < measure()[1] < MOST_DRIFT
    assert measure()[0] < 0
