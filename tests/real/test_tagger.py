import csv
import io
import json

import pytest

from handful import DataError, Tagger, check, load
from handful.inputs.columns import Columns
from handful.inputs.marks import read_marked

from made_up import ROOT

pytestmark = pytest.mark.real

TYPES = "Soccer Team,University,Vehicle,River,City,Country,Person,Movie,TV Show"
ORDERS = (ROOT / "examples" / "orders.txt").read_text().splitlines()
ASKED = ["Sam wants a cappuccino and an apple strudel.", "A lemonade for Ingrid, please."]


def found(result):
    return [(entity.text, entity.label) for entity in result.entities]


def assert_same(first, second):
    assert list(map(found, first)) == list(map(found, second))
    shares = ([e.confidence for r in side for e in r.entities] for side in (first, second))
    assert next(shares) == pytest.approx(next(shares), abs=0.02)


@pytest.fixture(scope="module")
def by_names():
    return Tagger(labels=TYPES)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "Bayern Munich played against Real Madrid",
            "Bayern Munich:Soccer Team,Real Madrid:Soccer Team",
        ),
        (
            "I flew with an Airbus A380 to Peru to pick up my Porsche Cayenne",
            "Airbus A380:Vehicle,Peru:Country,Porsche Cayenne:Vehicle",
        ),
        ("Game of Thrones is my favorite series", "Game of Thrones:TV Show"),
        ("She takes Nurofen for her migraine", ""),
    ],
)
def test_names_alone_find_their_entities_and_no_others(by_names, text, wanted):
    assert ",".join(map(":".join, found(by_names.predict(text)))) == wanted


def test_a_city_within_a_longer_name_is_no_entity_of_its_own(by_names):
    text = "The Humboldt University of Berlin is situated near the Spree in Berlin, Germany"
    # The river is not found, as docs/tag.md says.
    assert {each for each in found(by_names.predict(text)) if each[0] != "Spree"} == {
        ("Humboldt University of Berlin", "University"),
        ("Berlin", "City"),
        ("Germany", "Country"),
    }


def test_common_nouns_and_prices_are_found():
    result = Tagger(labels="dish,price,algorithm").predict("the lamb stew costs $18")
    assert found(result) == [("lamb stew", "dish"), ("$18", "price")]


def test_offsets_are_exact_in_odd_text_and_to_the_end_of_a_long_one(by_names):
    odd = " 👩\u200d🔬 東京\u00a0cafe\u0301\t<b>We moved to\r\nNew\u2003Zealand in May.</b>\n\n"
    text = odd + "It rained again and nothing happened. " * 40 + "and so on " * 90 + "to Lisbon"
    result = by_names.predict(text)
    assert result.input == text
    assert all(text[e.start : e.end] == e.text for e in result.entities)
    assert ("New\u2003Zealand", "Country") in found(result)
    assert (result.entities[-1].end, result.entities[-1].text) == (len(text), "Lisbon")


def test_neither_the_order_of_types_nor_the_batch_matters(by_names):
    texts = ["Marie Curie left Warsaw.", "We drove a Fiat Panda across Spain and along the Ebro."]
    backwards = Tagger(labels=TYPES.split(",")[::-1])
    assert_same(by_names.predict(texts), [backwards.predict(text) for text in texts])


def test_examples_teach_types_whose_names_are_codes():
    coded = [
        s.replace("(drink)", "(A)").replace("(pastry)", "(B)").replace("(customer)", "(C)")
        for s in ORDERS
    ]
    result = Tagger(coded).predict(ASKED[0])
    assert found(result) == [("Sam", "C"), ("cappuccino", "A"), ("apple strudel", "B")]
    (nearest,) = result.entities[1].nearest
    assert any(f"[{nearest.input}](A)" in sentence for sentence in coded)


def test_a_few_names_teach_a_type_and_sit_beside_a_bare_one():
    model = Tagger(
        {"T1": ["Danube", "Nile", "Thames"], "T2": ["Oslo", "Lima", "Kyoto"]}, ["person"]
    )
    result = model.predict("Anna Berg sailed down the Volga to Kazan.")
    assert found(result) == [("Anna Berg", "person"), ("Volga", "T1"), ("Kazan", "T2")]


def test_edits_are_exact_and_a_file_keeps_them(tmp_path):
    whole, edited = Tagger(ORDERS), Tagger(ORDERS[3:])
    edited.add(["We sell [Zanzibar](island) pepper."])
    edited.add(ORDERS[:3])
    edited.remove("island")
    edited.save(tmp_path / "a.handful")
    assert b"Zanzibar" not in (tmp_path / "a.handful").read_bytes()
    for model in (edited, load(tmp_path / "a.handful")):
        assert model.examples == whole.examples
        assert_same(model.predict(ASKED), whole.predict(ASKED))
    edited.remove("customer")
    assert edited.info()["types"] == {"drink": 5, "pastry": 4}


def test_check_scores_each_type_without_what_was_learned():
    model = Tagger(ORDERS)
    assert {each.label: each.entities for each in check(model).types} == model.info()["types"]
    report = check(model, [ORDERS[0], "[Sam](customer) wants a [cappuccino](pastry)."])
    assert [(each.label, each.precision, each.recall) for each in report.types] == [
        ("drink", 0, None),
        ("pastry", None, 0),
        ("customer", 1, 1),
    ]
    assert report.micro_f1 == 0.5
    assert check(Tagger(labels=["drink"])).micro_f1 is None


def test_the_command_names_tags_and_writes_each_format(command, tmp_path):
    (tmp_path / "a.conll").write_text("We\tO\nleft\tO\nCape\tB-LOC\nTown\tI-LOC\n")
    (tmp_path / "types.csv").write_text("type,name\nLOC,<i>city\n")
    (tmp_path / "in.csv").write_text(
        "id,text\n1,=Flights <b> from San Diego to Oslo\n2,thanks\n3,\n"
    )
    learning = ("learn", "a.conll", "--task", "tag", "--labels", "types.csv", "-o", "a.handful")
    assert command(*learning).status == command("add", "a.handful", "a.conll").status == 0
    assert load("a.handful").labels == ["<i>city"]

    def written(format):
        outcome = command("tag", "in.csv", "--model", "a.handful", "--format", format)
        assert outcome.status == 1  # The third row is empty.
        return outcome.out

    first, second, third = map(json.loads, written("jsonl").splitlines())
    assert list(first["entities"][0]) == ["start", "end", "text", "label", "confidence"]
    assert (second, "error" in third) == ({"input": "thanks", "entities": []}, True)
    rows = list(csv.DictReader(io.StringIO(written("csv"))))
    assert [(r["id"], r["handful_text"]) for r in rows] == [
        ("1", "San Diego"),
        ("1", "Oslo"),
        ("2", ""),
        ("3", ""),
    ]
    assert rows[0]["text"].startswith("'=")
    assert "[San Diego](<i>city" in written("table")
    assert "&lt;b&gt;" in (page := written("html"))
    assert "<i>" not in page
    (tmp_path / "out.conll").write_text(written("bioes"))
    again = read_marked(tmp_path / "out.conll", Columns())[0]
    assert again.shown.endswith("from [San Diego](<i>city) to [Oslo](<i>city)")
    assert "for `handful tag`" in command("classify", "in.csv", "--model", "a.handful").err


def test_another_encoder_is_refused():
    with pytest.raises(DataError, match="train tars-tagger"):
        Tagger(labels=["city"], encoder="minilm")


def test_forty_sentences_beat_names_alone(shared_data):
    folder = shared_data / "text" / "mit_restaurant"
    sentences = read_marked(folder / "train.conll", Columns())
    scores = [
        check(Tagger(examples, folder / "types.csv"), sentences[-150:]).micro_f1
        for examples in (None, sentences[:7000:175])
    ]
    assert scores[1] > max(scores[0] + 0.1, 0.45)


def test_a_tagger_of_format_2_opens_whole():
    tagger = load(ROOT / "tests" / "files" / "format-2-tagger.handful")
    assert (tagger.info()["types"], len(tagger.examples)) == (
        {"city": 1, "person": 0, "river": 1},
        2,
    )
    found = tagger.predict("Anna Berg sailed down the Danube.").entities
    assert [(e.text, e.label) for e in found] == [("Anna Berg", "person"), ("Danube", "river")]


def test_the_fast_preset_has_a_head_of_its_own_which_a_file_remembers(tmp_path):
    Tagger(["We flew to [Lisbon](city)."], ["person"], preset="fast").save(
        tmp_path / "fast.handful"
    )
    tagger = load(tmp_path / "fast.handful")
    found = tagger.predict("Angela Merkel flew to Madrid.").entities
    assert [(e.text, e.label) for e in found] == [("Angela Merkel", "person"), ("Madrid", "city")]
    assert "MiniLM" in next(iter(tagger.info()["revisions"]))
