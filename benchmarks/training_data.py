"""The data of the classic papers' protocols."""

import gzip
import zipfile
from functools import cache

import numpy as np
from PIL import Image

from benchmarks import data

OMNIGLOT, MNIST = data.DATA / "images" / "omniglot", data.DATA / "images" / "mnist"


def unpacked(archive):
    folder = data.CACHE / "omniglot" / archive
    if not folder.exists():
        with zipfile.ZipFile(OMNIGLOT / f"{archive}.zip") as packed:
            packed.extractall(folder)
    return folder


@cache
def characters(side):
    """Return (path, character) rows of Vinyals' split: "trainval" or "test"."""
    lines = (OMNIGLOT / "splits" / "vinyals" / f"{side}.txt").read_text().split()
    wanted = {line.rpartition("/")[0] for line in lines}
    folders = map(unpacked, ("images_background", "images_evaluation"))
    files = sorted(file for folder in folders for file in folder.rglob("*.png"))
    return [(file, name) for file in files if (name := "/".join(file.parts[-3:-1])) in wanted]


@cache
def turned_test_characters():
    """Return the test characters as examples, each of their four rotations a class."""
    from handful.inputs.examples import to_example
    from handful.inputs.pictures import Picture

    return [
        to_example(Picture("", Image.open(file).rotate(degrees)), (f"{name}/{degrees}",))
        for file, name in characters("test")
        for degrees in (0, 90, 180, 270)
    ]


def runs():
    """Yield each of the twenty runs: its examples by class, and its (path, class) trials."""
    folder = unpacked("all_runs")
    for answers in sorted(folder.glob("run*/class_labels.txt")):
        pairs = [line.split() for line in answers.read_text().splitlines()]
        examples = {f"c{file.stem[-2:]}": [file] for file in answers.parent.glob("training/*.png")}
        yield examples, [(folder / trial, f"c{answer[-6:-4]}") for trial, answer in pairs]


def digit_pairs():
    """Return MNIST's test pictures, and for each the row of a like and of an unlike one."""
    pixels, digits = (
        np.frombuffer(
            gzip.decompress((MNIST / f"t10k-{name}-ubyte.gz").read_bytes())[at:], np.uint8
        )
        for name, at in (("images-idx3", 16), ("labels-idx1", 8))
    )
    random, rows = np.random.default_rng(0), np.arange(len(digits))
    alike = [random.choice(rows[(digits == d) & (rows != row)]) for row, d in enumerate(digits)]
    unlike = [random.choice(rows[digits != digit]) for digit in digits]
    return list(map(Image.fromarray, pixels.reshape(-1, 28, 28))), alike, unlike


def sines(tasks, rows, seed):
    """Return (tasks, rows) inputs and values, as Finn et al. (2017) draw them."""
    random = np.random.default_rng(seed)
    amplitudes, phases = random.uniform([0.1, 0], [5, np.pi], (tasks, 2)).T[..., None]
    inputs = random.uniform(-5, 5, (tasks, rows))
    return inputs, amplitudes * np.sin(inputs - phases)


def sine_table(tasks, rows, seed):
    inputs, values = sines(tasks, rows, seed)
    columns = {"task": np.arange(tasks).repeat(rows), "x": inputs.ravel(), "value": values.ravel()}
    file = data.CACHE / f"sines-{tasks}-{rows}-{seed}.csv"
    file.parent.mkdir(exist_ok=True)
    table = np.column_stack(list(columns.values()))
    np.savetxt(file, table, "%.7g", ",", header=",".join(columns), comments="")
    return file


def first_digits(count):
    """Return an idx file of MNIST's first training pictures."""
    for name, header, each in (("labels-idx1", 8, 1), ("images-idx3", 16, 784)):
        whole = gzip.decompress((MNIST / f"train-{name}-ubyte.gz").read_bytes())
        file = data.CACHE / f"first-{count}-{name}-ubyte"
        file.write_bytes(whole[:4] + count.to_bytes(4) + whole[8 : header + count * each])
    return file
