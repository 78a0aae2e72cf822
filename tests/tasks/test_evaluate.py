import gzip
import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from handful import Classifier, DataError, evaluate
from handful.core import rules
from handful.core.episodes import draw_episode, rows_by_class
from handful.evaluation.metrics import mean_and_margin
from handful.inputs.pictures import Picture
from handful.models import encoders

from made_up import PETS, Pixels, Words, swatch, write_swatches


class Noise(Words):
    def encode(self, items):
        return super().encode([f"w{zlib.crc32(item.encode())}" for item in items])


def write_idx(path, array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    path.write_bytes(gzip.compress(header + array.astype(np.uint8).tobytes()))


def test_an_episode_has_distinct_rows_and_favours_no_class():
    classes = np.random.default_rng(0).permutation(np.repeat(range(4), [3, 3, 3, 300]))
    by_class, random = rows_by_class(classes), np.random.default_rng(0)
    drawn = np.stack([draw_episode(by_class, 2, 3, random) for _ in range(400)])
    assert all(len(np.unique(episode)) == 6 for episode in drawn)
    assert (classes[drawn] == classes[drawn[..., :1]]).all()
    assert np.bincount(classes[drawn[..., 0]].ravel()) == pytest.approx([200] * 4, abs=30)


def test_the_margin_matches_a_worked_example():
    assert mean_and_margin(np.array([0.2, 0.4, 0.6, 0.8])) == pytest.approx((0.5, 0.4109), abs=1e-4)


def test_rules_and_encoders_meet_on_identical_episodes():
    def backwards(queries, support, members):
        return -rules.prototypes(queries, support, members)

    scores = evaluate(
        PETS, encoder=[Words(), Noise()], rule=["nearest", "prototypes", backwards], ways=2
    )
    nearest, prototypes, wrong, noise = scores[:4]
    assert nearest.accuracy > 0.85
    assert (prototypes.difference, prototypes.difference_margin) == (0, 0)  # Alike at one shot.
    assert (wrong.rule, wrong.accuracy) == ("backwards", pytest.approx(1 - nearest.accuracy))
    assert wrong.difference_margin == pytest.approx(2 * nearest.margin)
    assert (noise.encoder, noise.accuracy) == ("Noise", pytest.approx(0.5, abs=0.25))


def test_episodes_depend_on_the_seed_and_not_on_the_order():
    turned = {label: texts[::-1] for label, texts in reversed(PETS.items())}
    first, second, third = (
        evaluate(data, encoder=Words(), ways=3, episodes=50, seed=seed)
        for data, seed in ((PETS, 0), (turned, 0), (PETS, 1))
    )
    assert first == second != third


def test_names_count_only_when_asked_for():
    data = {
        n: [f"{n} " + " ".join(f"{n}{i}w{j}" for j in range(30)) for i in range(8)] for n in PETS
    }
    plain, named = (
        evaluate(data, encoder=Words(), ways=3, episodes=20, names=names)[0].accuracy
        for names in (False, True)
    )
    assert named > plain + 0.2


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"ways": 5}, "need 5 classes, and there are 3"),
        ({"shots": 4}, "'cat' has 4 examples and needs 5"),
        ({"shots": 2, "queries": 3}, "'cat' has 4 examples and needs 5"),
        ({"shots": 0}, "at least 1, not 0"),
        ({"rule": "pair"}, "no rule 'pair'"),
        ({"rule": lambda queries, support, members: queries}, "episodes, queries, classes"),
        ({"encoder": "pixels"}, "takes pictures"),
    ],
)
def test_an_impossible_request_is_named(choices, message):
    with pytest.raises(DataError, match=message):
        evaluate(PETS, **{"encoder": Words(), "ways": 3} | choices)


def test_the_command_prints_a_line_for_each_choice(command):
    write_swatches(Path("colours"), 4)
    line = ["evaluate", "colours", "--encoder", "pixels", "--ways", "3", "--episodes", "20"]
    outcome = command(*line, "--rule", "nearest", "--rule", "ridge", "--format", "jsonl")
    found = [json.loads(each) for each in outcome.out.splitlines()]
    assert [(each["rule"], each["accuracy"]) for each in found] == [("nearest", 1), ("ridge", 1)]
    assert "100.0% ± 0.0" in command(*line).out


def test_idx_files_are_read_with_their_labels(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (4, 5, 7))
    path, labels = (tmp_path / f"t-{n}-ubyte.gz" for n in ("images-idx3", "labels-idx1"))
    write_idx(path, pictures)
    with pytest.raises(DataError, match="not beside it"):
        Classifier(path)
    write_idx(labels, np.array([3, 3, 8]))
    with pytest.raises(DataError, match=r"4 pictures, but .* 3 labels"):
        Classifier(path)
    write_idx(labels, np.array([3, 3, 8, 3]))
    (eight,) = [e for e in Classifier(path, encoder=Pixels()).examples if e.labels == ("8",)]
    assert (np.asarray(eight.item.open())[..., 0] == pictures[2]).all()
    with pytest.raises(DataError, match=r"Give one of them.*t-images"):
        Classifier(tmp_path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DataError, match="not a whole idx file"):
        Classifier(path)


def test_in_omniglots_layout_each_character_is_a_class(tmp_path):
    for seed, name in enumerate(["Greek/character01", "Greek/character02", "Latin/character01"]):
        (tmp_path / name).mkdir(parents=True)
        swatch("red", seed).save(tmp_path / name / "1.png")
    assert sorted(Classifier(tmp_path, encoder=Pixels()).labels) == [
        "Greek/character01",
        "Greek/character02",
        "Latin/character01",
    ]


def test_one_neighbour_on_pixels_gets_76_of_omniglots_400_runs(shared_data):
    right = 0
    with zipfile.ZipFile(shared_data / "images" / "omniglot" / "all_runs.zip") as runs:
        for run in range(1, 21):
            names = runs.read(f"run{run:02}/class_labels.txt").decode().split()
            pictures = [Picture(name, Image.open(io.BytesIO(runs.read(name)))) for name in names]
            vectors = encoders.Pixels(pictures).encode([picture.open() for picture in pictures])
            order = np.argsort(names[1::2])  # A tie goes to the first class.
            scores = rules.nearest(vectors[::2], vectors[1::2][order], np.eye(20))
            right += np.count_nonzero(order[scores.argmax(axis=1)] == np.arange(20))
    assert right == 76
