"""Timing a call, or a whole process with its peak memory."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from benchmarks import data

HANDFUL = [sys.executable, "-m", "handful"]


@dataclass
class Finished:
    seconds: float
    gigabytes: float
    output: str


def run(*command, **variables):
    start, environment = time.perf_counter(), os.environ | variables
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        streams = {"stdout": output, "stderr": errors}
        child = subprocess.Popen(
            map(str, command), cwd=data.HERE.parent, env=environment, **streams
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if status:
            raise RuntimeError(errors.read())
        peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 2**20)
        return Finished(seconds, peak, output.read())


def handful(*arguments, **variables):
    return run(*HANDFUL, *arguments, **variables)


def seconds(call, *arguments, **settings):
    start = time.perf_counter()
    call(*arguments, **settings)
    return time.perf_counter() - start


def scratch(name):
    """Return a path for a benchmark's own file."""
    (data.CACHE / "scratch").mkdir(parents=True, exist_ok=True)
    return data.CACHE / "scratch" / name


def table(name, header, rows):
    with scratch(name).open("w", newline="", encoding="utf-8") as file:
        (writer := csv.writer(file)).writerow(header)
        writer.writerows(rows)
    return scratch(name)
