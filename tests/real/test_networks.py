"""The pretrained networks. Each reference was computed by transformers alone, in float32."""

import numpy as np
import pytest

from handful.inputs.pictures import Picture
from handful.models import pair
from handful.models.catalogue import CATALOGUE
from handful.models.graphs import graph

from made_up import ROOT

pytestmark = pytest.mark.real

TEXT = "The parcel has not arrived."
REFERENCES = {
    ("mpnet", "text"): [0.0799, 0.0097, 0.0051, 0.0771, -0.0446, -0.0051],
    ("minilm", "text"): [0.004, 0.0254, 0.0236, 0.0029, 0.0453, -0.041],
    ("multilingual", "text"): [0.0676, -0.0083, -0.0012, -0.044, 0.0705, -0.0741],
    ("siglip", "picture"): [-0.0086, -0.0053, -0.0349, 0.0071, -0.0171, 0.0187],
    ("siglip", "names"): [-0.0057, -0.0138, -0.03, 0.0303, -0.0383, 0.0153],
    ("dinov2", "picture"): [-0.1011, 0.0144, -0.0231, 0.0349, -0.0028, 0.0264],
}


def test_every_network_has_a_reference():
    assert {name for name, _ in REFERENCES} == set(CATALOGUE)


@pytest.mark.parametrize(("name", "job"), REFERENCES)
def test_a_network_gives_its_reference_vector(name, job):
    network = graph(CATALOGUE[name], job, "auto")
    leaf = Picture("", ROOT / "examples" / "new_leaves" / "rust.jpg").open()
    final = (network.look([leaf]) if job == "picture" else network.read([TEXT]))[0]
    assert final[0, :6] == pytest.approx(np.array(REFERENCES[name, job]), abs=0.005)


def test_the_pair_model_gives_its_reference_odds():
    found = pair.PairModel().log_odds([TEXT] * 2, ["delivery", "sports"], "auto")
    assert found == pytest.approx(np.array([2.857, -10.044]), abs=0.4)
