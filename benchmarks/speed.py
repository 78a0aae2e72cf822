"""Accuracy, speed and peak memory beside the peers, on one draw. Run it on an idle machine."""

import json
import os
import statistics
import subprocess
import sys
import time
from functools import cache, partial
from itertools import product

from benchmarks import data, processes, tables
from benchmarks.contenders import MINILM, SAVED

PEER_PACKAGES = ["setfit", "sentence-transformers", "pillow", "sentencepiece", "protobuf"]
PEER_PACKAGES += [
    "higher",
    "matplotlib",
    "onnxruntime",
    "onnxscript",
    "openvino",
    "nncf",
    "fastapi",
    "uvicorn[standard]",
]
HEADER = (
    "Contender",
    "Accuracy (%)",
    "Learning (s)",
    "Items a second",
    "One item, median (ms)",
    "Mean",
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
        processes.handful("classify", *inputs)


def has_bf16():
    from handful.models.engine import cpu_abilities

    return "BF16" in cpu_abilities()


def run(title, contender, name, shots, size, save=False, **settings):
    compile_networks()
    python = sys.executable if contender.startswith("handful") else peers_python()
    job = json.dumps([contender, name, shots, size, save, settings])
    # A peer gets the setting that importing handful makes, which can only help it.
    done = processes.run(python, "-m", "benchmarks.contenders", job)
    found = json.loads(done.output.splitlines()[-1])
    memory = f"{found.pop('memory'):.2f}"
    tables.row(title, *found.values(), memory)


def intents():
    tables.start("banking77, 5 shots, 1,000 texts", *HEADER)
    job = "banking77", 5, 1000
    run("handful", "handful", *job)
    for preset in ("balanced", "fast"):
        run(f"handful, `{preset}`", "handful", *job, preset=preset)
    run("handful, mpnet alone", "handful", *job, encoder="mpnet")
    run("sentence-transformers (mpnet), logistic regression", "logistic", *job)
    if has_bf16():
        run("The same, in bf16", "logistic", *job, precision="bf16")
    engines = {"onnx": "ONNX Runtime", "openvino": "OpenVINO"}
    for engine, precision in product(engines, ("f32", "int8")):
        title = f"The same, {engines[engine]}{' in int8' * (precision == 'int8')}"
        run(title, "logistic", *job, engine=engine, precision=precision, batch=16)


def setfit_intents():
    tables.start("SetFit on banking77, 5 shots, 1,000 texts", *HEADER)
    run("SetFit (MiniLM)", "setfit", "banking77", 5, 1000, network=MINILM)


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
        tables.row(
            title, f"{statistics.median(processes.run(*command).seconds for _ in range(5)):.2f}"
        )


def topics():
    tables.start("ag_news, names alone, 100 texts", *HEADER)
    run("handful", "handful", "ag_news", 0, 100)
    run("transformers' zero-shot pipeline", "text_pipeline", "ag_news", 0, 100)


def pictures():
    tables.start("plantvillage, 5 shots, 100 JPEG files", *HEADER)
    job = "plantvillage", 5, 100
    run("handful", "handful", *job)
    run("handful, `fast`", "handful", *job, preset="fast")
    run("handful, SigLIP alone", "handful", *job, encoder="siglip")
    run("transformers (SigLIP), logistic regression", "siglip_logistic", *job, batch=4)
    if has_bf16():
        run("The same, in bf16", "siglip_logistic", *job, precision="bf16")


def named_pictures():
    tables.start("plantvillage, names alone, 100 JPEG files", *HEADER)
    run("handful", "handful", "plantvillage", 0, 100)
    run("transformers' zero-shot pipeline", "picture_pipeline", "plantvillage", 0, 100)


def share_of_peak():
    """Counts the linear layers' and attention's multiplications, on real texts and pictures."""
    import numpy as np
    from PIL import Image

    from handful.models import hub
    from handful.models.catalogue import CATALOGUE
    from handful.models.graphs import graph

    square = np.ones((2048, 2048), np.float32)
    peak = 2 * 2048**3 / min(processes.seconds(np.matmul, square, square) for _ in range(9))
    tables.start(f"Share of NumPy's {peak / 1e9:.0f} G float32 operations a second", "Network", "%")
    texts = [text for text, _ in data.texts("clinc150", "train")[:1024]]
    photos = [Image.open(path).convert("RGB") for path, _ in data.pictures("grocery")[:24]]
    for name, network in CATALOGUE.items():
        config = json.loads((hub.download(network) / "config.json").read_bytes())
        config = {"hidden_size": 768, "num_hidden_layers": 12} | config.get("vision_config", config)
        if "patch_size" in config:
            loaded = graph(network, "picture", "cpu")
            lengths = [(loaded.compiled.facts["side"] // config["patch_size"]) ** 2] * len(photos)
            work = partial(loaded.look, photos)
        else:
            loaded = graph(network, "text", "cpu")
            lengths = [len(ids) + 2 for ids in loaded._windows.tokenize(texts)]
            work = partial(loaded.read, texts)
        width, layers = config["hidden_size"], config["num_hidden_layers"]
        operations = layers * sum(24 * n * width**2 + 4 * n**2 * width for n in lengths)
        tables.row(f"`{name}`", round(100 * operations / processes.seconds(work) / peak))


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


SECTIONS = [
    intents,
    setfit_intents,
    sentiment,
    topics,
    pictures,
    named_pictures,
    share_of_peak,
    many_classes,
    precision,
]
