import base64
import csv
import io
import os
import re
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import httpx2
import pandas
import pytest

from handful import Classifier, Regressor, Verifier, load
from handful.server import app, guard

from made_up import COLOURS, PET_QUERIES, PETS, Pixels, Words, swatch, write_swatches


def png(colour, seed=0):
    swatch(colour, seed).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def labels_for(client, texts):
    return [r["label"] for r in client.post("/classify", json={"texts": texts}).json()["results"]]


class Gated(Words):
    """Notes each batch, and holds it until the gate opens."""

    def __init__(self):
        super().__init__()
        self.batches, self.entered, self.gate = [], threading.Event(), threading.Event()

    def encode(self, items):
        if items[0].startswith("my "):
            self.batches.append(len(items))
            self.entered.set()
            self.gate.wait(60)
        return super().encode(items)


def test_answers_are_the_models_own_and_the_schema_describes_them(serve):
    client = serve(model := Classifier(PETS, encoder=Words()))
    texts = [*PET_QUERIES, "tax forms", ""]
    found = client.post("/classify", json={"texts": texts}).json()["results"]
    for answer, wanted in zip(found, model.predict(texts), strict=True):
        assert {name: answer[name] for name in wanted.to_dict()} == pytest.approx(wanted.to_dict())
    assert found[0]["nearest"][0]["input"] in PETS["cat"]
    halved = client.post(
        "/classify",
        content=b'{"text": "cat \\ud83d"}',
        headers={"Content-Type": "application/json"},
    )
    assert halved.json()["results"][0]["input"] == "cat ?"
    schema = client.get("/openapi.json").json()
    paths = "classify tag verify estimate add remove health classify/files add/files".split()
    assert {f"/{path}" for path in paths} <= schema["paths"].keys()
    assert "familiarity" in schema["components"]["schemas"]["Prediction"]["properties"]


def test_edits_are_on_disk_and_can_be_corrected_and_undone(serve, tiny_text):
    client = serve(Classifier(encoder=tiny_text))

    def on_disk():
        return sorted((e.content, *e.labels) for e in load(client.desk.file).examples)

    examples = [{"text": "cat naps", "label": "cat"}, {"text": "dog barks", "label": "cat"}]
    assert client.post("/add", json={"examples": examples}).json()["classes"] == {"cat": 2}
    mended = {"examples": [{"text": "dog barks", "label": "dog"}], "replace": True}
    client.post("/add", json=mended)
    assert on_disk() == [("cat naps", "cat"), ("dog barks", "dog")]
    client.post("/remove", json={"label": "cat"})
    assert on_disk() == [("dog barks", "dog")]
    client.post("/undo"), client.post("/undo")
    assert on_disk() == [("cat naps", "cat"), ("dog barks", "cat")]
    assert client.get("/model/file").content == client.desk.file.read_bytes()
    assert client.post("/undo").json()["examples"] == 0
    assert client.post("/undo").status_code == 422


def test_an_edit_that_cannot_be_saved_is_not_served(serve, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    client = serve(Classifier(PETS, encoder=Words()))
    monkeypatch.setattr(os, "fsync", full_disk)
    refused = client.post("/add", json={"examples": [{"text": "it moos", "label": "cow"}]})
    assert (refused.status_code, "No space" in refused.text) == (503, True)
    assert labels_for(client, ["it moos"]) == [None]


def test_the_commands_edits_and_the_servers_both_land(serve, command, tiny_text):
    client = serve(Classifier(PETS, encoder=tiny_text))
    client.post("/add", json={"labels": ["cow"]})
    assert command("add", client.desk.file, "--labels", "hen").status == 0
    assert client.post("/undo").status_code == 422
    client.post("/add", json={"labels": {"owl": "it hoots"}})
    assert load(client.desk.file).labels == ["cat", "cow", "dog", "fish", "hen", "owl"]


def test_waiting_requests_share_a_batch_and_one_mistake_spoils_no_other(serve, monkeypatch):
    client = serve(Classifier(PETS, encoder=(encoder := Gated())))
    monkeypatch.setattr(guard, "MOST_REQUESTS", 9)

    def ask_while_busy(bodies):
        encoder.batches.clear(), encoder.entered.clear(), encoder.gate.clear()
        with ThreadPoolExecutor(len(bodies) + 1) as pool:
            asked = [pool.submit(client.post, "/classify", json={"text": "my cat"})]
            encoder.entered.wait(60)
            asked += [pool.submit(client.post, "/classify", json=body) for body in bodies]
            refused = next(as_completed(asked))
            assert client.get("/health").status_code == 200
            encoder.gate.set()
        assert refused.result().status_code == 503
        return [each.result() for each in asked[1:]]

    texts = [f"{PET_QUERIES[n % 3]} {'!' * n}" for n in range(9)]
    for text, response in zip(texts, ask_while_busy([{"text": t} for t in texts]), strict=True):
        assert response.status_code == 503 or response.json()["results"][0]["best"] in text
    assert encoder.batches == [1, 8]
    mixed = [{"text": "my dog"}] * 7 + [{"picture": base64.b64encode(png("red")).decode()}] * 2
    statuses = [response.status_code for response in ask_while_busy(mixed)]
    assert (set(statuses[:7]) - {503}, set(statuses[7:]) - {503}) == ({200}, {422})


def test_pictures_come_as_files_zips_or_base64(serve, tmp_path):
    client = serve(Classifier(encoder=Pixels()))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for file in write_swatches(tmp_path / "set").rglob("*.png"):
            archive.write(file, file.relative_to(tmp_path))
    state = client.post("/add/files", files={"files": ("set.zip", packed.getvalue())}).json()
    assert state["classes"] == dict.fromkeys(COLOURS, 3)
    uploads = [("files", ("new.PNG", png("red", 8))), ("files", ("bad.png", b"no picture"))]
    good, bad = client.post("/classify/files", files=uploads).json()["results"]
    assert (good["input"], good["best"], bad["error"][:8]) == ("new.PNG", "red", "bad.png:")
    encoded = base64.b64encode(png("blue", 8)).decode()
    [found] = client.post("/classify", json={"pictures": [encoded]}).json()["results"]
    assert client.get(f"/examples/{found['nearest'][0]['id']}/picture").content[1:4] == b"PNG"
    [first, *_] = client.post(
        "/classify/files", files={"files": ("set.zip", packed.getvalue())}
    ).json()["results"]
    assert first["input"] == "set.zip/set/blue/0.png"


@pytest.mark.parametrize("has_pictures", [True, False])
def test_no_string_is_a_path(serve, tmp_path, has_pictures, pets_csv):
    secret = str(write_swatches(tmp_path / "set") / "red" / "0.png")
    client = serve(
        Classifier(tmp_path / "set", encoder=Pixels())
        if has_pictures
        else Classifier(PETS, encoder=Words())
    )
    table = ("list.csv", f"picture,label\n{secret},red\n")
    for path in ("/classify/files", "/add/files", "/batch"):
        assert "may not name picture files" in client.post(path, files={"files": table}).text
    asked = client.post("/classify", json={"texts": [secret, str(pets_csv)]})
    taught = client.post(
        "/add", json={"examples": [{"text": secret, "label": "x"}], "labels": [str(pets_csv)]}
    )
    if has_pictures:
        assert (asked.status_code, taught.status_code) == (422, 422)
        assert client.post("/classify/files", files={"files": ("a.txt", secret)}).status_code == 422
    else:
        assert [each["input"] for each in asked.json()["results"]] == [secret, str(pets_csv)]
        assert taught.json()["classes"].items() >= {("x", 1), (str(pets_csv), 0)}


def test_verifying_and_estimating(serve):
    client = serve(model := Verifier(encoder=Words(), threshold=0.5))
    pair = "the cat naps", "the cat purrs"
    wanted = model.compare(*pair).to_dict() | {"error": None}
    assert (
        client.post("/verify", json={"first": pair[0], "second": {"text": pair[1]}}).json()
        == wanted
    )
    files = {"first": ("a.txt", pair[0]), "second": ("b.txt", pair[1])}
    assert client.post("/verify/files", files=files).json() == wanted
    assert "for /verify" in client.post("/classify", json={"text": "hi"}).text

    client = serve(Regressor(pandas.DataFrame({"x": [1, 2, 3, 4], "value": [2, 4, 6, 8]})))
    assert (
        client.post("/add", json={"examples": [{"row": {"x": 5}, "value": 10}]}).json()["examples"]
        == 5
    )
    found = client.post("/estimate", json={"rows": [{"x": 2.5}, [3.5]]}).json()["results"]
    assert [each["value"] for each in found] == pytest.approx([5, 7], abs=0.01)


def test_a_batch_is_labelled_by_suggestion_and_downloaded_whole(serve):
    client = serve(Classifier(PETS, encoder=Words()))
    table = "Export of May\n\nID;Text\n1;my cat purrs\n2;=1+2 cow moos\n3;\n4;the cat naps\n"
    assert client.post("/batch", files={"files": ("in.csv", table.encode("utf-16"))}).json() == {
        "items": 4
    }
    offered = {
        each["guess"]["input"]: each["number"] for each in client.post("/batch/suggestions").json()
    }
    assert offered == {"my cat purrs": 0, "=1+2 cow moos": 1}
    assert client.post("/batch/suggestions").json() == []
    assert len(client.post("/batch/suggestions?afresh=true").json()) == 2
    client.post("/batch/0/label", json={"labels": ["dog"]})
    rows = list(
        csv.DictReader(client.get("/batch/results").content.decode("utf-8-sig").splitlines())
    )
    found = [(row["ID"], row["label"], row["status"]) for row in rows]
    assert found == [
        ("1", "dog", "known"),
        ("2", "", "unknown"),
        ("3", "", "error"),
        ("4", "cat", "known"),
    ]
    assert (rows[1]["Text"], rows[2]["error"][:14]) == ("'=1+2 cow moos", "in.csv, line 6")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/classify", b'{"texts": []}'),
        ("/classify", b'{"texts": "one"}'),
        ("/classify", b'{"txt": "\\ud800"}'),
        ("/classify", b'{"rows": [[NaN]]}'),
        ("/classify", b'{"picture": "!"}'),
        ("/classify", b"[" * 100_000),
        ("/classify", b"\xff\xfe"),
        ("/add", b'{"examples": [{"text": " ", "label": "a"}]}'),
        ("/add", b'{"examples": [{"text": "a", "labels": ["a", "b"]}]}'),
        ("/add", b'{"examples": [{"text": "a"}]}'),
        ("/remove", b'{"label": "cow"}'),
        ("/remove", b"{}"),
        ("/batch/7/label", b'{"labels": ["a"]}'),
    ],
    ids=range(13),
)
def test_a_bad_request_gets_a_message_and_changes_nothing(serve, path, body):
    client = serve(Classifier(PETS, encoder=Words()))
    refused = client.post(path, content=body, headers={"Content-Type": "application/json"})
    assert refused.status_code in (400, 422)
    assert isinstance(refused.json()["detail"], str)
    assert not client.desk.file.exists()


def test_strangers_and_excess_are_refused(serve, monkeypatch):
    client = serve(Classifier(PETS, encoder=Words()))
    own = str(client.base_url).rstrip("/")
    for headers, status in [
        ({"Origin": own}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "shop.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://shop.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert client.post("/classify", json={"text": "cat"}, headers=headers).status_code == status
    assert client.post("/classify", json={"texts": ["cat"] * 1025}).status_code == 413
    # The reader stops at the limit, and never comes to the fault in the last row.
    table = "text,id\n" + "cat,1\n" * 5000 + "one,too,many\n"
    assert client.post("/classify/files", files={"files": ("a.csv", table)}).status_code == 413
    monkeypatch.setattr(guard, "LARGEST_BODY", 1000)
    for path, body in (("/classify", b" " * 1001), ("/classify", iter([b" " * 600] * 2))):
        assert client.post(path, content=body).status_code == 413


def test_elsewhere_it_needs_the_token_and_gives_no_examples_away(serve):
    client = serve(Classifier(PETS, encoder=Words()), loopback=False, token="s3", writable=False)
    for given in ("", "Bearer s4", "Basic s3"):
        assert (
            client.post(
                "/classify", json={"text": "cat"}, headers={"Authorization": given}
            ).status_code
            == 401
        )
    assert [client.get(path).status_code for path in ("/", "/health", "/model")] == [200, 200, 401]
    client.headers.update({"Authorization": "Bearer s3", "Host": "sorter.example"})
    assert labels_for(client, PET_QUERIES) == list(PETS)
    assert client.post("/add", json={"labels": ["cow"]}).status_code == 403
    assert {client.get(path).status_code for path in ("/examples", "/model/file")} == {403}


def test_the_command_keeps_every_acknowledged_edit_through_a_kill(tmp_path, tiny_text):
    command = [sys.executable, "-m", "handful", "serve", "--port", "0", "--encoder", tiny_text]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                filter(None, (re.search(r"http://127\S+", line) for line in server.stderr))
            )

            def teach(number):
                example = {"text": f"cat {number}", "label": f"c{number % 2}"}
                return httpx2.post(
                    f"{address[0]}add", json={"examples": [example]}, timeout=120, trust_env=False
                )

            with ThreadPoolExecutor(4) as pool:
                assert {response.status_code for response in pool.map(teach, range(8))} == {200}
        finally:
            server.kill()
    assert len(load(tmp_path / "model.handful").examples) == 8


def test_any_other_address_gets_a_token_and_is_read_only(command, monkeypatch, tiny_text):
    Classifier(PETS, encoder=tiny_text).save("pets.handful")
    served, listen = [], app.listen
    monkeypatch.setattr(app, "listen", lambda *_: listen("127.0.0.1", 0))
    monkeypatch.setattr(app, "make_app", lambda _, access: served.append(access))
    monkeypatch.setattr(app, "run", lambda *_: None)
    printed = command("serve", "pets.handful", "--host", "0.0.0.0").err
    assert served == [guard.Access(False, printed.split("#token=")[1].strip(), False)]
    assert "no such file" in command("serve", "typo.handful", "--host", "0.0.0.0").err
    assert not Path("typo.handful").exists()
