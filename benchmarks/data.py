"""The public data sets, and seeded draws from them. Peers use it too, so it imports no handful."""

import csv
import os
import random
import zipfile
from collections import defaultdict
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
DATA = Path(os.environ.get("HANDFUL_DATA", HERE.parent.parent / "shared" / "data"))
CACHE = HERE / ".cache"

FOUR_PICTURE_SETS = ["plantvillage", "grocery", "neu_steel_defects", "cub_birds"]


@cache
def texts(name, split):
    """Return (text, label) rows in a fixed shuffled order."""
    with (DATA / "text" / name / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    random.Random(0).shuffle(rows)
    return rows


@cache
def pictures(name, archive=None):
    """Return (path, label) rows in a fixed shuffled order, unpacking the set the first time."""
    folder = CACHE / "pictures" / (archive or name)
    if not folder.exists():
        with zipfile.ZipFile(DATA / "images" / name / f"{archive or name}.zip") as packed:
            packed.extractall(folder)
    rows = [(path, path.parent.name) for path in sorted(folder.glob("*/*"))]
    random.Random(0).shuffle(rows)
    return rows


def is_pictures(name):
    return (DATA / "images" / name).is_dir()


def split_labels(label):
    return [part for part in label.split("|") if part]


def classes(rows):
    return sorted({part for _, label in rows for part in split_labels(label)})


def draw(rows, shots, seed):
    """Return rows until each class has its `shots`: one number, or a number for each class."""
    order = random.Random(seed).sample(rows, len(rows))
    drawn, counts = [], defaultdict(int)
    for row in order:
        labels = split_labels(row[1])
        wanted = (shots[label] if isinstance(shots, dict) else shots for label in labels)
        if any(counts[label] < most for label, most in zip(labels, wanted, strict=True)):
            drawn.append(row)
            for label in labels:
                counts[label] += 1
    return drawn


def episode(name, shots, seed):
    """Return examples and test rows. A picture set's test rows are all that were not drawn."""
    if is_pictures(name):
        examples = draw(pictures(name), shots, seed)
        drawn = set(examples)
        return examples, [row for row in pictures(name) if row not in drawn]
    whole = name in ("banking77", "clinc150")
    return draw(texts(name, "train"), shots, seed), texts(name, "test")[: None if whole else 1000]


def training_rows(name):
    return pictures(name) if is_pictures(name) else texts(name, "train")
