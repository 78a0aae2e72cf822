import numpy as np
import pytest

from handful.core.judge import HeldOut, Verdicts
from handful.core.scouting import doubt_allowed, scouted

from made_up import Clusters


def verdicts(confidence, familiarity, example):
    confidence, familiarity = np.broadcast_arrays(confidence, familiarity)
    nearest = np.full((len(confidence), 1), example)
    chances = np.column_stack([confidence, 1 - confidence])
    return Verdicts(chances, familiarity.astype(float), nearest, nearest / 10)


def test_the_scouts_say_fades_out_with_no_jump():
    confidence, asked = np.linspace(0.7, 1, 301), []

    def ask(rows):
        asked.extend(rows)
        return verdicts(np.full(len(rows), 0.3), 0.4, example=2)

    found = scouted(verdicts(confidence, 0.9, example=1), 0.1, 0.5, ask)
    assert confidence[asked].max() == pytest.approx(0.9, abs=0.002)
    assert found.chances[[0, 100, 150, 300], 0] == pytest.approx([0.3, 0.3, 0.575, 1])
    assert np.abs(np.diff(found.chances[:, 0])).max() < 0.01
    assert (found.nearest[:, 0] == found.chances.argmax(axis=1) + 1).all()


@pytest.mark.parametrize(("familiarity", "floor"), [(0.4, 0.5), (0.7, 0.7)])
def test_a_scout_never_decides_what_it_finds_unfamiliar(familiarity, floor):
    found = scouted(verdicts([1.0], familiarity, 1), 0.1, floor, lambda _: verdicts([0.6], 0.2, 2))
    assert (found.chances[0, 0], found.familiarity[0]) == pytest.approx((0.6, 0.2))


@pytest.mark.parametrize(
    ("rows", "both", "allowed"), [(4, 0.8, 0.1), (4, 0.7, 0.1), (4, 0.9, 0.04), (0, 0.8, 0.02)]
)
def test_the_scout_must_be_surer_where_the_larger_network_mends_more(rows, both, allowed):
    lesson = Clusters(2).lesson([2, 2])
    held_out = (
        HeldOut(np.arange(rows), np.where(lesson.members, p, 1 - p)[:rows]) for p in (0.8, both)
    )
    assert doubt_allowed(0.1, lesson, *held_out) == pytest.approx(allowed)
