"""Training beside the peers, and its memory. Run it on an idle machine."""

import os
import statistics
import subprocess
import sys

from benchmarks import data, tables, training_data
from benchmarks.speed import peers_python

WITHOUT_BF16 = {"HANDFUL_PRECISION": "f32", "ONEDNN_MAX_CPU_ISA": "AVX2"}
# The work, the peer, the trial, its environment and how many turns each side takes.
TRIALS = [
    ("Prototypical episodes", "easyfsl", "prototypical", {}, 3),
    ("The same, with AVX2 and no bf16", "easyfsl", "prototypical", WITHOUT_BF16, 3),
    ("Evaluations of 1,000 episodes", "easyfsl", "evaluating", {}, 3),
    ("MAML's meta-steps on Omniglot", "higher", "maml_classes", {}, 3),
    ("MAML's meta-steps on sines", "higher", "maml_sines", {}, 3),
    ("Adaptations of mpnet to banking77", "SetFit", "adapting", {}, 1),
]


def training():
    tables.start("Training, beside the peers", "In a minute", "Peer", "Theirs", "Ours", "Ratio")
    for work, peer, trial, settings, turns in TRIALS:
        sides = (peers_python(), f"peer_{trial}"), (sys.executable, f"handful_{trial}")
        rates = [[_rate(*side, settings) for side in sides] for _ in range(turns)]
        theirs, ours = (60 * statistics.median(side) for side in zip(*rates, strict=True))
        shown = (f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in (theirs, ours))
        tables.row(work, peer, *shown, ours / theirs)


def _rate(python, trial, settings):
    command, root = [python, "-m", "benchmarks.training_trials", trial], data.HERE.parent
    done = subprocess.run(command, cwd=root, env=os.environ | settings, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return float(done.stdout.splitlines()[-1])


def training_memory():
    tables.start(
        "Memory of `handful train siamese`", "MNIST pictures", "Their size (MB)", "Peak (MB)"
    )
    for count in (2000, 42_000):
        file = training_data.first_digits(count)
        options = ["-o", data.CACHE / "runs" / "memory", "--steps", "20", "--force"]
        command = [sys.executable, "-m", "handful", "train", "siamese", file, *options]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        tables.row(f"{count:,}", file.stat().st_size / 2**20, usage.ru_maxrss // 2**10)


SECTIONS = [training, training_memory]
