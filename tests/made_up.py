"""Tiny encoders, networks and data, so that most tests need no download."""

import re
import zlib
from pathlib import Path

import numpy as np
import pandas
from PIL import Image, ImageDraw

from handful.core.arrays import unit
from handful.core.lesson import Lesson
from handful.models.catalogue import PRESETS
from handful.models.constants import constants_for

ROOT = Path(__file__).parent.parent
TEXT_CONSTANTS = constants_for(PRESETS["default"]["english"], "english")

PETS = {
    "cat": ["cat purrs softly", "the cat naps", "a cat and her kitten", "kitten purrs, cat meows"],
    "dog": ["dog barks loudly", "the dog fetches", "a dog and his puppy", "puppy barks, dog howls"],
    "fish": ["fish swims fast", "the fish dives", "a fish with fins", "fins flap, fish swims"],
}
PET_QUERIES = ["my cat purrs", "my dog barks", "my fish swims"]
COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


class Words:
    """A text is the sum of a fixed random vector for each word."""

    def __init__(self):
        self.seen = []

    def encode(self, items):
        self.seen += items
        return np.array([sum(map(self._word, re.findall(r"\w+|$", t.lower()))) for t in items])

    @staticmethod
    def _word(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=256) * (
            1 if word else 0.1
        )


class Pixels:
    def encode(self, items):
        return np.array([np.asarray(item.resize((4, 4)), float).ravel() - 100 for item in items])


def swatch(colour, seed=0, size=(24, 24)):
    blotches = np.random.default_rng(seed).normal(COLOURS[colour], 45, (4, 4, 3))
    return Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize(size)


def write_swatches(folder, count=3):
    for colour in COLOURS:
        (folder / colour).mkdir(parents=True)
        for seed in range(count):
            swatch(colour, seed).save(folder / colour / f"{seed}.png")
    return folder


def glyphs(classes, each=12):
    """Return {class: pictures} of strokes. The paper's shade varies, to mislead raw pixels."""
    found = {}
    for number in classes:
        corners = np.random.default_rng(number).uniform(3, 25, (5, 2))
        random, found[f"g{number}"] = np.random.default_rng([number, 1]), []
        for _ in range(each):
            picture = Image.new("L", (28, 28), int(random.integers(120, 256)))
            points = corners + random.normal(0, 0.6, corners.shape) + random.normal(0, 1, 2)
            ImageDraw.Draw(picture).line(points.ravel().tolist(), fill=0, width=2)
            found[f"g{number}"].append(picture)
    return found


def write_classes(folder, classes):
    for name, pictures in classes.items():
        (folder / name).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            picture.save(folder / name / f"{number}.png")
    return folder


def lines(tasks, rows=12, seed=0):
    """Return a table of straight lines, one a task, in units far from one."""
    random = np.random.default_rng(seed)
    slopes, levels = random.normal(0, [[3], [200]], (2, tasks))[..., None]
    load = random.uniform(100, 200, (tasks, rows))
    values = 5000 + levels + slopes * (load - 150) + random.normal(0, 5, load.shape)
    names = [f"sensor {task}" for task in range(tasks) for _ in range(rows)]
    return pandas.DataFrame({"task": names, "load": load.ravel(), "value": values.ravel()})


class Clusters:
    """Classes as clouds of unit vectors around random centres."""

    def __init__(self, classes, noise=1.0, dim=64, seed=0):
        self.random, self.noise = np.random.default_rng(seed), noise
        self.common = unit(self.random.normal(size=dim)) * 0.5
        self.centres = unit(self.random.normal(size=(classes, dim)))

    def draw(self, sizes):
        labels = self.random.permutation(np.repeat(np.arange(len(sizes)), sizes))
        scatter = unit(self.random.normal(size=(len(labels), len(self.common)))) * self.noise
        return unit(self.common + self.centres[labels] + scatter).astype(np.float32), labels

    def lesson(self, sizes, named=False, **fields):
        vectors, labels = self.draw(sizes)
        names = unit(self.centres + unit(self.random.normal(size=self.centres.shape)) * 0.7)
        defaults = {
            "vectors": vectors,
            "members": labels[:, None] == np.arange(len(self.centres)),
            "groups": np.arange(len(labels)),
            "names": (names * named).astype(np.float32),
            "attributes": np.zeros((len(self.centres), 0)),
        }
        return Lesson(**defaults | fields)


def same_answers(first, second, within=1e-4):
    assert [(r.label, r.best, r.labels) for r in first] == [
        (r.label, r.best, r.labels) for r in second
    ]
    for one, other in zip(first, second, strict=True):
        assert abs(one.confidence - other.confidence) <= within
        assert abs(one.familiarity - other.familiarity) <= within


def save_tiny_network(folder, family):
    """Write an untrained transformer of a few thousand weights, with a tokenizer if it reads."""
    import torch
    import transformers as hf

    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    if family == "dinov2":
        hf.Dinov2Model(hf.Dinov2Config(**size, image_size=28, patch_size=7)).save_pretrained(folder)
        return folder
    words = sorted(set(re.findall(r"\w+", str([PETS, PET_QUERIES]))))
    vocabulary = {
        w: i for i, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }
    hf.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    size |= {"vocab_size": len(vocabulary), "intermediate_size": 64, "max_position_embeddings": 34}
    if family == "bert":
        model = hf.BertModel(hf.BertConfig(**size))
        model.embeddings.word_embeddings.weight.data *= 30  # Words, not positions, should decide.
    else:
        config = hf.DebertaV2Config(
            **size,
            pooler_hidden_size=32,
            initializer_range=0.3,
            relative_attention=True,
            position_buckets=64,
            max_relative_positions=128,
            pos_att_type=["p2c", "c2p"],
            share_att_key=True,
            norm_rel_ebd="layer_norm",
            position_biased_input=False,
            id2label={0: "entailment", 1: "not_entailment"},
            label2id={"entailment": 0, "not_entailment": 1},
        )
        model = hf.DebertaV2ForSequenceClassification(config)
    model.save_pretrained(folder)
    return folder
