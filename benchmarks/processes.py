"""Timing a call, or a whole process with its peak memory."""

import csv
import os
import subprocess
import sys
import time
from dataclasses import dataclass

from benchmarks import data

HANDFUL = [sys.executable, "-m", "handful"]
# A process starts with its parent's peak memory as its own, so a small one stands between.
_LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


@dataclass
class Finished:
    seconds: float
    gigabytes: float
    output: str


def run(*command, **variables):
    start, environment = time.perf_counter(), os.environ | variables
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(
        launch, cwd=data.HERE.parent, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    peak = int(done.stderr.split()[-1]) / (2**30 if sys.platform == "darwin" else 2**20)
    return Finished(time.perf_counter() - start, peak, done.stdout)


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
