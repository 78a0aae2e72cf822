import json

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handful import DataError
from handful.inputs.columns import Columns
from handful.inputs.marks import read_marked, read_types
from handful.inputs.words import Batch, sentences_of

TEXT = "From New York to Köln Bonn"
MARKS = ((5, 13, "City"), (17, 21, "City"), (22, 26, "City"))
WORDS = TEXT.split()
SPANS = [{"start": a, "end": b, "label": label} for a, b, label in MARKS]


def conll(tags, between="\t", end="\n"):
    return "".join(f"{w}{between}{t}{end}" for w, t in zip(WORDS, tags.split(), strict=True))


BIO = "O B-City I-City O B-City B-City"
INLINE = "From [New York](City) to [Köln](City) [Bonn](City)"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", conll(BIO)),
        ("a.conll", conll("O B-City E-City O S-City S-City")),
        ("a.txt", conll("o I-City I-City o i-City b-City", " NNP ", "\r\n") + "\r\n\r\n"),
        ("a.tsv", f"-DOCSTART- -X- O\n\n# id 7\n{conll(BIO)}"),
        ("a.txt", f"\n{INLINE}\n\n"),
        ("a.csv", f"Orders\n\nid;Text\n1;{INLINE}\n"),
        ("a.jsonl", json.dumps({"input": TEXT, "entities": SPANS}, ensure_ascii=False)),
        (
            "a.jsonl",
            json.dumps({"text": TEXT, "label": [[a * 1.0, str(b), x] for a, b, x in MARKS]}),
        ),
        ("a.csv", f'text,entities\n{TEXT},"{SPANS}"\n'),
    ],
)
def test_every_kind_of_file_gives_the_same_example(name, content, encoding, tmp_path):
    (tmp_path / name).write_bytes(content.encode(encoding))
    (example,) = read_marked(tmp_path / name, Columns())
    assert (example.content, example.marks, example.shown) == (TEXT, MARKS, INLINE)


@pytest.mark.parametrize(
    "source",
    [
        INLINE,
        [INLINE],
        [(TEXT, MARKS)],
        [{"text": TEXT, "spans": SPANS}],
        pandas.DataFrame({"text": [TEXT], "entities": [SPANS]}),
    ],
)
def test_objects_give_the_same_example(source):
    assert [example.shown for example in read_marked(source, Columns())] == [INLINE]


def test_names_are_marked_whole(tmp_path):
    (tmp_path / "names.csv").write_text("name,type,note\n Spree ,River,\nOslo,City,x\nLima,,\n")
    for source in (tmp_path / "names.csv", {"River": ["Spree"], "City": "Oslo"}):
        shown = [example.shown for example in read_marked(source, Columns())]
        assert shown == ["[Spree](River)", "[Oslo](City)"]


def test_a_link_is_no_mark_and_spaces_are_no_part_of_one():
    (example,) = read_marked("See [this](https://example.com/a) of[ Oslo ](City)", Columns())
    assert example.shown == "See [this](https://example.com/a) of [Oslo](City) "


def test_a_span_that_cuts_a_word_gets_a_notice(caplog):
    read_marked([("in 東京 or Oslo", [(3, 4, "A"), (8, 11, "B")])], Columns())
    assert "widened 1 span to whole words, such as 'Os'" in caplog.text


def spans_line(*spans):
    return "\n" + json.dumps({"text": "in Oslo", "entities": spans})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "in\tO\nOslo\tCity\n", r"a\.conll, line 2: 'Oslo\\tCity' is not a word with"),
        ("a.conll", "in\tO\n\nOslo\n", r"a\.conll, line 3: 'Oslo' is not a word with a tag"),
        (
            "a.jsonl",
            spans_line([3, 8, "City"]),
            r"a\.jsonl, line 2: the span from 3 to 8 .* outside",
        ),
        ("a.jsonl", spans_line([-1, 2, "City"]), r"line 2: the span from -1 to 2"),
        ("a.jsonl", spans_line([0, 7, "A"], [3, 7, "B"]), "line 2: 'in Oslo' and 'Oslo' overlap"),
        ("a.jsonl", spans_line({"start": 3}), "line 2: .* is not a span"),
        (
            "a.jsonl",
            spans_line({"start": 2, "end": 6, "label": "City", "text": "Oslo"}),
            "line 2: from 2 to 6 stands ' Osl', not 'Oslo'",
        ),
        ("a.txt", "Nothing is marked here.\n", r"a\.txt: no entity is marked"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=message):
        read_marked(tmp_path / name, Columns())


def test_a_table_gives_tags_their_names(tmp_path):
    (tmp_path / "types.csv").write_text("Type;Name\nLOC;place\nPER;person\n")
    labels, names = read_types([tmp_path / "types.csv", "dish"])
    assert [label.name for label in labels] == ["place", "person", "dish"]
    assert names == {"loc": "place", "per": "person"}


def words_of(text):
    return [sentence.words for sentence in sentences_of(text)]


def test_words_keep_accents_and_emoji_whole_and_abbreviations_end_no_sentence():
    family = "👩\u200d👩\u200d👧"
    assert words_of(f"Cafe\u0301\u00a0{family}東京\u200b!") == [
        ["Cafe\u0301", family, "東", "京", "!"]
    ]
    found = words_of("We met Dr. Lee in St. Louis today. Then we left\n\nfor good")
    assert [words[0] for words in found] == ["We", "Then", "for"]


@given(st.text() | st.text("aB. \n😀\u0301", min_size=300, max_size=600))
def test_sentences_cover_every_letter_once_and_in_order(text):
    sentences = list(sentences_of(text))
    edges = [edge for sentence in sentences for place in sentence.places for edge in place]
    assert edges == sorted(edges)
    assert all(0 < len(sentence.places) <= 120 for sentence in sentences)
    covered = "".join(word for words in Batch(sentences).words for word in words)
    assert list(filter(str.isalnum, covered)) == list(filter(str.isalnum, text))
