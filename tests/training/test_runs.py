"""The loop, the run's folder and the command."""

import json
import multiprocessing
import os
import shutil
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from torch import nn

from handful import Classifier, DataError, ModelError, TrainingError, load, train
from handful.models.learned.assembly import copied
from handful.training import loop
from handful.training.request import Recipe
from handful.training.trainee import Measure, Trainee

from made_up import PETS, ROOT, glyphs, same_answers, write_classes

GLYPHS = glyphs(range(6), 6)
ASKED = [pictures[-1] for pictures in glyphs(range(6), 7).values()]
QUICK = {"backbone": "small", "size": 12, "steps": 12}


def weights_in(folder):
    return (folder / "encoder" / "weights.safetensors").read_bytes()


def press_ctrl_c_at(step, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C.
    note = loop._note_step

    def noting(standing, *rest):
        note(standing, *rest)
        if standing.step == step:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(loop, "_note_step", noting)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("matching", {}),
        ("siamese", {"recipe": "dense", "backbone": None}),
        ("prototypical", {"recipe": "paper", "backbone": None, "size": 16}),
        ("metafgnet", {"auxiliary": glyphs(range(10, 14), 4)}),
    ],
)
def test_a_stopped_run_ends_exactly_as_an_unbroken_one(method, settings, tmp_path, monkeypatch):
    settings = QUICK | settings
    train(method, GLYPHS, tmp_path / "whole", **settings)
    press_ctrl_c_at(7, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train(method, GLYPHS, tmp_path / "broken", **settings)
    with pytest.raises(ModelError, match="training was stopped"):
        Classifier(GLYPHS, encoder=tmp_path / "broken")
    with pytest.raises(DataError, match="holds a stopped run"):
        train(method, GLYPHS, tmp_path / "broken", **settings)
    with pytest.raises(DataError, match="other data or settings"):
        train(method, glyphs(range(6), 5), tmp_path / "broken", resume=True, **settings)
    # Starting afresh would meet the Ctrl-C again.
    train(method, GLYPHS, tmp_path / "broken", resume=True, **settings)
    assert weights_in(tmp_path / "broken") == weights_in(tmp_path / "whole")
    assert not (tmp_path / "broken" / "checkpoint.safetensors").exists()


def test_only_the_seed_and_the_data_decide_a_run(tmp_path):
    before = torch.get_rng_state()
    shuffled = {name: pictures[::-1] for name, pictures in reversed(GLYPHS.items())}
    for name, data, seed in (("a", GLYPHS, 3), ("b", shuffled, 3), ("c", GLYPHS, 4)):
        train("triplet", data, tmp_path / name, seed=seed, **QUICK)
    assert weights_in(tmp_path / "a") == weights_in(tmp_path / "b") != weights_in(tmp_path / "c")
    assert torch.get_rng_state().equal(before)


class Scripted(Trainee):
    """Its validation scores are given, and it notes its weights at each."""

    def __init__(self, scores, error=0.0, steps=None):
        super().__init__(Recipe(optimiser="adam"), steps or 8 * len(scores), "")
        self.weight, self.scores, self.error, self.seen = (
            nn.Parameter(torch.ones(1)),
            scores,
            error,
            [],
        )

    def loss(self, random, done):
        return self.weight.sum(), self.weight.sum()

    def validate(self):
        self.seen.append(copied(self.state_dict()))
        return Measure(0.0, self.scores[len(self.seen) - 1], self.error)


@pytest.mark.parametrize(("error", "kept"), [(0, 1), (0.06, 2)])
def test_the_best_checkpoint_is_kept_or_the_latest_within_noise_of_it(error, kept, tmp_path):
    trainee = Scripted([0.5, 0.9, 0.85, 0.8], error)
    standing = loop.run(trainee, tmp_path / "checkpoint", "", 0, float("inf"))
    assert standing.best_step == 8 * (kept + 1)
    assert trainee.weight.equal(trainee.seen[kept]["weight"])


def test_a_time_budget_ends_the_run_and_checkpoints_come_unasked(tmp_path, monkeypatch):
    trainee, clock = Scripted([0.5] * 20, steps=10**6), SimpleNamespace(steps=0)
    trainee.weight.register_hook(lambda _: setattr(clock, "steps", clock.steps + 1))
    # A step takes a second, and validating takes five.
    clock.monotonic = lambda: clock.steps + 5 * len(trainee.seen)
    monkeypatch.setattr(loop, "time", clock)
    standing = loop.run(trainee, tmp_path / "checkpoint", "", 0, 100)
    assert (standing.step, standing.best_step, len(trainee.seen)) == (90, 90, 3)
    assert (tmp_path / "checkpoint").is_file()  # What a kill would leave.


class Exploding(nn.Module):
    def forward(self, queries, support, members):
        return queries @ support.mT @ members / 0


def test_divergence_stops_the_run_and_leaves_the_earlier_encoder(tmp_path):
    train("triplet", GLYPHS, tmp_path, **QUICK)
    earlier = weights_in(tmp_path)
    with pytest.raises(TrainingError, match="diverged: at step 1 the loss is nan"):
        train(Exploding(), GLYPHS, tmp_path, force=True, **QUICK)
    assert weights_in(tmp_path) == earlier


@pytest.fixture
def saved(tmp_path):
    train("siamese", GLYPHS, tmp_path / "run", **QUICK)
    model = Classifier(GLYPHS, encoder=tmp_path / "run")
    shutil.rmtree(tmp_path / "run")
    model.save(tmp_path / "model.handful")
    return model, tmp_path / "model.handful"


def test_a_saved_model_needs_neither_the_folder_nor_the_cache(saved, tmp_path, monkeypatch):
    model, file = saved
    expected = model.predict(ASKED)
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path / "another machine"))
    loaded = load(file)
    same_answers(loaded.predict(ASKED), expected)
    loaded.add(glyphs([50], 2))
    loaded.save(file)
    assert load(file).info()["encoder"] == "trained siamese"
    assert str(tmp_path.parent).encode() not in file.read_bytes()


def test_an_altered_encoder_in_a_file_is_refused_and_writes_nothing(saved, tmp_path, monkeypatch):
    with zipfile.ZipFile(saved[1], "a") as archive:
        archive.writestr("encoder/../../../escaped", "x")
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path / "cache"))
    with pytest.raises(ModelError, match="not those that were saved"):
        load(saved[1])
    assert not list(tmp_path.rglob("escaped"))


def test_files_of_format_2_open_whole():
    model = load(ROOT / "tests" / "files" / "format-2-trained.handful")
    assert model.info()["classes"] == {"g0": 2, "g1": 2, "g2": 2}
    assert [result.best for result in model.predict(ASKED[:3])] == ["g0", "g1", "g2"]


def best_of(model):
    return [result.best for result in model.predict(ASKED)]


def test_an_adapting_model_serves_threads_and_forks(tmp_path, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)  # With one, there is no pool for a fork to break.
    encoder = train("maml", GLYPHS, tmp_path, recipe="paper", size=12, steps=2)
    model = Classifier(GLYPHS, encoder=encoder)
    serial = model.predict(ASKED)
    with ThreadPoolExecutor(6) as pool:
        same_answers(list(pool.map(model.predict, ASKED)), serial)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(best_of, [model]).get(60) == [result.best for result in serial]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shots": 6}, "The class 'g0' has 6 examples and needs 7"),
        ({"ways": 9}, "9-way episodes need 9 classes to train on, and there are 6"),
        ({"data": glyphs([0])}, "Training takes 2 classes, not 1: 'g0'"),
        ({"method": "protonet"}, "no method named 'protonet'. Choose from 'siamese'"),
        ({"recipe": "dense"}, "no recipe named 'dense'. Choose from 'default', 'paper'"),
        ({"backbone": "conv5"}, "no backbone named 'conv5'"),
        ({"mining": "all"}, "--mining .* does not apply to prototypical"),
        ({"method": "metafgnet"}, "give --auxiliary"),
        ({"method": "tars", "size": None}, "tars learns texts"),
        ({"data": PETS, "size": None}, "'small' cannot take texts"),
        ({"minutes": 0}, "Minutes must be above 0"),
        ({"steps": 0}, "Steps must be at least 1"),
        ({"hold_out": "rows"}, "no hold-out named 'rows'"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(settings, message, tmp_path):
    with pytest.raises(DataError, match=message):
        train(
            **{"method": "prototypical", "data": GLYPHS} | QUICK | settings, output=tmp_path / "x"
        )
    assert not (tmp_path / "x").exists()


def test_the_command_trains_and_every_other_command_takes_its_folder(command, tmp_path):
    write_classes(tmp_path / "old", GLYPHS)
    write_classes(tmp_path / "new", glyphs(range(10, 16), 4))
    training = ["train", "siamese", "old", "--backbone", "small", "--size", 12, "--steps", 12, "-o"]
    outcome = command(*training, "run", "--format", "jsonl")
    assert json.loads(outcome.out)["steps"] == 12
    assert "held out: loss" in outcome.err
    assert Image.open("run/training.png").width > 500
    for arguments in (
        ["classify", "new/g10/0.png", "--examples", "new"],
        ["learn", "new", "-o", "new.handful"],
        ["verify", "new/g10/0.png", "new/g10/1.png", "--examples", "new", "--plot", "pair.png"],
        ["evaluate", "new"],
    ):
        assert command(*arguments, "--encoder", "run").status == 0
    for arguments in (["check", "new.handful"], ["suggest", "new.handful", "old"]):
        assert command(*arguments).status == 0

    for folder, message in (
        ("run", "holds a trained encoder"),
        ("new", "holds other files"),
        ("old/run", "lies within the data"),
        ("new.handful", "this is a file"),
    ):
        refused = command(*training, folder)
        assert (refused.status, message in refused.err) == (2, True)
    assert command(*training, "new", "--force").status == 2
    assert command(*training, "run", "--force").status == 0
