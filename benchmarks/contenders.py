"""One timed trial of one contender, in a fresh process: `python -m benchmarks.contenders NAME`.

The peers run in their own environment. Prints one line of JSON.
"""

import json
import resource
import statistics
import sys
import time

from benchmarks import data, tuned_peers
from benchmarks.tuned_peers import MPNET, SIGLIP

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PAIR = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
SAVED = data.CACHE / "saved"


def handful(examples, labels, **settings):
    from handful import Classifier

    return _handful_predictor(Classifier(examples or None, labels, **settings))


def handful_distilled(examples, labels):
    from handful import Classifier

    unlabelled = [text for text, _ in data.texts("customer_reviews", "train")]
    return _handful_predictor(Classifier(examples, labels).distil(unlabelled))


def _handful_predictor(model):
    def predict(items):
        return [result.best for result in model.predict(items)]

    predict.save = lambda: model.save(SAVED / "model.handful")
    return predict


def logistic(examples, labels, engine="torch", precision="f32", batch=32):
    texts = [text for text, _ in examples]
    return _with_head(tuned_peers.sentence_encoder(engine, precision, batch, texts), examples)


def _with_head(encode, examples):
    from sklearn.linear_model import LogisticRegression

    items, truth = zip(*examples, strict=True)
    head = LogisticRegression().fit(encode(items), truth)
    return lambda some: head.predict(encode(some))


def setfit(examples, labels, network=MPNET):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(network)
    rows = Dataset.from_list([{"text": text, "label": label} for text, label in examples])
    # Saving checkpoints would count against SetFit's time.
    arguments = TrainingArguments(output_dir=str(SAVED / "scratch"), save_strategy="no")
    if len(examples) > 100:  # Its default, every pair, would take hours; its paper takes 20 a row.
        arguments.num_iterations = 20
    Trainer(model=model, args=arguments, train_dataset=rows).train()

    def predict(items):
        return model.predict(items)

    predict.save = lambda: model.save_pretrained(SAVED / "setfit")
    return predict


def text_pipeline(examples, labels):
    from transformers import pipeline

    # Its weights are stored as float16, which a CPU runs slowly.
    classify = pipeline("zero-shot-classification", PAIR, dtype="float32")
    return lambda items: [classify(item, labels)["labels"][0] for item in items]


def picture_pipeline(examples, labels):
    from transformers import pipeline

    classify = pipeline("zero-shot-image-classification", SIGLIP)
    words = {label.replace("_", " "): label for label in labels}
    return lambda items: [
        words[classify(str(item), candidate_labels=list(words))[0]["label"]] for item in items
    ]


def siglip_logistic(examples, labels, precision="f32", batch=16):
    return _with_head(tuned_peers.picture_encoder(precision, batch), examples)


def trial(contender, name, shots, size, save, settings):
    examples, test = data.episode(name, shots, seed=0)
    labels, items = data.classes(test), [item for item, _ in test]
    _import_first(contender)
    start = time.perf_counter()
    predict = globals()[contender](examples, labels, **settings)
    predict(items[-1:])  # Whatever is loaded on first use counts as learning.
    learned = time.perf_counter()
    answers = predict(items[:size])
    predicted = time.perf_counter()

    waits = []
    for item in items[size : size + min(size // 4, 150)] or items[-50:]:
        before = time.perf_counter()
        predict([item])
        waits.append(time.perf_counter() - before)
    if save:
        predict.save()
    right = [answer == label for answer, (_, label) in zip(answers, test, strict=False)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "accuracy": 100 * sum(right) / len(right),
        "learning": learned - start,
        "rate": len(right) / (predicted - learned),
        "wait": 1000 * statistics.median(waits),
        "mean wait": 1000 * statistics.fmean(waits),
        "memory": peak / (1e9 if sys.platform == "darwin" else 2**20),
    }


def _import_first(contender):
    """Imports are timed with the whole command, not with learning."""
    __import__("handful.tasks.classifier" if contender.startswith("handful") else "setfit")


if __name__ == "__main__":
    SAVED.mkdir(parents=True, exist_ok=True)
    print(json.dumps(trial(*json.loads(sys.argv[1]))))
