import csv
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pandas
import psutil
import pytest

from made_up import PET_QUERIES, write_swatches

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cache = {"HANDFUL_CACHE": str(tmp_path_factory.getbasetemp() / "cache")}
    script = [sys.executable, Path(__file__).with_name("two_nodes.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(script, env=os.environ | cache, **pipes) as nodes:
        nodes.address = nodes.stdout.readline().strip()
        assert nodes.address.startswith("127.0.0.1:")
        yield nodes


def start(*arguments):
    command = [sys.executable, "-m", "handful", "classify", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | LOOPBACK, **pipes)


def same_tables(first, second):
    tables = (pandas.read_csv(name) for name in (first, second))
    pandas.testing.assert_frame_equal(*tables, atol=0.02, rtol=0)


def busy_worker(cluster, run):
    while run.poll() is None:
        for process in psutil.Process(cluster.pid).children(recursive=True):
            try:
                if "(Worker)).submit" in " ".join(process.cmdline()):
                    return process
            except psutil.Error:
                continue
        time.sleep(0.02)
    pytest.fail(f"no worker was seen at work: {run.communicate()}")


def test_two_nodes_answer_as_one_process_though_a_worker_is_killed(
    cluster, command, pets_csv, tiny_text
):
    command("learn", pets_csv, "-o", "pets.handful", "--encoder", tiny_text)
    texts = [f"{PET_QUERIES[n % 3]} {'cat ' * (n % 7)}{n}" * (n != 700) for n in range(3000)]
    table = pandas.DataFrame({"id": range(3000), "text": texts})
    Path("inbox").mkdir()
    table[:2000].to_parquet("inbox/a.parquet")
    table[2000:].to_csv("inbox/b.csv", index=False)
    assert command("classify", "inbox", "--model", "pets.handful", "-o", "alone.csv").status == 1

    run = start("inbox", "--model", "pets.handful", "-o", "ray.csv", "--ray", cluster.address)
    busy_worker(cluster, run).kill()
    _, errors = run.communicate(timeout=240)
    assert (run.returncode, "1 of 3,000 inputs could not be read" in errors) == (1, True), errors
    same_tables("ray.csv", "alone.csv")
    assert pandas.read_csv("ray.csv")["id"].tolist() == list(range(3000))


def test_a_local_run_takes_folders_and_zips_of_pictures_and_prints_only_answers(
    command, tiny_picture
):
    write_swatches(Path("examples")), write_swatches(Path("new"), 7)
    Path("new/broken.png").write_text("no picture")
    with zipfile.ZipFile("new.zip", "w") as packed:
        for name in ("new/red/6.png", "new/broken.png"):
            packed.write(name)
    asked = ["new", "new.zip", "--examples", "examples", "--encoder", tiny_picture]
    command("classify", *asked, "-o", "alone.csv")
    printed, errors = start(*asked, "--ray", "local").communicate(timeout=240)
    assert len(list(csv.reader(printed.splitlines()))) == 1 + 22 + 2, errors
    Path("ray.csv").write_text(printed)
    same_tables("ray.csv", "alone.csv")


def test_answers_are_not_written_among_the_input_tables(command, pets_csv):
    outcome = command("classify", pets_csv.parent, "--labels", "a,b", "-o", "out.csv")
    assert (outcome.status, "among the input tables" in outcome.err) == (2, True)
