import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as some
from PIL import Image

from handful.core.episodes import draw_episode, draw_triplets, rows_by_class
from handful.inputs.columns import Columns
from handful.training.distortion import NONE, USUAL, distort
from handful.training.material import Material, split
from handful.training.request import Recipe, Request
from handful.training.setting import prepare

from made_up import glyphs

SIZES = some.lists(some.integers(2, 30), min_size=4, max_size=12)


@given(SIZES)
def test_triplets_and_episodes_are_sound(sizes):
    classes, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    anchors, positives, negatives = draw_triplets(rows_by_class(classes), 50, random).T
    assert (anchors != positives).all()
    assert (classes[anchors] == classes[positives]).all()
    assert (classes[anchors] != classes[negatives]).all()
    for line in draw_episode(rows_by_class(classes), 3, 5, random):
        assert len(set(classes[line])) == 1
        assert len(set(line)) == min(5, sizes[classes[line[0]]])


def test_a_large_class_is_drawn_no_more_often():
    classes = np.repeat([0, 1, 2], [1000, 5, 5])
    drawn = draw_triplets(rows_by_class(classes), 3000, np.random.default_rng(0))
    assert np.bincount(classes[drawn].ravel()) == pytest.approx([3000] * 3, rel=0.08)


@given(SIZES, some.sampled_from(["classes", "items"]), some.integers(1, 3))
def test_a_split_loses_nothing_and_shares_nothing(sizes, held_out, group_size):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.arange(len(classes))
    material = Material([], None, rows, classes, list(map(str, sizes)), rows // group_size)
    sides = split(material, held_out, 0.2, 2, seed=0)
    assert sorted([*sides.training_rows, *sides.validation_rows]) == rows.tolist()
    assert min(map(len, sides.training.values())) >= 2
    units = classes if held_out == "classes" else material.groups
    assert not set(units[sides.training_rows]) & set(units[sides.validation_rows])


def test_without_distortion_the_eight_orientations_are_exact():
    picture = torch.arange(100.0).view(1, 1, 10, 10)
    found = distort(picture.expand(8, 1, 10, 10), np.arange(8), NONE, np.random.default_rng(0))
    expected = [
        each.rot90(k).tolist() for each in (picture[0, 0], picture[0, 0].T) for k in range(4)
    ]
    assert sorted(found[:, 0].round().tolist()) == sorted(expected)
    assert torch.allclose(found[0], picture[0], atol=1e-3)
    first, second = distort(
        picture.expand(2, 1, 10, 10), np.zeros(2, int), USUAL, np.random.default_rng(0)
    )
    assert not torch.allclose(first, second, atol=1)


def test_turned_letters_are_new_classes_and_turned_textures_are_not():
    def classes_made_of(data):
        request = Request(data, Columns(), "cpu", backbone="small")
        setting = prepare(request, {"default": Recipe()})
        return len(setting.by_class) / len(setting.split.training)

    def noise(level, seed):
        return np.random.default_rng([level, seed]).integers(0, 10 * level, (28, 28), np.uint8)

    textures = {f"t{n}": [Image.fromarray(noise(n, i)) for i in range(6)] for n in range(1, 25)}
    assert (classes_made_of(glyphs(range(24))), classes_made_of(textures)) == (8, 1)
