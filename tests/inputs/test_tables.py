import csv
import json

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from handful import DataError
from handful.inputs.columns import Columns
from handful.inputs.examples import read_examples
from handful.inputs.labels import Label, in_words, is_meaningful, read_labels
from handful.inputs.queries import read_inputs

from made_up import COLOURS, swatch

ROWS = [("Größe, bitte – danke", "NA"), ("two\nlines", "007"), ('a "quote"; more', "1.0")]
PLAIN = 'text,label\n"Größe, bitte – danke",NA\n"two\nlines",007\n"a ""quote""; more",1.0\n'
SEMICOLONS = 'Text;LABEL\nGröße, bitte – danke;NA\n"two\nlines";007\n"a ""quote""; more";1.0\n'


def read(source, multi_label=False, **columns):
    found = read_examples(source, Columns(**columns), None, multi_label)
    return [(example.content, "+".join(example.labels)) for example in found]


def written(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";N", "\tN")
        .replace(";L", "\tL")
        .replace('";0', '"\t0')
        .replace('";1', '"\t1'),
        "Tickets, March\n\n" + SEMICOLONS + ";\n\n",
        "Support export,\nExported,2024-01-01\n,\n" + PLAIN,
        PLAIN.replace("text,label", " Message , Category "),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content, encoding):
    assert read(written(tmp_path, content.encode(encoding))) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("café", "cp1252"),
        ("5 €", "cp1252"),
        ("très créé", "cp1252"),
        ("éé", "utf-8"),
        ("It’s £5 – naïve", "cp1252"),
        ("Não funciona, está à espera", "cp1252"),
        ("Моя посылка не пришла вовремя", "cp1251"),
        ("我的包裹还没有到，请问什么时候发货", "gb18030"),
        ("荷物がまだ届いていません", "cp932"),
        ("😀😀 ??!! \x07 ¯\\_(ツ)_/¯", "utf-8"),
    ],
)
def test_short_files_keep_their_letters(tmp_path, text, encoding):
    content = f'text,label\n"{text}",a\n'.encode(encoding)
    assert read(written(tmp_path, content)) == [(text, "a")]


def test_spreadsheets_json_lines_frames_and_python_objects_agree(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("A title",), (), ("text", "label"), *ROWS]):
            sheet.write_row(number, 1, row)
    lines = "\n".join(json.dumps({"text": text, "label": label}) for text, label in ROWS)
    for source in (
        tmp_path / "table.xlsx",
        written(tmp_path, lines, "table.jsonl"),
        pd.DataFrame([*ROWS, ("unlabelled", None)], columns=["text", "label"]),
        tuple(zip(*ROWS, strict=True)),
        ROWS,
        {label: [text] for text, label in ROWS},
    ):
        assert read(source) == ROWS


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.text('ab ,;"\n\té|', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=8
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_writes_comes_back(tmp_path, texts, separator):
    rows = [(text, f"class{i}") for i, text in enumerate(texts)]
    with (tmp_path / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("text", "label"), *rows])
    assert read(tmp_path / "table.csv") == rows


def test_a_subject_is_joined_to_its_body(tmp_path):
    path = written(tmp_path, "id,Subject,Body,label\n1,Hi,there,a\n2,,alone,b\n")
    assert read(path) == [("Hi\nthere", "a"), ("alone", "b")]
    assert read(path, text=("body",), label="id") == [("there", "1"), ("alone", "2")]


def test_a_blank_label_means_none_only_with_several_labels(tmp_path, caplog):
    path = written(tmp_path, "text,label\none,a\ntwo,\n")
    assert read(path) == [("one", "a")]
    assert "1 unlabelled row" in caplog.text
    assert read(written(tmp_path, "text,label\none,b | a\ntwo,\n"), True) == [
        ("one", "a+b"),
        ("two", ""),
    ]


def test_one_column_keeps_its_commas_and_labels_are_not_taken_for_a_header(tmp_path):
    path = written(tmp_path, "text\nHello, world\nquestion\nYes, please\n")
    found = [each.item for each in read_inputs(path, Columns(), "text")]
    assert found == ["Hello, world", "question", "Yes, please"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("text,label\n", "no labelled example"),
        ("text,team\nhi,a\n", r"no label column \(found 'text', 'team'\).*--label-column"),
        ("text,class,topic\nhi,a,b\n", "any of 'class', 'topic' could be the label"),
        ("text,label\nok,a\nhi, there,a\n", "line 3: 3 cells"),
        ('text,label\n"open,a\nnext,b\n', "line 2: a double quote"),
        ("text,label\none,a\ntwo,a|b\n", "--multi-label"),
        (bytes(range(256)) * 4, "table.csv"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(tmp_path, content, message):
    with pytest.raises(DataError, match=message) as raised:
        read(written(tmp_path, content))
    assert "table.csv" in str(raised.value)


def test_labels_come_as_names_descriptions_or_attributes(tmp_path):
    assert read_labels('a, "b, c",') == [Label("a"), Label("b, c")]
    path = written(tmp_path, "Name;Description;stripes;legs;colour\nzebra;wild horse;yes;4;white\n")
    attributes = {"stripes": 1, "legs": 4, "white colour": 1}
    assert read_labels(str(path)) == [Label("zebra", "wild horse", attributes)]
    with pytest.raises(DataError, match="line 3: 'n/a' stands among numbers"):
        read_labels(written(tmp_path, "name,legs\nhen,2e0\nsnake,n/a\n"))


def test_codes_are_told_from_names():
    assert not any(map(is_meaningful, ["s01", "class 3", "Class_B", "7", "B", "label12", "1.0"]))
    assert all(map(is_meaningful, ["AI", "cat", "cats", "猫", "5 stars", "class", "topics"]))
    assert in_words("lostCard_or-PIN") == "lost card or pin"


def test_parquet_and_a_dict_of_columns_are_tables(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["text", "label"])
    frame.to_parquet(tmp_path / "table.parquet")
    assert read(tmp_path / "table.parquet") == read(frame.to_dict("list")) == ROWS
    with pytest.raises(DataError, match="not a Parquet file"):
        read(written(tmp_path, PLAIN, "table.parquet"))


def test_lists_of_labels_that_a_data_frame_saved_are_lists(tmp_path):
    frame = pd.DataFrame({"text": ["one", "two"], "labels": [["a, b", "it's"], []]})
    assert read(written(tmp_path, frame.to_csv(index=False)), True) == [
        ("one", "a, b+it's"),
        ("two", ""),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
def test_a_long_file_is_read_in_parts_and_keeps_its_last_letters(tmp_path, encoding):
    texts = [f"plain ticket number {n} and a few more words" for n in range(8192)] + ["Größe.jpg"]
    path = written(tmp_path, "\n".join(["text", *texts]).encode(encoding))
    assert [each.item for each in read_inputs(path, Columns(), None)] == texts


def test_a_table_of_both_pictures_and_texts_needs_a_choice(tmp_path):
    path = written(tmp_path, "image,description,label\nfox.jpg,a fox,fox\n")
    with pytest.raises(DataError, match="pictures and texts, in 'image', 'description'"):
        read(path)
    assert read(path, text=("description",)) == [("a fox", "fox")]


def test_polars_and_hugging_face_data_sets_give_names_and_pictures(tmp_path):
    import datasets
    import polars

    def found(source):
        return [(e.fingerprint, e.labels) for e in read_examples(source, Columns(), None, False)]

    texts, pictures = ["it purrs", "it barks", "it hums"], [swatch(c) for c in COLOURS]
    wanted = found((texts[:2], ["cat", "dog"]))
    assert found(polars.DataFrame({"Text": texts, "Label": ["cat", "dog", None]})) == wanted
    numbered = datasets.Dataset.from_dict({"text": texts, "label": [0, 1, -1]})
    assert found(numbered.cast_column("label", datasets.ClassLabel(names=["cat", "dog"]))) == wanted

    swatches = datasets.Dataset.from_dict({"image": pictures, "label": list(COLOURS)})
    swatches.to_parquet(tmp_path / "swatches.parquet")
    assert found(swatches) == found(tmp_path / "swatches.parquet") == found((pictures, COLOURS))
