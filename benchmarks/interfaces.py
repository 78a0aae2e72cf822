"""Every job through each interface, on a small input and on one ten times larger."""

import asyncio
import json
import shutil
import sys
import tempfile
from functools import partial

import handful
from benchmarks import data, processes, tables
from benchmarks.processes import HANDFUL, scratch, seconds, table
from benchmarks.scale import intents_model
from benchmarks.serving import serving, waits

FAST = "--preset", "fast"


def _jobs(size):
    """Yield each job's name, command, Python call, and model file with its requests."""
    every = data.texts("clinc150", "train")
    intents = data.classes(every)[:40]
    rows = data.draw(every := [row for row in every if row[1] in intents], size // 40, 0)
    more = sorted(set(every) - set(rows), key=every.index)[:size]
    texts, rated = [text for text, _ in more], [(text, len(text.split())) for text, _ in rows]
    examples, new = (
        table(n, ["text", "label"], r) for n, r in (("old.csv", rows), ("new.csv", more))
    )
    asked, values = (
        table("asked.csv", ["text"], zip(texts)),
        table("values.csv", ["text", "value"], rated),
    )
    files = {
        task: scratch(f"{task}.handful")
        for task in ("classify", "tag", "estimate", "verify", "other")
    }
    models = {
        "classify": handful.Classifier(rows, preset="fast"),
        "tag": handful.Tagger(labels=["city", "date", "food"], preset="fast"),
        "estimate": handful.Regressor(rated, preset="fast"),
        "verify": handful.Verifier(rows, preset="fast"),
    }
    for task, model in models.items():
        model.save(files[task])
    model, file = models["classify"], files["classify"]
    learning = ["learn", examples, "-o", files["other"], "--force", *FAST]
    yield "learn", learning, partial(handful.Classifier, rows, preset="fast"), None
    yield (
        "learn, verifier",
        [*learning, "--task", "verify"],
        partial(handful.Verifier, rows, preset="fast"),
        None,
    )
    yield (
        "learn, regressor",
        ["learn", values, *learning[2:], "--task", "estimate"],
        partial(handful.Regressor, rated, preset="fast"),
        None,
    )
    for task in ("classify", "tag", "estimate"):
        requests = [(f"/{task}", {"texts": texts[at : at + 1000]}) for at in range(0, size, 1000)]
        yield (
            task,
            [task, asked, "--model", files[task]],
            partial(models[task].predict, texts),
            (files[task], requests),
        )
    pair = {"first": texts[0], "second": texts[1]}
    yield (
        "verify, one pair",
        ["verify", "--text", texts[0], "--text", texts[1], "--model", files["verify"]],
        partial(models["verify"].compare, **pair),
        (files["verify"], [("/verify", pair)]),
    )
    yield "info", ["info", file], model.info, (file, [("/model", None)])
    yield "check", ["check", file], partial(handful.check, model), (file, [("/accuracy", None)])
    yield "suggest", ["suggest", file, asked], partial(model.suggest, texts), None
    yield (
        "distil",
        ["distil", file, asked, "-o", files["other"], "--force"],
        partial(model.distil, texts),
        None,
    )
    yield (
        "evaluate",
        ["evaluate", examples, *FAST],
        partial(handful.evaluate, rows, encoder="fast"),
        None,
    )
    shutil.copyfile(file, files["other"])
    adding = [("/add", {"examples": [{"text": text, "label": label} for text, label in more]})]
    yield "add", ["add", file, new], partial(model.add, more), (files["other"], adding)
    yield (
        "remove",
        ["remove", file, "--label", rows[0][1]],
        partial(model.remove, rows[0][1]),
        (files["other"], [("/remove", {"label": rows[0][1]})]),
    )


def _times(size):
    for name, command, call, http in _jobs(size):
        found = [processes.handful(*command).seconds, seconds(call), None]
        if http:
            with serving(*HANDFUL, "serve", http[0]) as (address, _):
                found[2] = sum(asyncio.run(waits(address, http[1])))
        yield name, found


def every_job():
    tables.start(
        "Seconds for 200 / 2,000 clinc150 queries, with `fast`", "Job", "Command", "Python", "HTTP"
    )
    for (name, small), (_, large) in zip(list(_times(200)), _times(2000), strict=True):
        tables.row(
            name, *(f"{a:.2f} / {b:.2f}" if a else "" for a, b in zip(small, large, strict=True))
        )


def first_run():
    tables.start("The README's first command", "Cache", "Seconds")
    job = "classify", "examples/inbox.csv", "--examples", "examples/tickets.csv"
    with tempfile.TemporaryDirectory() as empty:
        for title in ("Downloaded, not yet compiled", "Warm"):
            tables.row(title, processes.handful(*job, HANDFUL_CACHE=empty).seconds)


def exporting():
    tables.start(
        "An export's script against handful", "Set", "Inputs", "Exporting (s)", "Same label (%)"
    )
    photos, rest = data.episode("grocery", 2, 0)
    for name, model, inputs in (
        ("banking77", intents_model()[0], [t for t, _ in data.texts("banking77", "test")[:1000]]),
        ("grocery", handful.Classifier(photos), [str(path) for path, _ in rest[:50]]),
    ):
        with tempfile.TemporaryDirectory() as folder:
            spent = seconds(handful.export, model, folder)
            lines = processes.run(
                sys.executable, f"{folder}/classify.py", *inputs
            ).output.splitlines()
        same = [
            json.loads(a)["label"] == b.label
            for a, b in zip(lines, model.predict(inputs), strict=True)
        ]
        tables.row(name, len(inputs), spent, 100 * sum(same) / len(same))


SECTIONS = [every_job, first_run, exporting]
