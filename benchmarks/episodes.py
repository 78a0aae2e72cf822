"""Seeded few-shot episodes from training rows, as arrays, for fitting the constants."""

import gzip
import io
import zipfile
from dataclasses import dataclass

import numpy as np
from PIL import Image

from benchmarks import data
from handful.core.arrays import unit
from handful.core.evidence import Evidence, Probes, Witness, fit_witness
from handful.core.lesson import Lesson
from handful.core.second_opinion import MOST_CLASSES
from handful.inputs.labels import in_words, is_meaningful
from handful.inputs.pictures import Picture
from handful.models import pair

# How many training rows of each class to draw episodes from.
TEXT_SETS = {
    "banking77": 28, "clinc150": 22, "huffpost": 50, "dbpedia14": 30, "ag_news": 80, "sst2": 150,
    "sst5": 70, "customer_reviews": 150, "trec": 60, "emotion": 60, "sib200_en": 50,
    "nlupp_hotels": 60, "nlupp_banking": 40, "go_emotions": 40,
}  # fmt: skip
PICTURE_SETS = dict.fromkeys(
    [*data.FOUR_PICTURE_SETS, "caltech101", "orl_faces", "signatures", "omniglot", "mnist"], 40
)
_QUERIES = 150


@dataclass
class Pool:
    name: str
    vectors: np.ndarray
    members: np.ndarray
    names: np.ndarray
    odds: np.ndarray | None

    @property
    def multi_label(self):
        return bool((self.members.sum(axis=1) != 1).any())


@dataclass
class Episode:
    source: str
    lesson: Lesson
    witness: Witness
    probes: Probes
    evidence: Evidence
    truth: np.ndarray
    example_odds: np.ndarray | None
    query_odds: np.ndarray | None


def load_pool(name, encoder):
    rows = data.draw(_rows(name), (TEXT_SETS | PICTURE_SETS)[name], seed=0)
    classes, items = data.classes(rows), [item for item, _ in rows]
    members = np.array([[c in data.split_labels(label) for c in classes] for _, label in rows])
    if encoder.kind == "picture":
        items = [Picture("", item).open() for item in items]
    vectors, words = encoder.encode(items), list(map(in_words, classes))
    names = np.zeros((len(classes), vectors.shape[1]), np.float32)
    if encoder.reads_names():
        names = encoder.encode_names(words) * np.array(list(map(is_meaningful, classes)))[:, None]
    odds = None
    if encoder.kind == "text" and len(classes) <= MOST_CLASSES:
        odds = pair.PairModel().log_odds(
            [item for item in items for _ in words], words * len(items), "auto"
        )
        odds = odds.reshape(members.shape)
    return Pool(name, vectors, members, names, odds)


def _rows(name):
    folder = data.DATA / "images" / name
    if name == "signatures":
        return data.pictures(name, "signatures_genuine")
    if name == "mnist":
        pixels, digits = (
            np.frombuffer(gzip.decompress((folder / file).read_bytes())[header:], np.uint8)
            for file, header in (
                ("train-images-idx3-ubyte.gz", 16),
                ("train-labels-idx1-ubyte.gz", 8),
            )
        )
        return list(zip(pixels.reshape(-1, 28, 28)[:250], map(str, digits), strict=False))
    if name == "omniglot":
        with zipfile.ZipFile(folder / "images_background.zip") as packed:
            files = sorted(file for file in packed.namelist() if file.endswith(".png"))[:240]
            return [(Image.open(io.BytesIO(packed.read(f))), f.split("/")[2][-2:]) for f in files]
    return data.training_rows(name)


def draw_episode(pool, shots, seed, constants, style="plain", named=True):
    """Return an episode, or None if the pool cannot supply it.

    `style` is "plain", "one class", "unseen" (some classes have no example) or "multi-label".
    Unless `named`, the classes have codes for names.
    """
    random = np.random.default_rng([seed, shots])
    usable = np.flatnonzero(pool.members.sum(axis=0) >= shots + 2)
    if not shots or style == "unseen":
        usable = usable[pool.names[usable].any(axis=1)]
    if len(usable) < 2:
        return None
    # Users bring anything from two classes to hundreds.
    ways = len(usable) if seed % 2 else round(np.exp(random.uniform(0.5, np.log(len(usable)))))
    classes = random.permutation(usable)[: 1 if style == "one class" else min(max(ways, 2), 80)]
    members, vectors = pool.members[:, classes], pool.vectors
    odds = None if pool.odds is None or not named else pool.odds[:, classes]

    taught = random.integers(1, len(classes)) if style == "unseen" else len(classes)
    order, drawn = random.permutation(len(vectors)), np.zeros(len(vectors), bool)
    for column in members.T[:taught]:
        drawn[order[column[order] & ~drawn[order]][: max(shots - (column & drawn).sum(), 0)]] = True
    examples = order[drawn[order]]
    asked = members.any(axis=1) | (style == "multi-label") & (random.random(len(order)) < 0.1)
    queries = order[(asked & ~drawn)[order]][:_QUERIES]

    sides = [
        (vectors[rows], members[rows], odds if odds is None else odds[rows])
        for rows in (examples, queries)
    ]
    if style == "multi-label" and not pool.multi_label:
        sides = [_mix(*side, random) for side in sides]
    (support, support_members, example_odds), (query_vectors, truth, query_odds) = sides
    lesson = Lesson(
        support,
        support_members,
        np.arange(len(support)),
        pool.names[classes] * named,
        np.zeros((len(classes), 0)),
        multi_label=style == "multi-label",
        rule="auto",
    )
    witness, probes = fit_witness(lesson, constants)
    evidence = witness.testify(lesson, query_vectors, query_vectors @ support.T)
    return Episode(pool.name, lesson, witness, probes, evidence, truth, example_odds, query_odds)


def _mix(vectors, members, odds, random):
    """Join half of the rows with another each, as a stand-in for items with two labels."""
    rows = np.arange(len(vectors))
    other = np.where(random.random(len(rows)) < 0.5, random.permutation(rows), rows)
    joined_odds = None if odds is None else np.maximum(odds, odds[other])
    return unit(vectors + vectors[other]), members | members[other], joined_odds
