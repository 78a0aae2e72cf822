import numpy as np
import pytest

from handful.core.arrays import unit
from handful.core.roc import roc_of
from handful.core.verification import fit_examiner, fit_metric, pair_scores, sample_of, similarities


def people(count, each, seed):
    """Identities whose items vary most along three directions, as faces do with the light."""
    random, identities = np.random.default_rng(seed), np.arange(count).repeat(each)
    vectors = random.normal(size=(count, 48))[identities] + random.normal(
        0, 0.6, (count * each, 48)
    )
    vectors[:, :3] += random.normal(0, 6, (count * each, 3))
    return unit(vectors + 4).astype(np.float32), identities


def scores(placed, identities):
    return pair_scores(placed, identities, np.eye(len(placed), dtype=bool))


def examiner_for(vectors, identities):
    return fit_examiner(vectors, identities, np.arange(len(vectors)), copy_distance=0.002)


def test_the_curve_matches_a_count_of_pairs():
    random = np.random.default_rng(0)
    alike, unlike = random.normal(1, 1, 70).round(1), random.normal(0, 1, 90).round(1)
    roc = roc_of(alike, unlike)
    wins = [(a > b) + (a == b) / 2 for a in alike for b in unlike]
    assert roc.auroc == pytest.approx(np.mean(wins))
    for cut in (-9, 0.5, 0.55, 9):
        assert roc.errors_at(cut) == pytest.approx((np.mean(unlike >= cut), np.mean(alike < cut)))
    assert roc_of(np.array([1, 3, 4, 5]), np.array([-1, 0, 0.5, 2])).equal_error_rate == 0.25


def test_the_metric_whitens_the_variance_within_identities():
    vectors, identities = people(12, 6, 0)
    means = np.stack([vectors[identities == i].mean(axis=0) for i in identities])
    within = (vectors - means).T @ (vectors - means)
    inverse = np.linalg.inv(np.eye(48) + within / (0.003 * np.trace(within)))
    offsets = vectors - vectors.mean(axis=0)
    products = offsets @ inverse @ offsets.T
    lengths = np.sqrt(np.diag(products))
    placed = fit_metric(vectors, identities).place(vectors)
    assert similarities(placed, placed) == pytest.approx(
        products / np.outer(lengths, lengths), abs=0.01
    )


def test_what_is_learned_carries_over_to_new_identities():
    vectors, identities = people(40, 5, 1)
    metric = examiner_for(*people(12, 6, 0)).metric
    assert roc_of(*scores(vectors, identities)).auroc < 0.85
    assert roc_of(*scores(metric.place(vectors), identities)).auroc > 0.97


@pytest.mark.parametrize("count", [4, 10, 40])
@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_false_accepts_among_new_identities_keep_to_the_rate(count, rate):
    vectors, identities = people(60, 3, 100)
    found = []
    for seed in range(8):
        examiner = examiner_for(*people(count, 4, seed))
        unlike = scores(examiner.metric.place(vectors), identities)[1]
        found.append(np.mean(unlike >= examiner.threshold(rate)))
    assert np.mean(found) < 1.5 * rate
    assert count < 40 or np.mean(found) > rate / 4


def test_chances_mean_what_they_say_for_new_identities():
    examiner, (vectors, identities) = examiner_for(*people(30, 5, 0)), people(60, 4, 1)
    alike, unlike = map(examiner.chance_alike, scores(examiner.metric.place(vectors), identities))
    said = np.mean([np.maximum(side, 1 - side).mean() for side in (alike, unlike)])
    assert said == pytest.approx(np.mean([np.mean(alike > 0.5), np.mean(unlike < 0.5)]), abs=0.04)


def test_two_things_unlike_any_example_are_not_thereby_alike():
    examiner = examiner_for(*people(20, 5, 0))
    placed = examiner.metric.place(unit(np.random.default_rng(0).normal(size=(30, 48))))
    assert scores(placed, np.arange(30))[1].max() < examiner.threshold(0.01)


def test_copies_do_not_count_as_matches():
    vectors, identities = people(8, 1, 0)
    assert len(examiner_for(vectors.repeat(3, axis=0), identities.repeat(3)).alike) == 0


def test_a_sample_of_many_rows_keeps_pairs():
    identities = np.random.default_rng(0).permutation([*range(5000), *range(100), *[7] * 9000])
    sizes = np.bincount(identities[sample_of(identities)])
    assert sizes.sum() == 1200
    assert sizes[:100].min() == 2
    assert sizes[7] == 4
