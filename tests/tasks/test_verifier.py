import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from handful import DataError, Verifier, load

from made_up import Pixels, Words, swatch

FILLERS = "please today again now kindly soon".split()


def questions(first, last):
    """Each identity has two words of its own, among fillers that vary."""
    random = np.random.default_rng(first)
    return {
        f"q{n}": [
            " ".join([f"alpha{n} beta{n} x{n}y{turn}", *random.choice(FILLERS, 4)])
            for turn in range(4)
        ]
        for n in range(first, last)
    }


@pytest.fixture(scope="module")
def verifier():
    return Verifier(questions(0, 16), encoder=Words())


def test_new_identities_are_matched_through_what_varies(verifier):
    same = "alpha90 beta90 please please today today", "alpha90 beta90 soon soon now now"
    different = same[0], "alpha91 beta91 please please today today"
    plain = Verifier(encoder=Words())
    assert plain.compare(*same).similarity < plain.compare(*different).similarity
    assert [verifier.compare(*pair).same for pair in (same, different)] == [True, False]
    assert verifier.compare(*same).confidence > 0.8


def test_there_is_no_verdict_without_examples_or_a_threshold():
    result = Verifier(encoder=Words()).compare("cat dog", "cat fish")
    assert (result.same, result.confidence) == (None, None)
    assert result.similarity == pytest.approx(0.5, abs=0.15)
    assert Verifier(encoder=Words(), threshold=0.9).compare("cat dog", "cat fish").same is False
    assert Verifier(encoder=Words(), threshold=1).compare("cat dog", "cat dog").same is True


def test_lists_give_each_pair_its_own_answer_in_either_order(verifier):
    texts = [text for each in questions(50, 53).values() for text in each]
    together = verifier.compare(texts, texts[::-1])
    for first, second, result in zip(texts, texts[::-1], together, strict=True):
        assert verifier.compare(second, first).similarity == pytest.approx(
            result.similarity, abs=1e-4
        )
    assert [r.same for r in verifier.compare(texts[0], texts)] == [True] * 4 + [False] * 8
    assert verifier.compare([], []) == []
    with pytest.raises(DataError, match="12 items cannot be paired with 2"):
        verifier.compare(texts, texts[:2])


def test_an_unreadable_item_spoils_only_its_own_pair(tmp_path):
    (tmp_path / "broken.png").write_text("no picture")
    model = Verifier(encoder=Pixels(), threshold=0.5)
    results = model.compare(swatch("red"), [swatch("red", 1), tmp_path / "broken.png"])
    assert results[0].same
    assert "broken.png" in results[1].error
    with pytest.raises(DataError, match=r"broken\.png"):
        model.compare(swatch("red"), tmp_path / "broken.png")
    with pytest.raises(DataError, match="both pictures and texts"):
        model.compare(swatch("red"), "a red thing")


def test_edits_and_the_file_give_the_model_learned_afresh(verifier, tmp_path):
    examples = questions(0, 16)
    edited = Verifier({**dict(list(examples.items())[1:]), "extra": ["a", "b"]}, encoder=Words())
    edited.add("q0", examples["q0"])
    edited.remove("extra")
    edited.save(tmp_path / "v.handful")
    loaded = load(tmp_path / "v.handful", encoder=Words())
    assert loaded.threshold == pytest.approx(verifier.threshold)
    assert loaded.compare("alpha1 now", "alpha1") == verifier.compare("alpha1 now", "alpha1")
    lax = load(tmp_path / "v.handful", encoder=Words(), false_accept_rate=0.2)
    assert lax.threshold < loaded.threshold


def test_the_held_out_curve_foretells_the_one_on_new_identities(verifier, caplog):
    new = verifier.roc(on=questions(20, 60) | questions(0, 16))
    assert "Left out 64 items" in caplog.text
    assert verifier.roc().auroc == pytest.approx(new.auroc, abs=0.02)
    assert new.errors_at(verifier.threshold)[0] < 0.02
    with pytest.raises(DataError, match="two identities"):
        verifier.roc(on=questions(0, 16))


def test_too_few_identities_and_a_bad_rate_are_refused():
    with pytest.raises(DataError, match="at least 4 identities, not 3"):
        Verifier(questions(0, 3), encoder=Words())
    with pytest.raises(DataError, match="between 0 and 1"):
        Verifier(false_accept_rate=5)


def test_the_commands_learn_verify_check_and_plot(command, tiny_picture):
    for person in range(6):
        Path(f"people/p{person}").mkdir(parents=True)
        face = np.random.default_rng(person).uniform(0, 255, (4, 4, 3))
        for turn in range(3):
            noisy = face + np.random.default_rng([person, turn]).normal(0, 30, face.shape)
            Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(
                f"people/p{person}/{turn}.png"
            )
    learn = ["learn", "people", "--task", "verify", "--encoder", tiny_picture, "-o", "v.handful"]
    assert "--rule is not for --task verify" in command(*learn, "--rule", "ridge").err
    assert command(*learn).status == 0

    def verify(other, *more):
        return command("verify", "people/p0/0.png", other, "--model", "v.handful", *more)

    found = json.loads(verify("people/p0/0.png", "--format", "jsonl", "--plot", "pair.png").out)
    assert found == {"similarity": 1, "same": True, "confidence": pytest.approx(1, abs=0.3)}
    assert Image.open("pair.png").format == "PNG"
    assert verify("people/p1/0.png", "--format", "table").out.startswith("Different")
    assert "no such file" in verify("people/p9/0.png").err
    assert "also an input" in verify("people/p1/0.png", "--plot", "people/p1/0.png").err
    assert "takes pictures" in verify("a few words").err
    assert json.loads(command("check", "v.handful", "--format", "jsonl").out)["auroc"] > 0.5
    assert command("remove", "v.handful", "--label", "p5").status == 0
    assert json.loads(command("info", "v.handful", "--format", "jsonl").out)["identities"] == 5
    assert "for `handful verify`" in command("classify", "people", "--model", "v.handful").err


def test_the_command_takes_texts_and_text_files(command, tiny_text):
    Path("a.txt").write_text("the cat naps $x^$")
    options = "--encoder", tiny_text, "--plot", "pair.png"
    outcome = command("verify", "a.txt", "the cat naps $x^$", *options)
    assert outcome.out == "similarity,same,confidence\n1.0,,\n"
    assert "For a verdict" in outcome.err
    assert "no such file" in command("verify", "a.txt", "b.txt").err
    assert "not a picture" in command("verify", "a.txt", "scans/b.pdf").err
    assert "not 1" in command("verify", "a.txt").err
