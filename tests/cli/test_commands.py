import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from handful import load

from made_up import PET_QUERIES, PETS, swatch, write_swatches


@pytest.fixture
def model(command, pets_csv, tiny_text):
    assert command("learn", pets_csv, "-o", "pets.handful", "--encoder", tiny_text).status == 0
    return "pets.handful"


def records(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_json_lines_have_the_documented_fields_in_input_order(command, model, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(PET_QUERIES).encode()))
    )
    found = records(command("classify", "-", "--model", model, "--format", "jsonl"))
    assert [(record["input"], record["best"]) for record in found] == list(
        zip(PET_QUERIES, PETS, strict=True)
    )
    assert list(found[0]) == ["input", "label", "best", "confidence", "familiarity"]


def test_an_output_table_keeps_every_row_and_column_and_runs_no_formula(command, model):
    Path("inbox.csv").write_text("id,text,label,n,n\n007,=cat purrs,old,-1,2\n008,,old,3,@x\n")
    outcome = command(
        "classify", "inbox.csv", "--model", model, "-o", "out.csv", "--unknown-rate", 0
    )
    assert outcome.status == 1
    assert "1 of 2 inputs could not be read" in outcome.err.splitlines()[-1]
    header, first, second = csv.reader(Path("out.csv").read_text().splitlines())
    assert (
        ",".join(header)
        == "id,text,label,n,n,handful_label,best,confidence,familiarity,status,error"
    )
    assert first[:7] + first[9:] == [
        "007",
        "'=cat purrs",
        "old",
        "-1",
        "2",
        "cat",
        "cat",
        "known",
        "",
    ]
    assert second[:5] + second[9:10] == ["008", "", "old", "3", "'@x", "error"]

    command("classify", "inbox.csv", "--model", model, "-o", "out.xlsx")
    sheet = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1][:2] == ["007", "=cat purrs"]


def test_the_terminal_table_shows_markup_and_control_codes_as_text(command, model):
    outcome = command(
        "classify", "--text", "[bold]cat[/x] \x1b[2J", "--model", model, "--format", "table"
    )
    assert "[bold]cat[/x]" in outcome.out
    assert "\x1b[2J" not in outcome.out


def test_a_folder_of_pictures_is_sorted_and_a_broken_one_gets_its_own_row(command, tiny_picture):
    write_swatches(Path("colours"))
    Path("new/deep").mkdir(parents=True)
    swatch("red", 8).save("new/a.png")
    Path("new/b.png").write_text("broken")
    swatch("blue", 8).save("new/deep/c.jpg")
    outcome = command(
        "classify", "new", "--examples", "colours", "--encoder", tiny_picture, "--format", "jsonl"
    )
    found = [(Path(r["input"]).name, r["best"], "error" in r) for r in records(outcome)]
    assert found == [("a.png", "red", False), ("b.png", None, True), ("c.jpg", "blue", False)]


def test_add_remove_and_info(command, model):
    Path("more.csv").write_text("text,label\nfish dives,Fish\n")
    command("add", model, "more.csv", "--labels", "bird")
    command("remove", model, "--label", "DOG")
    listed = records(command("info", model, "--examples", "--format", "jsonl"))
    command("remove", model, "--example", next(r["id"] for r in listed if r["labels"] == ["cat"]))
    assert records(command("info", model, "--format", "jsonl"))[0]["classes"] == {
        "bird": 0,
        "cat": 3,
        "Fish": 5,
    }
    assert "bird" in command("info", model).out


def test_learning_again_does_not_lose_added_examples(command, model, pets_csv, tiny_text):
    again = ("learn", pets_csv, "-o", model, "--encoder", tiny_text)
    assert command(*again).status == 0
    Path("more.csv").write_text("text,label\nfish dives,fish\n")
    command("add", model, "more.csv")
    assert "1 example that would be lost" in command(*again).err
    assert len(load(model).examples) == 13
    assert command(*again, "--force").status == 0


def test_two_adds_at_once_both_land(model):
    runs = [
        subprocess.Popen([sys.executable, "-m", "handful", "add", model, "--labels", n])
        for n in ("cow", "hen")
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert {"cow", "hen"} < set(load(model).labels)


def test_check_suggest_distil_and_estimate(command, model):
    assert "90% interval" in command("check", model, "--html", "report.html").out
    assert records(command("check", model, "--format", "jsonl"))[0]["tested"] == 12
    assert "Confusion matrix" in Path("report.html").read_text()
    Path("pool.txt").write_text("\n".join(PET_QUERIES))
    assert len(records(command("suggest", model, "pool.txt", "-n", 2, "--format", "jsonl"))) == 2
    command("distil", model, "pool.txt", "-o", "small.handful")
    assert any(example.guessed for example in load("small.handful").examples)

    Path("line.csv").write_text("x,value\n1,2\n2,4\n3,6\n4,8\n")
    Path("ask.csv").write_text("x\n2.5\n")
    command("learn", "line.csv", "--task", "estimate", "-o", "line.handful")
    [found] = records(
        command("estimate", "ask.csv", "--model", "line.handful", "--format", "jsonl")
    )
    assert found["low"] <= found["value"] == pytest.approx(5, abs=0.01)
    assert (
        "is for `handful estimate`" in command("classify", "ask.csv", "--model", "line.handful").err
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify gone.csv --model pets.handful -o old.csv", "gone.csv: no such file"),
        ("classify red.png --model pets.handful -o old.csv", "red.png: this model takes texts"),
        ("classify pets.csv --model pets.csv -o old.csv", "pets.csv: not a handful model"),
        ("classify pets.csv --examples old.csv", "old.csv: no label column"),
        ("classify pets.csv --model pets.handful -o pets.csv", "pets.csv: this is also an input"),
        ("classify pets.csv --model pets.handful -o gone/out.csv", "its folder does not exist"),
        ("classify pets.csv --model pets.handful -o out.doc", "end its name with"),
        ("classify pets.csv -o old.csv", "Give --labels, --examples or both"),
        ("classify pets.csv --labels a,b --format csv -o pets.handful", "a model's name"),
        ("check pets.handful --html old.csv", "is not a page"),
        ("classify pets.csv --model pets.handful --resume", "--resume needs -o"),
        ("classify --labels a,b", "nothing to answer for"),
        ("learn old.csv -o pets.handful", "no label column"),
        ("learn --labels cat,dog -o old.csv", "old.csv: this file exists"),
        ("add pets.handful red.png", "examples cannot be read from this"),
        ("remove pets.handful --label cat --label cow", "no class 'cow'"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(command, model, arguments, message):
    swatch("red").save("red.png")
    Path("old.csv").write_text("text,team\nhi,a\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = command(*arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_imports_nothing_heavy():
    code = "import sys, handful.cli; print({'numpy', 'PIL', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_labels_and_examples_given_twice_add_up(command, pets_csv, tiny_text):
    Path("more.csv").write_text("text,label\nit moos,cow\n")
    taught = ["--examples", pets_csv, "--examples", "more.csv", "--encoder", tiny_text]
    found = command("classify", "--text=cat purrs", "--text=it moos", *taught, "--format=jsonl")
    assert [record["best"] for record in records(found)] == ["cat", "cow"]
    command("learn", "--labels", "hen", "--labels", "owl;bat", "-o", "birds.handful")
    assert load("birds.handful").labels == ["bat", "hen", "owl"]


def test_a_suggestion_is_not_learned_until_it_is_labelled(command, model):
    Path("pool.txt").write_text("\n".join(PET_QUERIES))
    command("suggest", model, "pool.txt", "-o", "next.csv")
    assert "no labelled example" in command("add", model, "next.csv").err
    command("add", model, "pool.txt", "--text", "it moos", "--label", "cow")
    assert load(model).info()["classes"]["cow"] == 4


def test_learning_again_does_not_lose_added_names(command, model, pets_csv, tiny_text):
    command("add", model, "--labels", "bird")
    again = ("learn", pets_csv, "-o", model, "--encoder", tiny_text)
    assert "the labels 'bird' that would be lost" in command(*again).err
    assert command(*again, "--labels", "bird").status == 0
