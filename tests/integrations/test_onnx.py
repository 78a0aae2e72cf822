import json
import os
import random
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from handful import Classifier, DataError, ModelError, export
from handful.core import ridge
from handful.integrations.onnx import classify, exporting

from made_up import COLOURS, PET_QUERIES, PETS, Words, swatch

FOOTER = "This message from Marmalade Ltd is confidential."


def run_alone(folder, inputs, reader):
    """Run the script where nothing is installed but what it may use."""
    (packages := folder.with_name("packages")).mkdir()
    for name in ("numpy", "onnxruntime", reader):
        source = Path(find_spec(name).origin).parent
        (packages / name).symlink_to(source)
    environment = os.environ | {"PYTHONPATH": str(packages)}
    command = [sys.executable, "-S", folder / "classify.py"]
    done = subprocess.run(
        command, input="\n".join(inputs), capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def agree(found, wanted):
    assert np.mean([a["label"] == b.label for a, b in zip(found, wanted, strict=True)]) >= 0.995
    for field in ("confidence", "familiarity"):
        assert [a[field] for a in found] == pytest.approx(
            [getattr(b, field) for b in wanted], abs=0.02
        )


@pytest.fixture(autouse=True)
def _float32(monkeypatch):
    monkeypatch.setenv("HANDFUL_PRECISION", "f32")


def test_exported_texts_get_the_same_answers_and_no_example_is_in_the_folder(command, tiny_text):
    examples = {pet: [f"{text}. {FOOTER}" for text in texts] for pet, texts in PETS.items()}
    (model := Classifier(examples, encoder=tiny_text)).save("pets.handful")
    assert command("export", "pets.handful", "-o", "out").status == 0

    words, choices = (
        " ".join(text for each in PETS.values() for text in each).split(),
        random.Random(0),
    )
    forms = [
        "{}",
        f"{{}}. {FOOTER}",
        "<div>{}<br></div><div class='gmail_quote'><div>a</div>dog</div>",
    ]
    texts = [" ".join(choices.choices(words, k=choices.choice([2, 5, 70]))) for _ in range(1000)]
    texts = [choices.choice(forms).format(text) for text in texts]
    wanted = model.predict(texts)
    assert {result.label for result in wanted} == {*PETS, None}
    agree(run_alone(Path("out").resolve(), texts, "tokenizers"), wanted)
    everything = b"".join(file.read_bytes() for file in Path("out").glob("*.*"))
    for secret in ("purrs softly", "Marmalade", sys.prefix, tiny_text):
        assert secret.encode() not in everything
    assert "exists already" in command("export", "pets.handful", "-o", "out").err


def test_exported_pictures_get_the_same_answers(tmp_path, tiny_picture):
    model = Classifier(
        {c: [swatch(c, seed) for seed in range(3)] for c in COLOURS}, encoder=tiny_picture
    )
    export(model, tmp_path / "out")
    files, turned = [], Image.Exif()
    turned[0x0112] = 6
    for seed in range(60):
        picture = swatch(list(COLOURS)[seed % 3], seed + 9, (1200, 700) if seed % 5 else (30, 40))
        files.append(tmp_path / f"{seed}.{'jpg' if seed % 4 else 'png'}")
        picture.save(files[-1], exif=turned)
    agree(run_alone(tmp_path / "out", map(str, files), "PIL"), model.predict(files))
    assert not any(b"\x89PNG" in file.read_bytes() for file in (tmp_path / "out").glob("*.*"))


@pytest.mark.parametrize(
    "settings",
    [
        {"examples": PETS, "labels": {"bird": "it sings"}},
        {"labels": list(PETS)},
        {"examples": {"cat": PETS["cat"]}},
        {"examples": PETS, "multi_label": True},
        {"examples": PETS, "labels": ["bird"], "rule": "nearest"},
        {"examples": PETS, "rule": "matching"},
        {"examples": PETS, "rule": "prototypes"},
        {
            "examples": {
                pet: texts * 2 + [f"{pet} {n}" for n in range(9)] for pet, texts in PETS.items()
            }
        },
    ],
)
def test_the_head_scores_as_the_model_does(settings, monkeypatch):
    monkeypatch.setattr(ridge, "MOST_FOR_DUAL", 20)
    panel = Classifier(**settings, encoder=Words()).fitted.home("text")
    head = classify.onnxruntime.InferenceSession(exporting._head_of(panel).SerializeToString())
    texts = [*PET_QUERIES, "it sings", "tax forms"]
    found, wanted = head.run(None, {"vectors": panel.encoder.encode(texts)}), panel.decide(texts)
    assert found[0] == pytest.approx(wanted.chances, abs=1e-4)
    assert found[1] == pytest.approx(wanted.familiarity, abs=1e-4)


def test_what_would_answer_differently_is_refused_and_nothing_is_left(
    tmp_path, tiny_text, monkeypatch
):
    with pytest.raises(DataError, match="Only a pretrained encoder"):
        export(Classifier(PETS, encoder=Words()), tmp_path / "out")
    monkeypatch.setattr(classify, "_unit", lambda vectors: vectors * 0)
    with pytest.raises(ModelError, match="differ from the model"):
        export(Classifier(PETS, encoder=tiny_text), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.real
def test_a_model_that_needs_the_pair_model_is_sent_to_distil(tmp_path):
    with pytest.raises(DataError, match="handful distil"):
        export(Classifier(labels=["happy", "angry"]), tmp_path / "out")
