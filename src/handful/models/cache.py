"""The folder of compiled networks. Each is built once, under a lock, and appears whole."""

import json
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from handful.core.arrays import Array
from handful.errors import DataError, ModelError
from handful.feedback import notice
from handful.files import appearing, cache_folder, digest, locked
from handful.models import hub
from handful.models.card import find_trained
from handful.models.catalogue import Job, Pretrained

PREPROCESSING = 1
"""Raise this when a change to the networks or their inputs changes any vector."""


@dataclass(frozen=True)
class Compiled:
    """One network, compiled for one job."""

    network: Pretrained
    job: Job
    folder: Path
    facts: dict[str, Any]

    def arrays(self, name: str) -> list[Array]:
        """Return the "probes", or float32's outputs for them: the "references"."""
        stored = load_file(self.folder / f"{name}.safetensors")
        return [stored[key] for key in sorted(stored)]


def compiled(network: Pretrained, job: Job) -> Compiled:
    """Return the compiled network, downloading and compiling it if this is its first use."""
    folder = _folder_of(network, job)
    if not folder.exists():
        with locked(folder):
            if not folder.exists():
                with appearing(folder) as partial:
                    _compile(network, job, partial)
    facts = json.loads((folder / "facts.json").read_bytes())
    if not (folder / "graph.xml").exists() and job in ("text", "picture"):
        raise DataError(
            f"{network.repo} is a {facts['takes']} encoder, but the inputs are {job}s. "
            f"Choose a {job} encoder, or leave the choice to handful."
        )
    return Compiled(network, job, folder, facts)


def compile_together(networks: Sequence[Pretrained], job: Job) -> None:
    """Compile any that are new side by side, since each takes one core for many seconds."""
    if len(new := [each for each in networks if not _folder_of(each, job).exists()]) > 1:
        for network in new:
            hub.download(network)
        with ThreadPoolExecutor(len(new)) as pool:
            list(pool.map(compiled, new, repeat(job)))


def _folder_of(network: Pretrained, job: Job) -> Path:
    key = digest(network.repo, network.revision, network.side, PREPROCESSING)
    return cache_folder() / "graphs" / f"{Path(network.repo).name}-{job}-{key}"


def _compile(network: Pretrained, job: Job, folder: Path) -> None:
    source = hub.download(network)
    part = "the text half of " if job == "names" else ""
    name = "the trained encoder" if find_trained(source) else network.repo
    notice(f"Compiling {part}{name}, once.")
    # -P keeps the user's own files, such as a tokenize.py, from shadowing modules.
    command = [sys.executable, "-P", "-m", "handful.models.export"]
    result = subprocess.run(
        [*command, source, job, str(network.side or 0), folder],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or "it ran out of memory or was stopped"
        raise ModelError(f"{network.repo} could not be compiled: {cause}")
