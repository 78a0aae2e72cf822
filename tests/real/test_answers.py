"""What a user gets with the defaults."""

import csv
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

from handful import Classifier
from handful.integrations.onnx import classify, exporting
from handful.models import graphs, pair

from made_up import ROOT, same_answers

pytestmark = pytest.mark.real

EXAMPLES = ROOT / "examples"


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def tickets():
    return Classifier(EXAMPLES / "tickets.csv")


def test_names_alone_sort_topics_sentiment_and_pictures():
    election = "The 2020 United States presidential election was held on November 3"
    assert Classifier(labels="sports,politics,science,art").predict(election).label == "politics"
    reviews = ["Not bad at all, I love it", "I would not buy it again"]
    found = Classifier(labels="positive,negative").predict(reviews)
    assert [result.label for result in found] == ["positive", "negative"]
    things = Classifier(labels="leaf,bicycle,cat")
    assert things.predict(EXAMPLES / "new_leaves" / "bicycle.jpg").best == "bicycle"


def test_tickets_are_sorted_and_a_recipe_is_unknown(tickets):
    found = [result.label for result in tickets.predict(EXAMPLES / "inbox.csv")]
    assert found == ["billing", "delivery", "login", "returns", None]


@pytest.mark.parametrize("shots", [1, 3])
def test_leaves_are_sorted_and_a_bicycle_is_unknown(shots):
    folders = (EXAMPLES / "leaves").iterdir()
    model = Classifier({folder.name: sorted(folder.iterdir())[:shots] for folder in folders})
    found = [result.label for result in model.predict(EXAMPLES / "new_leaves")]
    assert found == [None, "black spot", "healthy", "powdery mildew", "rust"]
    # The smaller network alone takes too many pictures of a new class for a known one.
    panel = model.fitted.home("picture")
    assert panel.scout is None if shots == 1 else panel.gate[1] == 0.75


def test_other_languages_need_no_flag_and_what_cannot_be_read_is_unknown(tickets):
    texts = {
        "Ich habe mein Passwort vergessen und kann mich nicht anmelden.": "login",
        "我的包裹两个星期了还没有送到。": "delivery",
        "Nimesahau nenosiri langu na siwezi kuingia kwenye akaunti yangu.": None,
        "?!... ---": None,
    }
    assert [result.label for result in tickets.predict(list(texts))] == list(texts.values())


def test_the_larger_network_reads_only_close_calls_and_the_export_agrees(monkeypatch):
    tickets = Classifier(EXAMPLES / "tickets.csv", rule="ridge")
    read, original = [], graphs.Graph.read

    def noted(graph, texts):
        read.extend(texts * ("mpnet" in graph.compiled.network.repo))
        return original(graph, texts)

    texts = ["I forgot my password and cannot log in", "How do I boil rice?", "It came too late"]
    panel = tickets.fitted.home("text")
    vectors = panel.encoder.encode(texts)
    monkeypatch.setattr(graphs.Graph, "read", noted)
    found, unscouted = tickets.predict(texts), panel.judged(texts, vectors)
    assert (found[0].label, texts[0] in read, texts[1] in read) == ("login", False, True)
    assert found[1].familiarity == pytest.approx(unscouted.familiarity[1], abs=0.02)

    head = classify.onnxruntime.InferenceSession(exporting._head_of(panel).SerializeToString())
    chances, familiarity = head.run(None, {"vectors": vectors})
    assert chances.max(axis=1) == pytest.approx([r.confidence for r in found], abs=0.02)
    assert familiarity == pytest.approx([r.familiarity for r in found], abs=0.02)


def test_the_end_of_a_long_text_counts(tickets):
    greeting = "Hello, I hope that you are well and that the weather is kind where you are. " * 20
    endings = {"login": "My password is rejected. ", "delivery": "My parcel never came. "}
    found = tickets.predict([greeting + ending * 40 for ending in endings.values()])
    assert [result.best for result in found] == list(endings)


def test_answers_are_the_same_in_any_batch_and_in_float32(tickets, monkeypatch):
    texts = (EXAMPLES / "inbox.csv").read_text().splitlines()[1:]
    together = tickets.predict(texts)
    same_answers([tickets.predict(text) for text in texts], together, within=0.02)
    monkeypatch.setenv("HANDFUL_PRECISION", "f32")
    monkeypatch.setattr(graphs, "_loaded", {})
    same_answers(Classifier(EXAMPLES / "tickets.csv").predict(texts), together, within=0.02)


def test_many_intents_are_routed_well_without_the_pair_model(shared_data, monkeypatch):
    monkeypatch.delattr(pair.PairModel, "log_odds")
    training, by_class = rows(shared_data / "text" / "banking77" / "train.csv"), {}
    random.Random(0).shuffle(training)
    for text, label in training[400:]:
        by_class.setdefault(label, []).append(text)
    model = Classifier({label: texts[:5] for label, texts in by_class.items()})
    texts, truth = zip(*training[:400], strict=True)
    results = model.predict(texts)
    accuracy = np.mean([r.best == label for r, label in zip(results, truth, strict=True)])
    assert accuracy > 0.78
    assert np.mean([result.confidence for result in results]) == pytest.approx(accuracy, abs=0.06)
    assert 0.005 < np.mean([result.unknown for result in results]) < 0.1


def test_one_photo_a_class_knows_its_own_and_no_other(shared_data, tmp_path):
    with zipfile.ZipFile(shared_data / "images" / "caltech101" / "caltech101.zip") as packed:
        packed.extractall(tmp_path)
    photos = [sorted(folder.iterdir()) for folder in sorted(tmp_path.iterdir())[:6]]
    model = Classifier({first.parent.name: [first] for first, *_ in photos[:4]})
    results = model.predict([photo for each in photos for photo in each[1:6]])
    assert sum(r.label == Path(r.input).parent.name for r in results[:20]) >= 19
    assert all(result.unknown for result in results[20:])
