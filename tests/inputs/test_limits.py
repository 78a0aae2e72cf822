"""Past a limit the refusal comes at once, in a process that may take little memory."""

import io
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
import xlsxwriter
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")

CAPPED = """
import resource, sys
from pathlib import Path
import handful, pyarrow.parquet
from handful.inputs.columns import Columns
from handful.inputs.examples import read_examples
from handful.tasks.loading import load

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 500 * 2**20,) * 2)
try:
    path = Path(sys.argv[1])
    load(path) if path.suffix == ".handful" else read_examples(path, Columns(), None, False)
except handful.HandfulError as error:
    print(error)
"""


def packed(*names, megabytes):
    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in names:
                with archive.open(name, "w") as entry:
                    for _ in range(megabytes):
                        entry.write(bytes(2**20))

    return write


def endless_line(path):
    with path.open("wb") as file:
        file.write(b"text,label\n\xc3\xa9" if path.suffix == ".csv" else b'{"text": "\xc3\xa9')
        file.write(b"a" * 2**20)
        file.truncate(2**30)


def vast_picture(path):
    Image.new("L", (1, 1)).save(buffer := io.BytesIO(), "PNG")
    png = buffer.getvalue()
    header = b"IHDR" + struct.pack(">II", 13_000, 13_000) + png[24:29]
    (path / "dark").mkdir(parents=True)
    claimed = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    (path / "dark" / "a.png").write_bytes(claimed)


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "label"])
        sheet.write(2**20 - 1, 2**14 - 1, "x")


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("line.csv", endless_line, "characters. Split it"),
        ("line.jsonl", endless_line, "characters. Split it"),
        ("pictures", vast_picture, "over 150,000,000 pixels"),
        ("picture.zip", packed("dark/a.png", megabytes=260), "unpacks to over 256 MB"),
        (
            "texts.zip",
            packed(*(f"a/{n}.txt" for n in range(20)), megabytes=10),
            "unpacks to 200 MB",
        ),
        ("sheet.xlsx", packed("xl/workbook.xml", megabytes=200), "unpacks to 200 MB"),
        ("far.xlsx", far_cell, "Cell limit"),
        ("model.handful", packed("model.json", megabytes=200), "unpacks to 200 MB"),
    ],
)
def test_too_large_a_file_is_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path / name], capture_output=True)
    assert message in run.stdout.decode(), run.stderr.decode()
