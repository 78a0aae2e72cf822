"""Accuracy, speed and peak memory beside the peers, on one draw. Run it on an idle machine."""

import json
import os
import statistics
import subprocess
import sys
import time
from functools import cache

from benchmarks import data, tables
from benchmarks.contenders import SAVED

PEER_PACKAGES = ["setfit", "sentence-transformers", "pillow", "sentencepiece", "protobuf"]
PEER_PACKAGES += ["higher", "matplotlib"]
HEADER = (
    "Contender",
    "Accuracy (%)",
    "Learning (s)",
    "Items a second",
    "One item (ms)",
    "Peak (GB)",
)


@cache
def peers_python():
    """Return the peers' interpreter, making their environment the first time."""
    if given := os.environ.get("PEERS_PYTHON"):
        return given
    from importlib.metadata import version

    python = data.CACHE / "peers" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
    same_torch = f"torch=={version('torch').partition('+')[0]}"
    # easyfsl asks for torchvision, which is not used.
    for packages in ([same_torch, *PEER_PACKAGES], ["--no-deps", "easyfsl"]):
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    return python


@cache
def compile_networks():
    """Keep first downloads and compiling out of the timings."""
    leaves = data.HERE.parent / "examples" / "leaves"
    for inputs in (["--text", "a text", "--labels", "news,art"], [leaves, "--examples", leaves]):
        _seconds([sys.executable, "-m", "handful", "classify", *inputs])


def run(title, contender, name, shots, size, save=False):
    compile_networks()
    python = sys.executable if contender.startswith("handful") else peers_python()
    command = [
        python,
        "-m",
        "benchmarks.contenders",
        json.dumps([contender, name, shots, size, save]),
    ]
    finished = subprocess.run(command, cwd=data.HERE.parent, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    found = json.loads(finished.stdout.splitlines()[-1])
    memory = f"{found.pop('memory'):.2f}"
    tables.row(title, *found.values(), memory)


def intents():
    tables.start("banking77, 5 shots, 1,000 texts", *HEADER)
    run("handful", "handful", "banking77", 5, 1000)
    run("handful, `fast`", "handful_fast", "banking77", 5, 1000)
    run("sentence-transformers (mpnet), logistic regression", "logistic", "banking77", 5, 1000)
    run("SetFit (MiniLM)", "setfit_minilm", "banking77", 5, 1000)


def sentiment():
    tables.start("customer_reviews, 8 shots, 900 texts", *HEADER)
    run("handful", "handful", "customer_reviews", 8, 900, save=True)
    run("handful, distilled on 2,765 texts", "handful_distilled", "customer_reviews", 8, 900)
    run(
        "sentence-transformers (mpnet), logistic regression", "logistic", "customer_reviews", 8, 900
    )
    run("SetFit (mpnet)", "setfit", "customer_reviews", 8, 900, save=True)

    tables.start("Whole commands, on one text with the models just saved", "Command", "Seconds")
    handful = [sys.executable, "-m", "handful"]
    script = (
        "import sys, setfit\n"
        "print(setfit.SetFitModel.from_pretrained(sys.argv[1]).predict([sys.argv[2]]))"
    )
    text = "the zoom is quick but the pictures come out grainy"
    for title, command in {
        "`handful classify --model`": [
            *handful,
            "classify",
            "--model",
            SAVED / "model.handful",
            "--text",
            text,
        ],
        "A script that loads SetFit and predicts": [
            peers_python(),
            "-c",
            script,
            SAVED / "setfit",
            text,
        ],
        "`handful --help`": [*handful, "--help"],
        '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
    }.items():
        tables.row(title, f"{statistics.median(_seconds(command) for _ in range(5)):.2f}")


def _seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def topics():
    tables.start("ag_news, names alone, 100 texts", *HEADER)
    run("handful", "handful", "ag_news", 0, 100)
    run("transformers' zero-shot pipeline", "text_pipeline", "ag_news", 0, 100)


def pictures():
    tables.start("plantvillage, from 100 JPEG files", *HEADER)
    run("handful, 5 shots", "handful", "plantvillage", 5, 100)
    run("handful, `fast`, 5 shots", "handful_fast", "plantvillage", 5, 100)
    run(
        "transformers (SigLIP), logistic regression, 5 shots",
        "siglip_logistic",
        "plantvillage",
        5,
        100,
    )
    run("handful, names alone", "handful", "plantvillage", 0, 100)
    run("transformers' zero-shot pipeline", "picture_pipeline", "plantvillage", 0, 100)


def many_classes():
    """Five training texts of one intent stand in for a class: only the speed is of interest."""
    from handful import Classifier

    tables.start("By number of classes, 5 examples each, 2,000 texts", "Classes", "Texts a second")
    rows = sorted(data.texts("clinc150", "train"), key=lambda row: row[1])
    queries = [text for text, _ in data.texts("clinc150", "test")[:2000]]
    for classes in (10, 1000):
        starts = range(0, len(rows), len(rows) // classes)
        model = Classifier({f"class {s}": [text for text, _ in rows[s : s + 5]] for s in starts})
        start = time.perf_counter()
        model.predict(queries)
        tables.row(classes, len(queries) / (time.perf_counter() - start))


def precision():
    """Not timed, but it needs the networks' own outputs and not remembered ones."""
    from handful import Classifier
    from handful.models import graphs

    header = ("Set", "Median", "95th percentile", "Largest", "Same best class (%)")
    tables.start("How far confidence is from float32's, at one shot", *header)
    for name, size in (("banking77", 500), ("customer_reviews", 200), ("plantvillage", 100)):
        (examples, test), runs = data.episode(name, 1, 0), []
        for setting in ("f32", ""):
            os.environ["HANDFUL_PRECISION"] = setting
            graphs._loaded.clear()
            runs.append(Classifier(examples).predict([item for item, _ in test[:size]]))
        moves = sorted(abs(a.confidence - b.confidence) for a, b in zip(*runs, strict=True))
        same = statistics.fmean(a.best == b.best for a, b in zip(*runs, strict=True))
        tables.row(
            name, *(f"{moves[at]:.3f}" for at in (size // 2, size * 19 // 20, -1)), 100 * same
        )


SECTIONS = [intents, sentiment, topics, pictures, many_classes, precision]
