import csv
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings

from handful.cli import main

from made_up import PETS, ROOT, save_tiny_network

# Workers inherit this. With a thread for every core, each would spin while it waits for the other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("HANDFUL_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_cache(request, monkeypatch, tmp_path_factory):
    """Keep made-up networks out of the user's cache. The real ones are worth keeping there."""
    if not request.node.get_closest_marker("real"):
        monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def tiny_text(tmp_path_factory):
    return str(save_tiny_network(tmp_path_factory.mktemp("tiny-text"), "bert"))


@pytest.fixture(scope="session")
def tiny_picture(tmp_path_factory):
    return str(save_tiny_network(tmp_path_factory.mktemp("tiny-picture"), "dinov2"))


@pytest.fixture
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder


@pytest.fixture
def pets_csv(tmp_path):
    path = tmp_path / "pets.csv"
    with path.open("w", newline="") as file:
        rows = [(text, label) for label, texts in PETS.items() for text in texts]
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Run `handful` in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return Outcome(stopped.value.code, *capfd.readouterr())

    return run
