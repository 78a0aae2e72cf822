"""Many rows, many examples, large photos and long tickets. Run it on an idle machine."""

import json
import statistics
import sys
import time
from itertools import batched, cycle, islice

import numpy as np
from PIL import Image

from benchmarks import data, tables
from benchmarks.processes import handful, run, scratch, seconds, table
from handful import Classifier, load


def intents_model(**settings):
    model = Classifier(data.episode("banking77", 5, 0)[0], **settings)
    model.save(file := scratch("intents.handful"))
    return model, file


def distinct(count):
    """Return real queries, each with a number of its own."""
    texts = cycle(text for text, _ in data.texts("clinc150", "train"))
    return [f"{text} {number}" for number, text in enumerate(islice(texts, count))]


def streaming(commands=("classify", "tag")):
    """Rows come in runs of one text, or a million would take `tag` most of a day.

    With a preset, one foreign row among the million would load a second network, of 0.5 GB.
    """
    header = "Command", "Rows", "Distinct", "Microseconds a row", "Peak (GB)"
    tables.start("Streaming a CSV file to another, loading included", *header)
    jobs = [
        (["classify", "--model", intents_model(encoder="minilm")[1]], 20),
        (["tag", "--labels", "city,date"], 500),
    ]
    for command, repeats in (job for job in jobs if job[0][0] in commands):
        for count in (10_000, 1_000_000):
            texts = distinct(count // repeats)
            rows = table(
                "rows.csv", ["id", "text"], ((n, texts[n // repeats]) for n in range(count))
            )
            done = handful(*command, rows, "-o", scratch("answers.csv"))
            each, peak = round(1e6 * done.seconds / count), f"{done.gigabytes:.2f}"
            tables.row(f"`{command[0]}`", f"{count:,}", f"{len(texts):,}", each, peak)


def overhead():
    """The default preset is left out: its scout makes it faster than its own bare encoders."""
    header = "Encoder", "Texts", "Bare encoder", "Command", "Share (%)", "On `--ray local`"
    tables.start("Distinct texts a second, less the time that one text takes", *header)
    for encoder, count in (("minilm", 10_000), ("mpnet", 1000)):
        (model, file), texts = intents_model(encoder=encoder), distinct(count)
        encode = model.fitted.home("text").encoder.encode
        bare = sum(seconds(encode, chunk) for chunk in batched(texts, 1024, strict=False))
        rates = []
        for more in ([], ["--ray", "local"]):
            asked = ["classify", "--model", file, "-o", scratch("answers.csv"), *more]
            one, every = (
                handful(*asked, table("rows.csv", ["text"], zip(some))).seconds
                for some in (texts[:1], texts)
            )
            rates.append(count / (every - one))
        tables.row(
            encoder, f"{count:,}", count / bare, rates[0], 100 * rates[0] * bare / count, rates[1]
        )


class MadeUp:
    """Vectors around 1,000 centres, which lie in 50 families. The text "row 7" is row 7's."""

    def __init__(self, classes, width=768):
        random = np.random.default_rng(0)
        families = random.standard_normal((50, width), np.float32)[np.arange(classes) % 50]
        self.centres = families + 0.22 * random.standard_normal((classes, width), np.float32)

    def rows(self, numbers):
        return [(f"row {n}", f"c{n % len(self.centres)}") for n in numbers]

    def encode(self, texts):
        def vector(number):
            noise = np.random.default_rng(number).standard_normal(self.centres.shape[1], np.float32)
            return self.centres[number % len(self.centres)] + 1.5 * noise

        return np.array([vector(int(text.split()[1])) for text in texts])


def _learn_made_up(count, contender):
    from handful.core.arrays import unit

    world, start = MadeUp(1000), time.perf_counter()
    (texts, labels), (queries, truth) = (
        zip(*world.rows(numbers), strict=True)
        for numbers in (range(count), range(10**6, 10**6 + 3000))
    )
    if contender == "handful":
        model = Classifier((texts, labels), encoder=world)
        spent, found = time.perf_counter() - start, [r.best for r in model.predict(queries)]
    else:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(tol=1e-7, max_iter=25).fit(unit(world.encode(texts)), labels)
        spent, found = time.perf_counter() - start, model.predict(unit(world.encode(queries)))
    print(json.dumps([spent, 100 * np.mean(np.array(found) == truth)]))


def many_examples(runs=((25_000, "handful"), (50_000, "handful"), (100_000, "handful"))):
    header = "Contender", "Examples", "Learning (s)", "Accuracy (%)", "Peak (GB)"
    tables.start("1,000 classes of made-up vectors", *header)
    for count, contender in runs:
        done = run(sys.executable, "-m", "benchmarks.scale", count, contender)
        tables.row(contender, f"{count:,}", *json.loads(done.output), f"{done.gigabytes:.2f}")


def many_examples_by_logistic():
    many_examples([(100_000, "logistic regression")])


def adding():
    header = "Solving afresh (s)", "Adding one (s)", "Ratio", "Most that a confidence differs"
    tables.start("A loaded `fast` model of 10,000 clinc150 queries", *header)
    rows, queries = data.texts("clinc150", "train"), distinct(2000)[1000:]
    Classifier(rows[:10_000], preset="fast").save(scratch("large.handful"))
    (model := load(scratch("large.handful"))).predict("hello")
    added = statistics.median(
        seconds(model.add, label, text) for text, label in rows[10_000:10_020]
    )
    grown = model.predict(queries)
    # A removal solves afresh, with every vector known.
    model.add(*rows[-1][::-1])
    last = next(each.id for each in model.examples if each.content == rows[-1][0])
    afresh = seconds(model.remove, example=last)
    pairs = zip(grown, model.predict(queries), strict=True)
    moved = max(abs(one.confidence - other.confidence) for one, other in pairs)
    tables.row(afresh, f"{added:.3f}", round(afresh / added), f"{moved:.3f}")


def photos():
    tables.start("JPEG files a second", "Preset", "256 pixels a side", "12 megapixels", "Share (%)")
    examples, test = data.episode("plantvillage", 1, 0)
    small, large = [path for path, _ in test[:48]], [scratch(f"{n}.jpg") for n in range(48)]
    grain = np.random.default_rng(0).integers(-9, 10, (3000, 4000, 1), np.int16)
    for source, target in zip(small, large, strict=True):  # Grain gives it a real photo's 3 MB.
        pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000))) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(target, quality=88)
    for preset in ("default", "fast"):
        model = Classifier(examples, preset=preset)
        rates = [len(files) / seconds(model.predict, files) for files in (small, large)]
        tables.row(preset, *rates, 100 * rates[1] / rates[0])


def long_tickets():
    tables.start(
        "Tickets of 300 words, as HTML",
        "Preset",
        "Tickets",
        "Minutes",
        "For 30,000 at that rate",
        "Peak (GB)",
    )
    words = cycle(word for text, _ in data.texts("banking77", "train") for word in text.split())
    for preset, count in (("fast", 2000), ("default", 100)):
        tickets = ([f"<p>{n} {' '.join(islice(words, 299))}</p>"] for n in range(count))
        asked = table("tickets.csv", ["body"], tickets), "-o", scratch("answers.csv")
        done = handful("classify", *asked, "--model", intents_model(preset=preset)[1])
        tables.row(
            preset,
            f"{count:,}",
            done.seconds / 60,
            round(500 * done.seconds / count),
            f"{done.gigabytes:.2f}",
        )


SECTIONS = [
    streaming,
    overhead,
    many_examples,
    many_examples_by_logistic,
    adding,
    photos,
    long_tickets,
]

if __name__ == "__main__":
    _learn_made_up(int(sys.argv[1]), sys.argv[2])
