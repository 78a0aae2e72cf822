import csv
from pathlib import Path

import pytest

from handful.cli import asking, journal
from handful.inputs import queries
from handful.tasks import classifying, streaming

from made_up import PET_QUERIES


@pytest.fixture
def run(command, pets_csv, tiny_text, monkeypatch):
    """Classify a table that counts as large, in many chunks."""
    monkeypatch.setattr(asking, "LARGE_FILE", 0)
    monkeypatch.setattr(queries, "_ROWS_AT_A_TIME", 7)
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_MARKS", 0)
    monkeypatch.setitem(streaming.CHUNK, "text", 10)
    command("learn", pets_csv, "-o", "pets.handful", "--encoder", tiny_text)
    with Path("inbox.csv").open("w", newline="") as file:
        rows = [(n, f"{PET_QUERIES[n % 3]}\n{n}" * (n != 4)) for n in range(45)]
        csv.writer(file).writerows([("id", "text"), *rows])
    return lambda *more: command("classify", "inbox.csv", "--model", "pets.handful", *more)


@pytest.fixture
def chunks(monkeypatch):
    """Note each chunk's size, and stop as Ctrl-C would at the third."""
    sizes, answer = [], classifying.Classifying.answer

    def noted(self, kind, chunk):
        sizes.append(len(chunk))
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return answer(self, kind, chunk)

    monkeypatch.setattr(classifying.Classifying, "answer", noted)
    return sizes


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_stopped_run_carries_on_with_no_row_lost_or_doubled(run, chunks, name):
    Path(name).write_text("old")
    assert "--resume" in run("-o", name).err
    assert Path(name).read_text() == "old"
    with Path(f"{name}.unfinished").open("a") as file:
        file.write('21,"half a ro')  # What a kill may leave after the last mark.

    outcome = run("-o", name, "--resume")
    assert chunks[3:] == [10, 10, 5]
    assert (outcome.status, outcome.err.count("1 of 45 inputs could not be read")) == (1, 1)
    run("-o", f"whole-{name}")
    assert Path(name).read_bytes() == Path(f"whole-{name}").read_bytes()
    assert not list(Path().glob("*unfinished*"))


def test_a_run_with_other_settings_starts_afresh(run, chunks):
    run("-o", "out.csv")
    assert "Starting afresh" in run("-o", "out.csv", "--resume", "--unknown-rate", 0).err
    assert sum(chunks[3:]) == 44


def test_a_fault_in_the_last_row_shows_before_any_answer(run, chunks):
    with Path("inbox.csv").open("a") as file:
        file.write("46,one,too many\n")
    outcome = run()
    assert (outcome.status, outcome.out, chunks) == (2, "", [])
